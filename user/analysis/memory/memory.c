/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "analysis/core/stream.h"
#include "analysis/device/drivers.h"

struct tt_space *tt_memory_space(struct tt_process *process, const struct tt_known_spec *known)
{
	struct tt_memory *memory = &process->memory;
	struct tt_space *space = tt_map_obtain(&memory->spaces, known->space, sizeof(*space));

	if (!space)
		return NULL;
	space->tier = known->spec.tier;
	space->pack = known->spec.pack;
	if (known->spec.flags & TT_PROBE_UNPROVABLE)
		space->unprovable = true;
	if (known->spec.flags & TT_PROBE_COUNTED || known->spec.event == TT_EVENT_RETAIN)
		space->pairing.counts_references = true;
	if (space->memory == TT_MEMORY_HOST)
		space->memory = known->spec.memory;
	space->ranges.bytewise = space->memory != TT_MEMORY_HOST;
	tt_pairing_void_until(&space->pairing, memory->void_until);
	return space;
}

struct tt_space *tt_memory_owner(const struct tt_process *process,
				 const struct tt_known_spec *known)
{
	for (size_t i = 0; i < TT_MAX_OWNERS && known->owners[i]; i++) {
		struct tt_space *owner = tt_map_find(&process->memory.spaces, known->owners[i]);

		if (known->owners[i] != known->space && owner && owner->owned)
			return owner;
	}
	return NULL;
}

bool tt_memory_is_pooled(const struct tt_process *process, enum tt_tier tier,
			 enum tt_memory_kind memory)
{
	/* What never frees only places tensors in a segment that it was given, and cannot fail. */
	if (tier != TT_TIER_SEGMENT || !tt_coverage_is_paired(process, TT_TIER_REQUEST))
		return false;
	tt_map_each(const struct tt_usage, usage, &process->memory.books[TT_TIER_REQUEST].usages)
		if (usage->place.memory == memory)
			return true;
	return false;
}

bool tt_memory_is_deferred(const struct tt_hit *hit, const struct tt_call *call)
{
	return tt_probe_spec_has(&call->known->spec, TT_OPERAND_STREAM) &&
	       tt_driver_is_capturing(hit, call);
}

void tt_memory_doubt_frees(struct tt_process *process, enum tt_tier tier, const char *reason)
{
	tt_coverage_lower(process, tt_coverage_with_pairings(TT_BIT(tt_tier_fields[tier].frees)),
			  TT_INFERRED, reason);
}

void tt_memory_void(struct tt_process *process)
{
	tt_map_each(struct tt_space, space, &process->memory.spaces)
		tt_pairing_void(&space->pairing);
}

void tt_memory_void_until(struct tt_process *process, uint64_t time)
{
	process->memory.void_until = TT_MAX(process->memory.void_until, time);
	tt_map_each(struct tt_space, space, &process->memory.spaces)
		tt_pairing_void_until(&space->pairing, time);
}

struct settlement {
	struct tt_books *books;
	struct tt_interval busy; /* what the periods of a live row divide */
	uint64_t served_until;
	uint64_t end_ns; /* of the capture, or of the process */
	uint64_t *abandoned;
	const uint64_t *last_step_end; /* NULL if the runtime shows no steps */
};

/*
 * A pile of @block alone, or of none if it is not that old. A request's block does not age in
 * idleness, nor amid health checks: they would not evict it from a cache.
 */
static struct tt_pile pile_of(const struct tt_block *block, const struct settlement *settlement,
			      uint64_t least_age_ns)
{
	struct tt_interval busy = settlement->busy;
	uint64_t born = block->allocated.time;
	uint64_t until = born <= settlement->served_until ? settlement->served_until : busy.end_ns;
	struct tt_pile pile = { .gains = { .start_ns = busy.start_ns, .end_ns = busy.end_ns },
				.least_bytes = block->bytes,
				.most_bytes = block->bytes,
				.least_age_ns = least_age_ns };

	pile.blocks = until - TT_MIN(until, born) >= least_age_ns;
	tt_gains_add(&pile.gains, born, block->bytes);
	return pile;
}

