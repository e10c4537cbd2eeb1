/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What a process holds in memory, as the kernel sees it. */
#pragma once

#include "model/schema.h"
#include "target/memory/kinds.h"

/* Up to a NULL. */
extern const char *const tt_resident_kind_names[];

struct tt_resident_row {
	uint32_t pid;
	enum tt_resident_kind kind;
	const char *name;
	bool deleted; /* its file is */
	uint64_t start_bytes, end_bytes;
	/* The rest are of the end. */
	uint64_t unique_bytes; /* its part of the total */
	uint64_t copied_bytes; /* the part of a file's that the process has written, and so owns */
	uint64_t swap_bytes, hugetlb_bytes; /* beside end_bytes */
	uint64_t mapped_bytes;		    /* touched or not */
	int64_t rise; /* as in a line of the ledger: 0 unless it kept rising */
};

/* When the rows of one process were read, and what stood beside them. */
struct tt_resident_reading_row {
	uint32_t pid;
	uint64_t start_ns; /* 0 if it came during the window: then its rows start at 0 */
	uint64_t end_ns;
	uint64_t age_ns; /* of the last reading, at the end of the window or at the exit */
	bool exited;
	uint64_t start_rss_bytes, end_rss_bytes; /* by the kernel's own count */
	uint64_t swap_bytes, hugetlb_bytes;
	uint64_t start_threads, end_threads;
	uint64_t limit_bytes, cgroup_bytes; /* of the cgroup with the least headroom; 0 for none */
};

/* A page that several of the processes map counts once. */
struct tt_resident_total {
	uint64_t start_bytes, peak_bytes, end_bytes;
	uint64_t swap_bytes;
};

/* In a ledger's row of host memory: what grows, and where that leads. */
struct tt_outlook {
	/* The kind that kept growing most. A mapping that is only being paged in does not count. */
	uint64_t growth_bytes; /* 0 for none */
	enum tt_resident_kind kind;
	const char *name; /* of the row with most of that; or a pattern such as /dev/shm/psm_* */
	uint64_t kind_growth[TT_RESIDENT_KIND_COUNT]; /* the same for each kind */

	bool has_headroom;
	bool host_binds;	 /* the host has less to give than any cgroup */
	uint64_t headroom_bytes; /* page cache that can be reclaimed counts as free */
	/* At the rate of all traced processes under that limit; 0 unless this one kept rising. */
	uint64_t until_limit_ns;

	/* What that is computed from. */
	double bytes_per_second;
	uint64_t cgroup; /* whose headroom it is; 0 for the host's */
	bool exited;
};

/* Gives each its time to the limit. They lie @stride bytes apart. */
void tt_outlooks_project(struct tt_outlook *first, size_t count, size_t stride);

extern const struct tt_schema_field tt_resident_fields[], tt_resident_reading_fields[],
	tt_resident_total_fields[], tt_outlook_fields[];
