/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Finds blocks from malloc that pile up at one place, or a buffer that keeps being enlarged. */
#include <inttypes.h>

#include "findings/memory/leaks.h"

static int add(const struct tt_report *report, struct tt_check *check,
	       const struct tt_ledger_row *row, const struct tt_leak *leak)
{
	struct tt_call_site_text native = tt_frame_text(tt_heap_native_site(leak->stack));
	const char *from = *native.text ? " from " : "";
	struct tt_finding_row finding = { .pid = row->pid, .stack = leak->stack };

	(void)report;
	if (leak->is_buffer) {
		finding.advice = "something is appended to this buffer and never taken out: clear "
				 "it after each request, or give it a bound";
		return tt_growth_add(check, row, finding,
				     "a buffer on the heap%s%s keeps being enlarged in process "
				     "%" PRIu32 ": it grew by %s in %s, to %s",
				     from, native.text, row->pid,
				     tt_format_bytes(leak->growth).text,
				     tt_format_duration(leak->last_ns - leak->first_ns).text,
				     tt_format_bytes(leak->bytes).text);
	}
	finding.advice = "free what this line allocates, or find what keeps it: a container that "
			 "is only added to, or a cache with no bound. A cache that is not yet full "
			 "looks the same, but levels off in a longer window";
	return tt_growth_add(check, row, finding,
			     "%s in %s blocks of the heap%s%s %s in process "
			     "%" PRIu32 ": they piled up %s",
			     tt_format_bytes(leak->bytes).text, tt_format_count(leak->blocks).text,
			     from, native.text,
			     leak->was_torn_down ? "kept growing" : "is live and growing", row->pid,
			     tt_leak_history(leak).text);
}

static int find(const struct tt_report *report, struct tt_check *check)
{
	return tt_leaks_judge(report, check, TT_LEAK_HEAP, add);
}

const struct tt_finding_rule tt_heap_growth_rule = { .kind = "heap_growth",
						     .find = find,
						     .needs_no_events = true };