static int book_live_block(void *context, const struct tt_block *block)
{
	const struct settlement *settlement = context;
	struct tt_books *books = settlement->books;
	struct tt_usage *usage = block->usage;
	bool young =
		settlement->last_step_end && block->allocated.time > *settlement->last_step_end;
	uint64_t age = settlement->end_ns - TT_MIN(settlement->end_ns, block->allocated.time);
	uint64_t longest_life = tt_usage_longest_life(block);
	struct tt_live_row *row =
		tt_map_obtain(&usage->live, block->allocated.origin, sizeof(*row));

	tt_usage_forget(block);
	if (!row)
		return -ENOMEM;
	tt_live_row_add(row,
			&(struct tt_live_row){ .allocs = 1,
					       .bytes = block->bytes,
					       .young_bytes = young ? block->bytes : 0,
					       .has_steps = settlement->last_step_end,
					       .least_bytes = block->bytes,
					       .most_bytes = block->bytes,
					       .all = pile_of(block, settlement, 0),
					       .lasting = pile_of(block, settlement,
								  longest_life + longest_life / 4),
					       .oldest_age_ns = age,
					       .newest_age_ns = age,
					       .first_ns = block->allocated.time,
					       .last_ns = block->allocated.time });
	books->pairing.live_at_end_allocs++;
	books->pairing.live_at_end_bytes += block->bytes;
	return 0;
}

/* Its free may come in the pause, so it must not pass for a leak. */
static int abandon_block(void *context, const struct tt_block *block)
{
	const struct settlement *settlement = context;

	tt_usage_forget(block);
	(*settlement->abandoned)++;
	return 0;
}

static int settle_space(struct tt_analysis *analysis, struct tt_process *process,
			struct tt_space *space)
{
	uint64_t end_ns =
		analysis->captures.count ? tt_vector_last(&analysis->captures)->end_ns : 0;
	struct tt_books *books = &process->memory.books[space->tier];
	uint32_t field = TT_BIT(tt_tier_fields[space->tier].pairing);
	uint64_t replaced = space->pairing.replaced + space->ranges.replaced;
	uint64_t exit_ns = process->exited ? process->end.ended_at ?: analysis->followed_at : 0;
	struct settlement settlement = { books,
					 tt_ledger_busy_time(process),
					 tt_ledger_served_until(process),
					 TT_MAX(end_ns, exit_ns),
					 &analysis->overhead.row.abandoned_blocks,
					 tt_steps_last_end(&process->steps, space->pack) };
	int (*book)(void *context, const struct tt_block *block) =
		tt_overhead_is_paused(&analysis->overhead) ? abandon_block : book_live_block;
	int result = tt_pairing_each_live(&space->pairing, book, &settlement);

	if (!result)
		result = tt_ranges_each_live(&space->ranges, book, &settlement);
	/* An exact pairing promises that allocations and frees add up. */
	if (space->ranges.uneven)
		tt_coverage_lower(process, field, TT_INFERRED,
				  "some frees took part of a mapping, or several at once: live "
				  "bytes are right, but the counts do not add up");
	if (replaced)
		tt_coverage_lower(process, field, TT_INFERRED,
				  "some live blocks were allocated again, and are taken to be gone "
				  "without a free");
	if (space->pairing.overrun_counts)
		tt_memory_doubt_frees(process, space->tier,
				      "some objects were retained or released after their last "
				      "release: either once too often, or a call went unseen");
	if (space->pairing.unknown_counts)
		tt_memory_doubt_frees(
			process, space->tier,
			"some objects from before the window have an unknown count of "
			"references: a release that was not the last may be taken for a free");
	books->replaced_allocs += replaced;
	tt_pairing_clear(&space->pairing);
	tt_ranges_clear(&space->ranges);
	return result;
}

