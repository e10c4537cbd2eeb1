/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "session/recorder.h"

#include "base/clock.h"
#include "replay/report_builder.h"
#include "target/cgroup_limits.h"
#include "trace/flight_buffer.h"

#define DEFAULT_SIZE ((size_t)64 << 20)

/* The watch serves the triggers alone, and must not grow with a leak for days. */
#define WATCHED_BLOCKS (1 << 20)

/* The live blocks of a packed buffer can be many times its size. One takes 70 to 120 bytes. */
#define BYTES_PER_BLOCK 192
#define LEAST_BLOCKS (1 << 15)

/* Away for longer, the loop may itself have held the target, or lost its records. */
#define LONGEST_ABSENCE TT_SECOND

struct tt_recorder {
	const struct tt_session_options *options;
	struct tt_analysis *watch;
	struct tt_flight_buffer *buffer;
	bool armed, fired;
	uint64_t checked_at, present_since;
};

static int keep(void *context, const struct tt_item *item)
{
	return tt_flight_buffer_put(context, item);
}

int tt_recorder_new(const struct tt_session_options *options, struct tt_analysis *watch,
		    struct tt_recorder **out)
{
	tt_cleanup(tt_recorder_free) struct tt_recorder *recorder = calloc(1, sizeof(*recorder));
	struct tt_limits limits = TT_DEFAULT_LIMITS;

	if (!recorder || tt_flight_buffer_new(options->last_ns, options->last_size ?: DEFAULT_SIZE,
					      &recorder->buffer))
		return -ENOMEM;
	recorder->options = options;
	recorder->watch = watch;
	limits.live_blocks = WATCHED_BLOCKS;
	tt_analysis_set_limits(watch, limits);
	tt_analysis_set_carry_over(watch, (struct tt_sink){ keep, recorder->buffer });
	*out = TT_TAKE(recorder);
	return 0;
}

static int fire(struct tt_recorder *recorder, const struct tt_trigger_item *trigger)
{
	recorder->armed = false;
	recorder->fired = true;
	return tt_flight_buffer_put(recorder->buffer, &(struct tt_item){ TT_ITEM_TRIGGER, trigger,
									 sizeof(*trigger), NULL });
}

/* A trigger stands right behind its cause, so that the last events are those that led to it. */
static int put(void *context, const struct tt_item *item)
{
	struct tt_recorder *recorder = context;
	struct tt_sink watch = tt_analysis_sink(recorder->watch);
	struct tt_trigger_item trigger;
	int result = watch.put(watch.context, item) ?: tt_flight_buffer_put(recorder->buffer, item);

	if (item->type == TT_ITEM_CAPTURE_BEGIN || item->type == TT_ITEM_CAPTURE_END)
		recorder->armed = item->type == TT_ITEM_CAPTURE_BEGIN;
	if (result ||
	    !tt_analysis_take_trigger(recorder->watch, recorder->options->triggers, &trigger))
		return result;
	return recorder->armed ? fire(recorder, &trigger) : 0;
}

struct tt_sink tt_recorder_sink(struct tt_recorder *recorder)
{
	return (struct tt_sink){ put, recorder };
}

int tt_recorder_check(struct tt_recorder *recorder, uint64_t now)
{
	uint64_t stall_ns = recorder->options->stall_ns;
	struct tt_trigger_item trigger;

	if (now - recorder->checked_at > LONGEST_ABSENCE)
		recorder->present_since = now;
	recorder->checked_at = now;
	if (recorder->armed && recorder->options->triggers & TT_TRIGGER_STALL &&
	    now - recorder->present_since > stall_ns &&
	    tt_analysis_find_stall(recorder->watch, now - stall_ns, now, &trigger))
		return fire(recorder, &trigger) ?: 1;
	return recorder->fired;
}

int tt_recorder_replay(struct tt_recorder *recorder, struct tt_sink sink)
{
	return tt_flight_buffer_replay(recorder->buffer, &sink);
}

int tt_recorder_report(struct tt_recorder *recorder, struct tt_report **report)
{
	tt_cleanup(tt_analysis_free) struct tt_analysis *analysis = NULL;
	uint64_t blocks = tt_headroom_of_process(getpid()) / BYTES_PER_BLOCK;
	struct tt_limits limits = TT_DEFAULT_LIMITS;

	if (tt_analysis_new(&analysis))
		return -ENOMEM;
	limits.live_blocks = TT_MIN(limits.live_blocks, TT_MAX(blocks, LEAST_BLOCKS));
	tt_analysis_set_limits(analysis, limits);
	return tt_recorder_replay(recorder, tt_analysis_sink(analysis))
		       ?: tt_report_build(analysis, NULL, report);
}

void tt_recorder_free(struct tt_recorder **recorder)
{
	if (*recorder)
		tt_flight_buffer_free(&(*recorder)->buffer);
	tt_free(recorder);
}
