/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Finds the times in which a working thread got nothing done, and their causes. A cause is named
 * only if it accounts for at least half of a stall.
 */
#include "analysis/core/coverage.h"
#include "analysis/core/observe.h"
#include "analysis/core/reducer.h"
#include "analysis/device/syncs.h"
#include "analysis/ops/compilations.h"
#include "analysis/ops/steps.h"

#define SHORTEST_REST TT_MILLISECOND
#define SHORTEST_PAUSE TT_MILLISECOND
#define REMEMBERED 64 /* pauses, readings and pending stalls of a process */
#define KEPT 32	      /* for each kind and cause, so that idle time cannot crowd out the rest */

struct pause {
	uint64_t start, end;
	uint32_t tid;
	uint32_t name, stack;
};

struct stall {
	struct tt_stall_row row;
	uint32_t stack;
};

struct stalls {
	TT_VECTOR(struct stall) kept;
	struct tt_unlisted_stalls unlisted;
};

/* The recent past of one process. */
struct delays {
	TT_VECTOR(struct pause) pauses;
	TT_VECTOR(struct tt_throttling_item) readings;
	TT_VECTOR(struct stall) pending; /* until the next reading */

	/* For the gaps at the edges. These are the process's, since no record ends a thread. */
	uint64_t watched_from; /* no span was missed since then; UINT64_MAX if that is not known */
	uint64_t worked_until; /* the end of its last span since then, or 0 */
	uint32_t last_worker;
};

struct worker {
	uint64_t worked_until; /* the end of its last span, or 0 */
	uint32_t pause_name, pause_stack;
};

TT_ANALYSIS_STATE(stalls, struct stalls, stalls_of);
TT_PROCESS_STATE(stalls, struct delays, delays_of);
TT_THREAD_STATE(stalls, struct worker, worker_of);

static uint64_t length_of(const struct tt_stall_row *row)
{
	return row->end_ns - row->start_ns;
}

static bool offer_cause(struct tt_stall_row *row, enum tt_cause cause, uint64_t time)
{
	time = TT_MIN(time, length_of(row));
	if (row->cause || time < length_of(row) / 2)
		return false;
	row->cause = cause;
	row->cause_ns = time;
	return true;
}

static int keep(struct tt_analysis *analysis, const struct stall *stall)
{
	struct stalls *stalls = stalls_of(analysis);
	const struct tt_stall_row *row = &stall->row;
	struct stall *shortest = NULL;
	size_t count = 0;

	tt_vector_each(other, &stalls->kept) {
		if (other->row.kind != row->kind || other->row.cause != row->cause ||
		    !other->row.edge != !row->edge)
			continue;
		if (!count++ || length_of(&other->row) < length_of(&shortest->row))
			shortest = other;
	}
	if (count < KEPT)
		return tt_vector_push(&stalls->kept, *stall);
	stalls->unlisted.count++;
	if (length_of(row) <= length_of(&shortest->row)) {
		stalls->unlisted.cause_ns += row->cause_ns;
		return 0;
	}
	stalls->unlisted.cause_ns += shortest->row.cause_ns;
	*shortest = *stall;
	return 0;
}

/* Between the readings on either side of the stall, so it can be too high. */
static uint64_t throttled_around(const struct delays *delays, const struct tt_stall_row *row)
{
	uint64_t sum = 0;

	for (size_t index = 1; index < delays->readings.count; index++) {
		const struct tt_throttling_item *to = &delays->readings.items[index],
						*from = to - 1;

		if (to->time > row->start_ns && from->time < row->end_ns &&
		    to->throttled_ns > from->throttled_ns)
			sum += to->throttled_ns - from->throttled_ns;
	}
	return sum;
}

static int keep_pending(struct tt_process *process)
{
	struct delays *delays = delays_of(process);
	int result = 0;

	tt_vector_each(stall, &delays->pending) {
		offer_cause(&stall->row, TT_CAUSE_THROTTLING,
			    throttled_around(delays, &stall->row));
		result = result ?: keep(process->analysis, stall);
	}
	delays->pending.count = 0;
	return result;
}

/* A pause holds up the other threads too, but not while they are inside the runtime. */
static void offer_pauses(const struct tt_analysis *analysis, const struct delays *delays,
			 struct stall *stall)
{
	struct tt_stall_row *row = &stall->row;
	const struct pause *chief = NULL;
	uint64_t sum = 0, longest = 0;

