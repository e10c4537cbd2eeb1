/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Finds the mappings that a program makes for itself and never unmaps. */
#include <inttypes.h>

#include "base/text.h"
#include "findings/memory/leaks.h"

static const struct {
	const char *what, *advice;
} kinds[TT_RESIDENT_KIND_COUNT] = {
	[TT_RESIDENT_CODE] = { "generated code",
			       "code is compiled again and again, and kept: pad inputs to a few "
			       "shapes, or bound the cache of compiled kernels" },
	[TT_RESIDENT_FILE] = { "files", "close or unmap each file when it is done with, or map it "
					"once and keep that" },
	[TT_RESIDENT_SHARED] = { "shared memory",
				 "unmap, close and unlink each segment when it is done with, or "
				 "reuse a few. Its pages stay for as long as any process has it" },
	[TT_RESIDENT_STACK] = { "threads' stacks",
				"threads that are started here never end, or are never joined or "
				"detached: use a pool of a fixed size. The limit on threads may be "
				"reached long before that on memory" },
	[TT_RESIDENT_DEVICE] = { "a device's memory",
				 "release the driver's buffers that are made here, or reuse them" },
};

static int add(const struct tt_report *report, struct tt_check *check,
	       const struct tt_ledger_row *row, const struct tt_leak *leak)
{
	const struct tt_mapping_row *mapping = leak->mapping;
	struct tt_finding_row finding = { .pid = row->pid, .stack = mapping->stack };
	const struct tt_heap_totals_row *heap = tt_growth_heap(report, row->pid);
	char unseen[128] = "", unknown[512] = "";

	finding.advice = kinds[mapping->kind].advice;
	if (!finding.advice && heap && !heap->known) {
		tt_text_append(
			unknown,
			"unmap what is mapped here, unless that is the program's heap, which was "
			"not seen: %s",
			heap->coverage.reason);
		finding.advice = unknown;
	}
	if (!finding.advice)
		finding.advice = mapping->stack.count
					 ? "unmap what this line maps, or reuse it. If it is an "
					   "allocator of "
					   "the program's own, look for the leak in its callers"
					 : "look for a pool or a JIT that maps memory by system "
					   "calls of its own";
	if (mapping->mapper == TT_MAPPER_UNSEEN)
		tt_text_append(unseen, ", by calls that no probe saw");
	else if (leak->paused_bytes)
		tt_text_append(unseen, ", with %s more that appeared in the budget's pauses",
			       tt_format_bytes(leak->paused_bytes).text);
	return tt_growth_add(
		check, row, finding,
		"%s in %s mapping%s of %s%s%.100s is live and growing in process %" PRIu32
		"%s%s%s: %s came %s%s",
		tt_format_bytes(mapping->bytes).text, tt_format_count(mapping->count).text,
		tt_plural(mapping->count), kinds[mapping->kind].what ?: "anonymous memory",
		*mapping->name ? " such as " : "", mapping->name, row->pid,
		mapping->measured ? ", and about " : "",
		mapping->measured ? tt_format_bytes(mapping->resident_bytes).text : "",
		mapping->measured ? " of it is resident" : "", mapping->count == 1 ? "it" : "they",
		tt_leak_history(leak).text, unseen);
}

static int find(const struct tt_report *report, struct tt_check *check)
{
	return tt_leaks_judge(report, check, TT_LEAK_MAPPING, add);
}

const struct tt_finding_rule tt_mapping_growth_rule = { .kind = "mapping_growth",
							.find = find,
							.needs_no_events = true };
