/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "compare/doubts.h"

#include <math.h>
#include <string.h>

#include "base/pattern.h"
#include "model/report.h"
#include "packs/document.h"

#define STILL_OPEN "the report was made during a capture, and this is known only at its end"

struct inquiry {
	struct tt_reading *reading;
	const struct tt_profile *profile;
	const struct tt_selector *selector;
	const cJSON *rows;
};

static void doubt(const struct inquiry *inquiry, const char *reason)
{
	tt_reading_lower(inquiry->reading, TT_PARTIAL, reason);
}

static void deny(const struct inquiry *inquiry, const char *reason)
{
	tt_reading_lower(inquiry->reading, TT_UNAVAILABLE, reason);
}

static const cJSON *part_of(const struct inquiry *inquiry, const char *key)
{
	return tt_profile_part(inquiry->profile, key);
}

/* 0 if the report leaves it out. */
static double figure(const struct inquiry *inquiry, const char *path)
{
	return fmax(tt_number_in(inquiry->profile->root, path), 0);
}

static bool asks_for(const struct inquiry *inquiry, const char *metric)
{
	return !strcmp(inquiry->selector->metric->name, metric);
}

static enum tt_status status_of(const struct inquiry *inquiry, enum tt_field field)
{
	const char *reason;

	return tt_profile_coverage(inquiry->profile, field, &reason);
}

static void share_misses(const struct inquiry *inquiry, enum tt_field field)
{
	const char *reason;

	if (tt_profile_coverage(inquiry->profile, field, &reason) == TT_PARTIAL)
		doubt(inquiry, reason);
}

static bool has_string(const cJSON *object, const char *key, const char *wanted)
{
	const cJSON *list = tt_member(object, key), *item;

	cJSON_ArrayForEach(item, list)
		if (!strcmp(cJSON_GetStringValue(item) ?: "", wanted))
			return true;
	return false;
}

/* The reason of a gap in the probes of @event, or NULL. */
static const char *gap_in(const struct inquiry *inquiry, enum tt_event event)
{
	const cJSON *gaps = part_of(inquiry, "gaps"), *gap;

	cJSON_ArrayForEach(gap, gaps)
		if (has_string(gap, "events", tt_event_name(event)))
			return tt_string_in(gap, "reason");
	return NULL;
}

/* For the events that feed no field, so that no coverage tells of their gaps. */
static void share_gaps(const struct inquiry *inquiry, enum tt_event event)
{
	const char *reason = gap_in(inquiry, event);

	if (reason)
		doubt(inquiry, reason);
}

static double sum_of(const struct inquiry *inquiry, const char *key)
{
	const cJSON *row;
	double sum = 0;

	cJSON_ArrayForEach(row, inquiry->rows)
		sum += tt_number_in(row, key);
	return sum;
}

static void expect_sum(const struct inquiry *inquiry, double listed, double total,
		       const char *reason)
{
	if (listed < total)
		tt_reading_lower(inquiry->reading, listed > 0 ? TT_PARTIAL : TT_UNAVAILABLE,
				 reason);
}

static void add_unlisted(const struct inquiry *inquiry, const char *path)
{
	if (inquiry->reading->status != TT_UNAVAILABLE)
		inquiry->reading->value += figure(inquiry, path);
}

static void doubt_full(const struct inquiry *inquiry, int most_rows)
{
	if (cJSON_GetArraySize(inquiry->rows) >= most_rows)
		doubt(inquiry, "the list is full");
}

/* There is one limit for the whole list, and one for each process, whose rows are neighbours. */
static void doubt_unlisted_threads(const struct inquiry *inquiry)
{
	const cJSON *threads = part_of(inquiry, "threads"), *thread;
	int of_process = 0, in_all = 0;
	double pid = 0;

	cJSON_ArrayForEach(thread, threads) {
		of_process = tt_number_in(thread, "pid") == pid ? of_process + 1 : 1;
		pid = tt_number_in(thread, "pid");
		if (++in_all == TT_MAX_ROWS || of_process == TT_MAX_LISTED_THREADS)
			doubt(inquiry, "the list of threads is full");
	}
}

static void doubt_folded(const struct inquiry *inquiry)
{
	if (figure(inquiry, "past_limits.folded_processes") > 0)
		doubt(inquiry, "some processes that exited have no rows of their own");
}

