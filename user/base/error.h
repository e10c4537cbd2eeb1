/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Fills in struct tt_error, the message that goes with a negative errno. */
#pragma once

#include "base/common.h"
#include "tensortap.h"

void tt_error_set(struct tt_error *error, const char *format, ...) TT_PRINTF(2, 3);

/* Puts "CONTEXT: " before the message that a callee left. */
void tt_error_prefix(struct tt_error *error, const char *format, ...) TT_PRINTF(2, 3);

/* Both evaluate to @code, a negative errno, so that a failure is one return statement. */
#define tt_fail(error, code, ...)                 \
	({                                        \
		int code_ = (code);               \
		tt_error_set(error, __VA_ARGS__); \
		code_;                            \
	})
#define tt_fail_within(error, code, ...) (tt_error_prefix(error, __VA_ARGS__), (code))

#define tt_out_of_memory(error) tt_fail(error, -ENOMEM, "out of memory")

/* Returns @result. If that is a negative errno, the message is "WHAT: " and its text. */
int tt_fail_if(struct tt_error *error, int result, const char *what);
