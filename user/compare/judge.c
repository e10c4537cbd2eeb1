/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "compare/judge.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "compare/figures.h"
#include "compare/nearest.h"
#include "compare/probe_cost.h"

/* Totals over windows whose steps differ by more than this do not compare. */
#define SIMILAR_STEPS 0.1

struct trial {
	const struct tt_rule *rule;
	struct tt_pair pair;
	struct tt_probing probing; /* all zeros unless the rule is on a change */
	struct tt_judgement judgement;
};

static TT_PRINTF(2, 3) void tell(struct trial *trial, const char *format, ...)
{
	char *account = trial->judgement.account;
	size_t used = strlen(account);
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(account + used, sizeof(trial->judgement.account) - used, format, arguments);
	va_end(arguments);
}

static void start_clause(struct trial *trial)
{
	if (*trial->judgement.account)
		tell(trial, "; ");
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

static bool matches(const struct trial *trial)
{
	const struct tt_pair *pair = &trial->pair;

	return trial->rule->orders & order_of(trial->rule, pair->before.value, pair->after.value);
}

/* Whether the outcome could be another, had both sides paid the same for their probes. */
static bool hangs_on_probes(const struct trial *trial)
{
	const struct tt_rule *rule = trial->rule;
	struct tt_pair_bounds bounds =
		tt_probing_bounds(&trial->probing, &rule->selector, &trial->pair);
	unsigned int orders = order_of(rule, bounds.before.high, bounds.after.low) |
			      order_of(rule, bounds.before.low, bounds.after.high);

	if (orders == (TT_LESS | TT_GREATER))
		orders |= TT_EQUAL;
	return orders & rule->orders && orders & ~rule->orders;
}

static void tell_value(struct trial *trial)
{
	enum tt_unit unit = tt_metric_unit(trial->rule->selector.metric);
	double before = trial->pair.before.value, after = trial->pair.after.value;

	if (trial->rule->kind == TT_RULE_LEVEL)
		tell(trial, "it is %s", tt_format_amount(unit, after).text);
	else
		tell(trial, "it went from %s to %s (%s, %s)", tt_format_amount(unit, before).text,
		     tt_format_amount(unit, after).text,
		     tt_format_difference(unit, after - before).text,
		     tt_format_change(before, after).text);
}

/* Of the side that was seen worse. */
static void tell_coverage(struct trial *trial)
{
	bool is_before = trial->pair.before.status > trial->pair.after.status;
	const struct tt_reading *worse = is_before ? &trial->pair.before : &trial->pair.after;
	const char *side = is_before ? " in BEFORE" : " in AFTER";

	if (worse->status == TT_EXACT)
		return;
	if (trial->pair.before.status == trial->pair.after.status)
		side = " on both sides";
	start_clause(trial);
	tell(trial, "the figure is %s%s (%s%s%s)", tt_status_name(worse->status),
	     trial->rule->kind == TT_RULE_LEVEL ? "" : side, worse->subject ?: "",
	     worse->subject ? ": " : "", worse->reason);
}

/* Whether the rule has a name that could not be checked beforehand, and that no row has. */
static bool names_nothing(struct trial *trial, const struct tt_profile *after)
{
	const struct tt_selector *selector = &trial->rule->selector;
	size_t last = selector->keys[1] ? 1 : 0;
	const struct tt_row_key *key = &selector->part->keys[last];
	const cJSON *list = tt_profile_part(after, selector->part->name), *row;
	struct tt_nearest nearest = { .wanted = selector->keys[last] };

	if (!nearest.wanted || key->values || !trial->pair.before.no_row ||
	    !trial->pair.after.no_row)
		return false;
	cJSON_ArrayForEach(row, list)
		tt_nearest_offer(&nearest, tt_string_in(row, key->name));
	start_clause(trial);
	tell(trial, "%s has no row '%s'", selector->part->name, nearest.wanted);
	if (*nearest.name)
		tell(trial, " (the nearest is '%s')", nearest.name);
	return true;
}

/* Only a count may take a missing row for 0: that is how a rule forbids an op. */
static bool may_forbid(const struct tt_rule *rule)
{
	const struct tt_selector *selector = &rule->selector;

	return tt_metric_unit(selector->metric) == TT_UNIT_COUNT &&
	       rule->kind != TT_RULE_RELATIVE &&
	       (!(selector->part->flags & TT_EXPECTED) || selector->metric->flags & TT_ROWS);
}

static enum tt_outcome decide(struct trial *trial, const struct tt_profile *after,
			      bool allow_partial)
{
	enum tt_status status = TT_MAX(trial->pair.before.status, trial->pair.after.status);
	const char *thinned = tt_pair_thinned(&trial->pair, &trial->rule->selector);
	bool unnamed;

	if (status == TT_UNAVAILABLE) {
		tell_coverage(trial);
		names_nothing(trial, after);
		return TT_UNDECIDED;
	}
	if (thinned && trial->rule->kind != TT_RULE_LEVEL) {
		tell(trial, "%s, so totals do not compare; figures per step or per call do",
		     thinned);
		return TT_UNDECIDED;
	}
	unnamed = names_nothing(trial, after);
	if (unnamed && !may_forbid(trial->rule))
		return TT_UNDECIDED;
	if (!unnamed && hangs_on_probes(trial)) {
		tell_value(trial);
		tell(trial, ", but the two are not comparable: %s; record both alike",
		     tt_probing_describe(&trial->probing).text);
		return TT_UNDECIDED;
	}
	if (!unnamed && status < TT_PARTIAL && !matches(trial))
		return TT_PASSED;

	start_clause(trial);
	tell_value(trial);
	tell_coverage(trial);
	if (matches(trial))
		return TT_MATCHED;
	if (status < TT_PARTIAL || allow_partial)
		return TT_PASSED;
	tell(trial, "; --allow-partial would let it pass");
	return TT_UNDECIDED;
}

/* Two saturated windows hold the same time, however much slower each step is. */
static void doubt_total(struct trial *trial, const struct tt_profile *before,
			const struct tt_profile *after)
{
	const struct tt_selector *selector = &trial->rule->selector;
	double from = tt_read_steps(before).value, to = tt_read_steps(after).value;

	if (selector->basis != TT_IN_TOTAL || !tt_selector_allows(selector, TT_PER_STEP) ||
	    tt_metric_unit(selector->metric) != TT_UNIT_TIME || from < 1 || to < 1 ||
	    fabs(tt_relative_change(from, to)) <= SIMILAR_STEPS)
		return;
	start_clause(trial);
	tell(trial, "these are totals over %.0f and %.0f steps, and %s/step would compare better",
	     from, to, selector->metric->name);
}

/* What an op that is not probed takes and allocates goes to its parent, or to no op. */
static void doubt_levels(struct trial *trial)
{
	const struct tt_selector *selector = &trial->rule->selector;
	bool counts_ops = selector->metric == tt_selector_of("ops", "count").metric;

	if (!(trial->probing.mismatches & TT_MISMATCH_OPS) || !tt_selector_needs_ops(selector) ||
	    (counts_ops && selector->keys[0]))
		return;
	tt_reading_lower(&trial->pair.after, counts_ops ? TT_UNAVAILABLE : TT_PARTIAL,
			 "its --ops was not that of BEFORE");
}

struct tt_judgement tt_judge(const struct tt_rule *rule, const struct tt_profile *before,
			     const struct tt_profile *after, bool allow_partial)
{
	struct trial trial = { .rule = rule, .pair.after = tt_read(after, &rule->selector) };

	trial.pair.before =
		rule->kind == TT_RULE_LEVEL ? trial.pair.after : tt_read(before, &rule->selector);
	if (rule->kind != TT_RULE_LEVEL)
		trial.probing = tt_probing_compare(before, after);
	doubt_levels(&trial);
	trial.judgement.outcome = decide(&trial, after, allow_partial);
	if (trial.pair.after.note && trial.judgement.outcome == TT_PASSED) {
		start_clause(&trial);
		tell(&trial, "%s", trial.pair.after.note);
	}
	if (rule->kind != TT_RULE_LEVEL && trial.judgement.outcome != TT_UNDECIDED)
		doubt_total(&trial, before, after);
	return trial.judgement;
}
