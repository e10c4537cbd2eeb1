/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "analysis/analysis.h"

#include <pthread.h>

#include "analysis/collectives/ranks.h"
#include "analysis/core/coverage.h"
#include "analysis/core/items.h"
#include "analysis/core/observe.h"
#include "analysis/core/process_table.h"
#include "analysis/reducers.h"
#include "analysis/time/sampling.h"
#include "base/clock.h"

#define SILENCE TT_SECOND
#define EMPTY_SUMMARY                                              \
	((struct tt_profile_summary){ .alloc_free_balanced = true, \
				      .segment_alloc_free_balanced = true })

/* A state that a reducer does not define is empty. */
#define DECLARE(name)                                                     \
	extern const struct tt_reducer tt_##name##_reducer;               \
	__attribute__((weak)) struct tt_state tt_##name##_analysis_state, \
		tt_##name##_process_state, tt_##name##_thread_state;
#define ADD(name)                                                          \
	tt_reducers_add(&tt_##name##_reducer, &tt_##name##_analysis_state, \
			&tt_##name##_process_state, &tt_##name##_thread_state);

TT_REDUCERS(DECLARE)

static void register_reducers(void)
{
	TT_REDUCERS(ADD)
}

int tt_analysis_new(struct tt_analysis **analysis)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, register_reducers);
	*analysis = calloc(1, tt_dispatch.analysis_size);
	if (!*analysis)
		return -ENOMEM;
	(*analysis)->limits = TT_DEFAULT_LIMITS;
	return 0;
}

void tt_analysis_set_limits(struct tt_analysis *analysis, struct tt_limits limits)
{
	analysis->limits = limits;
}

struct tt_sink tt_analysis_sink(struct tt_analysis *analysis)
{
	return (struct tt_sink){ tt_items_put, analysis };
}

/* PyTorch's wheel loads NCCL on any machine, so that says nothing until it is called. */
static bool is_idle_companion(const struct tt_process *process, const char *pack)
{
	tt_map_each(const struct tt_known_spec, known, &process->analysis->definitions.specs)
		if (known->spec.flags & TT_PROBE_COMPANION && !strcmp(known->spec.space, pack))
			return !(process->called_packs >> known->spec.pack % 64 & 1);
	return false;
}

static void report_process(const struct tt_process *process, struct tt_report *report)
{
	struct tt_process_row *row = tt_vector_add(&report->processes);
	uint32_t fed = tt_coverage_fed(process);
	struct tt_profile_summary seen;

	report->out_of_memory |= !row;
	if (!row)
		return;
	row->pid = process->pid;
	row->name = tt_report_string(report, process->name);
	row->exited = process->exited;
	row->outcome = process->outcome;
	row->unavailable = TT_ALL_FIELDS & ~fed;
	row->summary = process->summary;
	row->summary.total_wallclock_ns = tt_wallclock_total(&process->wallclock);
	tt_vector_each(pack, &process->packs)
		if (process->packs.count == 1 || !is_idle_companion(process, *pack))
			tt_report_push(report, &row->packs, tt_report_string(report, *pack));
	tt_reducers_tell(report_process, process, report);
	seen = row->summary;
	row->summary = EMPTY_SUMMARY;
	tt_summary_add(&row->summary, &seen, fed);
	tt_summary_add(&report->summary, &seen, fed & ~TT_BIT(TT_FIELD_WALLCLOCK));
}

/* Those that need probes, and have no total to tell them that there were none. */
static void lower_unprobed_domains(struct tt_report *report)
{
	static const enum tt_domain domains[] = { TT_DOMAIN_STEPS, TT_DOMAIN_DRIVERS,
						  TT_DOMAIN_THREADS, TT_DOMAIN_PAIRING };

	for (size_t i = 0; i < TT_ARRAY_SIZE(domains); i++)
		tt_domain_lower(&report->domains[domains[i]], TT_UNAVAILABLE, TT_SAMPLE_ONLY);
}

