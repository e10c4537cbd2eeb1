/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include <criterion/criterion.h>

#include "trace/flight_buffer.h"

#define RECORDS 200000
#define KEPT 1000

struct tally {
	uint64_t begin, records, frames, standings, losses;
	uint32_t stack;
};

static int count(void *context, const struct tt_item *item)
{
	const struct tt_record *record = item->data;
	struct tally *tally = context;

	tally->frames += item->type == TT_ITEM_FRAME;
	tally->standings += item->type == TT_ITEM_THREAD_DUMP;
	if (item->type == TT_ITEM_CAPTURE_BEGIN)
		tally->begin = ((const struct tt_capture_begin_item *)item->data)->time;
	if (item->type == TT_ITEM_RECORD_STACK)
		tally->stack = ((const struct tt_record_stack_item *)item->data)->stack;
	if (item->type != TT_ITEM_RECORD)
		return 0;
	if (!tally->begin || tally->stack != (record->time % 2 ? record->time : 0))
		return -EBADMSG;
	tally->stack = 0;
	tally->records++;
	tally->losses = record->losses;
	return 0;
}

static int put(void *context, const struct tt_item *item)
{
	return tt_flight_buffer_put(context, item);
}

Test(past, the_cut_keeps_frames_and_stacks_and_forgets_old_losses)
{
	tt_cleanup(tt_flight_buffer_free) struct tt_flight_buffer *past = NULL;
	struct tt_capture_begin_item begin = { .time = 1 };
	struct tt_thread_dump_item standing = { .process = 1 };
	struct tt_frame_item frame = { .number = 1 };
	struct tt_sink sink;
	int result;

	cr_assert_eq(tt_flight_buffer_new(KEPT - 1, 1 << 16, &past), 0);
	sink = (struct tt_sink){ put, past };
	result = tt_sink_put(&sink, TT_ITEM_CAPTURE_BEGIN, &begin, NULL)
			 ?: tt_sink_put(&sink, TT_ITEM_FRAME, &frame, "main\nmain.c")
			 ?: tt_sink_put(&sink, TT_ITEM_THREAD_DUMP, &standing, "");
	for (uint32_t time = 1; !result && time <= RECORDS; time++) {
		struct tt_record record = { .time = time, .losses = time < RECORDS ? 5 : 7 };
		struct tt_record_stack_item at = { time };

		result = (time % 2 ? tt_sink_put(&sink, TT_ITEM_RECORD_STACK, &at, NULL) : 0)
				 ?: tt_sink_put(&sink, TT_ITEM_RECORD, &record, NULL);
	}
	cr_assert_eq(result, 0);
	for (int replay = 0; replay < 2; replay++) {
		struct tally tally = { 0 };

		cr_assert_eq(tt_flight_buffer_replay(past, &(struct tt_sink){ count, &tally }), 0);
		cr_expect_eq(tally.begin, RECORDS - KEPT + 1);
		cr_expect_eq(tally.records, KEPT);
		cr_expect_eq(tally.frames, 1);
		cr_expect_eq(tally.standings, 0);
		cr_expect_eq(tally.losses, 2);
	}
}

Test(past, a_cause_that_was_read_late_is_kept)
{
	tt_cleanup(tt_flight_buffer_free) struct tt_flight_buffer *past = NULL;
	struct tt_capture_begin_item begin = { .time = 1 };
	struct tt_probed_until_item followed = { RECORDS };
	struct tt_record cause = { .time = RECORDS / 2 };
	struct tt_trigger_item trigger = { .time = cause.time };
	struct tally tally = { 0 };
	struct tt_sink sink;
	int result;

	cr_assert_eq(tt_flight_buffer_new(KEPT, 1 << 16, &past), 0);
	sink = (struct tt_sink){ put, past };
	result = tt_sink_put(&sink, TT_ITEM_CAPTURE_BEGIN, &begin, NULL)
			 ?: tt_sink_put(&sink, TT_ITEM_PROBED_UNTIL, &followed, NULL)
			 ?: tt_sink_put(&sink, TT_ITEM_RECORD, &cause, NULL)
			 ?: tt_sink_put(&sink, TT_ITEM_TRIGGER, &trigger, NULL);
	cr_assert_eq(result, 0);
	cr_assert_eq(tt_flight_buffer_replay(past, &(struct tt_sink){ count, &tally }), 0);
	cr_expect_eq(tally.begin, cause.time - KEPT);
	cr_expect_eq(tally.records, 1);
}

