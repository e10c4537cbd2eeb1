/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Counts allocations. One takes effect at its exit: only then can another thread know its block. */
#include "analysis/core/coverage.h"
#include "analysis/core/reducer.h"
#include "analysis/memory/memory.h"

struct alloc {
	bool inner;
	bool yielded;
	bool failure_counted; /* by a call inside it */
	bool witnessed;	      /* of a witness: an allocator was called inside it */
};

TT_CALL_STATE(struct alloc, alloc_of);

static struct tt_usage *usage_of(const struct tt_hit *hit, const struct tt_call *call)
{
	return tt_memory_usage(hit->process, call->known->spec.tier, tt_place_of(hit, call));
}

static int count_failure(const struct tt_hit *hit, struct tt_call *call)
{
	const struct tt_probe_spec *spec = &call->known->spec;
	uint64_t bytes = tt_call_value(call, TT_OPERAND_SIZE);
	struct tt_usage *usage;

	if (alloc_of(call)->inner || alloc_of(call)->failure_counted)
		return 0;
	usage = usage_of(hit, call);
	if (!usage)
		return -ENOMEM;

	call->failed = true;
	if (!tt_memory_is_pooled(hit->process, spec->tier, spec->memory))
		tt_process_raise(hit->process, TT_TRIGGER_OOM, call->end);
	if (!usage->failures++ || bytes > usage->largest_failure) {
		usage->largest_failure = bytes;
		usage->failure_origin = tt_call_origin(hit, call);
	}
	return 0;
}

static int enter_alloc(const struct tt_hit *hit, struct tt_call *call)
{
	struct tt_call *outer = tt_call_outer(hit->thread, call, TT_EVENT_ALLOC);

	alloc_of(call)->yielded = tt_coverage_owner(hit->process, call->known);
	call->transparent = alloc_of(call)->yielded || tt_memory_is_deferred(hit, call);
	if (outer && !call->transparent)
		alloc_of(call)->inner = outer->absorbed = true;
	for (outer = call;
	     !call->transparent && (outer = tt_call_outer(hit->thread, outer, TT_EVENT_WITNESS));)
		alloc_of(outer)->witnessed = true;
	return 0;
}

/* A driver's context may be older than the window, while the pool above it knows the device. */
static int tell_owner(const struct tt_hit *hit, const struct tt_call *call)
{
	struct tt_space *owner = tt_map_find(tt_memory_spaces(hit->process),
					     tt_coverage_owner(hit->process, call->known));
	struct tt_place place = tt_place_named_by(call);
	struct tt_block *block;
	struct tt_usage *usage;
	uint64_t id;

	if (place.device < 0 || tt_call_denies(call, TT_OPERAND_WHEN) ||
	    tt_call_denies(call, TT_OPERAND_OK) || !tt_call_evaluate(call, TT_OPERAND_ID, &id))
		return 0;
	block = tt_pairing_live_block(&owner->pairing, id);
	if (!block || !block->usage || block->usage->place.memory != place.memory ||
	    block->usage->place.device >= 0)
		return 0;
	usage = tt_memory_usage(hit->process, call->known->spec.tier, place);
	return usage ? tt_usage_move(block, usage) : -ENOMEM;
}

/* The call counts as nothing, but what it handed out must not look freed any more. */
static void renew(struct tt_space *space, const struct tt_call *call)
{
	uint64_t id;

	if (!tt_probe_spec_has(&call->known->spec, TT_OPERAND_ID) ||
	    tt_call_denies(call, TT_OPERAND_OK))
		return;
	if (tt_call_evaluate(call, TT_OPERAND_ID, &id))
		tt_pairing_renew(&space->pairing, id);
	else
		tt_pairing_void(&space->pairing);
}

/* An identity that the caller passed in, as to a function that is told of frees too, is no news. */
static bool returns_identity(const struct tt_call *call)
{
	const struct tt_probe_spec *spec = &call->known->spec;
	struct tt_values early = call->values;
	uint64_t id;

	early.known &= ~spec->late;
	return !tt_probe_spec_evaluate(spec, TT_OPERAND_ID, &early, &id);
}

static int count_block(const struct tt_hit *hit, const struct tt_call *call, struct tt_block *block)
{
	block->usage = usage_of(hit, call);
	if (!block->usage)
		return -ENOMEM;
	tt_memory_tier(hit->process, call->known->spec.tier)->allocations++;
	block->usage->clock = &hit->process->last_hit;
	block->usage->from_helper |= !!(call->known->spec.flags & TT_PROBE_HELPER);
	return tt_usage_count(block);
}

/* Says so in the report if there is none. A block that takes the place of a live one needs none. */
static bool claim_room(const struct tt_hit *hit, const struct tt_space *space, uint64_t id)
{
	if (tt_memory_has_room(hit->analysis) || tt_pairing_live_block(&space->pairing, id))
		return true;
	hit->analysis->past_limits.unfollowed_blocks++;
	tt_coverage_lower(hit->process, TT_BIT(tt_tier_fields[space->tier].pairing), TT_PARTIAL,
			  "too many blocks were live at once, so some were not paired");
	/* An empty block's free would pass for a real one, and a release for the last. */
	tt_memory_infer_frees(hit->process, space->tier,
			      "the frees of blocks that were not paired are taken at their word");
	return false;
}

