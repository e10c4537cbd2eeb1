/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The rules that read the lines of the ledger. */
#include "findings/growth.h"

#include <inttypes.h>

#include "analysis/usage.h"
#include "base/units.h"

#define POOL_OVER_TENSORS 4

#define MAPPED_BEFORE                                                                          \
	"RSS grew in memory that was mapped before, as when an older tensor is being filled: " \
	"take a later window"

#define BYTES(bytes) tt_format_bytes(bytes).text

/* A process that has just loaded code may be loading its model too, unless it is serving. */
static bool is_long_enough(const struct tt_ledger_row *row)
{
	bool may_be_loading = row->loaded_code && !tt_ledger_is_serving(row);

	return row->settled_ns >= (may_be_loading ? TT_LONGEST_LOADING : TT_SHORTEST_WINDOW);
}

bool tt_growth_is_followed(const struct tt_ledger_row *row, enum tt_tier tier)
{
	return row->pairing[tier] <= TT_INFERRED && row->missed != TT_MISSED_MUCH;
}

/* Segments stand in for the tensors of a runtime that frees none. */
static bool follows_tensors(const struct tt_ledger_row *row)
{
	bool has_tensors = row->pairing[TT_TIER_REQUEST] != TT_UNAVAILABLE;

	return tt_growth_is_followed(row, has_tensors ? TT_TIER_REQUEST : TT_TIER_SEGMENT);
}

static bool follows_both_tiers(const struct tt_ledger_row *row)
{
	return tt_growth_is_followed(row, TT_TIER_REQUEST) &&
	       tt_growth_is_followed(row, TT_TIER_SEGMENT);
}

/* A launcher, or a child that was gone at once, has no say. */
static bool holds_for_all(const struct tt_report *report,
			  bool (*holds)(const struct tt_ledger_row *row))
{
	bool any = false;

	tt_vector_each(row, &report->ledger) {
		if (holds(row))
			any = true;
		else if (row->has_runtime && row->end_ns - row->start_ns >= TT_SHORTEST_WINDOW)
			return false;
	}
	return any;
}

bool tt_growth_follows_tensors(const struct tt_report *report)
{
	return holds_for_all(report, follows_tensors);
}

const char *tt_growth_unjudged(const struct tt_report *report)
{
	const char *reason =
		"growth needs a window of 3 s, or up to 20 s after code was last loaded";

	tt_vector_each(row, &report->ledger) {
		if (!row->has_runtime || !is_long_enough(row))
			continue;
		if (row->lacks_samples)
			return "part of the window has no sample of memory: take another";
		reason = "";
	}
	return reason;
}

static int64_t peak_growth(const struct tt_ledger_line *line)
{
	return line->peak - line->start;
}

static bool has_failed(const struct tt_report *report, const struct tt_ledger_row *row)
{
	tt_vector_each(failed, &report->failed_allocations)
		if (failed->pid == row->pid && !tt_place_compare(failed->place, row->place))
			return true;
	return false;
}

static bool pool_grows(const struct tt_report *report, const struct tt_ledger_row *row)
{
	const struct tt_ledger_line *tensors = &row->lines[TT_LINE_TENSORS];
	const struct tt_ledger_line *pool = &row->lines[TT_LINE_POOL];
	int64_t growth = pool->end - pool->start;

	if (!follows_both_tiers(row) || !tensors->basis ||
	    (pool->basis == TT_RECKONED_RELATIVE && pool->unsized_frees) ||
	    growth < TT_LEAST_GROWTH || growth < POOL_OVER_TENSORS * peak_growth(tensors))
		return false;
	/* A pool that has run out is past its warm-up, however soon. */
	return has_failed(report, row) || (is_long_enough(row) && pool->rise >= TT_LEAST_GROWTH);
}

int tt_find_pool_growth(struct tt_report *report, const char **unseen)
{
	*unseen = holds_for_all(report, follows_both_tiers)
			  ? tt_growth_unjudged(report)
			  : "not all tensors and segments were followed";
	tt_vector_each(row, &report->ledger) {
		const struct tt_ledger_line *pool = &row->lines[TT_LINE_POOL];
		struct tt_finding_row finding = {
			.pid = row->pid,
			.advice =
				"the pool keeps blocks that later requests do not fit: pad inputs "
				"to a few sizes, run the largest first, or have the pool release "
				"its cache",
		};

		if (!pool_grows(report, row))
			continue;
		if (tt_finding_add(report, finding,
				   "the pool of %s memory in process %" PRIu32
				   " grew by %s within %s, while tensors grew by %s at most",
				   tt_memory_kind_name(row->place.memory), row->pid,
				   BYTES(pool->end - pool->start),
				   tt_format_duration(tt_report_age(report, row->start_ns)).text,
				   BYTES(peak_growth(&row->lines[TT_LINE_TENSORS]))))
			return -ENOMEM;
	}
	return 0;
}

/* Freed tensors may stay resident, in libc's heap or in an older pool, up to their peak. */
static bool grows_outside(const struct tt_ledger_row *row)
{
	const struct tt_ledger_line *lines = row->lines;
	int64_t least = TT_LEAST_GROWTH + peak_growth(&lines[TT_LINE_TENSORS]);

	return follows_tensors(row) && is_long_enough(row) &&
	       lines[TT_LINE_OUTSIDE].end >= TT_LEAST_GROWTH &&
	       lines[TT_LINE_OUTSIDE].rise >= TT_LEAST_GROWTH &&
	       lines[TT_LINE_ANONYMOUS].rise >= least;
}

