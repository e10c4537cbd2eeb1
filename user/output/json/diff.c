/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include <math.h>

#include "compare/diff/verdict.h"
#include "output/json/diff.h"
#include "output/json/report.h"

#define FORMAT_VERSION 1

static double value_of(const struct tt_query_result *result)
{
	return result->status == TT_UNAVAILABLE ? NAN : result->value;
}

static void write_pair(struct tt_json *json, const char *key, const struct tt_change *change,
		       enum tt_basis basis)
{
	const struct tt_pair *pair = &change->by[basis];
	bool compares = tt_change_compares(change, basis);
	double before = value_of(&pair->before), after = value_of(&pair->after);
	enum tt_status status = tt_pair_status(pair);

	tt_json_row(json, key);
	tt_json_real(json, "before", before);
	tt_json_real(json, "after", after);
	tt_json_real(json, "difference", compares ? after - before : NAN);
	tt_json_real(json, "percent", compares ? 100 * tt_relative_change(before, after) : NAN);
	tt_json_string(json, "status", tt_status_name(status));
	tt_json_end_object(json);
}

static void write_change(struct tt_json *json, const struct tt_change *change)
{
	static const char *const keys[TT_BASIS_COUNT] = { "total", "per_call", "per_step" };

	tt_json_object(json, change->selector.figure.path);
	for (enum tt_basis basis = 0; basis < TT_BASIS_COUNT; basis++)
		if (tt_selector_allows(&change->selector, basis))
			write_pair(json, keys[basis], change, basis);
	tt_json_end_object(json);
}

static void write_changes(struct tt_json *json, const char *key, const tt_changes *changes)
{
	tt_json_object(json, key);
	tt_vector_each(change, changes)
		write_change(json, change);
	tt_json_end_object(json);
}

static void write_rows(struct tt_json *json, const char *key, const tt_row_changes *rows)
{
	static const char *const presences[] = { "both", "appeared", "vanished", "unseen" };

	tt_json_array(json, key);
	tt_vector_each(row, rows) {
		tt_json_object(json, NULL);
		tt_json_string(json, "name", row->name);
		tt_json_string(json, "presence", presences[row->presence]);
		write_change(json, &row->count);
		if (row->self.selector.figure.field)
			write_change(json, &row->self);
		write_change(json, &row->time);
		tt_json_end_object(json);
	}
	tt_json_end_array(json);
}

static void write_time_pair(struct tt_json *json, const struct tt_time_pair *pair)
{
	tt_json_real(json, "before", pair->before);
	tt_json_real(json, "after", pair->after);
	tt_json_real(json, "error", pair->error);
	tt_json_bool(json, "notable", pair->notable);
	tt_json_end_object(json);
}

static void write_times(struct tt_json *json, const struct tt_time_change *change)
{
	static const char *const units[] = { "step", "ops", "run", "window" };

	tt_json_string(json, "per", units[change->work.unit]);
	tt_json_string(json, "threads", change->of_callers ? "model" : "all");
	tt_json_row(json, "whole");
	write_time_pair(json, &change->whole);
	tt_json_object(json, "spent");
	for (unsigned int place = 0; place < TT_ARRAY_SIZE(change->spent); place++) {
		tt_json_row(json, tt_time_key(place));
		write_time_pair(json, &change->spent[place]);
	}
	tt_json_end_object(json);
	tt_json_array(json, "sites");
	tt_vector_each(site, &change->sites) {
		tt_json_row(json, NULL);
		tt_json_string(json, "name", site->name);
		tt_json_string(json, "spent", tt_time_key(site->place));
		write_time_pair(json, &site->time);
	}
	tt_json_end_array(json);
}

static void write_verdict(struct tt_json *json, const struct tt_time_change *change)
{
	static const char *const verdicts[] = { "unknown", "same", "slower", "faster", "shifted" };

	tt_json_object(json, "time");
	tt_json_string(json, "verdict", verdicts[change->verdict]);
	tt_json_string(json, "in",
		       change->causes.count  ? tt_time_group(*change->causes.items)
		       : change->sites.count ? tt_time_group(change->sites.items->place)
					     : "");
	tt_json_array(json, "causes");
	tt_vector_each(place, &change->causes)
		tt_json_string(json, NULL, tt_time_key(*place));
	tt_json_end_array(json);
	tt_json_string(json, "message", tt_verdict_describe(change).text);
	if (change->verdict != TT_VERDICT_UNKNOWN)
		write_times(json, change);
	tt_json_end_object(json);
}

