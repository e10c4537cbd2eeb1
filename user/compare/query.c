/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "compare/query.h"

#include <math.h>
#include <string.h>

#include "base/pattern.h"
#include "model/placeholders.h"

#define NOT_GIVEN "the report does not have this number"

/* With fewer, a figure per step could be over 5% too high. */
#define WHOLE_TO_CUT_STEPS 20

/* The chosen rows, added up. */
struct sum {
	double value, calls, left_out;
	size_t rows, unknown;
};

void tt_query_lower(struct tt_query_result *result, enum tt_status status, const char *reason)
{
	if (status > result->status) {
		result->status = status;
		result->reason = reason;
	}
	if (result->status == TT_UNAVAILABLE)
		result->value = 0;
}

/* For what no total rates, such as the lost events: it is known as far as the report goes. */
static struct tt_query_result coverage_of_whole(const struct tt_saved_report *report)
{
	const cJSON *captures = tt_member(report->root, "captures");

	if (cJSON_IsArray(captures) && !captures->child)
		return (struct tt_query_result){ .status = TT_UNAVAILABLE,
						 .reason = "nothing was captured" };
	if (report->is_cut)
		return (struct tt_query_result){ .status = TT_PARTIAL, .reason = TT_CUT_SHORT };
	return (struct tt_query_result){ .reason = "" };
}

static struct tt_query_result coverage_of(const struct tt_saved_report *report,
					  const struct tt_schema_figure *figure)
{
	struct tt_query_result whole = coverage_of_whole(report);
	const struct tt_coverage *total;

	if (figure->total == TT_NO_TOTAL || whole.status == TT_UNAVAILABLE)
		return whole;
	total = &report->coverage[figure->total];
	if (!(figure->section->flags & TT_UNRATED) || total->status != TT_UNAVAILABLE)
		return (struct tt_query_result){ .status = total->status, .reason = total->reason };

	/* The rows are there though the total is not. Any other miss may have hit them. */
	for (total = report->coverage; total < report->coverage + TT_FIELD_COUNT; total++)
		if (total->status == TT_PARTIAL)
			return (struct tt_query_result){ .status = TT_PARTIAL,
							 .reason = total->reason };
	return whole;
}

static double value_in(const cJSON *row, const struct tt_schema_figure *figure)
{
	const struct tt_schema_field *field = figure->field;

	if (field->type == TT_TYPE_ROW_COUNT)
		return tt_schema_is_list(figure->section) ? 1 : tt_number_in(row, NULL);
	if (field->flags & TT_OR_ZERO && !cJSON_HasObjectItem(row, figure->path))
		return 0;
	if (field->type == TT_TYPE_SIGNED)
		return tt_signed_in(row, figure->path);
	return tt_number_in(row, figure->path);
}

/* A verdict holds for several rows if it holds for each. */
static double combine(const struct tt_schema_field *field, double so_far, double value)
{
	if (field->flags & TT_LOWEST || field->unit == TT_UNIT_VERDICT)
		return fmin(so_far, value);
	return field->flags & TT_HIGHEST ? fmax(so_far, value) : so_far + value;
}

static void add_row(struct sum *sum, const struct tt_schema_figure *figure, const cJSON *row)
{
	double value = value_in(row, figure);
	double calls = tt_number_or_zero(row, "count"), left_out = 0;

	if (figure->field->flags & TT_TIMED)
		left_out = fmax(calls - tt_number_in(row, "timed"), 0);
	if (figure->field->flags & TT_SIZED)
		left_out = tt_number_or_zero(row, "unsized");
	sum->rows++;
	sum->calls += calls - left_out;
	sum->left_out += left_out;
	if (isnan(value))
		sum->unknown++;
	else if (sum->rows - sum->unknown == 1)
		sum->value = value;
	else
		sum->value = combine(figure->field, sum->value, value);
}

static void rate_absence(struct tt_query_result *result, const struct tt_selector *selector,
			 const cJSON *list)
{
	if (!cJSON_IsArray(list))
		tt_query_lower(result, TT_UNAVAILABLE, NOT_GIVEN);
	else if ((selector->figure.section->flags & TT_UNRATED && !list->child) ||
		 selector->figure.field->flags & TT_LOWEST)
		tt_query_lower(result, TT_UNAVAILABLE, "none was seen");
	else if ((selector->figure.field->flags & (TT_HIGHEST | TT_OR_ZERO)) == TT_HIGHEST &&
		 selector->figure.field->unit == TT_UNIT_TIME)
		tt_query_lower(result, TT_UNAVAILABLE, "no call was seen");
}

