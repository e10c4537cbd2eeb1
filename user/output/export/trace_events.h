/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The syntax of Chrome's Trace Event Format, and tracks on which no two slices collide. */
#pragma once

#include "analysis/observer.h"
#include "base/map.h"
#include "output/writer/json.h"

/* Set the stream, and leave the rest zero. Errors of writing stay in the stream. */
struct tt_events {
	FILE *stream;
	bool opened, has_events;
	uint64_t origin; /* what is written as time 0; anything earlier is too */
	struct tt_map tracks;
	uint32_t invented_ids;
	uint64_t left_out;   /* slices that found no lane */
	struct tt_json json; /* inside the arguments of the open event */
};

/* The format has only processes and threads, so every other track poses as a thread. */
struct tt_lane {
	uint32_t pid, tid;
};

/* The first call sets the origin, and starts the document. */
void tt_events_open(struct tt_events *events, uint64_t time);

/* These name a track when it is new, and return 0 or -ENOMEM. A process's own has no @tid. */
int tt_events_process(struct tt_events *events, struct tt_subject process, struct tt_lane *lane);
int tt_events_thread(struct tt_events *events, struct tt_subject process, uint32_t tid,
		     struct tt_lane *lane);

/*
 * Takes a lane of the track @name that is free from @start on, until @end. @variant tells
 * namesakes apart. With too many at once, it counts the slice as left out, and sets no @tid.
 */
int tt_events_lane(struct tt_events *events, struct tt_subject process, const char *name,
		   uint64_t variant, struct tt_interval when, struct tt_lane *lane);

/* An event is a begin, any members, any arguments, and an end. */
void tt_event_begin(struct tt_events *events, char phase, const char *category, const char *name,
		    struct tt_lane lane, uint64_t time);
void tt_event_begin_slice(struct tt_events *events, const char *category, const char *name,
			  struct tt_lane lane, struct tt_interval when);
#define tt_event_members(events, ...) fprintf((events)->stream, "," __VA_ARGS__)
struct tt_json *tt_event_arguments(struct tt_events *events);
void tt_event_end(struct tt_events *events);

/* Ends the document. */
void tt_events_close(struct tt_events *events);
void tt_events_clear(struct tt_events *events);
