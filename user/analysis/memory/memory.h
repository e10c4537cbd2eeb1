/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Holds the spaces and the two tiers of each process, for the reducers of this folder. */
#pragma once

#include "analysis/memory/pairing.h"
#include "analysis/memory/ranges.h"

struct tt_space {
	enum tt_tier tier;
	uint32_t pack;
	enum tt_memory_kind memory; /* the first that a probe names, for frees that name none */
	struct tt_pairing pairing;
	struct tt_ranges ranges;
	size_t counted;	       /* its part of the live blocks of the analysis */
	bool unprovable;       /* a pack says so */
	bool owned;	       /* one of its allocators is probed */
	bool has_heap;	       /* a probe sees it shrink */
	int flawed_allocators; /* and retains */
};

struct tt_tier_counts {
	size_t allocations, frees;
	struct tt_allocation_pairing pairing;
	uint64_t unproven_frees, replaced_allocs;
	bool has_heap;	      /* one of their spaces has */
	struct tt_map usages; /* by place */
};

/* See tt_usage_grow_heap(). Requests are freed in any order, and so make none. */
static inline bool tt_memory_moves_heap(const struct tt_probe_spec *spec)
{
	return spec->tier == TT_TIER_SEGMENT && spec->memory == TT_MEMORY_HOST &&
	       tt_probe_spec_has(spec, TT_OPERAND_SIZE) && !tt_probe_spec_has(spec, TT_OPERAND_ID);
}

struct tt_tier_counts *tt_memory_tier(const struct tt_process *process, enum tt_tier tier);

#define tt_each_usage(usage, process)                                \
	for (enum tt_tier tier_ = 0; tier_ < TT_TIER_COUNT; tier_++) \
		tt_map_each(struct tt_usage, usage, &tt_memory_tier(process, tier_)->usages)

/* NULL when memory runs out. */
struct tt_usage *tt_memory_usage(struct tt_process *process, enum tt_tier tier,
				 struct tt_place place);

/* struct tt_space by number. */
struct tt_map *tt_memory_spaces(const struct tt_process *process);

/* The space of a spec's identities; NULL when memory runs out. */
struct tt_space *tt_memory_space(struct tt_process *process, const struct tt_known_spec *known);

/*
 * Whether these are the segments of a pool whose requests are seen. If it is refused one, it makes
 * room and tries again, so only a failed request means that memory has run out.
 */
bool tt_memory_is_pooled(const struct tt_process *process, enum tt_tier tier,
			 enum tt_memory_kind memory);

/* Whether an allocation or a free only goes into a graph, as its stream is being captured. */
bool tt_memory_is_deferred(const struct tt_hit *hit, const struct tt_call *call);

/* The frees of a tier, and its pairing, are inferred. */
void tt_memory_infer_frees(struct tt_process *process, enum tt_tier tier, const char *reason);

/* Brings the count of all live blocks up to date, after a change in @space. */
void tt_memory_recount(struct tt_process *process, struct tt_space *space);

/* Whether that count is below its limit. */
bool tt_memory_has_room(const struct tt_analysis *analysis);
