/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The corners that no real workload reaches on demand. */
#include <cJSON.h>

#include "../analysis/stream.h"
#include "output/export/folded.h"
#include "output/export/timeline.h"

#define ORIGIN 1000

static struct tt_timeline *timeline;
static struct tt_observer observer;
static FILE *memory;
static char *text;
static size_t size;
static cJSON *document;

static void set_up(void)
{
	memory = open_memstream(&text, &size);
	cr_assert_eq(tt_timeline_new(memory, &timeline), 0);
	observer = tt_timeline_observer(timeline);
	stream_prepare();
	tt_analysis_observe(stream.analysis, &observer);
	add_process(1, true);
	stream.time = ORIGIN;
}

static void tear_down(void)
{
	stream_close();
	tt_timeline_free(&timeline);
	cJSON_Delete(document);
	fclose(memory);
	free(text);
}

TestSuite(pictures, .init = set_up, .fini = tear_down);

static uint64_t finish_timeline(void)
{
	uint64_t left_out;

	cr_assert_eq(tt_analysis_end_observing(stream.analysis, NULL), 0);
	left_out = tt_timeline_finish(timeline);
	fflush(memory);
	document = cJSON_Parse(text);
	cr_assert(document);
	return left_out;
}

/* Of the one event with this name. */
static double member(const char *name, const char *key)
{
	const cJSON *event, *found = NULL;

	cJSON_ArrayForEach(event, cJSON_GetObjectItem(document, "traceEvents")) {
		if (strcmp(cJSON_GetObjectItem(event, "name")->valuestring, name) != 0)
			continue;
		cr_assert_null(found, "%s comes twice", name);
		found = event;
	}
	cr_assert(found, "%s is missing", name);
	return cJSON_GetNumberValue(cJSON_GetObjectItem(found, key));
}

static void set_level(enum tt_level level, uint64_t time)
{
	struct tt_level_item item = { stream.time = time, level, 20000000 };

	must_put(TT_ITEM_LEVEL, &item, NULL);
}

Test(pictures, spans_that_cross_do_not_share_a_track)
{
	uint32_t thread = stream.thread;

	begin_capture();
	enter_op("outer", OUTER);
	enter_op("inner", INNER);
	stream.thread++;
	leave_op(OUTER);
	leave_op(INNER);
	finish_timeline();
	cr_assert_eq(member("inner", "tid"), thread);
	cr_assert_neq(member("outer", "tid"), thread);
}

Test(pictures, what_a_budget_hides_is_shown_once)
{
	set_level(TT_LEVEL_FULL, ORIGIN);
	begin_capture();
	set_level(TT_LEVEL_NO_OPS, ORIGIN + 2000);
	set_level(TT_LEVEL_PAUSED, ORIGIN + 5000);
	end_capture();
	set_level(TT_LEVEL_FULL, ORIGIN + 9000);
	begin_capture();
	finish_timeline();
	cr_assert_eq(member("no ops, to hold --max-overhead", "ts"), 2);
	cr_assert_eq(member("no ops, to hold --max-overhead", "dur"), 3);
	cr_assert_eq(member("paused, to hold --max-overhead", "ts"), 5);
	cr_assert_eq(member("paused, to hold --max-overhead", "dur"), 4);
	cr_assert_null(strstr(text, "between captures"));
}

Test(pictures, a_blind_interval_is_its_process_s_and_starts_no_earlier_than_the_timeline)
{
	struct tt_blind_item item = { ORIGIN - 500, ORIGIN + 3000, 1, TT_BIT(TT_FIELD_OP_SELF) };

	begin_capture();
	must_put(TT_ITEM_BLIND, &item, "loading");
	finish_timeline();
	cr_assert_eq(member("loading", "pid"), PID_OF(1));
	cr_assert_eq(member("loading", "ts"), 0);
	cr_assert_eq(member("loading", "dur"), 3);
}

Test(pictures, runs_that_overlap_take_lanes_and_those_without_one_are_counted)
{
	struct tt_span run = { { 7, "server" }, TT_SPAN_DEVICE, .start = 10,
			       .end = 20,	.node = "",	.work = TT_WORK_KERNEL };

	for (int i = 0; i < 300; i++) {
		run.name = i == 0 ? "first" : i == 1 ? "second" : "more";
		cr_assert_eq(observer.span(observer.context, &run), 0);
	}
	run.name = "later";
	run.start = run.end++;
	cr_assert_eq(observer.span(observer.context, &run), 0);
	cr_assert_eq(finish_timeline(), 300 - 256);
	cr_assert_neq(member("first", "tid"), member("second", "tid"));
	cr_assert_eq(member("first", "tid"), member("later", "tid"));
}

Test(pictures, folded_paths_past_the_limit_keep_their_weight)
{
	tt_cleanup(tt_folded_free) struct tt_folded *folded = NULL;
	char name[16];
	struct tt_span op = { { 7, "#a\nb" }, TT_SPAN_OP, .self_ns = 2, .name = name };
	struct tt_observer sums;

	cr_assert_eq(tt_folded_new(TT_WEIGHT_TIME, &folded), 0);
	sums = tt_folded_observer(folded);
	for (int i = 1; i < TT_MAX_FOLDED_PATHS + 50; i++) {
		snprintf(name, sizeof(name), "op%d", i);
		cr_assert_eq(sums.span(sums.context, &op), 0);
	}
	cr_assert_eq(tt_folded_write(folded, memory), TT_MAX_FOLDED_PATHS);
	fflush(memory);
	cr_assert(strstr(text, "\n\\x23a\\x0ab (7);(other) 100\n"));
}
