/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The items that tell what a look at a process's real mappings added to what its probes saw. */
#pragma once

#include "base/common.h"

/* Trace files hold these numbers. */
enum tt_area_change {
	TT_AREA_GONE,
	TT_AREA_APPEARED,
	TT_AREA_RESERVED, /* it cannot be accessed yet */
	TT_AREA_SIZED,	  /* it is a mapping whose call did not tell its length */
	TT_AREA_CHANGE_COUNT
};

/* Addresses that are not as the records before it say. It happened between @since and @time. */
struct tt_area_item {
	uint64_t since, time;
	uint64_t start, end;
	uint32_t process;
	uint32_t change;
	uint64_t kind; /* enum tt_resident_kind */
};

/* Some of the pages that one site has mapped. It replaces the sample before it. */
struct tt_mapping_sample_item {
	uint32_t process;
	uint32_t site; /* as the analysis numbers them, which depends on the stream alone */
	uint64_t pages, resident_pages;
	uint64_t arenas, sound_arenas; /* that were looked into, and that held Python's pools */
	uint64_t device;	       /* its file is one */
};

/* An estimate from Python's new arenas. Those of one @time replace all that came before. */
struct tt_python_objects_item {
	uint64_t time;
	uint64_t count, bytes;
	uint32_t process;
	uint32_t holder; /* the stack of the heap blocks that point to them; 0 for a type's */
};

/* What a stack shows of a mapping's purpose, by the packs. */
struct tt_mapper_name_item {
	uint32_t of_heap; /* the name is a function of the heap; else a pattern for interpreters */
};
