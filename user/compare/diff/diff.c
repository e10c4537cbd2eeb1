/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "compare/diff/diff.h"

#include <math.h>

#include "base/names.h"

/* Waits that are less of an op's time than this cast no doubt on the rest. */
#define NOTABLE_WAITS 0.05

static const struct tt_query_result meaningless = { .status = TT_UNAVAILABLE, .reason = "" };

/* With @row, of that alone. */
static struct tt_pair read_pair(const struct tt_diff *diff, const struct tt_selector *selector,
				const struct tt_row_change *row)
{
	const struct tt_saved_report *before = diff->before.report, *after = diff->after.report;

	if (!tt_selector_allows(selector, selector->basis))
		return (struct tt_pair){ meaningless, meaningless };
	if (!row)
		return (struct tt_pair){ tt_query(before, selector), tt_query(after, selector) };
	return (struct tt_pair){ tt_query_row(before, selector, row->before),
				 tt_query_row(after, selector, row->after) };
}

static bool is_by_probes(const struct tt_diff *diff, const struct tt_selector *selector,
			 const struct tt_pair *pair)
{
	struct tt_pair_bounds bounds = tt_probing_bounds(&diff->probing, selector, pair);

	return tt_pair_status(pair) != TT_UNAVAILABLE && pair->before.value != pair->after.value &&
	       !pair->before.no_row && !pair->after.no_row &&
	       bounds.after.low <= bounds.before.high && bounds.before.low <= bounds.after.high;
}

/*
 * The waits in an op are estimated from samples, and come in bursts of about a period. Returns the
 * error that this leaves in its net time, as a share of that.
 */
static double doubt_of_net(const struct tt_saved_report *report, const cJSON *op)
{
	double self = tt_number_or_zero(op, "self_ns"), net = tt_number_or_zero(op, "net_ns");
	double period = tt_number_or_zero(report->root, "sampling.period_ns");
	struct tt_estimate waits = { .variance = (self - net) * period, .grain = period };

	if (self - net <= NOTABLE_WAITS * self)
		return 0;
	waits.variance *=
		1 - self / fmax(tt_number_or_zero(report->root, "summary.total_op_self_ns"), self);
	return (double)tt_estimate_error(&waits) / fmax(net, 1);
}

static void doubt_net(const struct tt_diff *diff, struct tt_row_change *row)
{
	double before = doubt_of_net(diff->before.report, row->before);
	double after = doubt_of_net(diff->after.report, row->after);

	for (enum tt_basis basis = 0; row->presence == TT_IN_BOTH && basis < TT_BASIS_COUNT;
	     basis++) {
		const struct tt_pair *pair = &row->time.by[basis];

		row->time.by_waits[basis] =
			fabs(pair->after.value - pair->before.value) <
			hypot(before * pair->before.value, after * pair->after.value);
	}
}

static struct tt_change read_change(const struct tt_diff *diff, struct tt_selector selector,
				    const struct tt_row_change *row)
{
	struct tt_change change = { .selector = selector };

	for (enum tt_basis basis = 0; basis < TT_BASIS_COUNT; basis++) {
		selector.basis = basis;
		change.by[basis] = read_pair(diff, &selector, row);
		change.by_probes[basis] = is_by_probes(diff, &selector, &change.by[basis]);
	}
	return change;
}

static int compare_section(const struct tt_diff *diff, const char *name, const char *key,
			   tt_changes *changes)
{
	struct tt_schema_figures figures;

	tt_schema_figures(tt_report_section(name), &figures);
	for (size_t index = 0; index < figures.count; index++) {
		struct tt_selector selector = { .figure = figures.items[index], .keys = { key } };

		if (tt_vector_push(changes, read_change(diff, selector, NULL)))
			return -ENOMEM;
	}
	return 0;
}

static double distance(const struct tt_pair *pair)
{
	if (tt_pair_status(pair) == TT_UNAVAILABLE)
		return 0;
	return fabs(pair->after.value - pair->before.value);
}

bool tt_change_compares(const struct tt_change *change, enum tt_basis basis)
{
	const struct tt_pair *pair = &change->by[basis];
	struct tt_selector selector = change->selector;

	selector.basis = basis;
	return tt_pair_status(pair) != TT_UNAVAILABLE && !tt_pair_unseen_time(pair, &selector) &&
	       !change->by_probes[basis] && !change->by_waits[basis];
}

static double weight_of(const struct tt_change *change, enum tt_basis basis)
{
	return tt_change_compares(change, basis) ? distance(&change->by[basis]) : 0;
}

static void weigh(const struct tt_diff *diff, struct tt_row_change *row)
{
	enum tt_basis basis = diff->per_step ? TT_PER_STEP : TT_IN_TOTAL;
	double calls = row->count.by[TT_IN_TOTAL].after.value;

	row->count_weight = row->count.by_probes[basis] ? 0 : distance(&row->count.by[basis]);
	row->time_weight = weight_of(&row->time, basis);

	/* In a saturated window, slower calls are also fewer, and leave the total as it was. */
	if (!diff->per_step || tt_pair_status(&row->time.by[basis]) == TT_UNAVAILABLE)
		row->time_weight =
			fmax(row->time_weight, calls * weight_of(&row->time, TT_PER_CALL));
}

static int largest_first(const void *first, const void *second)
{
	const struct tt_row_change *left = first, *right = second;

	if (left->time_weight != right->time_weight)
		return TT_COMPARE(right->time_weight, left->time_weight);
	if (left->count_weight != right->count_weight)
		return TT_COMPARE(right->count_weight, left->count_weight);
	return strcmp(left->name, right->name);
}

