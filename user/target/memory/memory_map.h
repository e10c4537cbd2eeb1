/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Lists all mappings of a process, each with the kind and the name that /proc gives away. */
#pragma once

#include "base/names.h"
#include "target/memory/kinds.h"
#include "target/memory/pages.h"

struct tt_area {
	uint64_t start, end;
	uint64_t file, offset; /* the former tells files apart, and is 0 for none */
	enum tt_resident_kind kind;
	const char *name;
	bool accessible, shared, deleted;
	bool unclaimed; /* anonymous, private and unnamed: its content may tell more */
};

typedef TT_VECTOR(struct tt_area) tt_areas;

/* All zeros is empty. */
struct tt_memory_map {
	tt_areas areas;	       /* by address */
	struct tt_names names; /* equal names of areas are the same pointer */
	uint32_t libraries;    /* mappings of code from files */
};

/* The kernel lets go of the mmap lock after each page of text. */
int tt_memory_map_read(pid_t tid, struct tt_walk_progress *progress, struct tt_memory_map *map);

/* NULL if none holds @address. */
const struct tt_area *tt_memory_map_find(const struct tt_memory_map *map, uint64_t address);

/* One line of /proc/PID/maps, which it writes to. */
int tt_memory_map_add(struct tt_memory_map *map, char *text);

/* The map's own copy of @text; NULL when memory runs out. */
const char *tt_memory_map_name(struct tt_memory_map *map, const char *text);

void tt_memory_map_clear(struct tt_memory_map *map);
