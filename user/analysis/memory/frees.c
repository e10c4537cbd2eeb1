/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * A free takes effect at its entry, before another thread can be given the same identity. One that
 * may yet come to nothing begins there, and is booked at its exit.
 */
#include "analysis/core/stream.h"

static int note_double_free(const struct tt_hit *hit, const struct tt_free_call *state)
{
	struct tt_double_free found = {
		.process = tt_map_key(hit->process),
		.tier = state->space->tier,
		.id = state->id,
		.place = state->usage->place,
		.allocated = state->ticket.life.block.allocated,
		.freed = state->ticket.life.free.act,
		.freed_again = state->ticket.free.act,
	};
	int result;

	tt_ends_double_free(hit, found.freed_again.time);
	result = tt_handover_double_free(hit, state);
	if (result || hit->analysis->double_frees.count == TT_MAX_ROWS)
		return result;
	return tt_vector_push(&hit->analysis->double_frees, found);
}

static struct tt_place place_of_unseen_block(const struct tt_call *call)
{
	struct tt_place place = tt_place_named_by(call);

	if (place.memory == TT_MEMORY_HOST)
		place.memory = call->free.space->memory;
	return place;
}

static int count(const struct tt_hit *hit, struct tt_call *call)
{
	struct tt_free_call *state = &call->free;
	struct tt_books *books = &hit->process->memory.books[state->space->tier];

	if (!state->usage)
		state->usage = tt_usage_obtain(&books->usages, place_of_unseen_block(call));
	if (!state->usage)
		return -ENOMEM;
	state->usage->frees++;
	state->usage->from_helper |= !!(call->known->spec.flags & TT_PROBE_HELPER);
	books->frees++;
	return 0;
}

static int book(const struct tt_hit *hit, struct tt_call *call, enum tt_freed freed)
{
	const struct tt_free_call *state = &call->free;
	struct tt_books *books = &hit->process->memory.books[state->space->tier];

	if (freed == TT_FREED_NOTHING || (state->inner && freed != TT_FREED_BLOCK))
		return 0;
	if (count(hit, call))
		return -ENOMEM;
	state->usage->unsized_frees += freed == TT_FREED_UNKNOWN || freed == TT_FREED_UNPROVEN;
	books->unproven_frees += freed == TT_FREED_UNPROVEN;
	books->pairing.freed_pre_window += freed == TT_FREED_UNKNOWN || freed == TT_FREED_UNPROVEN;
	books->pairing.double_frees += freed == TT_FREED_TWICE;
	return freed == TT_FREED_TWICE ? note_double_free(hit, state) : 0;
}

static int book_unattributed(const struct tt_hit *hit, struct tt_call *call)
{
	uint64_t bytes;

	if (count(hit, call))
		return -ENOMEM;
	hit->process->memory.books[call->free.space->tier].pairing.unattributed_frees++;
	if (tt_memory_moves_heap(&call->known->spec) &&
	    tt_call_evaluate(call, TT_OPERAND_SIZE, &bytes))
		tt_usage_shrink_heap(call->free.usage, bytes);
	return 0;
}

/* The last release of a view is a release of its parent, which may be a view in its turn. */
static int release_parents(const struct tt_hit *hit, struct tt_call *call)
{
	struct tt_pairing_ticket *ticket = &call->free.ticket;
	struct tt_pairing *pairing = &call->free.space->pairing;
	int error = 0;

	while (!error && ticket->parent && tt_pairing_live_block(pairing, ticket->parent)) {
		struct tt_act act = ticket->free.act;
		enum tt_freed freed;

		/* It is deduced, not seen, so no double free may rest on it. */
		if (tt_pairing_begin_free(pairing, ticket->parent, &act, true, ticket))
			return -ENOMEM;
		freed = tt_pairing_end_free(pairing, ticket, TT_FREE_SUCCEEDED);
		call->free.usage = ticket->life.block.usage;
		error = book(hit, call, freed);
	}
	return error;
}

/* Among counted objects a range is only a view, so what its end frees is the parent. */
static int release_views(const struct tt_hit *hit, struct tt_call *call, enum tt_freed freed)
{
	struct tt_act act = { call->start, hit->record->thread, tt_call_origin(hit, call) };
	struct tt_free_call *state = &call->free;
	int error = 0;

	if (freed == TT_FREED_UNKNOWN)
		tt_memory_doubt_frees(hit->process, state->space->tier,
				      "some blocks from before the window were unmapped, which may "
				      "have freed them: the count can be too low");
	tt_vector_each(parent, &state->space->ranges.parents) {
		state->ticket = (struct tt_pairing_ticket){ .free.act = act, .parent = *parent };
		error = error ?: release_parents(hit, call);
	}
	tt_vector_clear(&state->space->ranges.parents);
	return error;
}