	tt_vector_each(pause, &delays->pauses) {
		uint64_t start = TT_MAX(pause->start, row->start_ns);
		uint64_t end = TT_MIN(pause->end, row->end_ns);

		if (end <= start || (row->kind != TT_STALL_GAP && pause->tid != row->tid))
			continue;
		sum += end - start;
		if (end - start > longest)
			chief = pause;
		longest = TT_MAX(longest, end - start);
	}
	if (!chief || !offer_cause(row, TT_CAUSE_PAUSE, sum))
		return;
	row->name = tt_op_name(analysis, chief->name);
	stall->stack = chief->stack;
}

/* It comes before the pauses, since a compiler's garbage brings those about. */
static void offer_compilations(const struct tt_process *process, struct stall *stall)
{
	struct tt_stall_row *row = &stall->row;
	struct tt_interval when = { row->start_ns, row->end_ns };
	uint32_t stack = 0;

	if (offer_cause(row, TT_CAUSE_COMPILATION,
			tt_compiled_within(process, row->edge ? 0 : row->tid, when, &stack)))
		stall->stack = stack;
}

static int add_row(struct tt_process *process, struct tt_stall_row row, uint64_t waited_ns)
{
	struct tt_analysis *analysis = process->analysis;
	struct delays *delays = delays_of(process);
	struct stall stall = { .row = row };

	stall.row.pid = process->pid;
	stall.row.name = "";
	offer_compilations(process, &stall);
	offer_pauses(analysis, delays, &stall);
	offer_cause(&stall.row, TT_CAUSE_SYNC, waited_ns);
	/* With ops shed, the time between two device calls may be all ops. */
	if (row.kind == TT_STALL_GAP && !stall.row.cause && tt_levels_lack_ops(&analysis->levels))
		return 0;
	if (stall.row.cause || !delays->readings.count || delays->pending.count == REMEMBERED)
		return keep(analysis, &stall);
	return tt_vector_push(&delays->pending, stall);
}

static int add(const struct tt_hit *hit, enum tt_stall_kind kind, struct tt_interval when,
	       uint64_t waited_ns)
{
	struct tt_stall_row row = { .tid = tt_map_key(hit->thread),
				    .kind = kind,
				    .start_ns = when.start_ns,
				    .end_ns = when.end_ns };

	return add_row(hit->process, row, waited_ns);
}

static bool has_span(const struct tt_thread *thread, const struct tt_call *except)
{
	tt_vector_each(call, &thread->calls)
		if (call->span && call != except)
			return true;
	return false;
}

static void note_work(struct delays *delays, uint32_t tid, uint64_t until)
{
	if (until < delays->worked_until)
		return;
	delays->worked_until = until;
	delays->last_worker = tid;
}

/* Spans may have been missed up to @time, so no gap reaches back beyond it. */
static void watch_from(struct delays *delays, uint64_t time)
{
	if (delays->watched_from != UINT64_MAX || !time)
		time = TT_MAX(time, delays->watched_from);
	delays->watched_from = TT_MAX(time, delays->worked_until);
	delays->worked_until = 0;
}

static int add_edge_gap(struct tt_process *process, uint32_t tid, enum tt_edge edge, uint64_t end)
{
	const struct tt_analysis *analysis = process->analysis;
	const struct delays *delays = delays_of(process);
	struct tt_stall_row row = { .tid = tid, .kind = TT_STALL_GAP, .edge = edge, .end_ns = end };

	row.start_ns = TT_MAX(analysis->capture_start, analysis->levels.ops_from);
	row.start_ns = TT_MAX(row.start_ns, delays->worked_until ?: delays->watched_from);
	if (row.start_ns > end || length_of(&row) < TT_SHORTEST_STALL)
		return 0;
	return add_row(process, row, 0);
}

static int enter_span(const struct tt_hit *hit, struct tt_call *call)
{
	struct delays *delays = delays_of(hit->process);
	struct worker *worker = worker_of(hit->thread);
	struct tt_interval gap = { worker->worked_until, call->start };
	int result = 0;

	if (!call->span)
		return 0;
	if (!delays->worked_until) {
		result = add_edge_gap(hit->process, hit->record->thread, TT_EDGE_START,
				      hit->record->time);
		note_work(delays, hit->record->thread, hit->record->time);
	}
	if (result || !gap.start_ns || gap.end_ns < gap.start_ns + SHORTEST_REST)
		return result;
	tt_syncs_note_rest(hit->thread);
	if (gap.end_ns < gap.start_ns + TT_SHORTEST_STALL)
		return 0;
	worker->worked_until = call->start;
	return has_span(hit->thread, call) ? 0 : add(hit, TT_STALL_GAP, gap, 0);
}

