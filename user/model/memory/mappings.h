/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The memory that a process asked the kernel for in the window, and still has. */
#pragma once

#include "model/memory/resident.h"
#include "model/stack.h"
#include "model/trend.h"

/* On whose behalf a mapping was made. Trace files hold these numbers. */
enum tt_mapper {
	TT_MAPPER_PROGRAM,
	TT_MAPPER_MALLOC,
	TT_MAPPER_PYTHON, /* for its objects */
	TT_MAPPER_RUNTIME,
	TT_MAPPER_UNSEEN, /* it appeared, and no probe saw the call */
	TT_MAPPER_COUNT
};

/* Those of one site. A reservation, which cannot be accessed, is in no row. */
struct tt_mapping_row {
	uint32_t pid;
	enum tt_resident_kind kind;
	enum tt_mapper mapper;
	const char *name; /* of the file of one of them, or "" */
	uint64_t count, bytes;
	bool measured; /* else @resident_bytes is not known */
	uint64_t resident_bytes;
	uint64_t unmapped_bytes;  /* that the site mapped in the window, and are gone again */
	uint64_t longest_life_ns; /* of those */
	uint64_t first_ns, last_ns;
	struct tt_stack stack;
	struct tt_gains gains; /* when they came */
};

/* Of one process. */
struct tt_mapping_totals_row {
	uint32_t pid;
	struct tt_coverage coverage;
	uint64_t older_unmapped_bytes[TT_MAPPER_COUNT]; /* by who unmapped them */
};

/* An estimate of the objects of one type in the arenas of the window. */
struct tt_python_type_row {
	uint32_t pid;
	const char *name; /* "" for blocks that are no objects, such as the keys of a dict */
	uint64_t count, bytes;
};

/* The heap blocks of one site that point into those arenas, as the array of a list does. */
struct tt_python_holder_row {
	uint32_t pid;
	uint64_t objects; /* an estimate */
	struct tt_stack stack;
};

extern const struct tt_schema_field tt_mapping_fields[], tt_mapping_totals_fields[],
	tt_python_type_fields[], tt_python_holder_fields[];
