/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Whole runs of a model. They enclose the other spans, and take no time from them. */
#include "analysis/ops/steps.h"

#include "analysis/core/stream.h"
#include "analysis/metrics_snapshot.h"
#include "analysis/ops/histogram.h"

#define USUAL_AFTER 5 /* steps, before which none is called slow */

struct steps {
	const char *pack;
	uint64_t total_ns, last_end;
	struct tt_histogram durations;
};

int tt_steps_expect(struct tt_map *steps, uint32_t pack)
{
	return tt_map_obtain(steps, pack, sizeof(struct steps)) ? 0 : -ENOMEM;
}

const uint64_t *tt_steps_last_end(const struct tt_map *steps, uint32_t pack)
{
	const struct steps *of_pack = tt_map_find(steps, pack);

	return of_pack ? &of_pack->last_end : NULL;
}

bool tt_step_is_inner(const struct tt_thread *thread, const struct tt_call *call)
{
	const struct tt_call *outer = call;

	while ((outer = tt_call_outer(thread, outer, TT_EVENT_STEP)))
		if (outer->known->spec.pack == call->known->spec.pack)
			return true;
	return false;
}

static int enter_step(const struct tt_hit *hit, struct tt_call *call,
		      const struct tt_site_hook *hook)
{
	(void)hook;
	call->waited_before = hit->thread->waited_ns;
	return 0;
}

static bool is_slow(const struct steps *steps, uint64_t length)
{
	return length >= TT_SHORTEST_STALL && steps->durations.count >= USUAL_AFTER &&
	       length / 2 >= tt_histogram_percentile(&steps->durations, 50);
}

static int exit_step(const struct tt_hit *hit, struct tt_call *call, enum tt_ending ending)
{
	struct steps *steps;

	if (ending == TT_DROPPED || ending == TT_DISMISSED)
		return 0;
	steps = tt_map_obtain(&hit->process->steps, call->known->spec.pack, sizeof(*steps));
	if (!steps)
		return -ENOMEM;
	steps->last_end =
		TT_MAX(steps->last_end, ending == TT_STRAY ? hit->record->time : call->end);
	if (!tt_call_succeeded(call, ending) || tt_step_is_inner(hit->thread, call))
		return 0;
	if (is_slow(steps, call->end - call->start) &&
	    tt_stalls_add_step(hit, call, hit->thread->waited_ns - call->waited_before))
		return -ENOMEM;
	steps->pack = call->known->spec.space;
	steps->total_ns += call->end - call->start;
	return tt_histogram_add(&steps->durations, call->end - call->start);
}

const struct tt_handler tt_step_handler = { .enter = enter_step, .exit = exit_step };

int tt_steps_report(const struct tt_analysis *analysis, struct tt_report *report)
{
	tt_map_each(const struct tt_process, process, &analysis->processes) {
		tt_map_each(const struct steps, steps, &process->steps) {
			struct tt_step_row row;

			if (!steps->durations.count)
				continue;
			row = (struct tt_step_row){
				.pid = process->pid,
				.pack = tt_report_string(report, steps->pack),
				.count = steps->durations.count,
				.total_ns = steps->total_ns,
				.p50_ns = tt_histogram_percentile(&steps->durations, 50),
				.p99_ns = tt_histogram_percentile(&steps->durations, 99),
				.worst_ns = steps->durations.most,
			};
			if (tt_vector_push(&report->steps, row))
				return -ENOMEM;
		}
	}
	return 0;
}

int tt_steps_snapshot(const struct tt_map *steps, struct tt_process_metrics *metrics)
{
	tt_map_each(const struct steps, of_pack, steps) {
		struct tt_step_metrics row = { .pack = tt_map_key(of_pack),
					       .count = of_pack->durations.count,
					       .total_ns = of_pack->total_ns };

		for (unsigned int i = 0; i < TT_BUCKETS; i++)
			row.below[i] = tt_histogram_count_below(&of_pack->durations,
								TT_FIRST_BUCKET_BITS + i);
		if (tt_vector_push(&metrics->steps, row))
			return -ENOMEM;
	}
	return 0;
}

int tt_steps_fold(struct tt_map *sums, const struct tt_map *parts)
{
	tt_map_each(const struct steps, part, parts) {
		struct steps *sum = tt_map_obtain(sums, tt_map_key(part), sizeof(*sum));

		if (!sum || tt_histogram_merge(&sum->durations, &part->durations))
			return -ENOMEM;
		sum->pack = part->pack ?: sum->pack;
		sum->total_ns += part->total_ns;
	}
	return 0;
}

void tt_steps_clear(struct tt_map *steps)
{
	tt_map_each(struct steps, of_pack, steps)
		tt_histogram_clear(&of_pack->durations);
	tt_map_clear(steps);
}
