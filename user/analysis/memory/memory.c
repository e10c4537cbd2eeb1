/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "analysis/memory/memory.h"

#include "analysis/core/coverage.h"
#include "analysis/core/observe.h"
#include "analysis/core/reducer.h"
#include "analysis/device/streams.h"

struct memory {
	struct tt_map spaces;
	struct tt_tier_counts tiers[TT_TIER_COUNT];
	uint64_t earlier_losses; /* those from before it was met */
	bool was_interrupted;	 /* a capture has ended since then */
};

TT_ANALYSIS_STATE(memory, size_t, live_blocks_of); /* in all processes */
TT_PROCESS_STATE(memory, struct memory, memory_of);

struct tt_tier_counts *tt_memory_tier(const struct tt_process *process, enum tt_tier tier)
{
	return &memory_of(process)->tiers[tier];
}

struct tt_usage *tt_memory_usage(struct tt_process *process, enum tt_tier tier,
				 struct tt_place place)
{
	struct tt_usage *usage = tt_map_obtain(&tt_memory_tier(process, tier)->usages,
					       tt_place_key(place), sizeof(*usage));

	if (usage) {
		usage->tier = tier;
		usage->place = place;
	}
	return usage;
}

struct tt_map *tt_memory_spaces(const struct tt_process *process)
{
	return &memory_of(process)->spaces;
}

struct tt_space *tt_memory_space(struct tt_process *process, const struct tt_known_spec *known)
{
	struct tt_space *space =
		tt_map_obtain(tt_memory_spaces(process), known->space, sizeof(*space));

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

	return space;
}

bool tt_memory_is_pooled(const struct tt_process *process, enum tt_tier tier,
			 enum tt_memory_kind memory)
{
	/* What never frees only places tensors in a segment that it was given, and cannot fail. */
	if (tier != TT_TIER_SEGMENT || !tt_coverage_is_paired(process, TT_TIER_REQUEST))
		return false;
	tt_map_each(const struct tt_usage, usage, &tt_memory_tier(process, TT_TIER_REQUEST)->usages)
		if (usage->place.memory == memory)
			return true;
	return false;
}

bool tt_memory_is_deferred(const struct tt_hit *hit, const struct tt_call *call)
{
	return tt_probe_spec_has(&call->known->spec, TT_OPERAND_STREAM) &&
	       tt_driver_is_capturing(hit, call);
}

void tt_memory_infer_frees(struct tt_process *process, enum tt_tier tier, const char *reason)
{
	tt_coverage_lower(process, tt_fields_with_pairings(TT_BIT(tt_tier_fields[tier].frees)),
			  TT_INFERRED, reason);
}

void tt_memory_recount(struct tt_process *process, struct tt_space *space)
{
	size_t *live_blocks = live_blocks_of(process->analysis);

	*live_blocks -= space->counted;
	space->counted = tt_pairing_count(&space->pairing) + space->ranges.count;
	*live_blocks += space->counted;
}

bool tt_memory_has_room(const struct tt_analysis *analysis)
{
	return *live_blocks_of(analysis) < analysis->limits.live_blocks;
}

static void create_process(struct tt_process *process)
{
	memory_of(process)->earlier_losses = process->analysis->losses;
}

static int probed(struct tt_process *process, const struct tt_probe_change *change)
{
	bool is_probed = change->status == TT_PROBE_STATUS_PROBED;
	enum tt_event event = change->known->spec.event;
	struct tt_space *space;

	if (event != TT_EVENT_ALLOC && event != TT_EVENT_FREE && event != TT_EVENT_RETAIN)
		return 0;
	space = tt_memory_space(process, change->known);
	if (!space)
		return -ENOMEM;
	space->owned |= event == TT_EVENT_ALLOC && is_probed;
	if (event == TT_EVENT_FREE && is_probed && tt_memory_moves_heap(&change->known->spec))
		space->has_heap = tt_memory_tier(process, space->tier)->has_heap = true;
	if (event != TT_EVENT_FREE && change->flawed != change->was_flawed) {
		space->flawed_allocators += change->flawed ? 1 : -1;
		tt_pairing_void(&space->pairing);
	}
	return 0;
}

/* Allocations may have gone unseen in any space. */
static void lost(struct tt_process *process)
{
	tt_map_each(struct tt_space, space, tt_memory_spaces(process))
		tt_pairing_void(&space->pairing);
}

