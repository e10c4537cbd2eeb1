/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "findings/memory/unattributed.h"

#include <inttypes.h>
#include <stdio.h>

#define USUAL_SECONDS 10
#define LAUNCHED_SECONDS 30
#define LEAST_BLOCKS_OF_A_SLICE 3 /* fewer are a request in flight */

struct diagnosis {
	const char *why, *advice;
};

static struct diagnosis diagnose(const struct tt_report *report, const struct tt_ledger_row *row,
				 const struct tt_heap_totals_row *heap, int64_t rise)
{
	const struct tt_mapping_totals_row *mappings = tt_growth_mappings(report, row->pid);

	if (row->paused)
		return (struct diagnosis){ "the budget's pauses hide which blocks stay", NULL };
	if (!heap->known)
		return (struct diagnosis){ heap->coverage.reason,
					   "describe its allocator in a pack, or start it with "
					   "another one preloaded, and record again" };
	if (!tt_growth_knows_live(row, heap))
		return (struct diagnosis){
			*heap->coverage.reason ? heap->coverage.reason
					       : "some of its calls went unseen",
			"mend what coverage reports, and record again. If events "
			"were lost, give a larger --ring-size"
		};
	if (tt_growth_of_live(report, row) >= rise / 2)
		return (struct diagnosis){
			"the memory in use grew too, but no one place kept "
			"growing for certain",
			"record for longer, until any cache has turned over. The "
			"tables of the heap and of mappings have the largest sites"
		};
	if (row->outlook.exited &&
	    row->lines[TT_LINE_ANONYMOUS].end < row->lines[TT_LINE_ANONYMOUS].peak - rise / 2)
		return (struct diagnosis){ "the process gave the memory back as it exited",
					   "end the window before the process does, with -d" };
	if (row->mapped_growth < rise / 2 && row->outlook.kind <= TT_RESIDENT_ANONYMOUS)
		return (struct diagnosis){
			"pages of an older block are being touched",
			"it ends when that block is full, unless a larger one then "
			"replaces it. To see its line, record for longer, or from "
			"the program's start"
		};
	if (mappings && mappings->coverage.status >= TT_PARTIAL)
		return (struct diagnosis){ mappings->coverage.reason,
					   "mend what coverage reports, and record again" };
	return (struct diagnosis){
		"no call that was seen accounts for it",
		"it may come from an allocator that no pack names: see the table "
		"of mappings, and describe that allocator in a pack"
	};
}

/*
 * No slice of a budget can show that a block stays. But the RSS shows that something does, so if
 * only one site gains at its pace in the slices, that site is the likely cause.
 */
static const struct tt_heap_row *suspect_of(const struct tt_report *report,
					    const struct tt_ledger_row *row,
					    const struct tt_heap_totals_row *heap, int64_t rise)
{
	const struct tt_heap_row *first = heap->sliced;
	bool is_in_heap = row->outlook.kind == TT_RESIDENT_HEAP ||
			  (row->outlook.kind == TT_RESIDENT_ANONYMOUS &&
			   tt_growth_maps_ahead(report, row->pid));

	return row->paused && row->outlook.growth_bytes && is_in_heap && first->stack.count &&
			       first->allocs / LEAST_BLOCKS_OF_A_SLICE > report->budget.pauses &&
			       first[1].bytes < first->bytes / 2 &&
			       tt_growth_keeps_pace(report, first->bytes, rise)
		       ? first
		       : NULL;
}

struct command {
	char text[128];
};

/* The window must be long enough for each kind to show. */
static struct command command_for(const struct tt_report *report, const struct tt_ledger_row *row,
				  int64_t rise, bool tensors)
{
	double seconds = (double)row->settled_ns / TT_SECOND * TT_LEAST_GROWTH / (double)rise * 1.5;
	unsigned int window =
		(unsigned int)TT_MIN(seconds / USUAL_SECONDS, 1e6) * USUAL_SECONDS + USUAL_SECONDS;
	const char *options = tensors ? "--heap --stacks" : "--heap";
	struct command command;

	if (row->outlook.exited || report->command.ended)
		snprintf(command.text, sizeof(command.text),
			 "sudo tensortap record %s -d %us -- COMMAND", options,
			 window - USUAL_SECONDS + LAUNCHED_SECONDS);
	else
		snprintf(command.text, sizeof(command.text),
			 "sudo tensortap record %s -d %us -p %" PRIu32, options, window, row->pid);
	return command;
}

int tt_growth_add_unattributed(const struct tt_report *report, struct tt_check *check,
			       const struct tt_ledger_row *row, int64_t rise, bool tensors,
			       const char *message)
{
	const struct tt_heap_totals_row *heap = tt_growth_heap(report, row->pid);
	struct diagnosis diagnosis =
		heap ? diagnose(report, row, heap, rise) : (struct diagnosis){ 0 };
	struct tt_finding_row finding = { .pid = row->pid, .advice = diagnosis.advice };
	struct command command = command_for(report, row, rise, tensors);
	const struct tt_heap_row *suspect = heap ? suspect_of(report, row, heap, rise) : NULL;
	char advice[256];

	if (!diagnosis.advice) {
		snprintf(advice, sizeof(advice), "%s, %s: %s",
			 suspect ? "find what keeps the blocks of this line. To be sure of it"
				 : "to find the line",
			 heap ? "record with no budget"
			      : "or to see if malloc only keeps what was freed, run",
			 command.text);
		finding.advice = advice;
		finding.command = command.text;
	}
	if (suspect) {
		finding.stack = suspect->stack;
		return tt_growth_add(
			check, row, finding,
			"%s. This line is the likely cause: it gained %s in the %s that "
			"were seen, but %s",
			message, tt_format_bytes(suspect->bytes).text,
			tt_format_duration(report->budget.seen_ns).text, diagnosis.why);
	}
	return tt_growth_add(check, row, finding, "%s%s%s", message,
			     heap ? ". No line is blamed: " : "", heap ? diagnosis.why : "");
}
