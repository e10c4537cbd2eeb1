/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Counts frees. One takes effect at its entry, before another thread can be given the same
 * identity. One that may yet come to nothing begins there, and is counted at its exit.
 */
#include "analysis/core/coverage.h"
#include "analysis/core/reducer.h"
#include "analysis/memory/double_frees.h"
#include "analysis/memory/memory.h"

struct free_call {
	enum {
		FREE_IDLE, /* it has nothing to do, or has done it */
		FREE_UNATTRIBUTED,
		FREE_IDENTITY,
		FREE_RANGE,
	} pending;
	bool inner;
	uint64_t id;
	struct tt_space *space;
	struct tt_usage *usage; /* of its block, once that is known */
	union {			/* past TT_SMALL_STATE, and set before they are read */
		struct tt_pairing_ticket ticket;
		uint64_t range_ticket;
	};
};

TT_CALL_STATE(struct free_call, free_of);
_Static_assert(offsetof(struct free_call, ticket) <= TT_SMALL_STATE, "must start as zeros");

static struct tt_place place_of_unseen_block(const struct tt_call *call)
{
	struct tt_place place = tt_place_named_by(call);

	if (place.memory == TT_MEMORY_HOST)
		place.memory = free_of(call)->space->memory;
	return place;
}

static int count_any(const struct tt_hit *hit, struct tt_call *call)
{
	struct free_call *state = free_of(call);
	struct tt_tier_counts *counts = tt_memory_tier(hit->process, state->space->tier);

	if (!state->usage)
		state->usage = tt_memory_usage(hit->process, state->space->tier,
					       place_of_unseen_block(call));
	if (!state->usage)
		return -ENOMEM;
	state->usage->frees++;
	state->usage->from_helper |= !!(call->known->spec.flags & TT_PROBE_HELPER);
	counts->frees++;
	return 0;
}

static int count_freed(const struct tt_hit *hit, struct tt_call *call, enum tt_freed freed)
{
	const struct free_call *state = free_of(call);
	struct tt_tier_counts *counts = tt_memory_tier(hit->process, state->space->tier);

	if (freed == TT_FREED_NOTHING || (state->inner && freed != TT_FREED_BLOCK))
		return 0;
	if (count_any(hit, call))
		return -ENOMEM;
	state->usage->unsized_frees += freed == TT_FREED_UNKNOWN || freed == TT_FREED_UNPROVEN;
	counts->unproven_frees += freed == TT_FREED_UNPROVEN;
	counts->pairing.freed_pre_window += freed == TT_FREED_UNKNOWN || freed == TT_FREED_UNPROVEN;
	counts->pairing.double_frees += freed == TT_FREED_TWICE;
	if (freed != TT_FREED_TWICE)
		return 0;
	return tt_double_frees_add(hit->process, state->space->tier, state->id, state->usage->place,
				   &state->ticket);
}

static int count_unattributed(const struct tt_hit *hit, struct tt_call *call)
{
	uint64_t bytes;

	if (count_any(hit, call))
		return -ENOMEM;
	tt_memory_tier(hit->process, free_of(call)->space->tier)->pairing.unattributed_frees++;
	if (tt_memory_moves_heap(&call->known->spec) &&
	    tt_call_evaluate(call, TT_OPERAND_SIZE, &bytes))
		tt_usage_shrink_heap(free_of(call)->usage, bytes);
	return 0;
}

/* The last release of a view is a release of its parent, which may be a view in its turn. */
static int release_parents(const struct tt_hit *hit, struct tt_call *call)
{
	struct tt_pairing_ticket *ticket = &free_of(call)->ticket;
	struct tt_pairing *pairing = &free_of(call)->space->pairing;
	int error = 0;

	while (!error && ticket->parent && tt_pairing_live_block(pairing, ticket->parent)) {
		struct tt_act act = ticket->free.act;
		enum tt_freed freed;

		/* It is deduced, not seen, so no double free may rest on it. */
		if (tt_pairing_begin_free(pairing, ticket->parent, &act, true, ticket))
			return -ENOMEM;
		freed = tt_pairing_end_free(pairing, ticket, TT_FREE_SUCCEEDED);
		free_of(call)->usage = ticket->life.block.usage;
		error = count_freed(hit, call, freed);
	}
	return error;
}

/* Among counted objects a range is only a view, so what its end frees is the parent. */
static int release_views(const struct tt_hit *hit, struct tt_call *call, enum tt_freed freed)
{
	struct tt_act act = { call->start, hit->record->thread, tt_call_origin(hit, call) };
	struct free_call *state = free_of(call);
	int error = 0;

	if (freed == TT_FREED_UNKNOWN)
		tt_memory_infer_frees(hit->process, state->space->tier,
				      "some blocks from before the window were unmapped, which may "
				      "have freed them: the count can be too low");
	tt_vector_each(parent, &state->space->ranges.parents) {
		state->ticket = (struct tt_pairing_ticket){ .free.act = act, .parent = *parent };
		error = error ?: release_parents(hit, call);
	}
	tt_vector_clear(&state->space->ranges.parents);
	return error;
}