static int conclude(const struct tt_hit *hit, struct tt_call *call, enum tt_free_result result)
{
	bool succeeded = result == TT_FREE_SUCCEEDED || result == TT_FREE_CONCLUSIVE;
	struct tt_free_call *state = &call->free;
	enum tt_freed freed = TT_FREED_NOTHING;
	int error = 0;

	switch (state->pending) {
	case TT_FREE_IDENTITY:
		freed = tt_pairing_end_free(&state->space->pairing, &state->ticket, result);
		if (freed != TT_FREED_UNPROVEN)
			state->usage = state->ticket.life.block.usage;
		if (freed != TT_FREED_BLOCK && tt_handover_proves(hit, state))
			freed = TT_FREED_TWICE;
		break;
	case TT_FREE_RANGE:
		error = tt_ranges_end_free(&state->space->ranges, state->range_ticket, succeeded,
					   &freed, &state->usage);
		if (!error && succeeded && call->known->spec.flags & TT_PROBE_COUNTED) {
			error = release_views(hit, call, freed);
			freed = TT_FREED_NOTHING;
		}
		break;
	case TT_FREE_UNATTRIBUTED:
		error = succeeded ? book_unattributed(hit, call) : 0;
		break;
	case TT_FREE_IDLE:
		break;
	}
	error = error ?: book(hit, call, freed);
	if (!error && state->pending == TT_FREE_IDENTITY)
		error = release_parents(hit, call);
	state->pending = TT_FREE_IDLE;
	tt_memory_recount(hit->analysis, state->space);
	return error;
}

/* A runtime that refuses stale pointers, and took this one, must have handed it out again. */
static enum tt_free_result success_of(const struct tt_call *call)
{
	const struct tt_space *space = call->free.space;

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
		bool same_id = call->free.id && outer->free.id == call->free.id;

		if (!outer->lingering) {
			call->free.inner = outer->absorbed = true;
			if (same_id && outer->free.space == call->free.space)
				return true;
		} else if (same_id && outer->known != call->known) {
			/* It goes on in this call, and so is over when this one is. */
			call->free.inner = true;
			outer->free.id = 0;
		}
	}
	return false;
}

static int begin(const struct tt_hit *hit, struct tt_call *call, bool identified)
{
	struct tt_act act = { call->start, hit->record->thread, tt_call_origin(hit, call) };
	bool range = call->known->spec.flags & TT_PROBE_RANGE;
	struct tt_free_call *state = &call->free;
	struct tt_space *space = state->space;
	uint64_t bytes = 0;
	bool sized = tt_call_evaluate(call, TT_OPERAND_SIZE, &bytes);
	bool empty = sized && !bytes;

	if (!identified || (range && !sized)) {
		if (!state->inner && !empty)
			state->pending = TT_FREE_UNATTRIBUTED;
	} else if (range) {
		if (empty)
			return 0;
		if (tt_ranges_begin_free(&space->ranges, state->id, bytes, &state->range_ticket))
			return -ENOMEM;
		state->pending = TT_FREE_RANGE;
	} else if (!(state->inner || empty) || tt_pairing_live_block(&space->pairing, state->id)) {
		/* The ring can put a record behind one that has seen a later loss. */
		bool doubtful = hit->record->losses < hit->analysis->losses ||
				tt_process_in_flux(hit->analysis, hit->process);

		if (tt_pairing_begin_free(&space->pairing, state->id, &act, doubtful,
					  &state->ticket))
			return -ENOMEM;
		state->pending = TT_FREE_IDENTITY;
	}
	return 0;
}

static int enter_free(const struct tt_hit *hit, struct tt_call *call,
		      const struct tt_site_hook *hook)
{
	const struct tt_probe_spec *spec = &hook->known->spec;
	uint64_t id = 0;
	bool identified = tt_call_evaluate(call, TT_OPERAND_ID, &id);
	int result;

	call->transparent =
		tt_memory_owner(hit->process, call->known) || tt_memory_is_deferred(hit, call);
	if (call->transparent || (identified && !id))
		return 0;
	call->free.id = identified ? id : 0;
	call->free.space = tt_memory_space(hit->process, call->known);
	if (!call->free.space)
		return -ENOMEM;
	if (join_outer_frees(hit->thread, call))
		return 0;
	result = begin(hit, call, identified);
	if (result || call->undecided || tt_probe_spec_has(spec, TT_OPERAND_OK) ||
	    tt_probe_spec_has(spec, TT_OPERAND_REFUSED))
		return result;
	return conclude(hit, call, success_of(call));
}

static enum tt_free_result result_of(const struct tt_call *call, enum tt_ending ending)
{
	if (ending != TT_RETURNED)
		return TT_FREE_FAILED;
	if (tt_call_affirms(call, TT_OPERAND_REFUSED))
		return TT_FREE_REFUSED;
	return tt_call_denies(call, TT_OPERAND_OK) ? TT_FREE_FAILED : success_of(call);
}

static int exit_free(const struct tt_hit *hit, struct tt_call *call, enum tt_ending ending)
{
	if (call->free.pending == TT_FREE_IDLE)
		return 0;
	return conclude(hit, call, result_of(call, ending));
}

const struct tt_handler tt_free_handler = { .enter = enter_free,
					    .exit = exit_free,
					    .lingers = true };
