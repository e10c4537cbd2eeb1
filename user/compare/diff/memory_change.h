/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Which kind of memory, which file or which site holds more or less in AFTER. */
#pragma once

#include "base/names.h"
#include "compare/probe_cost.h"

enum tt_memory_delta_list {
	TT_DELTA_KINDS, /* these two are all that is resident at the end */
	TT_DELTA_NAMES,
	TT_DELTA_HEAP, /* these are what the window has left behind */
	TT_DELTA_MAPPINGS,
	TT_DELTA_LIST_COUNT
};

/* Of all processes together. */
struct tt_memory_delta {
	const char *kind; /* of resident memory, the allocator that made a mapping, or "" */
	const char *name; /* a file or a site, or "" */
	double bytes[2];  /* of BEFORE, and of AFTER */
	double growth[2]; /* a second of the window */
	double change;	  /* the part of the difference that unlike windows cannot explain */
	bool notable;
};

struct tt_memory_deltas {
	struct tt_pair total; /* a side that is unavailable makes the list empty */
	TT_VECTOR(struct tt_memory_delta) rows; /* largest change first */
};

/* All zeros is empty. It borrows from the reports. */
struct tt_memory_change {
	struct tt_memory_deltas lists[TT_DELTA_LIST_COUNT];
	bool adds_processes; /* each as last read, so that a shared page counts many times */
	struct tt_names names;
};

int tt_memory_change_make(struct tt_memory_change *change, const struct tt_probing *probing);
void tt_memory_change_clear(struct tt_memory_change *change);

/* It may hold a target's names. */
struct tt_memory_verdict {
	char text[1024];
};

/* The answer in words; "" if nothing has changed notably. */
struct tt_memory_verdict tt_memory_change_describe(const struct tt_memory_change *change);