static void write_deltas(struct tt_json *json, const char *key,
			 const struct tt_memory_deltas *deltas)
{
	const struct tt_pair *total = &deltas->total;
	enum tt_status status = tt_pair_status(total);

	tt_json_object(json, key);
	tt_json_real(json, "before", value_of(&total->before));
	tt_json_real(json, "after", value_of(&total->after));
	tt_json_string(json, "status", tt_status_name(status));
	tt_json_string(json, "reason",
		       (total->before.status == status ? total->before : total->after).reason);
	tt_json_array(json, "rows");
	tt_vector_each(row, &deltas->rows) {
		tt_json_row(json, NULL);
		tt_json_string(json, "kind", row->kind);
		tt_json_string(json, "name", row->name);
		tt_json_real(json, "before", row->bytes[0]);
		tt_json_real(json, "after", row->bytes[1]);
		tt_json_real(json, "before_per_second", row->growth[0]);
		tt_json_real(json, "after_per_second", row->growth[1]);
		tt_json_real(json, "change", row->change);
		tt_json_bool(json, "notable", row->notable);
		tt_json_end_object(json);
	}
	tt_json_end_array(json);
	tt_json_end_object(json);
}

static void write_memory(struct tt_json *json, const struct tt_memory_change *change)
{
	static const char *const keys[TT_DELTA_LIST_COUNT] = { "kinds", "resident", "heap",
							       "mappings" };

	tt_json_object(json, "memory");
	tt_json_string(json, "message", tt_memory_change_describe(change).text);
	for (enum tt_memory_delta_list list = 0; list < TT_DELTA_LIST_COUNT; list++)
		write_deltas(json, keys[list], &change->lists[list]);
	tt_json_end_object(json);
}

static void write_side(struct tt_json *json, const char *key, const struct tt_side *side)
{
	tt_json_object(json, key);
	tt_json_string(json, "path", side->path);
	tt_json_real(json, "window_ns", side->report->window_ns);
	tt_json_bool(json, "cut_short", side->report->is_cut);
	tt_json_real(json, "probe_share", side->report->probe_share);
	tt_json_object(json, "coverage");
	tt_report_write_json_fields(json, NULL, tt_report_section("coverage")->members,
				    side->report->coverage);
	tt_json_end_object(json);
	tt_json_end_object(json);
}

void tt_diff_write_json(FILE *stream, const struct tt_diff *diff)
{
	struct tt_json json = { .stream = stream };

	tt_json_object(&json, NULL);
	tt_json_number(&json, "format_version", FORMAT_VERSION);
	tt_json_bool(&json, "comparable", !diff->probing.mismatches);
	tt_json_string(&json, "reason", tt_probing_describe(&diff->probing).text);
	write_side(&json, "before", &diff->before);
	write_side(&json, "after", &diff->after);
	write_verdict(&json, &diff->time);
	write_memory(&json, &diff->memory);
	write_changes(&json, "summary", &diff->summary);
	write_changes(&json, "steps", &diff->steps);
	tt_json_object(&json, "phases");
	for (enum tt_phase phase = 0; phase < TT_PHASE_COUNT; phase++)
		if (diff->phases[phase].count)
			write_changes(&json, tt_phase_names[phase], &diff->phases[phase]);
	tt_json_end_object(&json);
	write_changes(&json, "tokens", &diff->tokens);
	write_rows(&json, "labels", &diff->labels);
	write_rows(&json, "layers", &diff->layers);
	write_rows(&json, "ops", &diff->ops);
	write_rows(&json, "compilations", &diff->compilations);
	write_rows(&json, "collectives", &diff->collectives);
	write_rows(&json, "kernels", &diff->kernels);
	write_rows(&json, "shapes", &diff->shapes);
	tt_json_end_object(&json);
}
