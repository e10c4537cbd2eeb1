/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "findings/memory/growth.h"

#include <stdarg.h>
#include <stdio.h>

#include "base/pattern.h"

#define LEAST_REST 5 /* a server that waits for requests sleeps for one part in so many */

bool tt_growth_is_followed(const struct tt_ledger_row *row, enum tt_tier tier)
{
	return row->pairing[tier] <= TT_INFERRED && row->missed != TT_MISSED_MUCH;
}

bool tt_growth_follows_tensors(const struct tt_ledger_row *row)
{
	bool has_tensors = row->pairing[TT_TIER_REQUEST] != TT_UNAVAILABLE;

	return tt_growth_is_followed(row, has_tensors ? TT_TIER_REQUEST : TT_TIER_SEGMENT);
}

bool tt_growth_holds_for_all(const struct tt_report *report,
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

bool tt_growth_is_loading(const struct tt_report *report, const struct tt_ledger_row *row)
{
	uint64_t loading_ns = 0;

	tt_vector_each(process, &report->process_evidence) {
		uint64_t slots = 0;

		if (process->pid != row->pid || tt_ledger_runs_requests(row))
			continue;
		tt_vector_each(site, &process->sites)
			slots |= tt_task_is_starting(site->task) ? site->when : 0;
		/* The slots count from its first sample. */
		for (uint64_t slot = 0; slot < 64; slot++)
			if (slots >> slot & 1 &&
			    slot * process->slot_ns >=
				    row->end_ns - row->start_ns - row->settled_ns / 2)
				loading_ns += process->slot_ns;
	}
	return loading_ns > row->settled_ns / 4;
}

/* A start runs flat out, and so does a compiler. A server waits for its requests. */
static bool is_paced(const struct tt_report *report, const struct tt_ledger_row *row)
{
	uint64_t since = row->end_ns - row->settled_ns, wanted_ns = 0;
	bool sampled = false;

	tt_vector_each(thread, &report->time) {
		if (thread->pid != row->pid)
			continue;
		sampled = true;
		tt_vector_each(slot, &thread->slots)
			if (slot->start_ns >= since)
				wanted_ns += slot->ns[TT_STATE_RUNNING] +
					     slot->ns[TT_STATE_RUNNABLE] +
					     slot->ns[TT_STATE_THROTTLED];
	}
	return sampled && wanted_ns < row->settled_ns - row->settled_ns / LEAST_REST;
}

/* A child may exec before it is followed, and then only its readings show that it is new. */
bool tt_growth_is_new(const struct tt_report *report, const struct tt_ledger_row *row)
{
	tt_vector_each(reading, &report->resident_readings)
		if (reading->pid == row->pid && !reading->start_ns && !row->has_runtime)
			return true;
	return row->started;
}

bool tt_growth_is_starting(const struct tt_report *report, const struct tt_ledger_row *row)
{
	return !tt_ledger_is_long_enough(row) ||
	       (!row->has_runtime && row->settled_ns < TT_LONGEST_LOADING &&
		tt_growth_is_new(report, row));
}

bool tt_growth_is_judged(const struct tt_report *report, const struct tt_ledger_row *row)
{
	if (tt_growth_is_loading(report, row))
		return false;
	return !tt_growth_is_starting(report, row) ||
	       (row->settled_ns >= TT_SHORTEST_WINDOW && is_paced(report, row) &&
		(double)row->lines[TT_LINE_ANONYMOUS].rise / (double)row->settled_ns * TT_SECOND <
			TT_LOADING_PER_SECOND);
}

const char *tt_growth_unjudged(const struct tt_report *report)
{
	const char *reason =
		"growth needs a window of 3 s, or up to 20 s after code was last loaded";
	bool has_runtime = false;

	/* An idle launcher does not answer for the server that it has started. */
	tt_vector_each(row, &report->ledger)
		has_runtime |= row->has_runtime;
	tt_vector_each(row, &report->ledger) {
		if (!tt_growth_is_judged(report, row)) {
			if (row->lines[TT_LINE_ANONYMOUS].rise >= TT_LEAST_GROWTH)
				return "RSS grew as it does while a program starts: take a later "
				       "window, or one of 30 s";
			continue;
		}
		if (has_runtime && !row->has_runtime)
			continue;
		if (row->lacks_samples)
			return "part of the window has no sample of memory: take another";
		reason = "";
	}
	return reason;
}

const char *tt_growth_tensors_unjudged(const struct tt_report *report)
{
	return tt_growth_holds_for_all(report, tt_growth_follows_tensors)
		       ? tt_growth_unjudged(report)
		       : "not all tensors were followed";
}

bool tt_growth_is_of_tensors(const struct tt_finding_row *finding)
{
	return !strcmp(finding->kind, "site_growth") || !strcmp(finding->kind, "autograd_graph");
}

bool tt_growth_is_explained(const struct tt_report *report, uint32_t pid)
{
	tt_vector_each(finding, &report->findings)
		if (finding->pid == pid &&
		    (strstr(finding->kind, "_growth") || tt_growth_is_of_tensors(finding)))
			return true;
	return false;
}

bool tt_growth_maps_ahead(const struct tt_report *report, uint32_t pid)
{
	tt_vector_each(row, &report->resident)
		if (row->pid == pid && row->kind == TT_RESIDENT_FILE &&
		    tt_pattern_match("lib*malloc*.so*", basename(row->name), NULL))
			return true;
	return false;
}

bool tt_growth_is_in_new_memory(const struct tt_report *report, const struct tt_ledger_row *row,
				int64_t rise)
{
	/* Code is not writable, and stacks are reused. */
	const uint64_t *kinds = row->outlook.kind_growth;

	return row->mapped_growth >= rise / 2 ||
	       (row->outlook.exited && row->mapped_rise >= rise / 4) ||
	       tt_growth_maps_ahead(report, row->pid) ||
	       kinds[TT_RESIDENT_CODE] + kinds[TT_RESIDENT_STACK] >= (uint64_t)rise / 2;
}

static void print_kind(FILE *stream, const struct tt_outlook *outlook)
{
	static const char *const kinds[TT_RESIDENT_KIND_COUNT] = {
		[TT_RESIDENT_HEAP] = "malloc's heap",
		[TT_RESIDENT_ANONYMOUS] = "anonymous memory",
		[TT_RESIDENT_CODE] = "generated code",
		[TT_RESIDENT_FILE] = "mapped files",
		[TT_RESIDENT_SHARED] = "shared memory",
		[TT_RESIDENT_STACK] = "threads' stacks",
		[TT_RESIDENT_DEVICE] = "a device's mappings",
	};
	const char *name = outlook->name ?: "";
	bool is_alone = true;

	/* The finding may then be about one of the others. */
	for (enum tt_resident_kind kind = 0; kind < TT_RESIDENT_KIND_COUNT; kind++)
		is_alone &=
			kind == outlook->kind || outlook->kind_growth[kind] < TT_LEAST_AT_A_SITE;
	fprintf(stream,
		is_alone ? ". The growth is in %s"
			 : ". Several kinds of memory grow in this process, most of all %s",
		kinds[outlook->kind]);
	if (*name && strcmp(name, TT_MAIN_HEAP) && strcmp(name, TT_UNNAMED) &&
	    strcmp(name, TT_THREAD_STACKS) && strcmp(name, TT_OTHER_ROWS))
		fprintf(stream, *name == '(' ? " %s" : " (%s)", name);
}

static void print_outlook(FILE *stream, const struct tt_ledger_row *row)
{
	const struct tt_outlook *outlook = &row->outlook;

	if (outlook->growth_bytes)
		print_kind(stream, outlook);
	if (!outlook->until_limit_ns)
		return;
	fputs(outlook->growth_bytes ? ", and at this rate " : ". At this rate ", stream);
	if (outlook->host_binds)
		fputs("the host's memory runs out", stream);
	else
		fprintf(stream, "the cgroup's limit of %s is reached",
			tt_format_bytes(row->limit_bytes).text);
	fprintf(stream, " in %s", tt_format_duration(outlook->until_limit_ns).text);
}

int tt_growth_add(struct tt_check *check, const struct tt_ledger_row *row,
		  struct tt_finding_row finding, const char *format, ...)
{
	tt_autofree char *message = NULL;
	size_t length;
	FILE *stream = open_memstream(&message, &length);
	va_list arguments;

	if (!stream)
		return -ENOMEM;
	va_start(arguments, format);
	vfprintf(stream, format, arguments);
	va_end(arguments);
	print_outlook(stream, row);
	return fclose(stream) ? -ENOMEM : tt_check_add(check, finding, "%s", message);
}
