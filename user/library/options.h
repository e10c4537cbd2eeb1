/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Checks what a session is asked to do, by its options and by the environment. */
#pragma once

#include "base/error.h"

/* The kernel takes a power of two that fits in 32 bits. */
#define TT_LARGEST_RING (UINT64_C(1) << 31)

/* Those that only probes can fire. */
#define TT_PROBED_TRIGGERS (TT_TRIGGER_DOUBLE_FREE | TT_TRIGGER_STALL)

/* Turns the options of a caller, compiled with any version of the header, into this version's. */
int tt_session_options_import(const struct tt_session_options *given, bool discover,
			      struct tt_session_options *options, struct tt_error *error);

/* The enum tt_trigger that has this name in a report, or 0. */
uint32_t tt_trigger_find(const char *name);

/* Fails if the environment has a setting that a session would ignore as misspelt. */
int tt_environment_check(struct tt_error *error);
