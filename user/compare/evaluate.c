/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "compare/evaluate.h"

#include <math.h>

#include "base/text.h"
#include "compare/figures.h"
#include "compare/nearest.h"
#include "compare/probe_cost.h"

/* Totals over windows whose steps differ by more than this do not compare. */
#define SIMILAR_STEPS 0.1

struct evaluation {
	const struct tt_rule *rule;
	struct tt_pair pair;
	struct tt_probing probing; /* all zeros unless the rule is on a change */
	struct tt_rule_result result;
};

#define explain(evaluation, ...) tt_text_append((evaluation)->result.explanation, __VA_ARGS__)

static void start_clause(struct evaluation *evaluation)
{
	if (*evaluation->result.explanation)
		explain(evaluation, "; ");
}

static unsigned int order_of(const struct tt_rule *rule, double before, double after)
{
	double value = after;

	if (rule->kind == TT_RULE_DIFFERENCE)
		value -= before;
	if (rule->kind == TT_RULE_RELATIVE)
		value = tt_relative_change(before, after);
	if (value == rule->value)
		return TT_EQUAL;
	return value < rule->value ? TT_LESS : TT_GREATER;
}

/* Whether the outcome could be another, had both sides paid the same for their probes. */
static bool depends_on_probes(const struct evaluation *evaluation)
{
	const struct tt_rule *rule = evaluation->rule;
	struct tt_pair_bounds bounds =
		tt_probing_bounds(&evaluation->probing, &rule->selector, &evaluation->pair);
	unsigned int orders = order_of(rule, bounds.before.high, bounds.after.low) |
			      order_of(rule, bounds.before.low, bounds.after.high);

	if (orders == (TT_LESS | TT_GREATER))
		orders |= TT_EQUAL;
	return orders & rule->orders && orders & ~rule->orders;
}

static void explain_value(struct evaluation *evaluation)
{
	enum tt_unit unit = evaluation->rule->selector.figure.field->unit;
	double before = evaluation->pair.before.value, after = evaluation->pair.after.value;

	if (evaluation->rule->kind == TT_RULE_LEVEL)
		explain(evaluation, "it is %s", tt_format_amount(unit, after).text);
	else
		explain(evaluation, "it went from %s to %s (%s, %s)",
			tt_format_amount(unit, before).text, tt_format_amount(unit, after).text,
			tt_format_difference(unit, after - before).text,
			tt_format_change(before, after).text);
}

/* Of the side that was seen worse. */
static void explain_coverage(struct evaluation *evaluation)
{
	bool is_before = evaluation->pair.before.status > evaluation->pair.after.status;
	const struct tt_query_result *worse =
		is_before ? &evaluation->pair.before : &evaluation->pair.after;
	const char *side = is_before ? " in BEFORE" : " in AFTER";

	if (worse->status == TT_EXACT)
		return;
	if (evaluation->pair.before.status == evaluation->pair.after.status)
		side = " on both sides";
	start_clause(evaluation);
	explain(evaluation, "the figure is %s%s (%s%s%s)", tt_status_name(worse->status),
		evaluation->rule->kind == TT_RULE_LEVEL ? "" : side, worse->subject ?: "",
		worse->subject ? ": " : "", worse->reason);
}

/* Whether the rule has a name that could not be checked beforehand, and that no row has. */
static bool names_nothing(struct evaluation *evaluation, const struct tt_saved_report *after)
{
	const struct tt_selector *selector = &evaluation->rule->selector;
	struct tt_nearest nearest = { 0 };
	const struct tt_schema_field *key = tt_selector_last_key(selector, &nearest.wanted);

	if (!key || tt_schema_choice(key, 0) || !evaluation->pair.before.no_row ||
	    !evaluation->pair.after.no_row)
		return false;
	tt_each_row(row, after->root, selector->figure.section->name)
		tt_nearest_offer(&nearest, tt_string_in(row, key->name));
	start_clause(evaluation);
	explain(evaluation, "%s has no row '%s'", selector->figure.section->name, nearest.wanted);
	if (*nearest.name)
		explain(evaluation, " (the nearest is '%s')", nearest.name);
	return true;
}

/* Only a count may take a missing row for 0: that is how a rule forbids an op. */
static bool may_forbid(const struct tt_rule *rule)
{
	const struct tt_selector *selector = &rule->selector;

	return selector->figure.field->unit == TT_UNIT_COUNT && rule->kind != TT_RULE_RELATIVE &&
	       (!(selector->figure.section->flags & TT_EXPECTED) ||
		selector->figure.field->type == TT_TYPE_ROW_COUNT);
}