static void end_space(struct tt_process *process, struct tt_space *space)
{
	uint32_t field = TT_BIT(tt_tier_fields[space->tier].pairing);
	uint64_t replaced = space->pairing.replaced + space->ranges.replaced;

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
		tt_memory_infer_frees(process, space->tier,
				      "some objects were retained or released after their last "
				      "release: either once too often, or a call went unseen");
	if (space->pairing.unknown_counts)
		tt_memory_infer_frees(
			process, space->tier,
			"some objects from before the window have an unknown count of "
			"references: a release that was not the last may be taken for a free");
	tt_memory_tier(process, space->tier)->replaced_allocs += replaced;
	tt_pairing_clear(&space->pairing);
	tt_ranges_clear(&space->ranges);
	tt_memory_recount(process, space);
}

/* Forgets all identities. A process that has exited keeps only what its rows need. */
static int end(struct tt_process *process, enum tt_end why)
{
	struct memory *memory = memory_of(process);

	memory->was_interrupted |= why == TT_END_CAPTURE;
	tt_map_each(struct tt_space, space, &memory->spaces)
		end_space(process, space);
	if (why == TT_END_EXIT)
		tt_map_clear(&memory->spaces);
	tt_each_usage(usage, process) {
		usage->recent_peak_bytes = usage->unsampled_peak_bytes = 0;
		usage->unsized_frees = usage->heap_bytes = 0;
		usage->recent_holding = NULL;
		if (why == TT_END_EXIT)
			tt_map_clear(&usage->holdings);
	}
	return 0;
}

static int add_usage(struct tt_process *process, const struct tt_usage *part)
{
	struct tt_usage *sum = tt_memory_usage(process, part->tier, part->place);

	if (!sum)
		return -ENOMEM;
	sum->allocations += part->allocations;
	sum->frees += part->frees;
	sum->allocated_bytes += part->allocated_bytes;
	sum->failures += part->failures;
	sum->peak_bytes = TT_MAX(sum->peak_bytes, part->peak_bytes);
	if (part->failures && part->largest_failure >= sum->largest_failure)
		sum->failure_origin = part->failure_origin;
	sum->largest_failure = TT_MAX(sum->largest_failure, part->largest_failure);
	tt_map_each(const struct tt_live_row, live, &part->live) {
		struct tt_live_row *row = tt_map_obtain(&sum->live, tt_map_key(live), sizeof(*row));

		if (!row)
			return -ENOMEM;
		tt_live_row_add(row, live);
	}
	return 0;
}

static int rollup(struct tt_process *sum, const struct tt_process *process)
{
	for (enum tt_tier tier = 0; tier < TT_TIER_COUNT; tier++) {
		const struct tt_tier_counts *part = tt_memory_tier(process, tier);
		struct tt_tier_counts *counts = tt_memory_tier(sum, tier);

		counts->allocations += part->allocations;
		counts->frees += part->frees;
		counts->unproven_frees += part->unproven_frees;
		counts->replaced_allocs += part->replaced_allocs;
		tt_summary_add_pairing(&counts->pairing, &part->pairing);
		tt_map_each(const struct tt_usage, usage, &part->usages)
			if (add_usage(sum, usage))
				return -ENOMEM;
	}
	return 0;
}

/* A process has few places, and looking at them all spares the code that changes them. */
static void observe(struct tt_process *process)
{
	tt_each_usage(usage, process) {
		enum tt_meter meter =
			usage->tier == TT_TIER_REQUEST ? TT_METER_REQUESTS : TT_METER_SEGMENTS;
		uint64_t bytes = tt_usage_with_heap(usage);

		if (usage->observed_bytes == bytes || !tt_coverage_is_paired(process, usage->tier))
			continue;
		if (tt_memory_tier(process, usage->tier)->has_heap &&
		    usage->place.memory == TT_MEMORY_HOST)
			meter = TT_METER_SEGMENTS_AND_HEAP;
		usage->observed_bytes = bytes;
		tt_observe_reading(process, meter, usage->place, process->analysis->observed.time,
				   bytes);
	}
}

/* Blocks are held only while a capture is open, and the counts lack them until its end. */
static struct tt_allocation_pairing pairing_so_far(const struct tt_tier_counts *counts)
{
	struct tt_allocation_pairing pairing = counts->pairing;

	tt_map_each(const struct tt_usage, usage, &counts->usages) {
		pairing.live_at_end_allocs += usage->held_blocks;
		pairing.live_at_end_bytes += usage->held_bytes;
	}
	return pairing;
}

