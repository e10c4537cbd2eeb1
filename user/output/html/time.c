/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "output/html/time.h"

#include "base/clock.h"
#include "model/time_spent.h"
#include "output/html/frames.h"

#define SHOWN_THREADS 48
#define SHOWN_FRAMES 8000 /* different ones; the hot spots after that lose their stacks */

static uint64_t active_ns(const struct tt_time_row *thread)
{
	uint64_t sum = 0;

	for (enum tt_time_state state = 0; state < TT_STATE_COUNT; state++)
		sum += thread->ns[state];
	return sum - TT_MIN(sum, thread->idle_ns);
}

static int compare_threads(const void *left, const void *right)
{
	const struct tt_time_row *a = left, *b = right;

	return TT_COMPARE(active_ns(b), active_ns(a)) ?: TT_COMPARE(a->tid, b->tid);
}

static void write_states(struct tt_json *json, const uint64_t ns[TT_STATE_COUNT], uint64_t unit)
{
	for (enum tt_time_state state = 0; state < TT_STATE_COUNT; state++)
		tt_json_number(json, NULL, ns[state] / unit);
}

/* A slot is an array, in microseconds from @origin, to keep the page small. */
static void write_thread(struct tt_json *json, const struct tt_time_row *thread, uint64_t origin)
{
	tt_json_object(json, NULL);
	tt_json_number(json, "pid", thread->pid);
	tt_json_number(json, "tid", thread->tid);
	tt_json_string(json, "name", thread->name);
	tt_json_number(json, "threads", thread->threads);
	tt_json_array(json, "ns");
	write_states(json, thread->ns, 1);
	tt_json_end_array(json);
	tt_json_array(json, "slots");
	tt_vector_each(slot, &thread->slots) {
		tt_json_array(json, NULL);
		tt_json_signed(json, NULL,
			       (int64_t)(slot->start_ns - origin) / (int64_t)TT_MICROSECOND);
		tt_json_signed(json, NULL,
			       (int64_t)(slot->end_ns - origin) / (int64_t)TT_MICROSECOND);
		write_states(json, slot->ns, TT_MICROSECOND);
		tt_json_end_array(json);
	}
	tt_json_end_array(json);
	tt_json_end_object(json);
}

static int write_threads(struct tt_json *json, const struct tt_report *report)
{
	size_t count = report->time.count, shown = TT_MIN(count, SHOWN_THREADS);
	tt_autofree struct tt_time_row *sorted = calloc(count + 1, sizeof(*sorted));
	uint64_t origin = report->captures.count ? report->captures.items[0].start_ns : 0;
	uint64_t left_out = 0;

	if (!sorted)
		return -ENOMEM;
	for (size_t i = 0; i < count; i++)
		sorted[i] = report->time.items[i];
	qsort(sorted, count, sizeof(*sorted), compare_threads);
	tt_json_array(json, "threads");
	for (size_t i = 0; i < shown; i++)
		write_thread(json, &sorted[i], origin);
	tt_json_end_array(json);
	for (size_t i = shown; i < count; i++)
		left_out += sorted[i].threads;
	tt_json_number(json, "threads_left_out", left_out);
	return 0;
}

/* The same division as that of the text. */
static void write_spent(struct tt_json *json, const struct tt_report *report)
{
	struct tt_time_spent spent = tt_time_spent(report, TT_ALL_PROCESSES);

	tt_json_array(json, "spent");
	for (enum tt_spent kind = 0; kind < TT_SPENT_IDLE; kind++) {
		if (!spent.ns[kind])
			continue;
		tt_json_object(json, NULL);
		tt_json_string(json, "name", tt_spent_label(kind));
		tt_json_number(json, "ns", spent.ns[kind]);
		tt_json_number(json, "error_ns", spent.error_ns[kind]);
		tt_json_end_object(json);
	}
	tt_json_end_array(json);
}

static int write_paths(struct tt_json *json, const struct tt_report *report)
{
	tt_cleanup(tt_names_clear) struct tt_names frames = { 0 };

	tt_json_array(json, "paths");
	tt_vector_each(hotspot, &report->hotspots) {
		bool has_room = frames.by_number.count < SHOWN_FRAMES;

		tt_json_object(json, NULL);
		tt_json_number(json, "pid", hotspot->pid);
		tt_json_string(json, "state", tt_state_names[hotspot->state]);
		tt_json_string(json, "use", tt_use_names[hotspot->use]);
		tt_json_bool(json, "idle", hotspot->idle);
		tt_json_string(json, "op", hotspot->op);
		tt_json_number(json, "ns", hotspot->ns);
		tt_json_number(json, "samples", hotspot->samples);
		if (tt_html_write_stack(json, "frames",
					has_room ? hotspot->stack : (struct tt_stack){ 0 },
					&frames))
			return -ENOMEM;
		tt_json_end_object(json);
	}
	tt_json_end_array(json);
	tt_html_write_frames(json, "frames", &frames);
	return 0;
}

int tt_html_write_time(struct tt_json *json, const char *key, const struct tt_report *report)
{
	int result;

	tt_json_object(json, key);
	write_spent(json, report);
	result = write_threads(json, report) ?: write_paths(json, report);
	tt_json_end_object(json);
	return result;
}
