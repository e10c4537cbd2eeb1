/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "output/alike.h"

int tt_advice_length(const struct tt_finding_row *finding)
{
	return (int)(strlen(finding->advice) -
		     (finding->command ? strlen(finding->command) + 1 : 0));
}

bool tt_findings_are_alike(const struct tt_finding_row *a, const struct tt_finding_row *b)
{
	return a->pid != b->pid && !strcmp(a->kind, b->kind) &&
	       tt_advice_length(a) == tt_advice_length(b) &&
	       !strncmp(a->advice, b->advice, tt_advice_length(a)) &&
	       !tt_stack_compare_call_sites(a->stack, b->stack);
}

size_t tt_finding_stands_for(const struct tt_report *report, const struct tt_finding_row *finding)
{
	size_t count = 1;

	tt_vector_each(other, &report->findings) {
		if (!tt_findings_are_alike(other, finding))
			continue;
		if (other < finding)
			return 0;
		count++;
	}
	return count;
}