/* A list that no total rates has missed as much to a budget as one that is rated. */
static void rate_budget(struct tt_query_result *result, const struct tt_saved_report *report,
			const struct tt_selector *selector)
{
	double seen = tt_selector_needs_ops(selector) ? report->ops_seen_share : report->seen_share;

	if (selector->figure.section->flags & TT_SAMPLED) {
		result->spans_pauses = report->seen_share < 1;
		return;
	}
	if (seen == 1 || !tt_selector_is_of_target(selector))
		return;
	result->unseen_time = "--max-overhead left out some of the time";
	result->misses_steps = seen < report->seen_share;
	result->cut_steps = tt_number_or_zero(report->root, "budget.pauses");
	tt_query_lower(result, TT_PARTIAL, "its probes were out at times, to hold --max-overhead");
}

/* For a figure that is chosen by the name of @op, which may be NULL. */
static void rate_op(struct tt_query_result *result, const struct tt_saved_report *report,
		    const char *op)
{
	const struct tt_coverage *ops = &report->coverage[TT_FIELD_OP_SELF];

	if (!op)
		return;
	tt_query_lower(result, ops->status, ops->reason);
	tt_each_row(pattern, tt_member(report->root, "op_choice"), "left_out") {
		if (!tt_pattern_match(cJSON_GetStringValue(pattern) ?: "", op, NULL))
			continue;
		/* With a row, another runtime has an op of this name. */
		tt_query_lower(result, result->no_row ? TT_UNAVAILABLE : TT_PARTIAL,
			       strcmp(report->op_level, "all")
				       ? "this op was not probed: --ops all has those that touch "
					 "only metadata"
				       : "its pack does not count this as an op");
	}
}

/* To raise a percentile, time must be added to all the calls that lie above it. */
static double divisor_of(const struct tt_selector *selector, const struct sum *sum)
{
	if (selector->basis == TT_PER_CALL)
		return sum->calls;
	if (!strcmp(selector->figure.path, "p50_ns"))
		return sum->calls / 2;
	return strcmp(selector->figure.path, "p99_ns") ? 1 : sum->calls / 100;
}

static struct tt_query_result rate_sum(const struct tt_saved_report *report,
				       const struct tt_selector *selector, const struct sum *sum)
{
	struct tt_query_result result = coverage_of(report, &selector->figure);

	result.value = result.status == TT_UNAVAILABLE ? 0 : sum->value;
	result.no_row = !sum->rows;
	result.unseen_time = report->is_cut ? TT_CUT_SHORT : NULL;
	result.divisor = divisor_of(selector, sum);
	rate_budget(&result, report, selector);
	rate_op(&result, report, tt_selector_op(selector));
	if (selector->figure.section->flags & TT_IN_GRAPHS && selector->keys[0] && !sum->rows &&
	    tt_number_in(report->root, "quality.opaque_graphs") > 0)
		tt_query_lower(
			&result, TT_UNAVAILABLE,
			"it may have run in a graph, which takes timing on the device to see");
	if (!sum->rows)
		rate_absence(&result, selector,
			     tt_member(report->root, selector->figure.section->name));
	if (sum->unknown)
		tt_query_lower(&result, sum->unknown == sum->rows ? TT_UNAVAILABLE : TT_PARTIAL,
			       NOT_GIVEN);
	if (sum->left_out > 0 && sum->calls <= 0)
		tt_query_lower(&result, TT_UNAVAILABLE, "none of the calls was measured");
	if (sum->left_out > 0)
		tt_query_lower(&result, TT_PARTIAL, "some of the calls were not measured");
	if (selector->basis == TT_PER_CALL && sum->calls < 1)
		tt_query_lower(&result, TT_UNAVAILABLE, "no call was seen");
	else if (selector->basis == TT_PER_CALL)
		result.value /= sum->calls;
	return result;
}

/* The row that is asked for may be part of one that stands for many. */
static void rate_unnamed(struct tt_query_result *result, const struct tt_saved_report *report,
			 const struct tt_selector *selector)
{
	static const char *const placeholders[] = { TT_OTHER_NAME,   "(others)",
						    TT_UNKNOWN_NAME, "(unnamed)",
						    "unknown",	     "(too many different texts)" };
	const char *wanted;
	const struct tt_schema_field *key = tt_selector_last_key(selector, &wanted);

	tt_each_row(row, report->root, selector->figure.section->name)
		for (size_t index = 0; key && index < TT_ARRAY_SIZE(placeholders); index++)
			if (!tt_selector_chooses(selector, row) &&
			    !cJSON_IsFalse(tt_member(row, "placeholder")) &&
			    !strcmp(tt_string_in(row, key->name), placeholders[index]))
				tt_query_lower(result, TT_PARTIAL,
					       "it may be among the calls whose name is not known");
}

