/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#pragma once

#include "packs/probe_spec.h"

/* What a pack may, and must, say of each kind of event. */
struct tt_event_rule {
	const char *name;
	const char *required; /* keys, each followed by a space */
	const char *allowed;  /* besides those, and those of every probe */
	bool span;	      /* its duration matters, so it always needs its exit */
};

extern const struct tt_event_rule tt_event_rules[TT_EVENT_COUNT];

/* The key under which a pack gives each operand. */
extern const char *const tt_operand_keys[TT_OPERAND_COUNT];