static enum tt_outcome decide(struct evaluation *evaluation, const struct tt_saved_report *after,
			      bool allow_partial)
{
	const struct tt_rule *rule = evaluation->rule;
	const struct tt_pair *pair = &evaluation->pair;
	const char *unseen_time = tt_pair_unseen_time(pair, &rule->selector);
	bool matches = rule->orders & order_of(rule, pair->before.value, pair->after.value);
	enum tt_status status = tt_pair_status(pair);
	bool unnamed;

	if (status == TT_UNAVAILABLE) {
		explain_coverage(evaluation);
		names_nothing(evaluation, after);
		return TT_UNDECIDED;
	}
	if (unseen_time && rule->kind != TT_RULE_LEVEL) {
		explain(evaluation, "%s, so totals do not compare; figures per step or per call do",
			unseen_time);
		return TT_UNDECIDED;
	}
	unnamed = names_nothing(evaluation, after);
	if (unnamed && !may_forbid(rule))
		return TT_UNDECIDED;
	if (!unnamed && depends_on_probes(evaluation)) {
		explain_value(evaluation);
		explain(evaluation, ", but the two are not comparable: %s; record both alike",
			tt_probing_describe(&evaluation->probing).text);
		return TT_UNDECIDED;
	}
	if (!unnamed && status < TT_PARTIAL && !matches)
		return TT_PASSED;

	start_clause(evaluation);
	explain_value(evaluation);
	explain_coverage(evaluation);
	if (matches)
		return TT_MATCHED;
	if (status < TT_PARTIAL || allow_partial)
		return TT_PASSED;
	explain(evaluation, "; --allow-partial would let it pass");
	return TT_UNDECIDED;
}

/* Two saturated windows hold the same time, however much slower each step is. */
static void suggest_per_step(struct evaluation *evaluation, const struct tt_saved_report *before,
			     const struct tt_saved_report *after)
{
	const struct tt_selector *selector = &evaluation->rule->selector;
	double from = tt_query_steps(before).value, to = tt_query_steps(after).value;

	if (selector->basis != TT_IN_TOTAL || !tt_selector_allows(selector, TT_PER_STEP) ||
	    selector->figure.field->unit != TT_UNIT_TIME || from < 1 || to < 1 ||
	    fabs(tt_relative_change(from, to)) <= SIMILAR_STEPS)
		return;
	start_clause(evaluation);
	explain(evaluation,
		"these are totals over %.0f and %.0f steps, and %s/step would compare better", from,
		to, selector->figure.path);
}

/* What an op that is not probed takes and allocates goes to its parent, or to no op. */
static void rate_op_levels(struct evaluation *evaluation)
{
	const struct tt_selector *selector = &evaluation->rule->selector;
	bool counts_ops = selector->figure.field == tt_selector_of("ops", "count").figure.field;

	if (!(evaluation->probing.mismatches & TT_MISMATCH_OPS) ||
	    !tt_selector_needs_ops(selector) || (counts_ops && selector->keys[0]))
		return;
	tt_query_lower(&evaluation->pair.after, counts_ops ? TT_UNAVAILABLE : TT_PARTIAL,
		       "its --ops was not that of BEFORE");
}

struct tt_rule_result tt_rule_evaluate(const struct tt_rule *rule,
				       const struct tt_saved_report *before,
				       const struct tt_saved_report *after, bool allow_partial)
{
	struct tt_query_result level = tt_query(after, &rule->selector);
	struct evaluation evaluation = { .rule = rule, .pair = { level, level } };

	if (rule->kind != TT_RULE_LEVEL) {
		evaluation.pair.before = tt_query(before, &rule->selector);
		evaluation.probing = tt_probing_compare(before, after);
		rate_op_levels(&evaluation);
	}
	evaluation.result.outcome = decide(&evaluation, after, allow_partial);
	if (evaluation.pair.after.note && evaluation.result.outcome == TT_PASSED) {
		start_clause(&evaluation);
		explain(&evaluation, "%s", evaluation.pair.after.note);
	}
	if (rule->kind != TT_RULE_LEVEL && evaluation.result.outcome != TT_UNDECIDED)
		suggest_per_step(&evaluation, before, after);
	return evaluation.result;
}