/* What the flags of the schema say of the figure and its section. */
static void rate_flags(struct tt_query_result *result, const struct tt_saved_report *report,
		       const struct tt_selector *selector)
{
	const struct tt_schema_field *section = selector->figure.section;
	const struct tt_schema_field *field = selector->figure.field;

	if (result->no_row && section->no_row)
		tt_query_lower(result, TT_UNAVAILABLE, section->no_row);
	if (result->no_row && section->flags & TT_OF_NODES &&
	    tt_length_in(tt_member(report->root, "op_choice"), "left_out"))
		tt_query_lower(result, TT_PARTIAL,
			       "it may be the node of an op that is in op_choice.left_out");
	if (field->flags & TT_AT_END && tt_member(report->root, "capturing"))
		tt_query_lower(result, TT_PARTIAL, TT_STILL_OPEN);
	tt_each_row(row, report->root, section->name)
		if (field->flags & TT_ZERO_UNKNOWN && tt_selector_chooses(selector, row) &&
		    tt_number_in(row, field->name) == 0)
			tt_query_lower(result, TT_PARTIAL,
				       "some allocations failed whose size is not known");
	if (field->unlisted && result->status != TT_UNAVAILABLE)
		result->value += tt_number_or_zero(report->root, field->unlisted);
}

/* Each process says for itself which totals it feeds, and whether its end was seen. */
static void rate_processes(struct tt_query_result *result, const struct tt_saved_report *report,
			   const struct tt_selector *selector)
{
	const char *total = tt_field_name(selector->figure.total);
	bool is_fed = false;

	if (!total && tt_number_in(report->root, "unlisted_processes") > 0 &&
	    (!selector->keys[0] || result->no_row))
		tt_query_lower(result, TT_PARTIAL,
			       "some descendants exited unprobed, and have no row");
	tt_each_row(row, report->root, "processes") {
		if (!tt_selector_chooses(selector, row))
			continue;
		is_fed |= !total || !tt_has_string(row, "unavailable", total);
		if (!strcmp(selector->figure.path, "signal") && tt_number_in(row, "exited") > 0 &&
		    isnan(tt_number_in(row, "exit_status")) && isnan(tt_number_in(row, "signal")))
			tt_query_lower(result, TT_PARTIAL, "it was not seen how a process ended");
	}
	if (!is_fed && !result->no_row)
		tt_query_lower(result, TT_UNAVAILABLE,
			       "nothing that would show it was probed in this process");
}

/* The one that ends the list, if there is none of that name. */
static const struct tt_finding_kind *finding_kind(const char *name)
{
	const struct tt_finding_kind *kind = tt_finding_kinds;

	while (kind->name && strcmp(kind->name, name) != 0)
		kind++;
	return kind;
}

/* Whether it had anything to look at is for its check to say, so a domain makes it only partial. */
static void rate_checked_kind(struct tt_query_result *result, const struct tt_saved_report *report,
			      const struct tt_finding_kind *kind)
{
	for (enum tt_domain domain = 0; domain < TT_DOMAIN_COUNT; domain++)
		if (kind->domains & TT_BIT(domain) && report->domains[domain].status >= TT_PARTIAL)
			tt_query_lower(result, TT_PARTIAL, report->domains[domain].reason);
}

/* A kind of finding counts only if it was looked for, and as far as its domains were seen. */
static void rate_findings(struct tt_query_result *result, const struct tt_saved_report *report,
			  const struct tt_selector *selector)
{
	bool no_device = report->domains[TT_DOMAIN_DRIVERS].status == TT_UNAVAILABLE;
	const char *unchecked = NULL;
	bool checked = false;

	tt_each_row(check, report->root, "checks") {
		const char *name = tt_string_in(check, "kind");
		enum tt_status before = result->status;

		if (!tt_selector_chooses(selector, check))
			continue;
		if (tt_number_in(check, "checked") > 0) {
			checked = true;
			rate_checked_kind(result, report, finding_kind(name));
		} else if (!selector->keys[0] && finding_kind(name)->needs_device && no_device) {
			result->note = "no device was found, so the kinds about syncs do not apply";
		} else if (!selector->keys[0] && finding_kind(name)->needs_heap &&
			   !strcmp(tt_string_in(check, "reason"), TT_NEEDS_HEAP)) {
			continue;
		} else {
			unchecked = unchecked ?: tt_string_in(check, "reason");
			tt_query_lower(result, TT_PARTIAL, unchecked);
		}
		if (result->status > before && !selector->keys[0])
			result->subject = name;
	}
	if (!checked && result->no_row)
		tt_query_lower(result, TT_UNAVAILABLE,
			       unchecked ?: "the report does not say that it was checked");
}

