/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* A cause is named only if it accounts for at least half of a stall. */
#include "analysis/time/stalls.h"

#include "analysis/core/stream.h"

#define SHORTEST_PAUSE TT_MILLISECOND
#define REMEMBERED 64 /* pauses, readings and pending stalls of a process */
#define KEPT 32	      /* for each kind and cause, so that idle time cannot crowd out the rest */

struct tt_pause {
	uint64_t start, end;
	uint32_t tid;
	uint32_t name, stack;
};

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

static int keep(struct tt_analysis *analysis, const struct tt_stall *stall)
{
	const struct tt_stall_row *row = &stall->row;
	struct tt_stall *shortest = NULL;
	size_t count = 0;

	tt_vector_each(other, &analysis->stalls) {
		if (other->row.kind != row->kind || other->row.cause != row->cause ||
		    !other->row.edge != !row->edge)
			continue;
		if (!count++ || length_of(&other->row) < length_of(&shortest->row))
			shortest = other;
	}
	if (count < KEPT)
		return tt_vector_push(&analysis->stalls, *stall);
	analysis->unlisted_stalls.count++;
	if (length_of(row) <= length_of(&shortest->row)) {
		analysis->unlisted_stalls.cause_ns += row->cause_ns;
		return 0;
	}
	analysis->unlisted_stalls.cause_ns += shortest->row.cause_ns;
	*shortest = *stall;
	return 0;
}

/* Between the readings on either side of the stall, so it can be too high. */
static uint64_t throttled_around(const struct tt_delays *delays, const struct tt_stall_row *row)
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

static int keep_pending(struct tt_analysis *analysis, struct tt_delays *delays)
{
	int result = 0;

	tt_vector_each(stall, &delays->pending) {
		offer_cause(&stall->row, TT_CAUSE_THROTTLING,
			    throttled_around(delays, &stall->row));
		result = result ?: keep(analysis, stall);
	}
	delays->pending.count = 0;
	return result;
}

/* A pause holds up the other threads too, but not while they are inside the runtime. */
static void offer_pauses(const struct tt_analysis *analysis, const struct tt_delays *delays,
			 struct tt_stall *stall)
{
	struct tt_stall_row *row = &stall->row;
	const struct tt_pause *chief = NULL;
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
	row->name = tt_names_text(&analysis->ops.names, chief->name);
	stall->stack = chief->stack;
}

static int add_row(struct tt_analysis *analysis, struct tt_process *process,
		   struct tt_stall_row row, uint64_t waited_ns)
{
	struct tt_delays *delays = &process->delays;
	struct tt_stall stall = { .row = row };

	stall.row.pid = process->pid;
	stall.row.name = "";
	offer_pauses(analysis, delays, &stall);
	offer_cause(&stall.row, TT_CAUSE_SYNC, waited_ns);
	/* With ops shed, the time between two device calls may be all ops. */
	if (row.kind == TT_STALL_GAP && !stall.row.cause &&
	    tt_overhead_lacks_ops(&analysis->overhead))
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

	return add_row(hit->analysis, hit->process, row, waited_ns);
}

static bool has_span(const struct tt_thread *thread, const struct tt_call *except)
{
	tt_vector_each(call, &thread->calls)
		if (call->span && call != except)
			return true;
	return false;
}

int tt_stalls_add_gap(const struct tt_hit *hit, const struct tt_call *call)
{
	struct tt_interval when = { hit->thread->worked_until, call->start };

	return has_span(hit->thread, call) ? 0 : add(hit, TT_STALL_GAP, when, 0);
}

static int add_edge_gap(struct tt_analysis *analysis, struct tt_process *process, uint32_t tid,
			enum tt_edge edge, uint64_t end)
{
	const struct tt_delays *delays = &process->delays;
	uint64_t start = TT_MAX(analysis->capture.time, analysis->overhead.ops_from);

	start = TT_MAX(start, delays->worked_until ?: delays->watched_from);
	if (start > end || end - start < TT_SHORTEST_STALL)
		return 0;
	return add_row(analysis, process,
		       (struct tt_stall_row){ .tid = tid,
					      .kind = TT_STALL_GAP,
					      .edge = edge,
					      .start_ns = start,
					      .end_ns = end },
		       0);
}

int tt_stalls_add_first_gap(const struct tt_hit *hit)
{
	int result = add_edge_gap(hit->analysis, hit->process, hit->record->thread, TT_EDGE_START,
				  hit->record->time);

	tt_stalls_note_work(&hit->process->delays, hit->record->thread, hit->record->time);
	return result;
}