static int exit_span(const struct tt_hit *hit, struct tt_call *call)
{
	if (call->span) {
		worker_of(hit->thread)->worked_until = call->end;
		note_work(delays_of(hit->process), tt_map_key(hit->thread), call->end);
	} else if (call->ending == TT_STRAY) {
		/* A span from before the window has ended, so the time up to here was no gap. */
		note_work(delays_of(hit->process), hit->record->thread, hit->record->time);
	}
	return 0;
}

/* The watch ends at @time, or has with the process. */
static int add_last_gap(struct tt_process *process, uint64_t time)
{
	struct delays *delays = delays_of(process);
	uint64_t exit = process->exited_at;
	enum tt_edge edge;

	/* What was lost may have been its work. */
	if (tt_process_may_have_lost(process) ||
	    !(tt_coverage_fed(process) & TT_BIT(TT_FIELD_WALLCLOCK)))
		return 0;
	tt_map_each(const struct tt_thread, thread, &process->threads)
		if (has_span(thread, NULL))
			return 0;
	/* Compiled code has no spans, and shows only in what it allocates. */
	if (!delays->worked_until &&
	    process->last_hit > TT_MAX(process->analysis->capture_start, delays->watched_from))
		note_work(delays, process->pid, process->last_hit);
	edge = delays->worked_until ? TT_EDGE_END : TT_EDGE_BOTH;
	if (exit && exit <= time) {
		edge = TT_EDGE_EXIT;
		time = exit;
	}
	return add_edge_gap(process, delays->worked_until ? delays->last_worker : process->pid,
			    edge, time);
}

static int exit_step(const struct tt_hit *hit, struct tt_call *call)
{
	const struct tt_step *step = tt_step_of(call);

	if (!step->slow)
		return 0;
	return add(hit, TT_STALL_STEP, (struct tt_interval){ call->start, call->end },
		   step->waited_ns);
}

/* A pause may be probed in two layers. It runs from the first beginning to the first end. */
static int begin_pause(const struct tt_hit *hit, struct tt_call *call)
{
	if (!hit->thread->paused_since) {
		hit->thread->paused_since = call->start;
		worker_of(hit->thread)->pause_name = hit->hook->op;
		worker_of(hit->thread)->pause_stack = call->stack;
	}
	return 0;
}

static int end_pause(const struct tt_hit *hit, struct tt_call *call)
{
	struct delays *delays = delays_of(hit->process);
	struct tt_thread *thread = hit->thread;
	struct pause pause = { thread->paused_since, call->end, tt_map_key(thread),
			       worker_of(thread)->pause_name, worker_of(thread)->pause_stack };
	struct tt_span span = { .kind = TT_SPAN_PAUSE,
				.start = pause.start,
				.end = pause.end,
				.name = tt_op_name(hit->analysis, pause.name) };

	if (call->transparent)
		return 0;
	thread->paused_since = 0;
	if (call->ending != TT_RETURNED || !pause.start)
		return 0;
	if (hit->analysis->observer)
		tt_observe_thread_span(hit, span, thread->calls.count);
	if (pause.end < pause.start + SHORTEST_PAUSE)
		return 0;
	if (delays->pauses.count == REMEMBERED)
		tt_vector_remove(&delays->pauses, 0);
	if (tt_vector_push(&delays->pauses, pause))
		return -ENOMEM;
	/* Outside a span, it is part of the gap that the next one ends. */
	if (pause.end - pause.start < TT_SHORTEST_STALL || !has_span(thread, call) ||
	    thread->tracing)
		return 0;
	return add(hit, TT_STALL_PAUSE, (struct tt_interval){ pause.start, pause.end }, 0);
}

static int add_reading(struct tt_process *process, struct tt_throttling_item reading)
{
	struct delays *delays = delays_of(process);

	if (delays->readings.count == REMEMBERED)
		tt_vector_remove(&delays->readings, 0);
	return tt_vector_push(&delays->readings, reading) ?: keep_pending(process);
}

static int put_cpu_limit(const struct tt_input *input)
{
	const struct tt_cpu_limit_item *limit = input->data;

	if (!limit->quota_ns)
		return 0;
	return add_reading(input->process,
			   (struct tt_throttling_item){ .time = limit->time,
							.throttled_ns = limit->throttled_ns });
}