static void report_process(const struct tt_process *process, struct tt_report *report)
{
	struct tt_profile_summary *summary = &tt_vector_last(&report->processes)->summary;
	const struct tt_tier_counts *request = tt_memory_tier(process, TT_TIER_REQUEST);
	const struct tt_tier_counts *segment = tt_memory_tier(process, TT_TIER_SEGMENT);

	summary->total_allocations = request->allocations;
	summary->total_frees = request->frees;
	summary->request_pairing = pairing_so_far(request);
	summary->alloc_free_balanced = !request->pairing.double_frees;
	summary->total_segment_allocations = segment->allocations;
	summary->total_segment_frees = segment->frees;
	summary->segment_pairing = pairing_so_far(segment);
	summary->segment_alloc_free_balanced = !segment->pairing.double_frees;
	for (enum tt_tier tier = 0; tier < TT_TIER_COUNT; tier++) {
		if (!tt_coverage_is_paired(process, tier))
			continue;
		report->quality.unproven_frees += tt_memory_tier(process, tier)->unproven_frees;
		report->quality.replaced_allocs += tt_memory_tier(process, tier)->replaced_allocs;
	}
}

/* Lowers the pairings and verdicts that will not be exact once the open capture has ended. */
static void report_open_capture(const struct tt_analysis *analysis, struct tt_report *report)
{
	static const struct tt_coverage inferred = {
		TT_INFERRED, "in the open capture, some blocks do not pair one to one"
	};

	tt_map_each(const struct tt_process, process, &analysis->processes)
		tt_map_each(const struct tt_space, space, tt_memory_spaces(process)) {
			const struct tt_tier_fields *fields = &tt_tier_fields[space->tier];

			if (report->coverage[fields->pairing].status == TT_EXACT &&
			    (space->ranges.uneven || space->ranges.replaced ||
			     space->pairing.replaced || space->pairing.unknown_counts ||
			     space->pairing.overrun_counts))
				report->coverage[fields->pairing] =
					report->coverage[fields->verdict] = inferred;
		}
}

static int snapshot_tier(const struct tt_process *process, enum tt_tier tier,
			 struct tt_process_metrics *metrics)
{
	const struct tt_tier_counts *counts = tt_memory_tier(process, tier);
	struct tt_tier_metrics *sum = &metrics->tiers[tier];
	bool knows_live = metrics->coverage[tt_tier_fields[tier].pairing] != TT_UNAVAILABLE &&
			  !memory_of(process)->was_interrupted &&
			  memory_of(process)->earlier_losses == process->analysis->losses;
	size_t places = 0;

	sum->allocations = counts->allocations;
	sum->frees = counts->frees;
	sum->double_frees = counts->pairing.double_frees;
	/* A block may turn out to be in another place, so only the sum over them never falls. */
	tt_map_each(const struct tt_usage, usage, &counts->usages) {
		struct tt_live_metrics live = { tier, usage->place, usage->held_bytes };

		sum->allocated_bytes += usage->allocated_bytes;
		sum->failures += usage->failures;
		if (knows_live && places++ < TT_METRICS_PLACES &&
		    tt_vector_push(&metrics->live, live))
			return -ENOMEM;
	}
	return 0;
}

static int snapshot(const struct tt_process *process, struct tt_process_metrics *metrics)
{
	return snapshot_tier(process, TT_TIER_REQUEST, metrics)
		       ?: snapshot_tier(process, TT_TIER_SEGMENT, metrics);
}

static void destroy_process(struct tt_process *process)
{
	struct memory *memory = memory_of(process);

	tt_map_each(struct tt_space, space, &memory->spaces) {
		tt_pairing_clear(&space->pairing);
		tt_ranges_clear(&space->ranges);
	}
	tt_map_clear(&memory->spaces);
	tt_each_usage(usage, process) {
		tt_map_clear(&usage->live);
		tt_map_clear(&usage->holdings);
		tt_map_remove(&memory->tiers[usage->tier].usages, usage);
	}
}

const struct tt_reducer tt_memory_reducer = {
	.create_process = create_process,
	.probed = probed,
	.lost = lost,
	.end = end,
	.rollup = rollup,
	.observe = observe,
	.report_process = report_process,
	.report = report_open_capture,
	.snapshot = snapshot,
	.destroy_process = destroy_process,
};