/* The core's own part, and then the tables of the reducers. */
static void fill(const struct tt_analysis *analysis, struct tt_report *report)
{
	report->summary = EMPTY_SUMMARY;
	report->capturing = analysis->capturing;
	report->command = analysis->command;
	report->recorder = analysis->recorder;
	report->unlisted_processes = analysis->unlisted_processes;
	report->past_limits = analysis->past_limits;
	report->quality.events = analysis->events;
	report->quality.lost_events = analysis->losses;
	report->quality.estimated_overhead_ns = analysis->cost.total_ns;
	report->quality.took_stacks = analysis->cost.took_stacks;
	report->quality.load_ns = analysis->cost.load.ns;
	tt_vector_each(capture, &analysis->captures)
		tt_report_add(report, captures, *capture);
	tt_stacks_begin_report(&analysis->stacks, report);
	tt_map_each(const struct tt_process, process, &analysis->processes)
		tt_reducers_tell(before_report, process, report);
	tt_map_each(const struct tt_process, process, &analysis->processes)
		report_process(process, report);
	tt_coverage_report(analysis, report);
	tt_levels_report(&analysis->levels, analysis->probed_until, report);
	tt_stacks_report_notes(&analysis->stacks, report);
	/* Processes run side by side, so this one is not their sum. */
	if (report->coverage[TT_FIELD_WALLCLOCK].status != TT_UNAVAILABLE)
		report->summary.total_wallclock_ns = tt_wallclock_total(&analysis->wallclock);
	if (analysis->past_limits.folded_processes)
		tt_domain_lower(&report->domains[TT_DOMAIN_PROCESSES], TT_PARTIAL, TT_ROLLED_UP);
	if (analysis->sample_only)
		lower_unprobed_domains(report);
	tt_reducers_tell(report, analysis, report);
	tt_domains_finish(report->domains, report->coverage);
}

int tt_analysis_report(struct tt_analysis *analysis, struct tt_report **report)
{
	tt_cleanup(tt_report_free) struct tt_report *made = calloc(1, sizeof(*made));

	if (made)
		fill(analysis, made);
	if (!made || made->out_of_memory)
		return -ENOMEM;
	*report = TT_TAKE(made);
	return 0;
}

struct tt_load tt_analysis_load(const struct tt_analysis *analysis)
{
	return analysis->cost.load;
}

enum tt_collector_state tt_analysis_collector(const struct tt_analysis *analysis, uint32_t number)
{
	const struct tt_process *process = tt_map_find(&analysis->processes, number);

	return process ? process->collector : TT_COLLECTOR_IDLE;
}

uint64_t tt_analysis_group_joins(const struct tt_analysis *analysis)
{
	return tt_ranks_joins(analysis);
}

uint64_t tt_analysis_silent_since(const struct tt_analysis *analysis, uint32_t number, uint64_t now)
{
	const struct tt_process *process = tt_map_find(&analysis->processes, number);

	if (!process || !process->packs.count)
		return 0;
	if (process->last_hit < analysis->capture_start)
		return analysis->capture_start;
	return process->last_hit + SILENCE <= now ? process->last_hit : 0;
}

bool tt_analysis_take_trigger(struct tt_analysis *analysis, uint32_t wanted,
			      struct tt_trigger_item *trigger)
{
	uint32_t raised = analysis->raised & wanted;

	analysis->raised = 0;
	if (!raised)
		return false;
	*trigger = analysis->last_raised;
	trigger->trigger = raised & -raised;
	return true;
}

static bool is_stalled(const struct tt_process *process, uint64_t since)
{
	if (process->exited || process->outcome.ended || !process->last_hit)
		return false;
	tt_map_each(const struct tt_thread, thread, &process->threads)
		tt_vector_each(call, &thread->calls)
			if (tt_call_is_wait(call) && call->start < since)
				return true;
	return process->last_hit < since;
}

bool tt_analysis_find_stall(const struct tt_analysis *analysis, uint64_t since, uint64_t now,
			    struct tt_trigger_item *trigger)
{
	tt_map_each(const struct tt_process, process, &analysis->processes) {
		if (!is_stalled(process, since))
			continue;
		*trigger = (struct tt_trigger_item){ now, TT_TRIGGER_STALL, tt_map_key(process),
						     process->pid };
		return true;
	}
	return false;
}

