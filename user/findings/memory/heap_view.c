/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "findings/memory/heap_view.h"

#include <inttypes.h>
#include <stdio.h>

#include "model/report_schema.h"

#define USUAL_SECONDS 10
#define LAUNCHED_SECONDS 30

bool tt_growth_has_heap(const struct tt_report *report, struct tt_check *check)
{
	if (report->heaps.count || report->mapping_totals.count)
		return true;
	check->unchecked = TT_NEEDS_HEAP;
	check->unasked = true;
	return false;
}

const struct tt_heap_totals_row *tt_growth_heap(const struct tt_report *report, uint32_t pid)
{
	tt_vector_each(row, &report->heaps)
		if (row->pid == pid)
			return row;
	return NULL;
}

const struct tt_mapping_totals_row *tt_growth_mappings(const struct tt_report *report, uint32_t pid)
{
	tt_vector_each(row, &report->mapping_totals)
		if (row->pid == pid)
			return row;
	return NULL;
}

bool tt_growth_knows_live(const struct tt_ledger_row *row, const struct tt_heap_totals_row *heap)
{
	return heap->known && row->lines[TT_LINE_MALLOC].basis && row->missed != TT_MISSED_MUCH &&
	       (heap->coverage.status <= TT_INFERRED || row->missed == TT_MISSED_LITTLE ||
		row->started);
}

/* Since the process last loaded code: to its highest point, or to the floor of its last. */
static int64_t settled_growth(const struct tt_report *report, const struct tt_ledger_row *row,
			      enum tt_line line, bool to_peak)
{
	uint64_t since = row->end_ns - row->settled_ns, first = UINT64_MAX, last = 0;

	tt_vector_each(curve, &report->curves) {
		if (!row->lines[line].basis || curve->pid != row->pid || curve->line != line ||
		    tt_place_compare(curve->place, row->place))
			continue;
		tt_vector_each(point, &curve->points) {
			if (point->start_ns < since)
				continue;
			first = TT_MIN(first, point->low);
			last = to_peak ? TT_MAX(last, point->high) : point->low;
		}
	}
	return (int64_t)TT_MIN(last - TT_MIN(last, first), (uint64_t)TT_MOST_GROWTH);
}

static int64_t growth_of_blocks(const struct tt_report *report, const struct tt_ledger_row *row)
{
	const struct tt_ledger_line *in_use = &row->lines[TT_LINE_MALLOC];
	/* A request in flight is no growth. But if the RSS fell too, it may be what raised that. */
	bool to_peak = !row->lines[TT_LINE_ANONYMOUS].rise || row->outlook.exited;
	int64_t runtime = TT_MAX(settled_growth(report, row, TT_LINE_TENSORS, to_peak),
				 settled_growth(report, row, TT_LINE_POOL, to_peak));

	if (row->loaded_code)
		return TT_MAX(in_use->rise,
			      settled_growth(report, row, TT_LINE_HEAP, to_peak) + runtime);
	if (to_peak)
		return TT_MAX(tt_peak_growth(in_use), runtime);
	return TT_MAX(TT_MAX(in_use->rise, TT_MIN(in_use->end, 2 * in_use->peak_rise)),
		      tt_ledger_evicts(row, TT_LINE_TENSORS) ? 0 : runtime);
}

int64_t tt_growth_of_live(const struct tt_report *report, const struct tt_ledger_row *row)
{
	double bytes = (double)TT_MAX(growth_of_blocks(report, row), (int64_t)0);

	tt_vector_each(mapping, &report->mappings) {
		double share = tt_gains_share_since(&mapping->gains, row->end_ns - row->settled_ns);

		if (mapping->pid == row->pid && mapping->mapper != TT_MAPPER_MALLOC &&
		    mapping->kind != TT_RESIDENT_HEAP && mapping->kind != TT_RESIDENT_FILE)
			bytes += share * (double)(mapping->measured ? mapping->resident_bytes
								    : mapping->bytes);
	}
	return (int64_t)TT_MIN(bytes, (double)TT_MOST_GROWTH);
}

bool tt_growth_is_placed(const struct tt_report *report, const struct tt_ledger_row *row,
			 int64_t rise)
{
	tt_vector_each(finding, &report->findings)
		if (finding->pid == row->pid && !strcmp(finding->kind, "heap_retention"))
			return true;
	return tt_growth_heap(report, row->pid) && tt_growth_is_explained(report, row->pid) &&
	       tt_growth_of_live(report, row) >= rise / 8;
}

struct reading {
	const char *why, *advice;
};

static struct reading read_heap(const struct tt_report *report, const struct tt_ledger_row *row,
				const struct tt_heap_totals_row *heap, int64_t rise)
{
	const struct tt_mapping_totals_row *mappings = tt_growth_mappings(report, row->pid);

	if (row->paused)
		return (struct reading){ "the budget's pauses hide which blocks stay", NULL };
	if (!heap->known)
		return (struct reading){ heap->coverage.reason,
					 "describe its allocator in a pack, or start it with "
					 "another one preloaded, and record again" };
	if (!tt_growth_knows_live(row, heap))
		return (struct reading){ *heap->coverage.reason ? heap->coverage.reason
								: "some of its calls went unseen",
					 "mend what coverage reports, and record again. If events "
					 "were lost, give a larger --ring-size" };
	if (tt_growth_of_live(report, row) >= rise / 2)
		return (struct reading){
			"the memory in use grew too, but no one place kept "
			"growing for certain",
			"record for longer, until any cache has turned over. The "
			"tables of the heap and of mappings have the largest sites"
		};
	if (row->outlook.exited &&
	    row->lines[TT_LINE_ANONYMOUS].end < row->lines[TT_LINE_ANONYMOUS].peak - rise / 2)
		return (struct reading){ "the process gave the memory back as it exited",
					 "end the window before the process does, with -d" };
	if (row->mapped_growth < rise / 2 && row->outlook.kind <= TT_RESIDENT_ANONYMOUS)
		return (struct reading){
			"pages of an older block are being touched",
			"it ends when that block is full, unless a larger one then "
			"replaces it. To see its line, record for longer, or from "
			"the program's start"
		};
	if (mappings && mappings->coverage.status >= TT_PARTIAL)
		return (struct reading){ mappings->coverage.reason,
					 "mend what coverage reports, and record again" };
	return (struct reading){ "no call that was seen accounts for it",
				 "it may come from an allocator that no pack names: see the table "
				 "of mappings, and describe that allocator in a pack" };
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

int tt_growth_add_unplaced(const struct tt_report *report, struct tt_check *check,
			   const struct tt_ledger_row *row, int64_t rise, bool tensors,
			   const char *message)
{
	const struct tt_heap_totals_row *heap = tt_growth_heap(report, row->pid);
	struct reading reading = heap ? read_heap(report, row, heap, rise) : (struct reading){ 0 };
	struct tt_finding_row finding = { .pid = row->pid, .advice = reading.advice };
	struct command command = command_for(report, row, rise, tensors);
	char advice[256];

	if (!reading.advice) {
		snprintf(advice, sizeof(advice), "to find the line, %s: %s",
			 heap ? "record with no budget"
			      : "or to see if malloc only keeps what was freed, run",
			 command.text);
		finding.advice = advice;
		finding.command = command.text;
	}
	return tt_growth_add(check, row, finding, "%s%s%s", message,
			     heap ? ". No line is blamed: " : "", heap ? reading.why : "");
}