void tt_memory_recount(struct tt_analysis *analysis, struct tt_space *space)
{
	analysis->live_blocks -= space->counted;
	space->counted = tt_pairing_count(&space->pairing) + space->ranges.count;
	analysis->live_blocks += space->counted;
}

/* Only the blocks of the last capture are judged. */
static void forget_piles(struct tt_books *books)
{
	tt_map_each(struct tt_usage, usage, &books->usages)
		tt_map_each(struct tt_live_row, row, &usage->live)
			row->all = row->lasting = (struct tt_pile){ 0 };
}

int tt_memory_settle(struct tt_analysis *analysis, struct tt_process *process)
{
	int result = tt_ledger_settle(analysis, process) ?: tt_history_close(process);

	for (enum tt_tier tier = 0; tier < TT_TIER_COUNT; tier++)
		if (tt_map_count(&process->memory.spaces))
			forget_piles(&process->memory.books[tier]);
	tt_map_each(struct tt_space, space, &process->memory.spaces) {
		result = settle_space(analysis, process, space) ?: result;
		tt_memory_recount(analysis, space);
	}
	for (enum tt_tier tier = 0; tier < TT_TIER_COUNT; tier++)
		tt_map_each(struct tt_usage, usage, &process->memory.books[tier].usages)
			usage->recent_peak_bytes = usage->unsampled_peak_bytes =
				usage->unsized_frees = usage->heap_bytes = 0;
	return result;
}

void tt_memory_bury(struct tt_memory *memory)
{
	tt_map_clear(&memory->spaces);
	for (enum tt_tier tier = 0; tier < TT_TIER_COUNT; tier++)
		tt_map_each(struct tt_usage, usage, &memory->books[tier].usages)
			tt_usage_forget_holdings(usage);
}

uint32_t tt_memory_unsettled_doubts(const struct tt_memory *memory)
{
	uint32_t fields = 0;

	tt_map_each(const struct tt_space, space, &memory->spaces)
		if (space->ranges.uneven || space->ranges.replaced || space->pairing.replaced ||
		    space->pairing.unknown_counts || space->pairing.overrun_counts)
			fields |= TT_BIT(tt_tier_fields[space->tier].pairing) |
				  TT_BIT(tt_tier_fields[space->tier].verdict);
	return fields;
}

/* Blocks are held only while a capture is open, and the books lack them until its end. */
static struct tt_allocation_pairing pairing_so_far(const struct tt_books *books)
{
	struct tt_allocation_pairing pairing = books->pairing;

	tt_map_each(const struct tt_usage, usage, &books->usages) {
		pairing.live_at_end_allocs += usage->held_blocks;
		pairing.live_at_end_bytes += usage->held_bytes;
	}
	return pairing;
}

void tt_memory_summarise(const struct tt_memory *memory, struct tt_profile_summary *summary)
{
	const struct tt_books *request = &memory->books[TT_TIER_REQUEST];
	const struct tt_books *segment = &memory->books[TT_TIER_SEGMENT];

	summary->total_allocations = request->allocations;
	summary->total_frees = request->frees;
	summary->request_pairing = pairing_so_far(request);
	summary->alloc_free_balanced = !request->pairing.double_frees;
	summary->total_segment_allocations = segment->allocations;
	summary->total_segment_frees = segment->frees;
	summary->segment_pairing = pairing_so_far(segment);
	summary->segment_alloc_free_balanced = !segment->pairing.double_frees;
}

void tt_memory_clear(struct tt_memory *memory)
{
	tt_map_each(struct tt_space, space, &memory->spaces) {
		tt_pairing_clear(&space->pairing);
		tt_ranges_clear(&space->ranges);
	}
	tt_map_clear(&memory->spaces);
	for (enum tt_tier tier = 0; tier < TT_TIER_COUNT; tier++)
		tt_usages_clear(&memory->books[tier].usages);
	tt_map_clear(&memory->allocators);
}
