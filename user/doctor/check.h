/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Prints the outcome of each of doctor's checks, and counts them. */
#pragma once

#include "output/writer/page.h"

enum tt_health {
	TT_HEALTH_GOOD,
	TT_HEALTH_UNKNOWN, /* an earlier problem prevents the check */
	TT_HEALTH_LIMITED, /* tracing works, and will show less */
	TT_HEALTH_BROKEN,
	TT_HEALTH_COUNT,
};

struct tt_doctor {
	struct tt_page *page;
	unsigned int counts[TT_HEALTH_COUNT]; /* of the checks so far */
};

/* @fix is NULL if there is nothing to do, or the text says what. */
void tt_doctor_print(struct tt_doctor *doctor, enum tt_health health, const char *subject,
		     const char *fix, const char *format, ...) TT_PRINTF(5, 6);

#define tt_doctor_ok(doctor, subject, ...) \
	tt_doctor_print(doctor, TT_HEALTH_GOOD, subject, NULL, __VA_ARGS__)
#define tt_doctor_skip(doctor, subject, ...) \
	tt_doctor_print(doctor, TT_HEALTH_UNKNOWN, subject, NULL, __VA_ARGS__)
#define tt_doctor_warn(doctor, ...) tt_doctor_print(doctor, TT_HEALTH_LIMITED, __VA_ARGS__)
#define tt_doctor_fail(doctor, ...) tt_doctor_print(doctor, TT_HEALTH_BROKEN, __VA_ARGS__)

/* For a message of the form "PROBLEM; FIX", as errors and warnings have. */
void tt_doctor_print_error(struct tt_doctor *doctor, enum tt_health health, const char *subject,
			   const char *message);

/* Adds @word to a comma-separated list, as far as it fits. */
void tt_doctor_join(char *list, size_t size, const char *word);
