/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The items of a trace that say what processes hold in memory. */
#pragma once

#include "base/common.h"
#include "target/memory/sizes.h"

enum tt_resident_flag {
	TT_READING_DEDUCED = TT_BIT(0), /* see struct tt_reading */
	TT_READING_CHANGED = TT_BIT(1),
	TT_READING_HOST_BINDS = TT_BIT(2), /* @headroom_bytes is the host's */
};

/* One reading of one process, whose rows follow. With text, it says why there is none. */
struct tt_resident_item {
	uint64_t time;
	uint64_t since; /* when the process was met, if the window was open by then; else 0 */
	uint32_t process, rows, flags, threads;
	uint64_t libraries;			       /* mappings of code from files */
	uint64_t rss_bytes, swap_bytes, hugetlb_bytes; /* the kernel's counts */
	uint64_t cgroup, limit_bytes, cgroup_bytes;    /* see struct tt_memory_bound */
	uint64_t headroom_bytes;
};

struct tt_resident_row_item {
	uint32_t process, kind;
	uint64_t deleted;
	struct tt_resident_sizes sizes;
};

/* Of the readings since @time, which came just before. */
struct tt_resident_total_item {
	uint64_t time;
	uint64_t bytes, swap_bytes;
	uint64_t without_frames; /* shared pages were told by their files and addresses */
};
