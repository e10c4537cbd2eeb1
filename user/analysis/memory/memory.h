/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The spaces of one process, and the books of its two tiers. All zeros is empty. */
#pragma once

#include "analysis/core/call.h"
#include "analysis/memory/ranges.h"
#include "model/report.h"

struct tt_analysis;
struct tt_known_spec;
struct tt_process;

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

struct tt_books {
	size_t allocations, frees;
	struct tt_allocation_pairing pairing;
	uint64_t unproven_frees, replaced_allocs;
	bool has_heap;	      /* one of their spaces has */
	struct tt_map usages; /* by place */
};

/* In the key of an allocator, above its place. */
#define TT_ALLOCATOR_PACK_SHIFT 48

struct tt_memory {
	struct tt_map spaces;
	struct tt_books books[TT_TIER_COUNT];
	struct tt_map allocators; /* struct tt_allocator_row by pack and place */
	uint64_t void_until;
};

struct tt_double_free {
	uint32_t process; /* its number, since the row outlives a process that is forgotten */
	enum tt_tier tier;
	uint64_t id;
	struct tt_place place;
	struct tt_act allocated, freed, freed_again;
};

extern const struct tt_handler tt_retain_handler, tt_totals_handler;

/* See tt_usage_grow_heap(). Requests are freed in any order, and so make none. */
static inline bool tt_memory_moves_heap(const struct tt_probe_spec *spec)
{
	return spec->tier == TT_TIER_SEGMENT && spec->memory == TT_MEMORY_HOST &&
	       tt_probe_spec_has(spec, TT_OPERAND_SIZE) && !tt_probe_spec_has(spec, TT_OPERAND_ID);
}

/* The space of a meaning's identities; NULL when memory runs out. */
struct tt_space *tt_memory_space(struct tt_process *process, const struct tt_known_spec *known);

/* The space that the meaning yields to, if that has a probed allocator; else NULL. */
struct tt_space *tt_memory_owner(const struct tt_process *process,
				 const struct tt_known_spec *known);

/*
 * Whether these are the segments of a pool whose requests are seen. If it is refused one, it makes
 * room and tries again, so only a failed request means that memory has run out.
 */
bool tt_memory_is_pooled(const struct tt_process *process, enum tt_tier tier,
			 enum tt_memory_kind memory);

/* Whether an allocation or a free only goes into a graph, as its stream is being captured. */
bool tt_memory_is_deferred(const struct tt_hit *hit, const struct tt_call *call);

/* The frees of a tier, and its pairing, are inferred. */
void tt_memory_doubt_frees(struct tt_process *process, enum tt_tier tier, const char *reason);

/* Allocations may have gone unseen in any space: just now, or at any moment before @time. */
void tt_memory_void(struct tt_process *process);
void tt_memory_void_until(struct tt_process *process, uint64_t time);

/* Brings the analysis's count of live blocks up to date, after a change in @space. */
void tt_memory_recount(struct tt_analysis *analysis, struct tt_space *space);

/* Books the live blocks as live at the end, and forgets all identities. No call may be open. */
int tt_memory_settle(struct tt_analysis *analysis, struct tt_process *process);

/* After the last settlement of a process: keeps only what its rows need. */
void tt_memory_bury(struct tt_memory *memory);

/* The pairings and verdicts that will not be exact once the open capture has ended. */
uint32_t tt_memory_unsettled_doubts(const struct tt_memory *memory);

void tt_memory_summarise(const struct tt_memory *memory, struct tt_profile_summary *summary);
void tt_memory_clear(struct tt_memory *memory);

/* memory_report.c */
int tt_memory_report(const struct tt_analysis *analysis, struct tt_report *report);