#define SLICE 700

struct sampled {
	struct tt_sampling_item first, last;
	uint64_t modules, sampled_ns, since, start, ns[TT_STATE_COUNT];
};

static int add_up(void *context, const struct tt_item *item)
{
	const struct tt_thread_time_item *slice = item->data;
	const struct tt_sample_item *sample = item->data;
	struct sampled *sum = context;

	sum->modules += item->type == TT_ITEM_MODULE;
	if (item->type == TT_ITEM_SAMPLING) {
		sum->last = *(const struct tt_sampling_item *)item->data;
		sum->first = sum->first.time ? sum->first : sum->last;
	} else if (item->type == TT_ITEM_SAMPLE) {
		sum->sampled_ns += sample->ns;
		sum->since = sample->since;
		return sum->first.time && !strcmp(item->text, "op") ? 0 : -EBADMSG;
	} else if (item->type == TT_ITEM_THREAD_TIME) {
		sum->start = sum->start ?: slice->start;
		for (size_t state = 0; state < TT_STATE_COUNT; state++)
			sum->ns[state] += slice->ns[state];
	}
	return 0;
}

/* The items of each slice come after the loop has gone on by one more. */
Test(past, the_cut_trims_samples_and_slices_and_starts_the_sampling_anew)
{
	tt_cleanup(tt_flight_buffer_free) struct tt_flight_buffer *past = NULL;
	struct tt_sampling_item sampling = { .time = 1, .period_ns = 10, .only = true };
	struct tt_capture_begin_item begin = { .time = 1 };
	struct tt_module_item module = { 1 };
	uint64_t end = 1 + RECORDS / 10 * SLICE;
	struct sampled sum = { 0 };
	struct tt_sink sink;
	int result;

	cr_assert_eq(tt_flight_buffer_new(KEPT, 1 << 16, &past), 0);
	sink = (struct tt_sink){ put, past };
	result = tt_sink_put(&sink, TT_ITEM_CAPTURE_BEGIN, &begin, NULL)
			 ?: tt_sink_put(&sink, TT_ITEM_SAMPLING, &sampling, NULL)
			 ?: tt_sink_put(&sink, TT_ITEM_MODULE, &module, "\n/lib");
	for (uint64_t time = 1 + SLICE; !result && time <= end; time += SLICE) {
		struct tt_probed_until_item loop = { TT_MIN(time + SLICE, end) };
		struct tt_sample_item sample = { .time = time, .ns = SLICE, .since = 1 };
		struct tt_thread_time_item slice = { .start = time - SLICE, .end = time };

		slice.ns[TT_STATE_RUNNING] = SLICE / 4;
		slice.ns[TT_STATE_BLOCKED] = SLICE - SLICE / 4;
		sampling.time = time;
		sampling.lost_samples++;
		result = tt_sink_put(&sink, TT_ITEM_SAMPLE, &sample, "op")
				 ?: tt_sink_put(&sink, TT_ITEM_SAMPLING, &sampling, NULL)
				 ?: tt_sink_put(&sink, TT_ITEM_PROBED_UNTIL, &loop, NULL)
				 ?: tt_sink_put(&sink, TT_ITEM_THREAD_TIME, &slice, "main");
	}
	cr_assert_eq(result, 0);
	cr_assert_eq(tt_flight_buffer_replay(past, &(struct tt_sink){ add_up, &sum }), 0);
	cr_expect_eq(sum.modules, 1);
	cr_expect(sum.first.time == end - KEPT && sum.first.period_ns == 10 && sum.first.only);
	cr_expect(sum.first.lost_samples == 0 && sum.last.lost_samples == 2);
	cr_expect(sum.sampled_ns == KEPT && sum.since == 1);
	cr_expect_eq(sum.start, end - KEPT);
	cr_expect_eq(sum.ns[TT_STATE_RUNNING], KEPT / 4);
	cr_expect_eq(sum.ns[TT_STATE_BLOCKED], KEPT - KEPT / 4);
}