static void doubt_quality(const struct inquiry *inquiry)
{
	if (!asks_for(inquiry, "unproven_frees") && !asks_for(inquiry, "replaced_allocs"))
		return;
	if (status_of(inquiry, TT_FIELD_REQUEST_PAIRING) == TT_UNAVAILABLE &&
	    status_of(inquiry, TT_FIELD_SEGMENT_PAIRING) == TT_UNAVAILABLE)
		deny(inquiry, "no frees were probed");
	if (asks_for(inquiry, "replaced_allocs") && part_of(inquiry, "capturing"))
		doubt(inquiry, STILL_OPEN);
}

/*
 * Steps feed no field. What hides one hides calls of every kind, so a field that has missed nothing
 * vouches for them: unless a process was blind, since that field may be another's.
 */
static void doubt_steps(const struct inquiry *inquiry)
{
	static const enum tt_field witnesses[] = { TT_FIELD_WALLCLOCK, TT_FIELD_OP_SELF,
						   TT_FIELD_ALLOCATIONS };
	bool vouched = false, fed = false;

	for (size_t index = 0; index < TT_ARRAY_SIZE(witnesses); index++) {
		vouched |= status_of(inquiry, witnesses[index]) < TT_PARTIAL;
		fed |= status_of(inquiry, witnesses[index]) < TT_UNAVAILABLE;
	}
	if (!vouched || cJSON_GetArraySize(part_of(inquiry, "blind_intervals")))
		for (size_t index = 0; index < TT_ARRAY_SIZE(witnesses); index++)
			share_misses(inquiry, witnesses[index]);
	for (enum tt_field field = 0; !fed && field < TT_FIELD_COUNT; field++)
		share_misses(inquiry, field);
	if (figure(inquiry, "quality.lost_events") > 0)
		doubt(inquiry, "some events were lost");
	share_gaps(inquiry, TT_EVENT_STEP);
}

static void doubt_nodes(const struct inquiry *inquiry)
{
	doubt_full(inquiry, TT_MAX_OP_NAMES);
	if (inquiry->reading->no_row && tt_profile_left_out_ops(inquiry->profile))
		doubt(inquiry, "it may be the node of an op that is in op_choice.left_out");
}

/* Where all are timed, it may be the device that has counted them. */
static void doubt_work(const struct inquiry *inquiry, enum tt_field time)
{
	if (figure(inquiry, "quality.opaque_graphs") > 0)
		doubt(inquiry, "what a graph holds is not seen without timing on the device");
	if (sum_of(inquiry, "timed") >= sum_of(inquiry, "count"))
		share_misses(inquiry, time);
}

static void doubt_kernels(const struct inquiry *inquiry)
{
	doubt_work(inquiry, TT_FIELD_KERNEL);
}

static void doubt_copies(const struct inquiry *inquiry)
{
	doubt_work(inquiry, TT_FIELD_MEMCPY);
}

static void doubt_streams(const struct inquiry *inquiry)
{
	doubt_folded(inquiry);
	if (asks_for(inquiry, "device_ns"))
		expect_sum(inquiry, sum_of(inquiry, "device_ns"),
			   figure(inquiry, "summary.total_kernel_ns"),
			   "the device did not name the stream of every kernel");
}

/* A sync that goes on behind a pointer is counted, and only the wall clock tells of its time. */
static void doubt_blocked_time(const struct inquiry *inquiry)
{
	if (gap_in(inquiry, TT_EVENT_SYNC) || gap_in(inquiry, TT_EVENT_ENQUEUE))
		share_misses(inquiry, TT_FIELD_WALLCLOCK);
}

static void doubt_syncs(const struct inquiry *inquiry)
{
	if (asks_for(inquiry, "blocked_ns"))
		doubt_blocked_time(inquiry);
}

static void doubt_live(const struct inquiry *inquiry)
{
	const char *tier = inquiry->selector->keys[0];
	const char *total = strcmp(tier, "segment") ? "summary.request_pairing.live_at_end_allocs"
						    : "summary.segment_pairing.live_at_end_allocs";
	double listed = 0;
	const cJSON *row;

	cJSON_ArrayForEach(row, inquiry->rows)
		if (!strcmp(tt_string_in(row, "tier"), tier))
			listed += tt_number_in(row, "allocs");
	expect_sum(inquiry, listed, figure(inquiry, total), STILL_OPEN);
}

