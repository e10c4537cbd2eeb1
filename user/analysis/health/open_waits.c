/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Lists the waits for a device that were open when the last capture ended. */
#include "analysis/core/reducer.h"
#include "analysis/device/work.h"

struct open_wait {
	struct tt_wait_row row;
	uint32_t origin;
	uint64_t item_ended_at; /* of one that is older than the wait; or 0 */
};

typedef TT_VECTOR(struct open_wait) open_waits;

TT_ANALYSIS_STATE(open_waits, open_waits, waits_of);
TT_PROCESS_STATE(open_waits, uint64_t, longest_of); /* of its waits that have ended */

static int exit_wait(const struct tt_hit *hit, struct tt_call *call)
{
	uint64_t *longest = longest_of(hit->process);

	if (call->span && tt_call_is_wait(call))
		*longest = TT_MAX(*longest, call->end - call->start);
	return 0;
}

/*
 * A wait can be for work on any stream, by way of events, but not for what was enqueued after it
 * began. So a server that goes on with other requests excuses no wait.
 */
static int keep(const struct tt_process *process, const struct tt_open_wait_item *item,
		const char *op)
{
	uint32_t origin =
		tt_stacks_named_origin(&process->analysis->stacks, op, strlen(op), item->stack);
	open_waits *waits = waits_of(process->analysis);
	struct tt_wait_row row = {
		.pid = process->pid,
		.tid = item->tid,
		.enqueue = item->enqueue,
		.start_ns = item->start,
		.longest_ended_ns = TT_MAX(item->longest_ended_ns, *longest_of(process)),
	};

	if (waits->count == TT_MAX_ROWS)
		return 0;
	/* Of two for one thread, the first stays. */
	tt_vector_each(wait, waits)
		if (wait->row.pid == row.pid && wait->row.tid == row.tid)
			return 0;
	if (tt_work_runs_older_item(process, row.start_ns, row.tid))
		row.progress = TT_PROGRESS_RUNNING;
	return tt_vector_push(
		waits, (struct open_wait){ row, origin, tt_work_late_end(process, row.start_ns) });
}

/* It was carried over, and may have begun before this stream did. */
static int put_open_wait(const struct tt_input *input)
{
	return keep(input->process, input->data, input->text);
}

static int keep_call(const struct tt_process *process, uint32_t tid, const struct tt_call *call)
{
	struct tt_analysis *analysis = process->analysis;
	struct tt_open_wait_item item = {
		.start = call->start,
		.process = tt_map_key(process),
		.tid = tid,
		.enqueue = call->known->spec.event == TT_EVENT_ENQUEUE,
		.stack = call->stack,
		.longest_ended_ns = *longest_of(process),
	};
	const char *op = tt_op_name(analysis, call->op);
	int result = keep(process, &item, op);

	if (result || !analysis->carry_over.put)
		return result;
	return tt_sink_put(&analysis->carry_over, TT_ITEM_OPEN_WAIT, &item, op);
}

/* The outermost, since the layers below it are parts of the same wait. */
static const struct tt_call *wait_of(const struct tt_thread *thread)
{
	tt_vector_each(call, &thread->calls)
		if (tt_call_is_wait(call))
			return call;
	return NULL;
}

static int before_end(struct tt_process *process, enum tt_end why)
{
	/* In a pause the returns will not be seen, and what was lost may have been one. */
	if (why != TT_END_CAPTURE || tt_levels_paused(&process->analysis->levels) ||
	    tt_process_may_have_lost(process))
		return 0;
	tt_map_each(const struct tt_thread, thread, &process->threads) {
		const struct tt_call *call = wait_of(thread);

		if (call && keep_call(process, tt_map_key(thread), call))
			return -ENOMEM;
	}
	return 0;
}

/* The thread is still in the call, so each knows something of the other. */
static void join(struct tt_wait_row *wait, struct tt_thread_row *thread)
{
	if (!wait->stack.count)
		wait->stack = thread->stack;
	wait->progress = thread->progress = TT_MAX(wait->progress, thread->progress);
	thread->activity = TT_MAX(thread->activity, TT_ACTIVITY_WAITING);
}

static int compare_waits(const void *left, const void *right)
{
	const struct tt_wait_row *a = left, *b = right;

	return TT_COMPARE(a->start_ns, b->start_ns) ?: TT_COMPARE(a->tid, b->tid);
}

static void lower_domains(struct tt_report *report)
{
	struct tt_coverage *waits = &report->domains[TT_DOMAIN_OPEN_WAITS];

	if (report->open_waits.count >= TT_MAX_ROWS)
		tt_domain_lower(waits, TT_PARTIAL, TT_FULL_LIST);
	tt_vector_each(thread, &report->threads) {
		bool has_row = false;

		tt_vector_each(row, &report->open_waits)
			has_row |= row->tid == thread->tid;
		if (!has_row && (*thread->sync || !thread->stack.count))
			tt_domain_lower(waits, TT_PARTIAL,
					*thread->sync ? TT_UNSEEN_SYNC : TT_STACKLESS_THREAD);
	}
}

static void report_waits(const struct tt_analysis *analysis, struct tt_report *report)
{
	tt_vector_each(wait, waits_of(analysis)) {
		struct tt_wait_row row = wait->row;

		tt_stacks_report_origin(&analysis->stacks, wait->origin, report, &row.op,
					&row.stack);
		if (wait->item_ended_at &&
		    tt_report_age(report, wait->item_ended_at) < TT_LATE_ITEM)
			row.progress = TT_PROGRESS_COMPLETING;
		tt_vector_each(thread, &report->threads)
			if (thread->pid == row.pid && thread->tid == row.tid)
				join(&row, thread);
		tt_report_add(report, open_waits, row);
	}
	tt_vector_sort(&report->open_waits, compare_waits);
	lower_domains(report);
}

static void clear(struct tt_analysis *analysis)
{
	tt_vector_clear(waits_of(analysis));
}

const struct tt_reducer tt_open_waits_reducer = {
	.begin_capture = clear,
	.items[TT_ITEM_OPEN_WAIT] = put_open_wait,
	.calls = { { TT_ON(ENQUEUE) | TT_ON(SYNC), .exit = exit_wait } },
	.before_end = before_end,
	.report = report_waits,
	.destroy = clear,
};
