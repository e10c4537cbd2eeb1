/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "findings/sampled.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/clock.h"

#define LEAST_WINDOW TT_SECOND

bool tt_is_sampled(const struct tt_report *report, struct tt_check *check)
{
	if (!report->sampling.period_ns || !report->time.count)
		check->unchecked = TT_NOT_SAMPLED;
	else if (report->sampling.span_ns < LEAST_WINDOW * 9 / 10)
		check->unchecked = "it needs 1 s of samples";
	return !*check->unchecked;
}

int tt_judge_processes(const struct tt_report *report, struct tt_check *check, tt_judge_fn *judge)
{
	if (!tt_is_sampled(report, check))
		return 0;
	tt_vector_each(process, &report->process_evidence)
		if (judge(report, check, process))
			return -ENOMEM;
	return 0;
}

uint64_t tt_watched_ns(const struct tt_report *report, uint32_t pid)
{
	uint64_t start = UINT64_MAX, end = 0;

	tt_vector_each(row, &report->time) {
		if (row->pid != pid)
			continue;
		start = TT_MIN(start, row->start_ns);
		end = TT_MAX(end, row->end_ns);
	}
	return TT_MIN(end - TT_MIN(start, end), report->sampling.span_ns);
}

struct tt_figure tt_percent(double share)
{
	return share > 0 && share < 0.005 ? (struct tt_figure){ "under 1%" }
					  : tt_format_real("%.0f%%", 100 * share);
}

const char *tt_thread_name(const struct tt_report *report, uint32_t pid, uint32_t tid)
{
	tt_vector_each(row, &report->time)
		if (row->pid == pid && row->tid == tid)
			return row->name;
	return "";
}

struct tt_thread_text tt_thread_text(const struct tt_report *report, uint32_t pid, uint32_t tid)
{
	const char *name = tt_thread_name(report, pid, tid);
	struct tt_thread_text thread;

	snprintf(thread.text, sizeof(thread.text),
		 *name ? "thread %" PRIu32 " (%.32s)" : "thread %" PRIu32, tid, name);
	return thread;
}

bool tt_is_same_function(const struct tt_frame *a, const struct tt_frame *b)
{
	return a && b && !strcmp(a->function, b->function) && !strcmp(a->file, b->file);
}

/* A comprehension is a function of its own, on the line of the one around it. */
bool tt_is_same_line(const struct tt_frame *a, const struct tt_frame *b)
{
	if (!a || !b || a->line != b->line)
		return false;
	return a->line ? !strcmp(a->file, b->file) : tt_is_same_function(a, b);
}

const struct tt_site_evidence *tt_heaviest_site(const struct tt_process_evidence *process,
						tt_weight_fn *weight, const void *context)
{
	const struct tt_site_evidence *best = NULL;
	uint64_t total = 0, most = 0;

	tt_vector_each(site, &process->sites)
		total += weight(site, context);
	tt_vector_each(site, &process->sites) {
		const struct tt_frame *line;
		uint64_t own = weight(site, context), sum = 0;

		/* Rows below the mean are many, and seldom lead to the answer. */
		if (!own || own < total / process->sites.count || !site->stack.count)
			continue;
		line = tt_stack_call_site(site->stack);
		tt_vector_each(other, &process->sites)
			if (weight(other, context) &&
			    tt_is_same_line(line, tt_stack_call_site(other->stack)))
				sum += weight(other, context);
		if (!best || sum > most || (sum == most && own > weight(best, context))) {
			best = site;
			most = sum;
		}
	}
	return best;
}

bool tt_is_explained(const struct tt_report *report, uint32_t pid, const char *kind, double lost)
{
	tt_vector_each(finding, &report->findings)
		if (finding->pid == pid && !strcmp(finding->kind, kind) &&
		    finding->lost >= lost / 2)
			return true;
	return false;
}

const struct tt_thread_evidence *tt_holder_of(const struct tt_report *report,
					      const struct tt_thread_evidence *thread)
{
	tt_vector_each(other, &report->thread_evidence)
		if (other->pid == thread->pid && other->tid == thread->holder)
			return other;
	return NULL;
}