static void doubt_allocators(const struct inquiry *inquiry)
{
	if (inquiry->reading->no_row)
		deny(inquiry, "no allocator gave its totals for this memory");
	doubt_folded(inquiry);
}

static bool has_row_like(const cJSON *rows, const cJSON *like, const char *key)
{
	const cJSON *row;

	cJSON_ArrayForEach(row, rows)
		if (tt_number_in(row, key) == tt_number_in(like, key))
			return true;
	return false;
}

static void doubt_late_start(const struct inquiry *inquiry, const cJSON *ledger_row)
{
	const cJSON *first = cJSON_GetArrayItem(part_of(inquiry, "captures"), 0);

	if (tt_number_in(ledger_row, "start_ns") > tt_number_in(first, "end_ns"))
		doubt(inquiry, "the ledger covers only the last of several captures");
}

static void doubt_ledger(const struct inquiry *inquiry)
{
	const cJSON *processes = part_of(inquiry, "processes"), *row;

	if (inquiry->reading->no_row)
		deny(inquiry, "the ledger has no row for this memory");
	cJSON_ArrayForEach(row, processes)
		if (cJSON_GetArraySize(tt_member(row, "packs")) &&
		    !has_row_like(inquiry->rows, row, "pid"))
			doubt(inquiry, "a process with a runtime has no ledger");
	if (asks_for(inquiry, "limit_bytes") || asks_for(inquiry, "rss.end_bytes") ||
	    asks_for(inquiry, "anonymous.end_bytes"))
		return;
	cJSON_ArrayForEach(row, inquiry->rows)
		if (tt_selector_chooses(inquiry->selector, row))
			doubt_late_start(inquiry, row);
}

static void doubt_failures(const struct inquiry *inquiry)
{
	const cJSON *row;

	cJSON_ArrayForEach(row, inquiry->rows)
		if (asks_for(inquiry, "largest_bytes") &&
		    tt_selector_chooses(inquiry->selector, row) &&
		    tt_number_in(row, "largest_bytes") == 0)
			doubt(inquiry, "some allocations failed whose size is not known");
}

/* The coverage is that of all processes, and these may be the ones that do not feed the field. */
static void doubt_summaries(const struct inquiry *inquiry)
{
	const char *field = tt_fields[inquiry->selector->metric->field].name;
	const cJSON *row;

	cJSON_ArrayForEach(row, inquiry->rows)
		if (tt_selector_chooses(inquiry->selector, row) &&
		    !has_string(row, "unavailable", field))
			return;
	if (!inquiry->reading->no_row)
		deny(inquiry, "nothing that would show it was probed in this process");
}

static void doubt_processes(const struct inquiry *inquiry)
{
	const cJSON *row;

	if (inquiry->selector->metric->field != TT_NO_FIELD) {
		doubt_summaries(inquiry);
		return;
	}
	doubt_folded(inquiry);
	if (figure(inquiry, "unlisted_processes") > 0 &&
	    (!inquiry->selector->keys[0] || inquiry->reading->no_row))
		doubt(inquiry, "some descendants exited unprobed, and have no row");
	cJSON_ArrayForEach(row, inquiry->rows)
		if (asks_for(inquiry, "signal") && tt_selector_chooses(inquiry->selector, row) &&
		    tt_number_in(row, "exited") > 0 && isnan(tt_number_in(row, "exit_status")) &&
		    isnan(tt_number_in(row, "signal")))
			doubt(inquiry, "it was not seen how a process ended");
}

static void count_blind_intervals(const struct inquiry *inquiry)
{
	add_unlisted(inquiry, "past_limits.unlisted_blind_intervals");
}

static void count_gaps(const struct inquiry *inquiry)
{
	add_unlisted(inquiry, "past_limits.unlisted_gaps");
}

