/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Finds out whether tracing will work, by trying where that is possible. */
#pragma once

#include <sys/types.h>

#include "packs/plan.h"

enum tt_health {
	TT_HEALTH_GOOD,
	TT_HEALTH_UNKNOWN, /* an earlier problem prevents the check */
	TT_HEALTH_LIMITED, /* tracing works, and will show less */
	TT_HEALTH_BROKEN,
	TT_HEALTH_COUNT,
};

/* Its text may hold strings of the target. */
struct tt_check {
	enum tt_health health;
	const char *subject;
	const char *finding;
	const char *fix; /* NULL if there is nothing to do, or the finding says what */
};

struct tt_doctor {
	void (*tell)(void *context, const struct tt_check *check);
	void *context;
	unsigned int counts[TT_HEALTH_COUNT]; /* of the checks told */
};

void tt_doctor_examine_host(struct tt_doctor *doctor);

/* Comes after the host. If that is fit, attaches to @pid and its descendants for a moment. */
void tt_doctor_examine_process(struct tt_doctor *doctor, pid_t pid,
			       const struct tt_catalog *catalog, enum tt_ops ops);

void tt_doctor_tell(struct tt_doctor *doctor, enum tt_health health, const char *subject,
		    const char *fix, const char *format, ...) TT_PRINTF(5, 6);

/* Passes on a message of the form "FINDING; FIX", as errors and warnings have. */
void tt_doctor_relay(struct tt_doctor *doctor, enum tt_health health, const char *subject,
		     const char *message);

/* Adds @word to a comma-separated list, as far as it fits. */
void tt_doctor_join(char *list, size_t size, const char *word);