/* A CPU device, or an integrated one, keeps its memory in the process's own. */
static bool may_be_on_devices(const struct tt_report *report, const struct tt_ledger_row *host)
{
	int64_t rest = host->lines[TT_LINE_OUTSIDE].end;

	tt_vector_each(row, &report->ledger)
		if (row->pid == host->pid && row->place.memory == TT_MEMORY_DEVICE && rest > 0)
			rest -= TT_MAX(peak_growth(&row->lines[TT_LINE_TENSORS]),
				       peak_growth(&row->lines[TT_LINE_POOL]));
	return rest < TT_LEAST_GROWTH;
}

static bool is_explained(const struct tt_report *report, uint32_t pid)
{
	tt_vector_each(finding, &report->findings)
		if (finding->pid == pid && finding->kind && strstr(finding->kind, "_growth"))
			return true;
	return false;
}

static int add_outside_growth(struct tt_report *report, const struct tt_ledger_row *row)
{
	bool has_tensors = row->lines[TT_LINE_TENSORS].basis;
	struct tt_finding_row finding = {
		.pid = row->pid,
		.advice = "no live tensor holds it: look at the program's own buffers and objects, "
			  "and at other libraries, with a heap profiler. If it levels off, or goes "
			  "with MALLOC_MMAP_THRESHOLD_=131072, malloc was keeping freed memory",
	};

	if (is_explained(report, row->pid) &&
	    row->lines[TT_LINE_OUTSIDE].end <= peak_growth(&row->lines[TT_LINE_TENSORS]))
		finding.advice = "mend the growth of tensors first: this may be only the gaps that "
				 "they leave in malloc's heap. If it stays, use a heap profiler";
	return tt_finding_add(
		report, finding,
		"process %" PRIu32 " kept growing, by %s in %s, outside the runtime's allocator, "
		"while %s grew by %s at most",
		row->pid, BYTES(row->lines[TT_LINE_OUTSIDE].end),
		tt_format_duration(row->end_ns - row->start_ns).text,
		has_tensors ? "tensors" : "its pool",
		BYTES(peak_growth(&row->lines[has_tensors ? TT_LINE_TENSORS : TT_LINE_POOL])));
}

int tt_find_outside_growth(struct tt_report *report, const char **unseen)
{
	*unseen = tt_growth_follows_tensors(report) ? tt_growth_unjudged(report)
						    : "not all tensors were followed";
	tt_vector_each(row, &report->ledger) {
		if (!grows_outside(row))
			continue;
		if (row->mapped_growth < row->lines[TT_LINE_OUTSIDE].end / 2)
			*unseen = MAPPED_BEFORE;
		else if (may_be_on_devices(report, row))
			*unseen = "RSS grew, but so did a device's memory, which may be part of it";
		else if (add_outside_growth(report, row))
			return -ENOMEM;
	}
	return 0;
}

bool tt_resident_is_judged(const struct tt_ledger_row *row)
{
	return row->has_runtime && row->lines[TT_LINE_ANONYMOUS].basis && is_long_enough(row) &&
	       !row->lacks_samples;
}

static bool resident_rises(const struct tt_ledger_row *row)
{
	return tt_resident_is_judged(row) && row->lines[TT_LINE_ANONYMOUS].rise >= TT_LEAST_GROWTH;
}

bool tt_resident_grows(const struct tt_ledger_row *row)
{
	return resident_rises(row) && row->mapped_growth >= row->lines[TT_LINE_ANONYMOUS].rise / 2;
}

/* NULL if the other rules had all that they need. */
static const char *why_unattributed(const struct tt_ledger_row *row)
{
	if (row->paused)
		return "the budget's pauses hide which blocks stay";
	if (!follows_tensors(row))
		return "not all of its tensors were followed";
	if (tt_ledger_evicts(row, TT_LINE_TENSORS) || tt_ledger_evicts(row, TT_LINE_POOL))
		return "older blocks of unknown size were freed meanwhile, so no site is blamed";
	return NULL;
}

static const char *how_to_attribute(const struct tt_ledger_row *row)
{
	if (row->paused)
		return "to see where, record for 10 s with --stacks --ops none, and without "
		       "--max-overhead";
	if (!follows_tensors(row))
		return "to see where, mend what coverage reports, and record for longer, with "
		       "--stacks";
	return "record with --stacks until any cache has turned over. If the growth levels off, "
	       "malloc was keeping what the cache freed";
}

static int add_process_growth(struct tt_report *report, const struct tt_ledger_row *row)
{
	const struct tt_ledger_line *line = &row->lines[TT_LINE_ANONYMOUS];
	struct tt_finding_row finding = { .pid = row->pid, .advice = how_to_attribute(row) };

	return tt_finding_add(
		report, finding,
		"process %" PRIu32 " kept growing: its anonymous RSS rose by %s in %s, "
		"and %s",
		row->pid,
		BYTES(row->loaded_code ? line->rise : TT_MAX(line->end - line->start, (int64_t)0)),
		tt_format_duration(row->settled_ns).text, why_unattributed(row));
}

int tt_find_process_growth(struct tt_report *report, const char **unseen)
{
	*unseen = tt_growth_unjudged(report);
	tt_vector_each(row, &report->ledger) {
		if (!resident_rises(row) || !why_unattributed(row) ||
		    is_explained(report, row->pid))
			continue;
		if (!tt_resident_grows(row))
			*unseen = MAPPED_BEFORE;
		else if (add_process_growth(report, row))
			return -ENOMEM;
	}
	return 0;
}