static void doubt_causes(const struct inquiry *inquiry)
{
	share_misses(inquiry, TT_FIELD_WALLCLOCK);
	for (enum tt_event event = TT_EVENT_PAUSE; event <= TT_EVENT_PAUSE_END; event++)
		share_gaps(inquiry, event);
	if (!strcmp(tt_profile_op_level(inquiry->profile), "none"))
		doubt(inquiry, "ops were left out by --ops none");
	if (part_of(inquiry, "capturing"))
		doubt(inquiry, STILL_OPEN);
}

static void doubt_stalls(const struct inquiry *inquiry)
{
	add_unlisted(inquiry, asks_for(inquiry, "count") ? "unlisted_stalls.count"
							 : "unlisted_stalls.cause_ns");
	doubt_causes(inquiry);
	share_gaps(inquiry, TT_EVENT_STEP);
}

static void doubt_stuck(const struct inquiry *inquiry)
{
	share_misses(inquiry, TT_FIELD_HOST_SYNCS);
	doubt_unlisted_threads(inquiry);
	doubt_blocked_time(inquiry);
	if (part_of(inquiry, "capturing"))
		doubt(inquiry, STILL_OPEN);
}

static void doubt_open_waits(const struct inquiry *inquiry)
{
	const cJSON *threads = part_of(inquiry, "threads"), *thread;

	if (part_of(inquiry, "capturing"))
		deny(inquiry, STILL_OPEN);
	doubt_blocked_time(inquiry);
	doubt_full(inquiry, TT_MAX_ROWS);
	doubt_unlisted_threads(inquiry);
	cJSON_ArrayForEach(thread, threads) {
		if (has_row_like(inquiry->rows, thread, "tid"))
			continue;
		if (*tt_string_in(thread, "sync"))
			doubt(inquiry, "a thread stands in a sync whose start was not seen; "
				       "findings[stuck_wait] covers those");
		else if (!cJSON_GetArraySize(tt_member(thread, "stack")))
			doubt(inquiry, "a silent thread has no stack, and may stand in a sync");
	}
}

static void doubt_threads(const struct inquiry *inquiry)
{
	const cJSON *processes = part_of(inquiry, "processes"), *process;

	if (part_of(inquiry, "capturing"))
		deny(inquiry, STILL_OPEN);
	doubt_unlisted_threads(inquiry);
	cJSON_ArrayForEach(process, processes)
		if (cJSON_GetArraySize(tt_member(process, "packs")))
			return;
	deny(inquiry, "no process has a runtime");
}

static void doubt_growth(const struct inquiry *inquiry)
{
	const cJSON *ledger = part_of(inquiry, "ledger"), *row;

	cJSON_ArrayForEach(row, ledger)
		doubt_late_start(inquiry, row);
}

struct doubter {
	const char *name;
	void (*weigh)(const struct inquiry *inquiry);
};

static void consult(const struct doubter *doubters, const char *name, const struct inquiry *inquiry)
{
	for (; doubters->name; doubters++)
		if (!strcmp(doubters->name, name))
			doubters->weigh(inquiry);
}

/* What checks does not take account of. */
static const struct doubter by_kind[] = {
	{ "stuck_wait", doubt_stuck },
	{ "deadlock", doubt_unlisted_threads },
	{ "site_growth", doubt_growth },
	{ "pool_growth", doubt_growth },
	{ "outside_growth", doubt_growth },
	{ "stalls", doubt_causes },
	{ "blocking_syncs", doubt_blocked_time },
	{ 0 },
};

/* A target with no device has no syncs. That is not so if a driver's could not be probed. */
static bool is_moot(const struct inquiry *inquiry, const char *kind)
{
	return (!strcmp(kind, "stuck_wait") || !strcmp(kind, "blocking_syncs")) &&
	       status_of(inquiry, TT_FIELD_HOST_SYNCS) == TT_UNAVAILABLE &&
	       status_of(inquiry, TT_FIELD_ENQUEUE_BEGINS) == TT_UNAVAILABLE &&
	       !gap_in(inquiry, TT_EVENT_SYNC);
}

