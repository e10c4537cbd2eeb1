/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What the core knows of the stream as a whole. Every reducer may read it. */
#pragma once

#include "analysis/core/cost.h"
#include "analysis/core/levels.h"
#include "analysis/core/stacks.h"
#include "analysis/limits.h"
#include "analysis/observer.h"

/* From the earliest start to the latest end of some spans. */
struct tt_wallclock {
	bool running;
	uint64_t start, end; /* in this capture */
	uint64_t total_ns;   /* of the captures before it */
};

struct tt_blind {
	uint64_t process; /* its key, which for a shared row is not the item's */
	struct tt_blind_item item;
	const char *reason;
};

struct tt_analysis {
	struct tt_definitions definitions;
	struct tt_map processes; /* struct tt_process by number */
	struct tt_names texts;
	struct tt_stacks stacks;
	struct tt_limits limits;
	bool keeps_metrics;
	bool sample_only; /* no probe is placed */
	bool with_shapes;

	TT_VECTOR(struct tt_interval) captures;
	bool capturing; /* then the last capture ends at its latest record, so far */
	uint64_t capture_start;
	uint64_t window_start; /* of this capture, or of the first slice of its budget */
	uint64_t shut_at;      /* 0 until the window of this capture is shut */
	uint64_t probed_until; /* 0 in a stream that does not follow changes */
	struct tt_wallclock wallclock;
	struct tt_levels levels;
	uint64_t events, losses;
	struct tt_past_limits past_limits;
	struct tt_command_outcome command;

	size_t exited_rows;
	uint64_t unlisted_processes;
	struct tt_coverage unlisted_worst[TT_FIELD_COUNT];
	const char *misses[TT_EVENT_COUNT]; /* why calls of each were not followed, or NULL */
	TT_VECTOR(struct tt_blind_row) blind_rows; /* those that overlap a capture */
	TT_VECTOR(struct tt_blind) waiting_blinds; /* those that the next capture may yet overlap */

	struct tt_recorder_row recorder;
	uint32_t raised; /* of enum tt_trigger */
	struct tt_trigger_item last_raised;
	struct tt_sink carry_over; /* see tt_analysis_set_carry_over(); may have no put */

	const struct tt_observer *observer;
	struct {
		uint64_t time; /* the latest that the stream has reached */
		uint64_t losses;
		uint64_t idle_since; /* the end of the last capture; 0 if a budget ended it */
		int error;	     /* the observer's first, which the item ends with */
	} observed;

	struct tt_cost cost; /* last, as it is large */
};

/*
 * A copy of @text that lives as long as the analysis; NULL without memory. Texts of which the packs
 * bound the number need no @limit, and pass SIZE_MAX.
 */
static inline const char *tt_stream_keep_text(struct tt_analysis *analysis, const char *text,
					      size_t limit)
{
	int number = tt_names_add_within(&analysis->texts, text, strlen(text), limit);

	if (!number)
		return "(too many different texts)";
	return number < 0 ? NULL : tt_names_text(&analysis->texts, number);
}

/* "" for 0. */
static inline const char *tt_op_name(const struct tt_analysis *analysis, uint32_t op)
{
	return tt_names_text(&analysis->stacks.op_names, op);
}

/* The end of the last capture, or how far the open one has come; 0 before the first. */
static inline uint64_t tt_stream_capture_end(const struct tt_analysis *analysis)
{
	return analysis->captures.count ? tt_vector_last(&analysis->captures)->end_ns : 0;
}

/* Unlike a capture, a window goes on through the pauses of a budget. */
static inline bool tt_stream_is_in_window(const struct tt_analysis *analysis, uint64_t time)
{
	return (analysis->capturing || tt_levels_paused(&analysis->levels)) &&
	       time >= analysis->capture_start;
}

static inline void tt_wallclock_add(struct tt_wallclock *wallclock, uint64_t start, uint64_t end)
{
	wallclock->start = wallclock->running ? TT_MIN(wallclock->start, start) : start;
	wallclock->end = TT_MAX(wallclock->end, end);
	wallclock->running = true;
}

static inline uint64_t tt_wallclock_total(const struct tt_wallclock *wallclock)
{
	return wallclock->total_ns + (wallclock->end - wallclock->start);
}

static inline void tt_wallclock_stop(struct tt_wallclock *wallclock)
{
	*wallclock = (struct tt_wallclock){ .total_ns = tt_wallclock_total(wallclock) };
}
