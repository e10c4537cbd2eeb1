/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What a process holds in memory, as the kernel sees it. */
#pragma once

#include "model/schema.h"

/* Trace files hold these numbers. */
enum tt_resident_kind {
	TT_RESIDENT_HEAP, /* malloc's, in use or not */
	TT_RESIDENT_ANONYMOUS,
	TT_RESIDENT_CODE, /* generated: that of a file counts as the file */
	TT_RESIDENT_FILE,
	TT_RESIDENT_SHARED,
	TT_RESIDENT_STACK,
	TT_RESIDENT_DEVICE,
	TT_RESIDENT_KIND_COUNT
};

/* Up to a NULL. */
extern const char *const tt_resident_kind_names[];

struct tt_resident_row {
	uint32_t pid;
	enum tt_resident_kind kind;
	const char *name;
	uint64_t start_bytes, end_bytes;
	uint64_t swap_bytes; /* at the end, and beside end_bytes */
	int64_t rise;	     /* as in a line of the ledger: 0 unless it kept rising */
};

/* A page that several of the processes map counts once. */
struct tt_resident_total {
	uint64_t start_bytes, end_bytes;
	uint64_t swap_bytes;
};

extern const struct tt_schema_field tt_resident_fields[], tt_resident_total_fields[];
