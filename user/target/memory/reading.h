/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Reads what one process holds in memory, by kind and name. It may wait for the mmap lock. */
#pragma once

#include "target/memory/owners.h"
#include "target/memory/page_set.h"
#include "target/memory/sizes.h"
#include "target/process.h"

struct tt_reading_row {
	const char *name;
	enum tt_resident_kind kind;
	bool deleted;
	struct tt_resident_sizes sizes;
	uint64_t unique_swap_bytes; /* that no earlier reading into the set has */
};

/* All zeros is empty. */
struct tt_reading {
	TT_VECTOR(struct tt_reading_row) rows; /* the largest, and one of others for each kind */
	struct tt_names names;
	struct tt_rss kernel; /* its own counts, right afterwards */
	uint32_t libraries;   /* as in the map */
	bool deduced;	      /* much was placed by those counts, and not page by page */
	bool changed;	      /* too fast for the rows to add up to them */
};

struct tt_reading_options {
	struct tt_walk_progress *progress;
	struct tt_page_set *counted; /* shared by the processes of one total */
	tt_ownerless *ownerless;     /* kept from one reading of the process to the next */
	uint64_t page_budget;	     /* see tt_owners_find() */
	bool may_scan;
};

/* Fails with -ESRCH if the process exits or execs meanwhile. */
int tt_reading_take(pid_t pid, const struct tt_reading_options *options,
		    struct tt_reading *reading);
void tt_reading_clear(struct tt_reading *reading);