static enum tt_presence presence_of(const struct tt_row_change *row)
{
	const struct tt_pair *total = &row->count.by[TT_IN_TOTAL];

	if (row->before && row->after)
		return TT_IN_BOTH;
	if (tt_pair_status(total) == TT_UNAVAILABLE ||
	    (row->after ? total->before : total->after).unseen_time)
		return TT_UNSEEN;
	return row->after ? TT_APPEARED : TT_VANISHED;
}

/* Gives @rows one for each name that either side has. */
static int match_rows(const struct tt_diff *diff, const char *section, tt_row_changes *rows)
{
	tt_cleanup(tt_names_clear) struct tt_names names = { 0 };
	const struct tt_schema_field *rows_of = tt_report_section(section);
	const char *key = tt_schema_find(rows_of->members, "name") ? "name" : rows_of->keys[0];

	for (int after = 0; after <= 1; after++) {
		tt_each_row(saved, (after ? diff->after : diff->before).report->root, section) {
			const char *name = tt_string_in(saved, key);
			int number = tt_names_add(&names, name, strlen(name));
			struct tt_row_change *row;

			if (number < 1 || tt_vector_extend(rows, number))
				return -ENOMEM;
			row = &rows->items[number - 1];
			row->name = name;
			*(after ? &row->after : &row->before) = saved;
		}
	}
	return 0;
}

static int compare_rows(const struct tt_diff *diff, const char *section, const char *time,
			tt_row_changes *rows)
{
	struct tt_selector calls = tt_selector_of(section, "count");
	struct tt_selector times = tt_selector_of(section, time);
	struct tt_selector self = tt_selector_of(section, "self_ns");
	bool by_process = tt_schema_find(calls.figure.section->members, "pid");

	if (match_rows(diff, section, rows))
		return -ENOMEM;
	tt_vector_each(row, rows) {
		calls.keys[0] = times.keys[0] = self.keys[0] = row->name;
		row->count = read_change(diff, calls, by_process ? NULL : row);
		row->time = read_change(diff, times, by_process ? NULL : row);
		row->presence = presence_of(row);
		if (self.figure.field && self.figure.field != times.figure.field) {
			row->self = read_change(diff, self, row);
			doubt_net(diff, row);
		}
		weigh(diff, row);
	}
	tt_vector_sort(rows, largest_first);
	return 0;
}

static bool has_phase(const struct tt_saved_report *report, const char *phase)
{
	tt_each_row(row, report->root, "phases")
		if (!strcmp(tt_string_in(row, "phase"), phase))
			return true;
	return false;
}

static int compare_phases(struct tt_diff *diff)
{
	const struct tt_saved_report *before = diff->before.report, *after = diff->after.report;

	if (!tt_length_in(before->root, "tokens") && !tt_length_in(after->root, "tokens"))
		return 0;
	for (enum tt_phase phase = 0; phase < TT_PHASE_COUNT; phase++) {
		const char *name = tt_phase_names[phase];

		if ((has_phase(before, name) || has_phase(after, name)) &&
		    compare_section(diff, "phases", name, &diff->phases[phase]))
			return -ENOMEM;
	}
	return compare_section(diff, "tokens", NULL, &diff->tokens);
}

int tt_diff_make(struct tt_diff *diff)
{
	diff->probing = tt_probing_compare(diff->before.report, diff->after.report);
	diff->step_count.before = tt_query_steps(diff->before.report);
	diff->step_count.after = tt_query_steps(diff->after.report);
	diff->per_step = diff->step_count.before.value >= 1 && diff->step_count.after.value >= 1;
	if (tt_time_change_make(&diff->time, &diff->probing) ||
	    tt_memory_change_make(&diff->memory, &diff->probing) ||
	    compare_section(diff, "summary", NULL, &diff->summary) ||
	    compare_section(diff, "steps", NULL, &diff->steps) || compare_phases(diff) ||
	    compare_rows(diff, "labels", "total_ns", &diff->labels) ||
	    compare_rows(diff, "layers", "self_ns", &diff->layers) ||
	    compare_rows(diff, "ops", "net_ns", &diff->ops) ||
	    compare_rows(diff, "compilations", "total_ns", &diff->compilations) ||
	    compare_rows(diff, "collectives", "total_ns", &diff->collectives) ||
	    compare_rows(diff, "kernels", "total_ns", &diff->kernels))
		return -ENOMEM;
	return diff->before.report->took_shapes && diff->after.report->took_shapes
		       ? compare_rows(diff, "shapes", "self_ns", &diff->shapes)
		       : 0;
}

void tt_diff_clear(struct tt_diff *diff)
{
	tt_time_change_clear(&diff->time);
	tt_memory_change_clear(&diff->memory);
	tt_vector_clear(&diff->summary);
	tt_vector_clear(&diff->steps);
	tt_vector_clear(&diff->tokens);
	for (enum tt_phase phase = 0; phase < TT_PHASE_COUNT; phase++)
		tt_vector_clear(&diff->phases[phase]);
	tt_vector_clear(&diff->labels);
	tt_vector_clear(&diff->layers);
	tt_vector_clear(&diff->ops);
	tt_vector_clear(&diff->compilations);
	tt_vector_clear(&diff->collectives);
	tt_vector_clear(&diff->kernels);
	tt_vector_clear(&diff->shapes);
}