int tt_stalls_add_last_gap(struct tt_analysis *analysis, struct tt_process *process, uint64_t time)
{
	struct tt_delays *delays = &process->delays;
	uint64_t exit = process->end.ended_at;
	enum tt_edge edge;

	/* What was lost may have been its work. */
	if (process->losses != analysis->losses ||
	    !(tt_coverage_fed(process) & TT_BIT(TT_FIELD_WALLCLOCK)))
		return 0;
	tt_map_each(const struct tt_thread, thread, &process->calls.threads)
		if (has_span(thread, NULL))
			return 0;
	/* Compiled code has no spans, and shows only in what it allocates. */
	if (!delays->worked_until &&
	    process->last_hit > TT_MAX(analysis->capture.time, delays->watched_from))
		tt_stalls_note_work(delays, process->pid, process->last_hit);
	edge = delays->worked_until ? TT_EDGE_END : TT_EDGE_BOTH;
	if (exit && exit <= time) {
		edge = TT_EDGE_EXIT;
		time = exit;
	}
	return add_edge_gap(analysis, process,
			    delays->worked_until ? delays->last_worker : process->pid, edge, time);
}

void tt_stalls_watch_from(struct tt_delays *delays, uint64_t time)
{
	if (delays->watched_from != UINT64_MAX || !time)
		time = TT_MAX(time, delays->watched_from);
	delays->watched_from = TT_MAX(time, delays->worked_until);
	delays->worked_until = 0;
}

void tt_stalls_note_blind(struct tt_delays *delays, uint64_t until)
{
	if (delays->worked_until)
		tt_stalls_note_work(delays, delays->last_worker, until);
	else
		tt_stalls_watch_from(delays, until);
}

int tt_stalls_add_step(const struct tt_hit *hit, const struct tt_call *call, uint64_t waited_ns)
{
	return add(hit, TT_STALL_STEP, (struct tt_interval){ call->start, call->end }, waited_ns);
}

/* A pause may be probed in two layers. It runs from the first beginning to the first end. */
static int begin_pause(const struct tt_hit *hit, struct tt_call *call,
		       const struct tt_site_hook *hook)
{
	if (!hit->thread->paused_since) {
		hit->thread->paused_since = call->start;
		hit->thread->pause_name = hook->op;
		hit->thread->pause_stack = call->stack;
	}
	return 0;
}

static int end_pause(const struct tt_hit *hit, struct tt_call *call, enum tt_ending ending)
{
	struct tt_delays *delays = &hit->process->delays;
	struct tt_thread *thread = hit->thread;
	struct tt_pause pause = { thread->paused_since, call->end, tt_map_key(thread),
				  thread->pause_name, thread->pause_stack };
	int result;

	if (call->transparent)
		return 0;
	thread->paused_since = 0;
	if (ending != TT_RETURNED || !pause.start)
		return 0;
	result = tt_observed(hit->analysis, tt_observe_pause(hit, pause.start, pause.end));
	if (result || pause.end < pause.start + SHORTEST_PAUSE)
		return result;
	if (delays->pauses.count == REMEMBERED)
		tt_vector_remove(&delays->pauses, 0);
	if (tt_vector_push(&delays->pauses, pause))
		return -ENOMEM;
	/* Outside a span, it is part of the gap that the next one ends. */
	if (pause.end - pause.start < TT_SHORTEST_STALL || !has_span(thread, call))
		return 0;
	return add(hit, TT_STALL_PAUSE, (struct tt_interval){ pause.start, pause.end }, 0);
}

static int pass(const struct tt_hit *hit, struct tt_call *call, enum tt_ending ending)
{
	(void)hit, (void)call, (void)ending;
	return 0;
}

const struct tt_handler tt_pause_handler = { .enter = begin_pause, .exit = end_pause };
const struct tt_handler tt_pause_begin_handler = { .enter = begin_pause, .exit = pass };
const struct tt_handler tt_pause_end_handler = { .exit = end_pause };

int tt_stalls_put_throttling(struct tt_analysis *analysis, const struct tt_item *item)
{
	const struct tt_throttling_item *reading = item->data;
	struct tt_process *process = tt_map_find(&analysis->processes, reading->process);

	if (!process)
		return -EBADMSG;
	if (process->delays.readings.count == REMEMBERED)
		tt_vector_remove(&process->delays.readings, 0);
	return tt_vector_push(&process->delays.readings, *reading)
		       ?: keep_pending(analysis, &process->delays);
}

int tt_stalls_settle(struct tt_analysis *analysis, struct tt_delays *delays)
{
	int result = keep_pending(analysis, delays);

	tt_vector_clear(&delays->pauses);
	tt_vector_clear(&delays->readings);
	tt_vector_clear(&delays->pending);
	return result;
}

static int compare_stalls(const void *left, const void *right)
{
	const struct tt_stall_row *a = left, *b = right;

	return TT_COMPARE(length_of(b), length_of(a)) ?: TT_COMPARE(a->start_ns, b->start_ns);
}

int tt_stalls_report(const struct tt_analysis *analysis, struct tt_report *report)
{
	report->unlisted_stalls = analysis->unlisted_stalls;
	tt_vector_each(kept, &analysis->stalls) {
		struct tt_stall_row row = kept->row;

		row.name = tt_report_string(report, row.name);
		row.stack = tt_stacks_report(&analysis->stacks, kept->stack, report);
		if (tt_vector_push(&report->stalls, row))
			return -ENOMEM;
	}
	tt_vector_sort(&report->stalls, compare_stalls);
	return 0;
}