static int allocate(const struct tt_hit *hit, struct tt_call *call, struct tt_space *space)
{
	const struct tt_probe_spec *spec = &call->known->spec;
	struct tt_block block = { .allocated = { call->end, hit->record->thread,
						 tt_call_origin(hit, call) } };
	bool range = spec->flags & TT_PROBE_RANGE;
	struct tt_tier_counts *counts = tt_memory_tier(hit->process, spec->tier);
	uint64_t id = 0, bytes = 0, parent;
	bool identified = tt_call_evaluate(call, TT_OPERAND_ID, &id);
	bool sized = tt_call_evaluate(call, TT_OPERAND_SIZE, &bytes);
	bool empty = sized && !bytes;

	if (tt_call_denies(call, TT_OPERAND_OK) || (identified && !id && !empty))
		return count_failure(hit, call);
	if (sized)
		block.bytes = range ? tt_ranges_round(&space->ranges, bytes) : bytes;
	if (alloc_of(call)->inner)
		block.kind = TT_BLOCK_INNER;
	else
		block.kind = empty ? TT_BLOCK_EMPTY : TT_BLOCK_COUNTED;
	if (block.kind == TT_BLOCK_COUNTED && count_block(hit, call, &block))
		return -ENOMEM;
	if (block.kind == TT_BLOCK_COUNTED && space->has_heap && tt_memory_moves_heap(spec))
		tt_usage_grow_heap(&block);
	if (!identified || !id || (range && !block.bytes) || !claim_room(hit, space, id)) {
		counts->pairing.unattributed_allocs += block.kind == TT_BLOCK_COUNTED;
		renew(space, call);
		return 0;
	}
	if (range)
		return tt_ranges_allocate(&space->ranges, id, &block);
	if (!sized && block.kind == TT_BLOCK_COUNTED && tt_probe_spec_has(spec, TT_OPERAND_SIZE))
		tt_coverage_lower(hit->process, TT_BIT(tt_tier_fields[spec->tier].pairing),
				  TT_PARTIAL, "the sizes of some blocks could not be read");
	if (tt_pairing_allocate(&space->pairing, id, &block))
		return -ENOMEM;
	return tt_call_evaluate(call, TT_OPERAND_SAME_AS, &parent)
		       ? tt_pairing_hold_parent(&space->pairing, id, parent)
		       : 0;
}

static int exit_alloc(const struct tt_hit *hit, struct tt_call *call)
{
	struct tt_space *space = tt_memory_space(hit->process, call->known);
	int result;

	if (!space)
		return -ENOMEM;
	switch (call->ending) {
	case TT_RETURNED:
		result = allocate(hit, call, space);
		tt_memory_recount(hit->process, space);
		return result;
	case TT_CAUGHT:
		return count_failure(hit, call);
	case TT_ABANDONED:
		tt_pairing_void(&space->pairing);
		/* It threw to a handler that is not probed, or left by an exit that is not. */
		if (tt_coverage_flaws(hit->process, call->known) &
		    ~TT_BIT(TT_PROBE_STATUS_RETURN_PROBED))
			break;
		return count_failure(hit, call);
	case TT_DISMISSED:
		if (returns_identity(call))
			renew(space, call);
		return alloc_of(call)->yielded ? tell_owner(hit, call) : 0;
	case TT_STRAY:
		renew(space, call);
		break;
	case TT_DROPPED:
		break;
	}
	return 0;
}

static int exit_failed_alloc(const struct tt_hit *hit, struct tt_call *call)
{
	if (call->ending != TT_RETURNED && call->ending != TT_CAUGHT &&
	    call->ending != TT_ABANDONED)
		return 0;
	if (count_failure(hit, call))
		return -ENOMEM;
	/* The allocators around it are about to fail for the same cause. */
	while ((call = tt_call_outer(hit->thread, call, TT_EVENT_ALLOC)))
		alloc_of(call)->failure_counted = true;
	return 0;
}

static int exit_witness(const struct tt_hit *hit, struct tt_call *call)
{
	const struct tt_tier_fields *tier = &tt_tier_fields[call->known->spec.tier];
	uint32_t fields = TT_BIT(tier->allocations) | TT_BIT(tier->frees) | TT_BIT(tier->pairing);

	if (tt_call_succeeded(call) && !alloc_of(call)->witnessed)
		tt_coverage_lower(hit->process, fields, TT_PARTIAL,
				  "some blocks took a path that is not probed, as when the "
				  "allocator's cache is switched off");
	return 0;
}

const struct tt_reducer tt_allocs_reducer = {
	.calls = {
		{ TT_ON(ALLOC), .enter = enter_alloc, .exit = exit_alloc },
		{ TT_ON(FAILED_ALLOC), .exit = exit_failed_alloc },
		{ TT_ON(WITNESS), .exit = exit_witness },
	},
};
