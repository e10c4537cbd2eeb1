/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "compare/reading.h"

#include <math.h>
#include <string.h>

#include "base/fields.h"
#include "compare/doubts.h"

#define NOT_GIVEN "the report does not have this number"

/* With fewer, a figure per step could be over 5% too high. */
#define WHOLE_TO_CUT_STEPS 20

/* The chosen rows, added up. */
struct sum {
	double value, calls, left_out;
	size_t rows, unknown;
};

void tt_reading_lower(struct tt_reading *reading, enum tt_status status, const char *reason)
{
	if (status > reading->status) {
		reading->status = status;
		reading->reason = reason;
	}
	if (reading->status == TT_UNAVAILABLE)
		reading->value = 0;
}

static enum tt_field field_of(const struct tt_selector *selector)
{
	enum tt_field field = selector->metric->field;

	if (!(selector->part->flags & TT_TIERED) || strcmp(selector->keys[0], "segment") != 0)
		return field;
	if (field == TT_FIELD_ALLOCATIONS)
		return TT_FIELD_SEGMENT_ALLOCATIONS;
	return field == TT_FIELD_FREES ? TT_FIELD_SEGMENT_FREES : TT_FIELD_SEGMENT_PAIRING;
}

/* For what no field rates, such as the lost events: it is known as far as the report goes. */
static struct tt_reading coverage_of_whole(const struct tt_profile *profile)
{
	const cJSON *captures = tt_profile_part(profile, "captures");

	if (cJSON_IsArray(captures) && !captures->child)
		return (struct tt_reading){ .status = TT_UNAVAILABLE,
					    .reason = "nothing was captured" };
	if (tt_profile_is_cut(profile))
		return (struct tt_reading){ .status = TT_PARTIAL, .reason = TT_CUT_SHORT };
	return (struct tt_reading){ .reason = "" };
}

static struct tt_reading coverage_of(const struct tt_profile *profile,
				     const struct tt_selector *selector)
{
	struct tt_reading reading = coverage_of_whole(profile);

	if (selector->metric->field == TT_NO_FIELD || reading.status == TT_UNAVAILABLE)
		return reading;
	reading.status = tt_profile_coverage(profile, field_of(selector), &reading.reason);
	if (!(selector->part->flags & TT_UNRATED) || reading.status != TT_UNAVAILABLE)
		return reading;

	/* The rows are there though the field is not. Any other miss may have hit them. */
	for (enum tt_field field = 0; field < TT_FIELD_COUNT; field++)
		if (tt_profile_coverage(profile, field, &reading.reason) == TT_PARTIAL)
			return (struct tt_reading){ .status = TT_PARTIAL,
						    .reason = reading.reason };
	return coverage_of_whole(profile);
}

static double value_in(const cJSON *row, const struct tt_metric *metric)
{
	if (metric->flags & TT_ROWS)
		return 1;
	if (metric->flags & TT_OR_ZERO && !cJSON_HasObjectItem(row, metric->name))
		return 0;
	if (metric->flags & TT_SIGNED)
		return tt_signed_in(row, metric->name);
	return tt_number_in(row, metric->flags & TT_BARE ? NULL : metric->name);
}

/* A verdict holds for several rows if it holds for each. */
static double combine(const struct tt_metric *metric, double so_far, double value)
{
	if (metric->flags & TT_INVERSE || tt_metric_unit(metric) == TT_UNIT_VERDICT)
		return fmin(so_far, value);
	return metric->flags & TT_HIGHEST ? fmax(so_far, value) : so_far + value;
}

static void add_row(struct sum *sum, const struct tt_metric *metric, const cJSON *row)
{
	double value = value_in(row, metric);
	double calls = fmax(tt_number_in(row, "count"), 0), left_out = 0;

	if (metric->flags & TT_TIMED)
		left_out = fmax(calls - tt_number_in(row, "timed"), 0);
	if (metric->flags & TT_SIZED)
		left_out = fmax(tt_number_in(row, "unsized"), 0);
	sum->rows++;
	sum->calls += calls - left_out;
	sum->left_out += left_out;
	if (isnan(value))
		sum->unknown++;
	else if (sum->rows - sum->unknown == 1)
		sum->value = value;
	else
		sum->value = combine(metric, sum->value, value);
}

static void weigh_absence(struct tt_reading *reading, const struct tt_selector *selector,
			  const cJSON *list)
{
	if (!cJSON_IsArray(list))
		tt_reading_lower(reading, TT_UNAVAILABLE, NOT_GIVEN);
	else if ((selector->part->flags & TT_UNRATED && !list->child) ||
		 selector->metric->flags & TT_INVERSE)
		tt_reading_lower(reading, TT_UNAVAILABLE, "none was seen");
	else if ((selector->metric->flags & (TT_HIGHEST | TT_OR_ZERO)) == TT_HIGHEST &&
		 tt_metric_unit(selector->metric) == TT_UNIT_TIME)
		tt_reading_lower(reading, TT_UNAVAILABLE, "no call was seen");
}

