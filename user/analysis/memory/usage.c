/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "analysis/memory/usage.h"

#include "analysis/device/drivers.h"

static bool is_on_a_device(enum tt_memory_kind memory)
{
	return memory == TT_MEMORY_DEVICE || memory == TT_MEMORY_MANAGED;
}

struct tt_place tt_place_named_by(const struct tt_call *call)
{
	struct tt_place place = { call->known->spec.memory, TT_UNKNOWN_DEVICE };

	if (is_on_a_device(place.memory))
		tt_call_device(call, &place.device);
	return place;
}

struct tt_place tt_place_of(const struct tt_hit *hit, const struct tt_call *call)
{
	struct tt_place place = { call->known->spec.memory, TT_UNKNOWN_DEVICE };

	if (is_on_a_device(place.memory))
		place.device = tt_driver_device(hit, call);
	return place;
}

struct tt_holding *tt_usage_holding(struct tt_usage *usage, uint32_t origin)
{
	if (!usage->recent_holding || tt_map_key(usage->recent_holding) != origin)
		usage->recent_holding = tt_map_find(&usage->holdings, origin);
	return usage->recent_holding;
}

static struct tt_holding *find_holding(const struct tt_block *block)
{
	return tt_usage_holding(block->usage, block->allocated.origin);
}

int tt_usage_count(const struct tt_block *block)
{
	struct tt_usage *usage = block->usage;
	struct tt_holding *holding = find_holding(block);

	if (!holding)
		holding =
			tt_map_obtain(&usage->holdings, block->allocated.origin, sizeof(*holding));
	if (!holding)
		return -ENOMEM;
	usage->allocations++;
	usage->allocated_bytes += block->bytes;
	holding->allocations++;
	holding->allocated_bytes += block->bytes;
	return 0;
}

void tt_usage_hold(const struct tt_block *block, uint64_t blocks, uint64_t bytes)
{
	struct tt_holding *holding = find_holding(block);

	block->usage->held_blocks += blocks;
	block->usage->held_bytes += bytes;
	holding->held_blocks += blocks;
	holding->held_bytes += bytes;
}

static void drop(const struct tt_block *block, uint64_t blocks, uint64_t bytes)
{
	struct tt_holding *holding = find_holding(block);

	block->usage->held_blocks -= blocks;
	block->usage->held_bytes -= bytes;
	holding->held_blocks -= blocks;
	holding->held_bytes -= bytes;
}

static void note_peak(struct tt_usage *usage)
{
	usage->peak_bytes = TT_MAX(usage->peak_bytes, usage->held_bytes);
	usage->recent_peak_bytes = TT_MAX(usage->recent_peak_bytes, usage->held_bytes);
	usage->unsampled_peak_bytes =
		TT_MAX(usage->unsampled_peak_bytes, tt_usage_with_heap(usage));
}

/* Each class is four times as large as the one before. */
static uint32_t *longest_life_ms(const struct tt_block *block)
{
	unsigned int class = (63 - __builtin_clzll(block->bytes | 1)) / 2;

	return &find_holding(block)->longest_life_ms[TT_MIN(class, TT_SIZE_CLASSES - 1U)];
}

void tt_usage_release(const struct tt_block *block, uint64_t blocks, uint64_t bytes)
{
	uint64_t now = *block->usage->clock;
	uint64_t life_ms = (now - TT_MIN(now, block->allocated.time)) / TT_MILLISECOND;
	uint32_t *longest = longest_life_ms(block);

	if (life_ms > *longest)
		*longest = TT_MIN(life_ms, UINT32_MAX);
	block->usage->recent_longest_life_ms =
		TT_MAX(block->usage->recent_longest_life_ms, life_ms);
	note_peak(block->usage);
	drop(block, blocks, bytes);
}

void tt_usage_forget(const struct tt_block *block)
{
	note_peak(block->usage);
	drop(block, 1, block->bytes);
}

void tt_usage_retract(const struct tt_block *block)
{
	struct tt_holding *holding = find_holding(block);

	drop(block, 1, block->bytes);
	block->usage->allocations--;
	block->usage->allocated_bytes -= block->bytes;
	holding->allocations--;
	holding->allocated_bytes -= block->bytes;
}

static void add_to_set(struct tt_block_set *set, const struct tt_block *block,
		       struct tt_interval busy, uint64_t least_age_ns)
{
	set->least_bytes = set->blocks++ ? TT_MIN(set->least_bytes, block->bytes) : block->bytes;
	set->most_bytes = TT_MAX(set->most_bytes, block->bytes);
	set->least_age_ns = TT_MAX(set->least_age_ns, least_age_ns);
	set->gains.start_ns = busy.start_ns;
	set->gains.end_ns = busy.end_ns;
	tt_gains_add(&set->gains, block->allocated.time, block->bytes);
}

/*
 * A request's block does not age in idleness, nor amid health checks: they would not evict it from
 * a cache.
 */
void tt_usage_add_to_sets(const struct tt_block *block, struct tt_interval busy,
			  uint64_t served_until, struct tt_block_set *all,
			  struct tt_block_set *lasting)
{
	uint64_t born = block->allocated.time;
	uint64_t until = born <= served_until ? served_until : busy.end_ns;
	uint64_t longest_life = *longest_life_ms(block) * TT_MILLISECOND;
	uint64_t least_age_ns = longest_life + longest_life / 4;

	add_to_set(all, block, busy, 0);
	if (until - TT_MIN(until, born) >= least_age_ns)
		add_to_set(lasting, block, busy, least_age_ns);
}

void tt_usage_grow_heap(const struct tt_block *block)
{
	block->usage->heap_bytes += block->bytes;
	block->usage->grew_heap = find_holding(block)->grew_heap = true;
}

void tt_usage_shrink_heap(struct tt_usage *usage, uint64_t bytes)
{
	usage->unsampled_peak_bytes =
		TT_MAX(usage->unsampled_peak_bytes, tt_usage_with_heap(usage));
	usage->heap_bytes -= TT_MIN(usage->heap_bytes, bytes);
}

int tt_usage_move(struct tt_block *block, struct tt_usage *to)
{
	struct tt_block moved = *block;

	moved.usage = to;
	to->clock = block->usage->clock;
	if (tt_usage_count(&moved))
		return -ENOMEM;
	tt_usage_hold(&moved, 1, moved.bytes);
	tt_usage_retract(block);
	*block = moved;
	return 0;
}