static void doubt_findings(const struct inquiry *inquiry)
{
	const cJSON *checks = part_of(inquiry, "checks"), *check;
	struct tt_reading *reading = inquiry->reading;
	const char *unchecked = NULL;
	bool checked = false;

	cJSON_ArrayForEach(check, checks) {
		const char *kind = tt_string_in(check, "kind");
		enum tt_status before = reading->status;

		if (!tt_selector_chooses(inquiry->selector, check))
			continue;
		if (tt_number_in(check, "checked") > 0) {
			checked = true;
			consult(by_kind, kind, inquiry);
		} else if (!inquiry->selector->keys[0] && is_moot(inquiry, kind)) {
			reading->note =
				"no device was found, so the kinds about syncs do not apply";
		} else {
			unchecked = unchecked ?: tt_string_in(check, "reason");
			doubt(inquiry, unchecked);
		}
		if (reading->status > before && !inquiry->selector->keys[0])
			reading->subject = kind;
	}
	if (!checked && reading->no_row)
		deny(inquiry, unchecked ?: "the report does not say that it was checked");
}

static const struct doubter by_part[] = {
	{ "quality", doubt_quality },
	{ "steps", doubt_steps },
	{ "nodes", doubt_nodes },
	{ "kernels", doubt_kernels },
	{ "copies", doubt_copies },
	{ "streams", doubt_streams },
	{ "syncs", doubt_syncs },
	{ "live", doubt_live },
	{ "allocators", doubt_allocators },
	{ "ledger", doubt_ledger },
	{ "failed_allocations", doubt_failures },
	{ "processes", doubt_processes },
	{ "blind_intervals", count_blind_intervals },
	{ "gaps", count_gaps },
	{ "stalls", doubt_stalls },
	{ "open_waits", doubt_open_waits },
	{ "threads", doubt_threads },
	{ "findings", doubt_findings },
	{ 0 },
};

/* The row that is asked for may be part of one that stands for many. */
static void doubt_nameless(const struct inquiry *inquiry)
{
	static const char *const stand_ins[] = { "(other)",   "(others)",
						 "(unknown)", "(unnamed)",
						 "unknown",   "(too many different texts)" };
	const struct tt_selector *selector = inquiry->selector;
	const char *key = selector->part->keys[selector->keys[1] ? 1 : 0].name;
	const cJSON *row;

	cJSON_ArrayForEach(row, inquiry->rows)
		for (size_t index = 0; index < TT_ARRAY_SIZE(stand_ins); index++)
			if (!tt_selector_chooses(selector, row) &&
			    !strcmp(tt_string_in(row, key), stand_ins[index]))
				doubt(inquiry, "it may be among the calls whose name is not known");
}

void tt_doubt_part(struct tt_reading *reading, const struct tt_profile *profile,
		   const struct tt_selector *selector)
{
	struct inquiry inquiry = { reading, profile, selector,
				   tt_profile_part(profile, selector->part->name) };

	if (selector->keys[0])
		doubt_nameless(&inquiry);
	consult(by_part, selector->part->name, &inquiry);
}

static void doubt_op(const struct inquiry *inquiry, const char *op)
{
	const char *reason;
	enum tt_status status = tt_profile_coverage(inquiry->profile, TT_FIELD_OP_SELF, &reason);

	tt_reading_lower(inquiry->reading, status, reason);
	for (const cJSON *pattern = tt_profile_left_out_ops(inquiry->profile); pattern;
	     pattern = pattern->next) {
		if (!tt_pattern_match(cJSON_GetStringValue(pattern) ?: "", op, NULL))
			continue;
		/* With a row, another runtime has an op of this name. */
		tt_reading_lower(inquiry->reading,
				 inquiry->reading->no_row ? TT_UNAVAILABLE : TT_PARTIAL,
				 strcmp(tt_profile_op_level(inquiry->profile), "all")
					 ? "this op was not probed: --ops all has those that touch "
					   "only metadata"
					 : "its pack does not count this as an op");
	}
}

void tt_doubt_names(struct tt_reading *reading, const struct tt_profile *profile,
		    const struct tt_selector *selector)
{
	struct inquiry inquiry = { reading, profile, selector, NULL };
	const char *op = tt_selector_op(selector);

	if (op)
		doubt_op(&inquiry, op);
	if (!strcmp(selector->part->name, "kernels") && selector->keys[0] && reading->no_row &&
	    figure(&inquiry, "quality.opaque_graphs") > 0)
		deny(&inquiry,
		     "it may have run in a graph, which takes timing on the device to see");
}