/* A list that no field rates has missed as much to a budget as one that is rated. */
static void weigh_budget(struct tt_reading *reading, const struct tt_profile *profile,
			 const struct tt_selector *selector)
{
	double seen = tt_profile_seen_share(profile, tt_selector_needs_ops(selector));

	if (seen == 1 || !tt_selector_is_of_target(selector))
		return;
	reading->thinned = "--max-overhead left out some of the time";
	reading->misses_steps = seen < tt_profile_seen_share(profile, false);
	reading->cut_steps = fmax(tt_number_in(tt_profile_part(profile, "budget"), "pauses"), 0);
	tt_reading_lower(reading, TT_PARTIAL,
			 "its probes were out at times, to hold --max-overhead");
}

/* To raise a percentile, time must be added to all the calls that lie above it. */
static double divisor_of(const struct tt_selector *selector, const struct sum *sum)
{
	if (selector->basis == TT_PER_CALL)
		return sum->calls;
	if (!strcmp(selector->metric->name, "p50_ns"))
		return sum->calls / 2;
	return strcmp(selector->metric->name, "p99_ns") ? 1 : sum->calls / 100;
}

static struct tt_reading conclude(const struct tt_profile *profile,
				  const struct tt_selector *selector, const struct sum *sum)
{
	struct tt_reading reading = coverage_of(profile, selector);

	reading.value = reading.status == TT_UNAVAILABLE ? 0 : sum->value;
	reading.no_row = !sum->rows;
	reading.thinned = tt_profile_is_cut(profile) ? TT_CUT_SHORT : NULL;
	reading.divisor = divisor_of(selector, sum);
	weigh_budget(&reading, profile, selector);
	tt_doubt_names(&reading, profile, selector);
	if (!sum->rows)
		weigh_absence(&reading, selector, tt_profile_part(profile, selector->part->name));
	if (sum->unknown)
		tt_reading_lower(&reading, sum->unknown == sum->rows ? TT_UNAVAILABLE : TT_PARTIAL,
				 NOT_GIVEN);
	if (sum->left_out > 0 && sum->calls <= 0)
		tt_reading_lower(&reading, TT_UNAVAILABLE, "none of the calls was measured");
	if (sum->left_out > 0)
		tt_reading_lower(&reading, TT_PARTIAL, "some of the calls were not measured");
	if (selector->basis == TT_PER_CALL && sum->calls < 1)
		tt_reading_lower(&reading, TT_UNAVAILABLE, "no call was seen");
	else if (selector->basis == TT_PER_CALL)
		reading.value /= sum->calls;
	return reading;
}

struct tt_reading tt_read_row(const struct tt_profile *profile, const struct tt_selector *selector,
			      const cJSON *row)
{
	struct sum sum = { 0 };

	if (row)
		add_row(&sum, selector->metric, row);
	return conclude(profile, selector, &sum);
}

static struct tt_reading read_list(const struct tt_profile *profile,
				   const struct tt_selector *selector, const cJSON *list)
{
	struct sum sum = { 0 };
	const cJSON *row;

	cJSON_ArrayForEach(row, list)
		if (tt_selector_chooses(selector, row))
			add_row(&sum, selector->metric, row);
	return conclude(profile, selector, &sum);
}

static struct tt_reading read_part(const struct tt_profile *profile,
				   const struct tt_selector *selector)
{
	const cJSON *part = tt_profile_part(profile, selector->part->name);
	struct tt_reading reading = coverage_of_whole(profile);

	if (selector->part->flags & TT_LIST)
		reading = read_list(profile, selector, part);
	else if (part || !(selector->part->flags & TT_OPTIONAL))
		reading = tt_read_row(profile, selector, part);
	tt_doubt_part(&reading, profile, selector);
	return reading;
}

struct tt_reading tt_read(const struct tt_profile *profile, const struct tt_selector *selector)
{
	struct tt_reading reading = read_part(profile, selector);

	if (selector->basis == TT_PER_STEP)
		return tt_reading_per_step(reading, tt_read_steps(profile));
	return reading;
}

struct tt_reading tt_read_steps(const struct tt_profile *profile)
{
	struct tt_selector selector = tt_selector_of("steps", "count");

	return read_part(profile, &selector);
}

struct tt_reading tt_reading_per_step(struct tt_reading total, struct tt_reading steps)
{
	if (steps.value < 1) {
		tt_reading_lower(&total, TT_UNAVAILABLE, "no step was seen");
		return total;
	}
	total.value /= steps.value;
	total.divisor = steps.value;
	if (total.misses_steps)
		tt_reading_lower(&total, TT_UNAVAILABLE, "ops were shed for some of the steps");
	if (steps.value < WHOLE_TO_CUT_STEPS * total.cut_steps)
		tt_reading_lower(&total, TT_UNAVAILABLE,
				 "pauses cut too many of the steps; compare per call");
	tt_reading_lower(&total, steps.status, steps.reason);
	return total;
}

double tt_relative_change(double before, double after)
{
	if (before == 0)
		return after == 0 ? 0 : copysign(INFINITY, after);
	return (after - before) / fabs(before);
}

const char *tt_pair_thinned(const struct tt_pair *pair, const struct tt_selector *selector)
{
	if (selector->basis != TT_IN_TOTAL || selector->metric->flags & TT_HIGHEST)
		return NULL;
	return pair->before.thinned ?: pair->after.thinned;
}
