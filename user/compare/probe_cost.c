/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Nothing tells which op paid for a stack or for a colder cache, so the cost is not subtracted. Any
 * one time may hold all of it, and a change counts only where it is larger than that.
 */
#include "compare/probe_cost.h"

#include <math.h>

#include "base/text.h"
#include "compare/figures.h"

/* The estimate can be too low, as it leaves out what a hit evicts from the target's caches. */
#define ESTIMATE_MARGIN 2
#define MOST_SLOWDOWN 0.99
#define LIKE_WINDOWS 0.2
#define LIKE_SHARES 0.1 /* of the time, under two budgets */

static bool has_other_pack(const struct tt_saved_report *report,
			   const struct tt_saved_report *other)
{
	tt_each_row(process, report->root, "processes") {
		tt_each_row(pack, process, "packs") {
			bool shared = false;

			tt_each_row(row, other->root, "processes")
				shared = shared || tt_has_string(row, "packs",
								 cJSON_GetStringValue(pack) ?: "");
			if (!shared)
				return true;
		}
	}
	return false;
}

struct tt_probing tt_probing_compare(const struct tt_saved_report *before,
				     const struct tt_saved_report *after)
{
	struct tt_probing probing = { .before = before, .after = after };

	/* All else that differs follows from that. */
	if (before->only_sampled != after->only_sampled) {
		probing.mismatches = TT_MISMATCH_SAMPLE_ONLY;
		return probing;
	}
	if (before->took_stacks != after->took_stacks)
		probing.mismatches |= TT_MISMATCH_STACKS;
	if (before->took_heap != after->took_heap)
		probing.mismatches |= TT_MISMATCH_HEAP;
	if (before->took_shapes != after->took_shapes)
		probing.mismatches |= TT_MISMATCH_SHAPES;
	if (before->ran_collector != after->ran_collector)
		probing.mismatches |= TT_MISMATCH_DEVICE_TIMING;
	if (*before->op_level && *after->op_level && strcmp(before->op_level, after->op_level) != 0)
		probing.mismatches |= TT_MISMATCH_OPS;
	if (has_other_pack(before, after) || has_other_pack(after, before))
		probing.mismatches |= TT_MISMATCH_PACKS;
	if (fabs(before->ops_seen_share / before->seen_share -
		 after->ops_seen_share / after->seen_share) > LIKE_SHARES)
		probing.mismatches |= TT_MISMATCH_SHED_OPS;
	if (fabs(before->seen_share - after->seen_share) > LIKE_SHARES)
		probing.mismatches |= TT_MISMATCH_PAUSES;
	return probing;
}

static void append_cost(struct tt_probing_text *out, const struct tt_saved_report *report)
{
	double events = fmax(tt_number_in(report->root, "quality.events"), 1);

	tt_text_append(out->text, "%s (%.1f%% of the time seen, %s an event)",
		       tt_format_amount(TT_UNIT_TIME, report->probe_ns).text,
		       100 * report->probe_share,
		       tt_format_amount(TT_UNIT_TIME, report->probe_ns / events).text);
}

struct tt_probing_text tt_probing_describe(const struct tt_probing *probing)
{
	const struct {
		uint32_t mismatches;
		const char *words;
	} causes[] = {
		{ TT_MISMATCH_STACKS, probing->after->took_stacks ? "only AFTER took --stacks"
								  : "only BEFORE took --stacks" },
		{ TT_MISMATCH_HEAP, probing->after->took_heap ? "only AFTER took --heap"
							      : "only BEFORE took --heap" },
		{ TT_MISMATCH_SHAPES, probing->after->took_shapes ? "only AFTER took --shapes"
								  : "only BEFORE took --shapes" },
		{ TT_MISMATCH_DEVICE_TIMING,
		  "only one had the collector of kernel times, whose cost is not known" },
		{ TT_MISMATCH_SAMPLE_ONLY, probing->after->only_sampled ? "only BEFORE was probed"
									: "only AFTER was probed" },
		{ TT_MISMATCH_OPS, "they differ in --ops" },
		{ TT_MISMATCH_PACKS, "they were probed by different packs" },
		{ TT_MISMATCH_SHED_OPS | TT_MISMATCH_PAUSES,
		  "--max-overhead had probes out for longer in one" },
	};
	struct tt_probing_text out = { "" };

