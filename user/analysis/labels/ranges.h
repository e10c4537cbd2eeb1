/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * The labelled ranges that are open in one process. Each is in two lists: that of the ranges among
 * which an end chooses, and that of the thread which began it. All zeros is empty.
 */
#pragma once

#include <sys/queue.h>

#include "base/map.h"

#define TT_MAX_OPEN_LABELS 65536 /* of all processes together */

/* Oldest first. It exists only while it has a range. */
struct tt_label_list {
	TAILQ_HEAD(tt_label_head, tt_label_range) ranges;
	bool mixed; /* it has had several names at once */
};

struct tt_label_range {
	struct tt_label_lists *lists;
	struct tt_label_list *peers, *thread;
	TAILQ_ENTRY(tt_label_range) among_peers, in_thread;
	uint32_t name, tid;
	bool anonymous; /* it has no identity, and need not end in order or on its thread */
	bool silent;	/* it is another API's word for the range around it, and does not count */
	uint64_t start;
	uint64_t call_start;		/* of the innermost call around its begin, or 0 */
	uint64_t inner_ns, inner_until; /* the time that ranges inside it have covered */
};

struct tt_label_lists {
	struct tt_map peers;   /* by a key of the caller's */
	struct tt_map threads; /* by tid; anonymous and silent ranges are in none */
};

/* @range stays the caller's. Its @name, @tid, @anonymous and @silent must be set. */
int tt_label_lists_add(struct tt_label_lists *lists, uint64_t key, struct tt_label_range *range);
void tt_label_lists_remove(struct tt_label_range *range);

/* These give NULL if there is none. */
struct tt_label_range *tt_label_newest(const struct tt_map *lists, uint64_t key);
struct tt_label_range *tt_label_outer(const struct tt_label_range *range);
