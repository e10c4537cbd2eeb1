/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* docs/internals/reducers.md explains reducers by this one. */
#include "analysis/ops/steps.h"

#include "analysis/core/coverage.h"
#include "analysis/core/observe.h"
#include "analysis/core/reducer.h"
#include "analysis/ops/histogram.h"

#define USUAL_AFTER 5 /* steps, before which none is called slow */

struct steps {
	const char *pack;
	uint64_t total_ns, last_end;
	struct tt_histogram durations;
};

struct step {
	uint64_t waited_ns; /* by its thread: before it, and from its exit on, inside it */
	bool slow;
};

TT_PROCESS_STATE(steps, struct tt_map, steps_of); /* struct steps by pack */
TT_CALL_STATE(struct step, step_of);

static struct steps *obtain(const struct tt_process *process, uint32_t pack)
{
	return tt_map_obtain(steps_of(process), pack, sizeof(struct steps));
}

/* Once the steps of a pack are probed, the lack of one says something. */
static int probed(struct tt_process *process, const struct tt_probe_change *change)
{
	if (change->known->spec.event != TT_EVENT_STEP || change->status != TT_PROBE_STATUS_PROBED)
		return 0;
	return obtain(process, change->known->spec.pack) ? 0 : -ENOMEM;
}

/* Whether it is a layer of another step, which counts in its place. */
static bool is_inner(const struct tt_thread *thread, const struct tt_call *call)
{
	const struct tt_call *outer = call;

	while ((outer = tt_call_outer(thread, outer, TT_EVENT_STEP)))
		if (outer->known->spec.pack == call->known->spec.pack)
			return true;
	return false;
}

static int enter_step(const struct tt_hit *hit, struct tt_call *call)
{
	step_of(call)->waited_ns = hit->thread->waited_ns;
	return 0;
}

static int exit_step(const struct tt_hit *hit, struct tt_call *call)
{
	const char *pack = call->known->spec.space;
	struct step *step = step_of(call);
	uint64_t length = call->end - call->start;
	struct steps *steps;

	if (hit->analysis->observer && !call->transparent && call->ending != TT_DISMISSED &&
	    call->ending != TT_STRAY && !tt_call_denies(call, TT_OPERAND_OK) &&
	    !is_inner(hit->thread, call))
		tt_observe_call(hit, call, (struct tt_span){ .kind = TT_SPAN_STEP, .name = pack });
	if (call->ending == TT_DROPPED || call->ending == TT_DISMISSED)
		return 0;
	steps = obtain(hit->process, call->known->spec.pack);
	if (!steps)
		return -ENOMEM;
	steps->last_end =
		TT_MAX(steps->last_end, call->ending == TT_STRAY ? hit->record->time : call->end);
	if (!tt_call_succeeded(call) || is_inner(hit->thread, call))
		return 0;
	step->waited_ns = hit->thread->waited_ns - step->waited_ns;
	step->slow = length >= TT_SHORTEST_STALL && steps->durations.count >= USUAL_AFTER &&
		     length / 2 >= tt_histogram_percentile(&steps->durations, 50);
	steps->pack = pack;
	steps->total_ns += length;
	return tt_histogram_add(&steps->durations, length);
}

const uint64_t *tt_steps_last_end(const struct tt_process *process, uint32_t pack)
{
	const struct steps *steps = tt_map_find(steps_of(process), pack);

	return steps ? &steps->last_end : NULL;
}

bool tt_step_is_slow(const struct tt_call *call, uint64_t *waited_ns)
{
	*waited_ns = step_of(call)->waited_ns;
	return step_of(call)->slow;
}

static int rollup(struct tt_process *sum, const struct tt_process *process)
{
	tt_map_each(const struct steps, part, steps_of(process)) {
		struct steps *steps = obtain(sum, tt_map_key(part));

		if (!steps || tt_histogram_merge(&steps->durations, &part->durations))
			return -ENOMEM;
		steps->pack = part->pack ?: steps->pack;
		steps->total_ns += part->total_ns;
	}
	return 0;
}

static void report_process(const struct tt_process *process, struct tt_report *report)
{
	tt_map_each(const struct steps, steps, steps_of(process)) {
		struct tt_step_row row = {
			.pid = process->pid,
			.pack = tt_report_string(report, steps->pack ?: ""),
			.count = steps->durations.count,
			.total_ns = steps->total_ns,
			.p50_ns = tt_histogram_percentile(&steps->durations, 50),
			.p99_ns = tt_histogram_percentile(&steps->durations, 99),
			.worst_ns = steps->durations.most,
		};

		if (row.count)
			tt_report_add(report, steps, row);
	}
}

static int snapshot(const struct tt_process *process, struct tt_process_metrics *metrics)
{
	tt_map_each(const struct steps, steps, steps_of(process)) {
		struct tt_step_metrics row = { .pack = tt_map_key(steps),
					       .count = steps->durations.count,
					       .total_ns = steps->total_ns };

		for (unsigned int i = 0; i < TT_BUCKETS; i++)
			row.below[i] = tt_histogram_count_below(&steps->durations,
								TT_FIRST_BUCKET_BITS + i);
		if (tt_vector_push(&metrics->steps, row))
			return -ENOMEM;
	}
	return 0;
}

static void destroy_process(struct tt_process *process)
{
	tt_map_each(struct steps, steps, steps_of(process))
		tt_histogram_clear(&steps->durations);
	tt_map_clear(steps_of(process));
}

/*
 * Steps feed no total. What hides one hides calls of every kind, so a total that has missed nothing
 * vouches for them: unless a process was blind, since that total may be another's.
 */
static void report_coverage(const struct tt_analysis *analysis, struct tt_report *report)
{
	static const enum tt_field witnesses[] = { TT_FIELD_WALLCLOCK, TT_FIELD_OP_SELF,
						   TT_FIELD_ALLOCATIONS };
	struct tt_coverage *steps = &report->domains[TT_DOMAIN_STEPS];
	enum tt_status best = TT_UNAVAILABLE;

	for (size_t index = 0; index < TT_ARRAY_SIZE(witnesses); index++)
		best = TT_MIN(best, report->coverage[witnesses[index]].status);
	if (best == TT_PARTIAL || report->blind_intervals.count)
		for (size_t index = 0; index < TT_ARRAY_SIZE(witnesses); index++)
			tt_domain_share_misses(steps, &report->coverage[witnesses[index]]);
	for (enum tt_field field = 0; best == TT_UNAVAILABLE && field < TT_FIELD_COUNT; field++)
		tt_domain_share_misses(steps, &report->coverage[field]);
	if (analysis->losses)
		tt_domain_lower(steps, TT_PARTIAL, "some events were lost");
	tt_coverage_share_gaps(analysis, TT_ON(STEP), report, TT_DOMAIN_STEPS);
}

const struct tt_reducer tt_steps_reducer = {
	.calls = { { TT_ON(STEP), .enter = enter_step, .exit = exit_step } },
	.probed = probed,
	.rollup = rollup,
	.report_process = report_process,
	.report = report_coverage,
	.snapshot = snapshot,
	.destroy_process = destroy_process,
};
