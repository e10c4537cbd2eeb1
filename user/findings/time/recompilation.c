/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Finds a function that is compiled again and again. A warm-up also compiles one a few times, for
 * the sizes that turn out to vary or for a list of them, but then it is over.
 */
#include <inttypes.h>
#include <stdio.h>

#include "base/clock.h"
#include "findings/sampled.h"
#include "model/ops/compilations.h"

#define LEAST_TIMES 4
#define LEAST_FILLING 3 /* if the window both opens and closes on a compilation */
#define NO_WARM_UP 32	/* so many count, even if they are over */
#define LEAST_SHARE 0.1 /* of the time since the first */
#define OVER 4		/* times the most that happened between two of them */
#define LEAST_QUIET TT_SECOND

/* The one that was under way as the window opened has no name, and is known by its caller. */
static const struct tt_compilation_row *find_opening(const struct tt_report *report,
						     const struct tt_compilation_row *row)
{
	tt_vector_each(other, &report->compilations)
		if (other->pid == row->pid && !other->identified && other->cut &&
		    other->first_ns < row->first_ns && other->stack.count &&
		    !tt_stack_compare_call_sites(other->stack, row->stack))
			return other;
	return NULL;
}

static bool is_over(const struct tt_compilation_row *row)
{
	return row->later_work / OVER > row->most_work ||
	       (row->quiet_ns / OVER > row->longest_gap_ns && row->quiet_ns > LEAST_QUIET);
}

/* A compiler that gives up on a function leaves it slow, so that is no end of the trouble. */
static bool repeats(const struct tt_report *report, const struct tt_compilation_row *row)
{
	bool opens = find_opening(report, row);
	uint64_t times = row->count + row->cut + opens;

	return row->identified && times >= (opens && row->cut ? LEAST_FILLING : LEAST_TIMES) &&
	       (times >= NO_WARM_UP || !is_over(row) || (row->failed && row->count >= 2 * OVER));
}

static int judge(const struct tt_report *report, struct tt_check *check, uint32_t pid)
{
	const struct tt_compilation_row *worst = NULL, *opening;
	struct tt_finding_row finding = {
		.pid = pid,
		.advice = "compile once, at start, and keep what the code depends on the same: "
			  "mark varying sizes as dynamic (dynamic=True, mark_dynamic) or pad them "
			  "to a few lengths, and pass changing numbers as tensors. "
			  "TORCH_LOGS=recompiles names the guard that fails",
	};
	uint64_t total_ns = 0, first_ns = UINT64_MAX, others = 0, times, span_ns;
	char more[64] = "";

	tt_vector_each(row, &report->compilations) {
		if (row->pid != pid || !repeats(report, row))
			continue;
		others += !!worst;
		worst = worst ?: row;
		total_ns += row->total_ns;
		first_ns = TT_MIN(first_ns, row->first_ns);
	}
	if (!worst)
		return 0;
	opening = find_opening(report, worst);
	times = worst->count + worst->cut + !!opening;
	total_ns += opening ? opening->total_ns : 0;
	first_ns = TT_MIN(first_ns, opening ? opening->first_ns : UINT64_MAX);
	span_ns = worst->last_ns + worst->quiet_ns - TT_MIN(first_ns, worst->last_ns);
	finding.lost = tt_share(total_ns, span_ns);
	if (finding.lost < LEAST_SHARE)
		return 0;
	finding.stack = worst->stack;
	if (others)
		snprintf(more, sizeof(more), ", with %" PRIu64 " more function%s", others,
			 tt_plural(others));
	return tt_check_add(check, finding,
			    "process %" PRIu32 " compiles %.100s again and again%s%s: %" PRIu64
			    " times%s, which took %s of %s%s",
			    pid, *worst->function ? worst->function : "one function",
			    worst->stack.count ? ", called at " : "",
			    tt_stack_text(worst->stack).text, times, more,
			    tt_percent(finding.lost).text, tt_format_duration(span_ns).text,
			    worst->failed && is_over(worst) ? ", until the compiler gave up" : "");
}

static int find(const struct tt_report *report, struct tt_check *check)
{
	tt_vector_each(process, &report->processes)
		if (judge(report, check, process->pid))
			return -ENOMEM;
	/* A window may be too short for more than one or two, or its requests too few. */
	tt_vector_each(row, &report->compilations)
		if ((row->cut && !row->quiet_ns) ||
		    (row->identified && row->count >= 2 && row->count < LEAST_TIMES &&
		     !is_over(row)) ||
		    (row->sampled && tt_share(row->total_ns, report->sampling.span_ns) >= 0.5))
			check->unchecked = "a process was compiling; a longer window shows "
					   "whether that goes on";
	return 0;
}

const struct tt_finding_rule tt_recompilation_rule = { "recompilation", find, .merges = true };