	if (!probing->mismatches)
		return out;
	for (size_t index = 0; index < TT_ARRAY_SIZE(causes); index++)
		if (probing->mismatches & causes[index].mismatches)
			tt_text_append(out.text, "%s%s", *out.text ? ", and " : "",
				       causes[index].words);
	tt_text_append(out.text, "; probes cost about ");
	append_cost(&out, probing->before);
	tt_text_append(out.text, " in BEFORE, and ");
	append_cost(&out, probing->after);
	tt_text_append(out.text, " in AFTER");
	return out;
}

/* A call that a budget lets be seen costs what it would without one. */
static bool bears_on(const struct tt_probing *probing, const struct tt_selector *selector)
{
	uint32_t harmless = TT_MISMATCH_PAUSES;

	if (tt_selector_needs_ops(selector))
		harmless |= TT_MISMATCH_SHED_OPS;
	return probing->mismatches & ~harmless && tt_selector_is_of_target(selector);
}

double tt_probing_unlike_ns(const struct tt_probing *probing, const struct tt_saved_report *report)
{
	return probing->mismatches ? ESTIMATE_MARGIN * report->probe_ns : 0;
}

bool tt_windows_are_alike(const struct tt_saved_report *before, const struct tt_saved_report *after)
{
	return fabs(tt_relative_change(before->window_ns, after->window_ns)) <= LIKE_WINDOWS;
}

/* Otherwise each ended with its work, however long that took. */
static bool windows_were_timed(const struct tt_probing *probing)
{
	return tt_windows_are_alike(probing->before, probing->after) &&
	       !(tt_member(probing->before->root, "command") &&
		 tt_member(probing->after->root, "command"));
}

/* In a window of a set length, a target that is slowed gets less done. */
static bool may_be_held_down(const struct tt_probing *probing, const struct tt_selector *selector,
			     const struct tt_pair *pair)
{
	return selector->basis == TT_IN_TOTAL && !(selector->figure.field->flags & TT_EXTREME) &&
	       selector->figure.field->unit != TT_UNIT_VERDICT &&
	       pair->before.value != pair->after.value && windows_were_timed(probing);
}

static struct tt_bounds bounds_of(const struct tt_probing *probing,
				  const struct tt_saved_report *report,
				  const struct tt_selector *selector,
				  const struct tt_query_result *result, bool held_down)
{
	double cost = ESTIMATE_MARGIN * report->probe_ns;
	double slowdown = fmin(ESTIMATE_MARGIN * report->probe_share, MOST_SLOWDOWN);
	struct tt_bounds bounds = { result->value, result->value };

	if (probing->mismatches & TT_MISMATCH_DEVICE_TIMING && report->ran_collector) {
		cost = INFINITY;
		slowdown = MOST_SLOWDOWN;
	}
	if (selector->figure.field->unit == TT_UNIT_TIME &&
	    selector->figure.total != TT_FIELD_KERNEL)
		bounds.low = fmax(result->value - cost / fmax(result->divisor, 1), 0);
	if ((held_down || selector->figure.field->flags & TT_RATE) && result->value > 0)
		bounds.high /= 1 - slowdown;
	return bounds;
}

struct tt_pair_bounds tt_probing_bounds(const struct tt_probing *probing,
					const struct tt_selector *selector,
					const struct tt_pair *pair)
{
	double before = pair->before.value, after = pair->after.value;
	bool held_down;

	if (!bears_on(probing, selector))
		return (struct tt_pair_bounds){ { before, before }, { after, after } };
	held_down = may_be_held_down(probing, selector, pair);
	return (struct tt_pair_bounds){
		bounds_of(probing, probing->before, selector, &pair->before, held_down),
		bounds_of(probing, probing->after, selector, &pair->after, held_down),
	};
}