static int end_free(const struct tt_hit *hit, struct tt_call *call, enum tt_free_result result)
{
	bool succeeded = result == TT_FREE_SUCCEEDED || result == TT_FREE_CONCLUSIVE;
	struct free_call *state = free_of(call);
	enum tt_freed freed = TT_FREED_NOTHING;
	int error = 0;

	state->space->pairing.void_until = hit->process->missed_until;
	switch (state->pending) {
	case FREE_IDENTITY:
		freed = tt_pairing_end_free(&state->space->pairing, &state->ticket, result);
		if (freed != TT_FREED_UNPROVEN)
			state->usage = state->ticket.life.block.usage;
		if (freed != TT_FREED_BLOCK &&
		    tt_double_frees_carried_over(hit->process, state->space->tier, state->id,
						 &state->ticket))
			freed = TT_FREED_TWICE;
		break;
	case FREE_RANGE:
		error = tt_ranges_end_free(&state->space->ranges, state->range_ticket, succeeded,
					   &freed, &state->usage);
		if (!error && succeeded && call->known->spec.flags & TT_PROBE_COUNTED) {
			error = release_views(hit, call, freed);
			freed = TT_FREED_NOTHING;
		}
		break;
	case FREE_UNATTRIBUTED:
		error = succeeded ? count_unattributed(hit, call) : 0;
		break;
	case FREE_IDLE:
		break;
	}
	error = error ?: count_freed(hit, call, freed);
	if (!error && state->pending == FREE_IDENTITY)
		error = release_parents(hit, call);
	state->pending = FREE_IDLE;
	tt_memory_recount(hit->process, state->space);
	return error;
}

/* A runtime that refuses stale pointers, and took this one, must have handed it out again. */
static enum tt_free_result success_of(const struct tt_call *call)
{
	const struct tt_space *space = free_of(call)->space;

	if (!space->owned || space->unprovable || space->flawed_allocators ||
	    tt_probe_spec_has(&call->known->spec, TT_OPERAND_REFUSED))
		return TT_FREE_SUCCEEDED;
	return TT_FREE_CONCLUSIVE;
}

/*
 * Notes whether the call is an inner layer of another free. Returns true if an open one is freeing
 * the very same block, so that this one has nothing to do.
 */
static bool join_outer_frees(const struct tt_thread *thread, struct tt_call *call)
{
	struct tt_call *outer = call;

	while ((outer = tt_call_outer(thread, outer, TT_EVENT_FREE))) {
		bool same_id = free_of(call)->id && free_of(outer)->id == free_of(call)->id;

		if (!outer->lingering) {
			free_of(call)->inner = outer->absorbed = true;
			if (same_id && free_of(outer)->space == free_of(call)->space)
				return true;
		} else if (same_id && outer->known != call->known) {
			/* It goes on in this call, and so is over when this one is. */
			free_of(call)->inner = true;
			free_of(outer)->id = 0;
		}
	}
	return false;
}

static int begin_free(const struct tt_hit *hit, struct tt_call *call, bool identified)
{
	struct tt_act act = { call->start, hit->record->thread, tt_call_origin(hit, call) };
	bool range = call->known->spec.flags & TT_PROBE_RANGE;
	struct free_call *state = free_of(call);
	struct tt_space *space = state->space;
	uint64_t bytes = 0;
	bool sized = tt_call_evaluate(call, TT_OPERAND_SIZE, &bytes);
	bool empty = sized && !bytes;

	if (!identified || (range && !sized)) {
		if (!state->inner && !empty)
			state->pending = FREE_UNATTRIBUTED;
	} else if (range) {
		if (empty)
			return 0;
		if (tt_ranges_begin_free(&space->ranges, state->id, bytes, &state->range_ticket))
			return -ENOMEM;
		state->pending = FREE_RANGE;
	} else if (!(state->inner || empty) || tt_pairing_live_block(&space->pairing, state->id)) {
		/* The ring can put a record behind one that has seen a later loss. */
		bool uncertain = hit->record->losses < hit->analysis->losses ||
				 tt_process_in_flux(hit->process);

		if (tt_pairing_begin_free(&space->pairing, state->id, &act, uncertain,
					  &state->ticket))
			return -ENOMEM;
		state->pending = FREE_IDENTITY;
	}
	return 0;
}

static int enter_free(const struct tt_hit *hit, struct tt_call *call)
{
	const struct tt_probe_spec *spec = &call->known->spec;
	uint64_t id = 0;
	bool identified = tt_call_evaluate(call, TT_OPERAND_ID, &id);
	int result;

	call->transparent =
		tt_coverage_owner(hit->process, call->known) || tt_memory_is_deferred(hit, call);
	if (call->transparent || (identified && !id))
		return 0;
	free_of(call)->id = id;
	free_of(call)->space = tt_memory_space(hit->process, call->known);
	if (!free_of(call)->space)
		return -ENOMEM;
	if (join_outer_frees(hit->thread, call))
		return 0;
	result = begin_free(hit, call, identified);
	if (result || call->undecided || tt_probe_spec_has(spec, TT_OPERAND_OK) ||
	    tt_probe_spec_has(spec, TT_OPERAND_REFUSED))
		return result;
	return end_free(hit, call, success_of(call));
}

static enum tt_free_result result_of(const struct tt_call *call)
{
	if (call->ending != TT_RETURNED)
		return TT_FREE_FAILED;
	if (tt_call_value(call, TT_OPERAND_REFUSED))
		return TT_FREE_REFUSED;
	return tt_call_denies(call, TT_OPERAND_OK) ? TT_FREE_FAILED : success_of(call);
}

static int exit_free(const struct tt_hit *hit, struct tt_call *call)
{
	if (free_of(call)->pending == FREE_IDLE)
		return 0;
	return end_free(hit, call, result_of(call));
}

const struct tt_reducer tt_frees_reducer = {
	.calls = { { TT_ON(FREE), .enter = enter_free, .exit = exit_free, .lingers = true } },
};