static int put_throttling(const struct tt_input *input)
{
	return add_reading(input->process, *(const struct tt_throttling_item *)input->data);
}

static int put_blind(const struct tt_input *input)
{
	const struct tt_blind_item *blind = input->data;
	struct delays *delays = delays_of(input->process);

	if (!(blind->fields & TT_BIT(TT_FIELD_WALLCLOCK)))
		return 0;
	if (delays->worked_until)
		note_work(delays, delays->last_worker, blind->end);
	else
		watch_from(delays, blind->end);
	return 0;
}

static void create_process(struct tt_process *process)
{
	delays_of(process)->watched_from = process->analysis->capturing ? UINT64_MAX : 0;
}

/* No gap between spans reaches back beyond this. */
static void dropped(struct tt_process *process)
{
	tt_map_each(struct tt_thread, thread, &process->threads)
		worker_of(thread)->worked_until = 0;
	watch_from(delays_of(process), process->last_hit);
}

static int before_end(struct tt_process *process, enum tt_end why)
{
	uint64_t time = tt_stream_capture_end(process->analysis);
	int result;

	if (why == TT_END_EXIT && process->analysis->capturing)
		return add_last_gap(process, process->exited_at);
	if (why != TT_END_CAPTURE)
		return 0;
	result = process->exited ? 0 : add_last_gap(process, time);
	watch_from(delays_of(process), time);
	return result;
}

static void forget_past(struct tt_process *process)
{
	struct delays *delays = delays_of(process);

	tt_vector_clear(&delays->pauses);
	tt_vector_clear(&delays->readings);
	tt_vector_clear(&delays->pending);
}

/* No more readings will come. */
static int end_process(struct tt_process *process, enum tt_end why)
{
	int result = keep_pending(process);

	(void)why;
	forget_past(process);
	return result;
}

static int compare_stalls(const void *left, const void *right)
{
	const struct tt_stall_row *a = left, *b = right;

	return TT_COMPARE(length_of(b), length_of(a)) ?: TT_COMPARE(a->start_ns, b->start_ns);
}

static void lower_domains(const struct tt_analysis *analysis, struct tt_report *report)
{
	struct tt_coverage *causes = &report->domains[TT_DOMAIN_STALL_CAUSES];

	tt_coverage_share_gaps(analysis, TT_ON(PAUSE) | TT_ON(PAUSE_BEGIN) | TT_ON(PAUSE_END),
			       report, TT_DOMAIN_STALL_CAUSES);
	if (report->op_level == TT_OPS_NONE)
		tt_domain_lower(causes, TT_PARTIAL, TT_WITHOUT_OPS);
	if (report->capturing)
		tt_domain_lower(causes, TT_PARTIAL, TT_STILL_OPEN);
	report->domains[TT_DOMAIN_STALLS] = *causes;
	tt_coverage_share_gaps(analysis, TT_ON(STEP), report, TT_DOMAIN_STALLS);
}

static void report_stalls(const struct tt_analysis *analysis, struct tt_report *report)
{
	const struct stalls *stalls = stalls_of(analysis);

	report->unlisted_stalls = stalls->unlisted;
	tt_vector_each(kept, &stalls->kept) {
		struct tt_stall_row row = kept->row;

		row.name = tt_report_string(report, row.name);
		row.stack = tt_stacks_report(&analysis->stacks, kept->stack, report);
		tt_report_add(report, stalls, row);
	}
	tt_vector_sort(&report->stalls, compare_stalls);
	lower_domains(analysis, report);
}

static void destroy(struct tt_analysis *analysis)
{
	tt_vector_clear(&stalls_of(analysis)->kept);
}

const struct tt_reducer tt_stalls_reducer = {
	.create_process = create_process,
	.items[TT_ITEM_CPU_LIMIT] = put_cpu_limit,
	.items[TT_ITEM_THROTTLING] = put_throttling,
	.items[TT_ITEM_BLIND] = put_blind,
	.calls = {
		{ TT_ON(PAUSE) | TT_ON(PAUSE_BEGIN), .enter = begin_pause },
		{ TT_ON(PAUSE) | TT_ON(PAUSE_END), .exit = end_pause },
		{ TT_ON(OP) | TT_ON(ENQUEUE) | TT_ON(SYNC), .enter = enter_span, .exit = exit_span },
		{ TT_ON(STEP), .exit = exit_step },
	},
	.dropped = dropped,
	.before_end = before_end,
	.end = end_process,
	.report = report_stalls,
	.destroy_process = forget_past,
	.destroy = destroy,
};