static struct tt_query_result query_section(const struct tt_saved_report *report,
					    const struct tt_selector *selector)
{
	const struct tt_schema_field *section = selector->figure.section;
	const cJSON *saved = tt_member(report->root, section->name);
	struct tt_query_result result = coverage_of_whole(report);
	struct sum sum = { 0 };

	if (tt_schema_is_list(section)) {
		tt_each_row(row, report->root, section->name)
			if (tt_selector_chooses(selector, row))
				add_row(&sum, &selector->figure, row);
	} else if (saved) {
		add_row(&sum, &selector->figure, saved);
	}
	if (saved || !(section->flags & TT_OPTIONAL))
		result = rate_sum(report, selector, &sum);
	rate_unnamed(&result, report, selector);
	for (enum tt_domain domain = 0; domain < TT_DOMAIN_COUNT; domain++)
		if (selector->figure.domains & TT_BIT(domain))
			tt_query_lower(&result, report->domains[domain].status,
				       report->domains[domain].reason);
	rate_flags(&result, report, selector);
	if (!strcmp(section->name, "processes"))
		rate_processes(&result, report, selector);
	if (!strcmp(section->name, "findings"))
		rate_findings(&result, report, selector);
	return result;
}

struct tt_query_result tt_query_steps(const struct tt_saved_report *report)
{
	struct tt_selector selector = tt_selector_of("steps", "count");

	return query_section(report, &selector);
}

static struct tt_query_result per_step(const struct tt_saved_report *report,
				       struct tt_query_result total)
{
	struct tt_query_result steps = tt_query_steps(report);

	if (steps.value < 1) {
		tt_query_lower(&total, TT_UNAVAILABLE, "no step was seen");
		return total;
	}
	total.value /= steps.value;
	total.divisor = steps.value;
	if (total.misses_steps)
		tt_query_lower(&total, TT_UNAVAILABLE, "ops were shed for some of the steps");
	if (total.spans_pauses)
		tt_query_lower(&total, TT_UNAVAILABLE,
			       "steps were not counted in the pauses of --max-overhead");
	if (steps.value < WHOLE_TO_CUT_STEPS * total.cut_steps)
		tt_query_lower(&total, TT_UNAVAILABLE,
			       "pauses cut too many of the steps; compare per call");
	tt_query_lower(&total, steps.status, steps.reason);
	return total;
}

struct tt_query_result tt_query(const struct tt_saved_report *report,
				const struct tt_selector *selector)
{
	struct tt_query_result result = query_section(report, selector);

	return selector->basis == TT_PER_STEP ? per_step(report, result) : result;
}

struct tt_query_result tt_query_row(const struct tt_saved_report *report,
				    const struct tt_selector *selector, const cJSON *row)
{
	struct tt_query_result result;
	struct sum sum = { 0 };

	if (row)
		add_row(&sum, &selector->figure, row);
	result = rate_sum(report, selector, &sum);
	/* Where no total rates the rows, only their domain tells whether they were seen. */
	for (enum tt_domain domain = 0; domain < TT_DOMAIN_COUNT; domain++)
		if (selector->figure.total == TT_NO_TOTAL &&
		    selector->figure.section->domains & TT_BIT(domain))
			tt_query_lower(&result, report->domains[domain].status,
				       report->domains[domain].reason);
	return selector->basis == TT_PER_STEP ? per_step(report, result) : result;
}

double tt_relative_change(double before, double after)
{
	if (before == 0)
		return after == 0 ? 0 : copysign(INFINITY, after);
	return (after - before) / fabs(before);
}

const char *tt_pair_unseen_time(const struct tt_pair *pair, const struct tt_selector *selector)
{
	if (selector->basis != TT_IN_TOTAL || selector->figure.field->flags & TT_EXTREME)
		return NULL;
	return pair->before.unseen_time ?: pair->after.unseen_time;
}
