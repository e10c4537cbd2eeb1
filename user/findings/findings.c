/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "findings/findings.h"

#include <inttypes.h>
#include <stdio.h>

#include "findings/rule.h"

/*
 * Worst first, and so are the findings, except that slowdowns go by the time that they take. A
 * cause comes before what it also brings about. Each is in the file of its name.
 */
#define RULES(X)              \
	X(double_free)        \
	X(failed_allocation)  \
	X(stuck_wait)         \
	X(deadlock)           \
	X(skipped_collective) \
	X(hung_thread)        \
	X(autograd_graph)     \
	X(site_growth)        \
	X(pool_growth)        \
	X(heap_growth)        \
	X(python_growth)      \
	X(mapping_growth)     \
	X(heap_retention)     \
	X(outside_growth)     \
	X(process_growth)     \
	X(throttled)          \
	X(oversubscribed)     \
	X(cpu_starved)        \
	X(recompilation)      \
	X(stalls)             \
	X(gil_contention)     \
	X(blocked_event_loop) \
	X(slow_op)            \
	X(outside_model)      \
	X(blocking_syncs)

#define DECLARATION(kind) extern const struct tt_finding_rule tt_##kind##_rule;
#define ADDRESS(kind) &tt_##kind##_rule,

RULES(DECLARATION)
static const struct tt_finding_rule *const rules[] = { RULES(ADDRESS) };

static const char *why_unchecked(const struct tt_report *report, const struct tt_finding_rule *rule,
				 const struct tt_check *check)
{
	bool needs_events = !rule->needs_no_events && !check->by_samples;

	if (check->found.count)
		return "";
	if (report->sampling.only && needs_events)
		return TT_SAMPLE_ONLY;
	if (*check->unchecked && needs_events &&
	    !strcmp(report->coverage[TT_FIELD_WALLCLOCK].reason ?: "", TT_NO_RUNTIME))
		return TT_NO_RUNTIME;
	if (*check->unchecked || !needs_events)
		return check->unchecked;
	if (report->budget.pauses)
		return "none in the slices, but the pauses were not seen";
	return report->quality.lost_events ? "events were lost" : "";
}

static int apply(struct tt_report *report, const struct tt_finding_rule *rule)
{
	tt_cleanup(tt_check_clear) struct tt_check check = { .unchecked = "" };

	if (rule->find(report, &check))
		return -ENOMEM;
	tt_vector_each(finding, &check.found) {
		finding->kind = rule->kind;
		finding->message = tt_report_string(report, finding->message);
		finding->advice = tt_report_string(report, finding->advice);
		if (finding->command)
			finding->command = tt_report_string(report, finding->command);
		if (report->out_of_memory || tt_vector_push(&report->findings, *finding))
			return -ENOMEM;
	}
	return tt_vector_push(
		&report->checks,
		(struct tt_check_row){ .kind = rule->kind,
				       .unasked = check.unasked,
				       .unseen = why_unchecked(report, rule, &check) });
}

static void rank_slowdowns(struct tt_report *report)
{
	tt_vector_each(next, &report->findings) {
		struct tt_finding_row moved = *next, *place = next;

		for (; place > report->findings.items && place[-1].lost > 0 &&
		       place[-1].lost < moved.lost;
		     place--)
			*place = place[-1];
		*place = moved;
	}
}

static bool is_repeat(const struct tt_finding_row *first, const struct tt_finding_row *other)
{
	return other->kind == first->kind && other->advice == first->advice && first->stack.count &&
	       !tt_stack_compare_call_sites(first->stack, other->stack);
}

/* Last, since the rules ask which processes have a finding already. */
static int merge_repeats(struct tt_report *report, const struct tt_finding_rule *rule)
{
	for (size_t index = 0; index < report->findings.count; index++) {
		struct tt_finding_row *first = &report->findings.items[index];
		tt_autofree char *message = NULL;
		uint32_t second = 0;
		size_t repeats = 0;

		if (first->kind != rule->kind)
			continue;
		for (size_t other = report->findings.count; --other > index;) {
			if (!is_repeat(first, &report->findings.items[other]))
				continue;
			second = report->findings.items[other].pid;
			repeats++;
			tt_vector_remove(&report->findings, other);
		}
		if (!repeats)
			continue;
		if (asprintf(&message,
			     repeats > 1 ? "%s. The same goes for process %" PRIu32 " and %zu more"
					 : "%s. The same goes for process %" PRIu32,
			     first->message, second, repeats - 1) < 0) {
			message = NULL;
			return -ENOMEM;
		}
		first->message = tt_report_string(report, message);
	}
	return 0;
}

int tt_findings_draw(struct tt_report *report)
{
	int result = 0;

	for (size_t i = 0; !result && i < TT_ARRAY_SIZE(rules); i++)
		result = apply(report, rules[i]);
	rank_slowdowns(report);
	for (size_t i = 0; !result && i < TT_ARRAY_SIZE(rules); i++)
		result = rules[i]->merges ? merge_repeats(report, rules[i]) : 0;
	return result;
}
