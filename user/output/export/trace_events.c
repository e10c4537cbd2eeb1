/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "output/export/trace_events.h"

#include <inttypes.h>

#define FIRST_INVENTED_ID 10000000 /* Linux has no pid above 2^22 */
#define MAX_TRACKS 32768	   /* the oldest is forgotten, and named anew if it returns */
#define MAX_LANES 256

struct lane {
	uint32_t tid;
	uint64_t free_from;
};

struct track {
	bool named;
	const char *process_name;
	TT_VECTOR(struct lane) lanes;
};

void tt_events_open(struct tt_events *events, uint64_t time)
{
	if (events->opened)
		return;
	events->opened = true;
	events->origin = time;
	fputs("{\"displayTimeUnit\":\"ns\",\"traceEvents\":[", events->stream);
}

static void write_string(struct tt_events *events, const char *key, const char *text)
{
	fputs(key, events->stream);
	tt_json_string(&(struct tt_json){ .stream = events->stream }, NULL, text);
}

/* Microseconds, with no detour through a double. */
static void write_time(struct tt_events *events, const char *key, uint64_t ns)
{
	fprintf(events->stream, ",\"%s\":%" PRIu64 ".%03" PRIu64, key, ns / 1000, ns % 1000);
}

static uint64_t since_origin(const struct tt_events *events, uint64_t time)
{
	return time - TT_MIN(time, events->origin);
}

void tt_event_begin(struct tt_events *events, char phase, const char *category, const char *name,
		    struct tt_lane lane, uint64_t time)
{
	fprintf(events->stream, "%s\n{\"ph\":\"%c\",\"cat\":\"%s\",\"pid\":%u,\"tid\":%u",
		events->has_events ? "," : "", phase, category, lane.pid, lane.tid ?: lane.pid);
	events->has_events = true;
	write_string(events, ",\"name\":", name);
	write_time(events, "ts", since_origin(events, time));
}

void tt_event_begin_slice(struct tt_events *events, const char *category, const char *name,
			  struct tt_lane lane, struct tt_interval when)
{
	tt_event_begin(events, 'X', category, name, lane, when.start_ns);
	write_time(events, "dur",
		   since_origin(events, when.end_ns) - since_origin(events, when.start_ns));
}

struct tt_json *tt_event_arguments(struct tt_events *events)
{
	if (!events->json.stream) {
		fputs(",\"args\":{", events->stream);
		events->json = (struct tt_json){ events->stream, .depth = 1, .row_depth = 1 };
	}
	return &events->json;
}

void tt_event_end(struct tt_events *events)
{
	fputs(events->json.stream ? "}}" : "}", events->stream);
	events->json.stream = NULL;
}

static void write_name(struct tt_events *events, const char *kind, struct tt_lane lane,
		       const char *name)
{
	tt_event_begin(events, 'M', "__metadata", kind, lane, 0);
	tt_json_string(tt_event_arguments(events), "name", name);
	tt_event_end(events);
}

static struct track *obtain(struct tt_events *events, uint64_t key)
{
	struct track *track = tt_map_find(&events->tracks, key);

	if (track)
		return track;
	if (tt_map_count(&events->tracks) == MAX_TRACKS) {
		track = tt_map_oldest(&events->tracks);
		tt_vector_clear(&track->lanes);
		tt_map_remove(&events->tracks, track);
	}
	return tt_map_obtain(&events->tracks, key, sizeof(*track));
}

static uint64_t key_of(struct tt_lane lane)
{
	return (uint64_t)lane.pid << 32 | lane.tid;
}

int tt_events_process(struct tt_events *events, struct tt_subject process, struct tt_lane *lane)
{
	struct track *track;

	*lane = (struct tt_lane){ process.name ? process.pid : FIRST_INVENTED_ID, 0 };
	track = obtain(events, key_of(*lane));
	if (!track)
		return -ENOMEM;
	if (!track->named || track->process_name != process.name)
		write_name(events, "process_name", *lane, process.name ?: "tensortap");
	track->named = true;
	track->process_name = process.name;
	return 0;
}

int tt_events_thread(struct tt_events *events, struct tt_subject process, uint32_t tid,
		     struct tt_lane *lane)
{
	struct track *track;

	if (tt_events_process(events, process, lane))
		return -ENOMEM;
	lane->tid = tid;
	track = obtain(events, key_of(*lane));
	if (!track)
		return -ENOMEM;
	if (!track->named)
		write_name(events, "thread_name", *lane, tid == lane->pid ? "main" : "thread");
	track->named = true;
	return 0;
}

/* FNV-1a. Two tracks that collide only share their lanes. */
static uint64_t hash(uint64_t seed, const char *text)
{
	while (*text)
		seed = (seed ^ (unsigned char)*text++) * 0x100000001b3ULL;
	return seed | UINT64_C(1) << 63;
}

int tt_events_lane(struct tt_events *events, struct tt_subject process, const char *name,
		   uint64_t variant, struct tt_interval when, struct tt_lane *lane)
{
	struct track *track;
	struct lane *added;

	if (tt_events_process(events, process, lane))
		return -ENOMEM;
	track = obtain(events, hash(key_of(*lane) ^ variant * 0x9e3779b97f4a7c15ULL, name));
	if (!track)
		return -ENOMEM;
	tt_vector_each(known, &track->lanes) {
		if (known->free_from > when.start_ns)
			continue;
		known->free_from = when.end_ns;
		lane->tid = known->tid;
		return 0;
	}
	if (track->lanes.count == MAX_LANES) {
		events->left_out++;
		return 0;
	}
	added = tt_vector_add(&track->lanes);
	if (!added)
		return -ENOMEM;
	lane->tid = FIRST_INVENTED_ID + ++events->invented_ids;
	*added = (struct lane){ lane->tid, when.end_ns };
	write_name(events, "thread_name", *lane, name);
	return 0;
}

/* The origin is a string, since a reader's numbers are doubles. */
void tt_events_close(struct tt_events *events)
{
	tt_events_open(events, 0);
	fprintf(events->stream,
		"\n],\"otherData\":{\"version\":\"tensortap " TT_VERSION "\","
		"\"origin_ns\":\"%" PRIu64 "\",\"left_out\":%" PRIu64 "}}\n",
		events->origin, events->left_out);
}

void tt_events_clear(struct tt_events *events)
{
	tt_map_each(struct track, track, &events->tracks)
		tt_vector_clear(&track->lanes);
	tt_map_clear(&events->tracks);
}
