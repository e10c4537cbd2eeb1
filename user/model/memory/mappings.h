/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The memory that a process asked the kernel for in the window, and still has. */
#pragma once

#include "model/memory/resident.h"
#include "model/stack.h"
#include "model/trend.h"

/* On whose behalf a mapping was made. */
enum tt_mapper {
	TT_MAPPER_PROGRAM,
	TT_MAPPER_MALLOC,
	TT_MAPPER_PYTHON, /* for its objects */
	TT_MAPPER_RUNTIME,
};

/* Those of one site. */
struct tt_mapping_row {
	uint32_t pid;
	enum tt_resident_kind kind;
	enum tt_mapper mapper;
	uint64_t count, bytes;
	struct tt_stack stack;
	struct tt_gains gains; /* when they came */
};

extern const struct tt_schema_field tt_mapping_fields[];