void tt_analysis_set_carry_over(struct tt_analysis *analysis, struct tt_sink sink)
{
	analysis->carry_over = sink;
}

void tt_analysis_observe(struct tt_analysis *analysis, const struct tt_observer *observer)
{
	analysis->observer = observer;
}

int tt_analysis_end_observing(struct tt_analysis *analysis, const char *flaw)
{
	struct tt_capture_end_item end = { .time = tt_stream_capture_end(analysis) };
	struct tt_sink sink = tt_analysis_sink(analysis);
	int result = analysis->capturing ? tt_sink_put(&sink, TT_ITEM_CAPTURE_END, &end, NULL) : 0;

	result = result ?: tt_observe_end(analysis, flaw);
	analysis->observer = NULL;
	return result;
}

void tt_analysis_keep_metrics(struct tt_analysis *analysis)
{
	analysis->keeps_metrics = true;
	analysis->limits.exited_processes = 0;
}

struct tt_times tt_analysis_times(const struct tt_analysis *analysis, uint64_t now)
{
	const struct tt_levels *levels = &analysis->levels;
	uint64_t since = levels->level.allowed ? levels->level.time : analysis->capture_start;
	uint64_t open = levels->running || analysis->capturing ? now - TT_MIN(now, since) : 0;
	enum tt_level level = levels->level.level;

	return (struct tt_times){
		.span_ns = levels->row.span_ns + open,
		.seen_ns = levels->row.seen_ns + (level < TT_LEVEL_PAUSED ? open : 0),
		.ops_seen_ns = levels->row.ops_seen_ns + (level == TT_LEVEL_FULL ? open : 0),
	};
}

void tt_analysis_snapshot(const struct tt_analysis *analysis, struct tt_metrics_snapshot *snapshot)
{
	snapshot->events = analysis->events;
	snapshot->lost_events = analysis->losses;
	snapshot->load_ns = analysis->cost.load.ns;
	snapshot->sampling = tt_sampling_so_far(analysis);
}

int tt_analysis_snapshot_process(const struct tt_analysis *analysis, uint32_t number,
				 struct tt_metrics_snapshot *snapshot,
				 struct tt_process_metrics *metrics)
{
	const struct tt_process *process = tt_map_find(&analysis->processes, number);
	int result;

	if (!process)
		return -ESRCH;
	for (enum tt_field field = 0; field < TT_FIELD_COUNT; field++)
		metrics->coverage[field] = tt_coverage_while_seen(process, field);
	metrics->summary = process->summary;
	metrics->probe_ns = process->probe_ns;
	metrics->blind_ns = process->coverage.blind_ns;
	metrics->last_hit = process->last_hit;
	result = tt_reducers_run(snapshot, process, metrics);
	/* A snapshot may outlive the analysis, whose strings the reducers have given. */
	for (size_t kind = 0; kind < TT_NAMED_KIND_COUNT; kind++)
		tt_vector_each(row, &metrics->named[kind])
			row->name = tt_metrics_snapshot_string(snapshot, row->name);
	tt_vector_each(op, &metrics->sampled_ops)
		op->name = tt_metrics_snapshot_string(snapshot, op->name);
	return result;
}

void tt_analysis_free(struct tt_analysis **analysis)
{
	struct tt_analysis *gone = *analysis;

	if (!gone)
		return;
	gone->observer = NULL;
	tt_map_each(struct tt_process, process, &gone->processes)
		tt_process_remove(process);
	tt_reducers_tell(destroy, gone);
	tt_definitions_clear(&gone->definitions);
	tt_names_clear(&gone->texts);
	tt_stacks_clear(&gone->stacks);
	tt_vector_clear(&gone->captures);
	tt_vector_clear(&gone->levels.row.cuts);
	tt_vector_clear(&gone->blind_rows);
	tt_vector_clear(&gone->waiting_blinds);
	tt_free(analysis);
}
