/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "compare/diff/work.h"

#include <math.h>

#include "base/names.h"
#include "compare/probe_cost.h"

/* With fewer, the steps that the edges of a window cut weigh more than those of ops do. */
#define ENOUGH_STEPS 20

/* A budget sees the target only while probes slow it down, and only at times. */
#define BUDGET_ERROR 0.15

struct ratio {
	double before, after;
};

double tt_sampled_span(const struct tt_saved_report *report)
{
	return fmax(tt_number_in(report->root, "sampling.span_ns"), 1);
}

/* What a count of one side may be off by, as a share, for what its probes missed. */
static double doubt_of(const struct tt_saved_report *report, double seen_share)
{
	double lost = tt_number_or_zero(report->root, "quality.lost_events");

	return lost / fmax(lost + tt_number_or_zero(report->root, "quality.events"), 1) +
	       (seen_share < 1 ? BUDGET_ERROR : 0);
}

static double steps_error(const struct tt_saved_report *report, double steps)
{
	return (1 + tt_number_or_zero(report->root, "budget.pauses")) / steps +
	       doubt_of(report, report->seen_share);
}

static bool by_steps(struct tt_work_done *work, const struct tt_saved_report *before,
		     const struct tt_saved_report *after, double least)
{
	double from = tt_query_steps(before).value, to = tt_query_steps(after).value;

	if (!(from >= least && to >= least && before->seen_share > 0 && after->seen_share > 0))
		return false;
	*work = (struct tt_work_done){
		TT_WORK_STEPS, from / before->seen_share, to / after->seen_share,
		.error = hypot(steps_error(before, from), steps_error(after, to))
	};
	return true;
}

static int compare_ratios(const void *left, const void *right)
{
	const struct ratio *a = left, *b = right;

	return TT_COMPARE(a->after / a->before, b->after / b->before);
}

/* The median call's, so that ops which were fused, added or split do not count as work. */
static int count_ops(const struct tt_saved_report *before, const struct tt_saved_report *after,
		     struct ratio *median)
{
	tt_cleanup(tt_names_clear) struct tt_names names = { 0 };
	TT_VECTOR(struct ratio) ratios = { 0 };
	size_t shared = 0;
	double half = 0;
	int result = 0;

	tt_each_row(row, before->root, "ops") {
		const char *name = tt_string_in(row, "name");
		int number = tt_names_add(&names, name, strlen(name));

		result = result ?: number < 0 ? number : tt_vector_extend(&ratios, number + 1);
		if (!result)
			ratios.items[number].before = tt_number_or_zero(row, "count");
	}
	tt_each_row(row, after->root, "ops") {
		const char *name = tt_string_in(row, "name");
		uint32_t number = tt_names_find(&names, name, strlen(name));

		if (number && number < ratios.count)
			ratios.items[number].after = tt_number_or_zero(row, "count");
	}
	tt_vector_each(ratio, &ratios) {
		if (ratio->before < 1 || ratio->after < 1)
			continue;
		half += sqrt(ratio->before * ratio->after) / 2;
		ratios.items[shared++] = *ratio;
	}
	ratios.count = shared;
	tt_vector_sort(&ratios, compare_ratios);
	*median = (struct ratio){ 0 };
	for (size_t i = 0; i < shared && half > 0; i++) {
		*median = ratios.items[i];
		half -= sqrt(median->before * median->after);
	}
	tt_vector_clear(&ratios);
	return result;
}

static bool by_ops(struct tt_work_done *work, const struct tt_saved_report *before,
		   const struct tt_saved_report *after, struct ratio calls)
{
	if (!(calls.before && before->ops_seen_share > 0 && after->ops_seen_share > 0))
		return false;
	*work = (struct tt_work_done){
		TT_WORK_OPS, 1,
		calls.after / after->ops_seen_share / (calls.before / before->ops_seen_share),
		.error = hypot(1 / calls.before + doubt_of(before, before->ops_seen_share),
			       1 / calls.after + doubt_of(after, after->ops_seen_share))
	};
	return true;
}

static bool has_worked(const struct tt_saved_report *report)
{
	return tt_length_in(report->root, "ops") || tt_query_steps(report).value >= 1;
}

int tt_work_compare(struct tt_work_done *work, const struct tt_saved_report *before,
		    const struct tt_saved_report *after)
{
	bool ran_through = tt_number_in(before->root, "command.exit_status") == 0 &&
			   tt_number_in(after->root, "command.exit_status") == 0;
	struct ratio calls;

	*work = (struct tt_work_done){ TT_WORK_WINDOW, tt_sampled_span(before),
				       .after = tt_sampled_span(after) };
	if (before->is_cut || after->is_cut || by_steps(work, before, after, ENOUGH_STEPS))
		return 0;
	if (count_ops(before, after, &calls))
		return -ENOMEM;
	/* Commands that took as long as each other may both have run for a set time. */
	if (ran_through && !tt_windows_are_alike(before, after))
		*work = (struct tt_work_done){ TT_WORK_RUNS, 1, .after = 1 };
	else if (!by_ops(work, before, after, calls) && !by_steps(work, before, after, 1))
		work->stopped = has_worked(before) && !has_worked(after) &&
				after->coverage[TT_FIELD_OP_SELF].status == TT_EXACT;
	return 0;
}
