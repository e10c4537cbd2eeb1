/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "findings/findings.h"

#include "findings/rule.h"

/* Worst first, and so are the findings. Each is in the file of its name. */
#define RULES(X)             \
	X(double_free)       \
	X(failed_allocation) \
	X(stuck_wait)        \
	X(deadlock)          \
	X(site_growth)       \
	X(pool_growth)       \
	X(outside_growth)    \
	X(process_growth)    \
	X(stalls)            \
	X(blocking_syncs)

#define DECLARATION(kind) extern const struct tt_finding_rule tt_##kind##_rule;
#define ADDRESS(kind) &tt_##kind##_rule,

RULES(DECLARATION)
static const struct tt_finding_rule *const rules[] = { RULES(ADDRESS) };

static const char *why_unchecked(const struct tt_report *report, const struct tt_finding_rule *rule,
				 const struct tt_check *check)
{
	if (check->found.count)
		return "";
	if (*check->unchecked || rule->needs_no_events)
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
		if (tt_vector_push(&report->findings, *finding))
			return -ENOMEM;
	}
	return tt_vector_push(
		&report->checks,
		(struct tt_check_row){ rule->kind, why_unchecked(report, rule, &check) });
}

int tt_findings_draw(struct tt_report *report)
{
	int result = 0;

	for (size_t i = 0; !result && i < TT_ARRAY_SIZE(rules); i++)
		result = apply(report, rules[i]);
	return result;
}
