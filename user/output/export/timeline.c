/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* A span is written when it ends, so the file is not in the order of time. Viewers sort it. */
#include "output/export/timeline.h"

#include <inttypes.h>

#include "base/clock.h"
#include "output/captions.h"
#include "output/export/trace_events.h"

#define GRAIN TT_MILLISECOND /* of counters, and of losses */
#define MAX_COUNTERS 4096    /* past this, the oldest starts afresh */

struct point {
	uint64_t time, bytes;
};

/* Of each grain only the extremes and the last point are written, so no peak is lost. */
struct counter {
	struct tt_lane lane;
	char name[64];
	bool pending, written;
	uint64_t since, written_bytes;
	struct point low, high, last;
};

struct tt_timeline {
	struct tt_events events;
	struct tt_map counters;
	struct tt_note loss; /* those not yet written */
	uint64_t arrows;
};

static const char *const categories[] = {
	[TT_SPAN_COLLECTIVE] = "collective",
	[TT_SPAN_OP] = "op",
	[TT_SPAN_STEP] = "step",
	[TT_SPAN_ENQUEUE] = "enqueue",
	[TT_SPAN_SYNC] = "sync",
	[TT_SPAN_PAUSE] = "pause",
	[TT_SPAN_DEVICE] = "device",
	[TT_SPAN_COMPILE] = "compile",
	[TT_SPAN_LAYER] = "layer",
	[TT_SPAN_LABEL] = "label",
};

static const char *const endings[] = {
	[TT_SPAN_UNWOUND] = "unwound",
	[TT_SPAN_JUMPED] = "timed in part",
	[TT_SPAN_UNFINISHED] = "unfinished",
};

static const char *const meters[] = {
	[TT_METER_REQUESTS] = "new requests",
	[TT_METER_SEGMENTS] = "new segments",
	[TT_METER_SEGMENTS_AND_HEAP] = "new segments and heap",
	[TT_METER_ALLOCATED] = "allocator in use",
	[TT_METER_RESERVED] = "allocator reserved",
	[TT_METER_RSS] = "RSS",
	[TT_METER_HEAP] = "new heap blocks",
};

int tt_timeline_new(FILE *stream, struct tt_timeline **timeline)
{
	*timeline = calloc(1, sizeof(**timeline));
	if (!*timeline)
		return -ENOMEM;
	(*timeline)->events.stream = stream;
	return 0;
}

static int put_begin(void *context, uint64_t time)
{
	struct tt_timeline *timeline = context;

	tt_events_open(&timeline->events, time);
	return 0;
}

static const char *name_stream(const struct tt_span *span, char *room, size_t size)
{
	if (span->stream.id == TT_DEFAULT_STREAM)
		return "default stream";
	if (span->stream.number)
		snprintf(room, size, "device %u stream %u", span->stream.device,
			 span->stream.number);
	else if (span->stream.id == TT_THREAD_STREAM)
		snprintf(room, size, "stream of thread %u", span->stream.thread);
	else
		snprintf(room, size, "stream %#" PRIx64, span->stream.id);
	return room;
}

static int place_span(struct tt_events *events, const struct tt_span *span, struct tt_lane *lane)
{
	struct tt_interval when = { span->start, span->end };
	const char *track;
	char room[48];

	if (span->kind == TT_SPAN_COLLECTIVE)
		return tt_events_lane(events, span->process, "collectives", 0, when, lane);
	if (span->kind != TT_SPAN_DEVICE && !span->straddles)
		return tt_events_thread(events, span->process, span->tid, lane);
	if (span->kind != TT_SPAN_DEVICE) {
		snprintf(room, sizeof(room), "beside thread %u", span->tid);
		track = room;
	} else if (span->stream.id || span->stream.number) {
		track = name_stream(span, room, sizeof(room));
	} else {
		track = span->work == TT_WORK_COPY ? "device, copies" : "device, kernels";
	}
	return tt_events_lane(events, span->process, track, span->stream.context, when, lane);
}

static void write_arguments(struct tt_events *events, const struct tt_span *span)
{
	char room[48];

	if (span->kind == TT_SPAN_STEP)
		tt_json_string(tt_event_arguments(events), "pack", span->name);
	if (span->inputs)
		tt_json_string(tt_event_arguments(events), "inputs", span->inputs);
	if (span->kind == TT_SPAN_STEP && *span->step.module)
		tt_json_string(tt_event_arguments(events), "module", span->step.module);
	if (span->step.tokens) {
		tt_json_string(tt_event_arguments(events), "phase",
			       tt_phase_names[span->step.phase]);
		tt_json_number(tt_event_arguments(events), "tokens", span->step.tokens);
	}
	if (*span->node)
		tt_json_string(tt_event_arguments(events), "node", span->node);
	if (span->stream.id && span->kind != TT_SPAN_DEVICE)
		tt_json_string(tt_event_arguments(events), "on",
			       name_stream(span, room, sizeof(room)));
	if (span->bytes)
		tt_json_number(tt_event_arguments(events), "bytes", span->bytes);
	if (span->guessed)
		tt_json_bool(tt_event_arguments(events), "name_guessed", true);
}

/* Each end binds to the slice around it, and on a slice's edge it could take a neighbour. */
static void write_arrow(struct tt_timeline *timeline, const struct tt_span *span, struct tt_lane to)
{
	struct tt_events *events = &timeline->events;
	struct tt_lane from = { to.pid, span->tid };

	tt_event_begin(events, 's', "launch", "launch", from, span->enqueued_at + 1);
	tt_event_members(events, "\"id\":%" PRIu64, ++timeline->arrows);
	tt_event_end(events);
	tt_event_begin(events, 'f', "launch", "launch", to, span->start + 1);
	tt_event_members(events, "\"id\":%" PRIu64 ",\"bp\":\"e\"", timeline->arrows);
	tt_event_end(events);
}

static int put_span(void *context, const struct tt_span *span)
{
	const char *remark = endings[span->ending] ?: span->recorded ? "into a graph" : NULL;
	struct tt_timeline *timeline = context;
	struct tt_events *events = &timeline->events;
	struct tt_caption room, remarked;
	const char *name = tt_caption_span(span, &room);
	struct tt_lane lane;
	int result;

	tt_events_open(events, span->start);
	result = place_span(events, span, &lane);
	if (result || !lane.tid)
		return result;
	if (remark) {
		snprintf(remarked.text, sizeof(remarked.text), "%.1000s (%s)", name, remark);
		name = remarked.text;
	}
	tt_event_begin_slice(
		events, span->ending == TT_SPAN_UNFINISHED ? "unfinished" : categories[span->kind],
		name, lane, (struct tt_interval){ span->start, span->end });
	write_arguments(events, span);
	tt_event_end(events);
	if (span->enqueued_at && span->start > span->enqueued_at && span->end > span->start + 1)
		write_arrow(timeline, span, lane);
	return 0;
}

static void write_point(struct tt_events *events, struct counter *counter, struct point point)
{
	tt_event_begin(events, 'C', "memory", counter->name, counter->lane, point.time);
	tt_json_number(tt_event_arguments(events), "bytes", point.bytes);
	tt_event_end(events);
	counter->written = true;
	counter->written_bytes = point.bytes;
}

static void flush_counter(struct tt_events *events, struct counter *counter)
{
	bool rose = counter->low.time <= counter->high.time;
	const struct point points[] = { rose ? counter->low : counter->high,
					rose ? counter->high : counter->low, counter->last };

	for (size_t i = 0; counter->pending && i < TT_ARRAY_SIZE(points); i++)
		if (!counter->written || points[i].bytes != counter->written_bytes)
			write_point(events, counter, points[i]);
	counter->pending = false;
}

_Static_assert(TT_METER_KINDS + TT_RESIDENT_KIND_COUNT <= 16, "a key has four bits for the meter");

static struct counter *obtain_counter(struct tt_timeline *timeline,
				      const struct tt_meter_reading *reading)
{
	uint64_t key = (uint64_t)reading->process.pid << 32 | (uint32_t)reading->meter << 28 |
		       reading->place.memory << 24 | (reading->place.device & 0xffffff);
	struct counter *counter = tt_map_find(&timeline->counters, key);

	if (counter)
		return counter;
	if (tt_map_count(&timeline->counters) == MAX_COUNTERS) {
		counter = tt_map_oldest(&timeline->counters);
		flush_counter(&timeline->events, counter);
		tt_map_remove(&timeline->counters, counter);
	}
	counter = tt_map_obtain(&timeline->counters, key, sizeof(*counter));
	if (counter && reading->meter >= TT_METER_KINDS)
		snprintf(counter->name, sizeof(counter->name), "host: RSS, %s",
			 tt_resident_kind_names[reading->meter - TT_METER_KINDS]);
	else if (counter)
		snprintf(counter->name, sizeof(counter->name), "%.24s: %s",
			 tt_caption_place(reading->place).text, meters[reading->meter]);
	return counter;
}

static int put_reading(void *context, const struct tt_meter_reading *reading)
{
	struct tt_timeline *timeline = context;
	struct counter *counter;
	struct point point;

	tt_events_open(&timeline->events, reading->time);
	counter = obtain_counter(timeline, reading);
	if (!counter || tt_events_process(&timeline->events, reading->process, &counter->lane))
		return -ENOMEM;
	/* Threads reach the ring slightly out of the order of their clocks. */
	point = (struct point){ TT_MAX(reading->time, counter->last.time), reading->bytes };
	if (point.time - counter->since >= GRAIN)
		flush_counter(&timeline->events, counter);
	if (!counter->pending)
		counter->since = point.time;
	if (!counter->pending || point.bytes < counter->low.bytes)
		counter->low = point;
	if (!counter->pending || point.bytes > counter->high.bytes)
		counter->high = point;
	counter->last = point;
	counter->pending = true;
	return 0;
}

static int write_note(struct tt_events *events, const struct tt_note *note, const char *category,
		      const char *track)
{
	struct tt_interval when = { note->start, note->end };
	bool instant = note->kind == TT_NOTE_MARK || note->kind == TT_NOTE_MOMENT;
	struct tt_lane lane;
	int result = tt_events_lane(events, note->process, track, 0,
				    instant ? (struct tt_interval){ 0 } : when, &lane);

	if (result || !lane.tid)
		return result;
	if (instant) {
		tt_event_begin(events, 'i', category, note->text, lane, note->start);
		tt_event_members(events, "\"s\":\"t\"");
	} else {
		tt_event_begin_slice(events, category, note->text, lane, when);
	}
	if (note->count)
		tt_json_number(tt_event_arguments(events), "events", note->count);
	tt_event_end(events);
	return 0;
}

static int flush_loss(struct tt_timeline *timeline)
{
	struct tt_note loss = timeline->loss;

	timeline->loss.count = 0;
	return loss.count ? write_note(&timeline->events, &loss, "loss", "losses") : 0;
}

/* Under overload nearly every record tells of one. */
static int put_loss(struct tt_timeline *timeline, const struct tt_note *note)
{
	struct tt_note *loss = &timeline->loss;
	int result;

	if (loss->count && note->start <= loss->end + GRAIN) {
		loss->count += note->count;
		loss->end = note->end;
		return 0;
	}
	result = flush_loss(timeline);
	*loss = *note;
	return result;
}

static int put_note(void *context, const struct tt_note *note)
{
	struct tt_timeline *timeline = context;
	struct tt_events *events = &timeline->events;

	tt_events_open(events, note->start);
	switch (note->kind) {
	case TT_NOTE_CAPTURE:
		return flush_loss(timeline) ?: write_note(events, note, "capture", "captures");
	case TT_NOTE_UNSEEN:
		return write_note(events, note, "unseen", "not seen");
	case TT_NOTE_LOSS:
		return put_loss(timeline, note);
	case TT_NOTE_MARK:
		return write_note(events, note, "mark", "marks");
	default:
		return write_note(events, note, "alarm", "alarms");
	}
}

struct tt_observer tt_timeline_observer(struct tt_timeline *timeline)
{
	return (struct tt_observer){ .begin = put_begin,
				     .span = put_span,
				     .reading = put_reading,
				     .note = put_note,
				     .context = timeline };
}

uint64_t tt_timeline_finish(struct tt_timeline *timeline)
{
	tt_map_each(struct counter, counter, &timeline->counters)
		flush_counter(&timeline->events, counter);
	tt_events_close(&timeline->events);
	return timeline->events.left_out;
}

void tt_timeline_free(struct tt_timeline **timeline)
{
	if (!*timeline)
		return;
	tt_events_clear(&(*timeline)->events);
	tt_map_clear(&(*timeline)->counters);
	tt_free(timeline);
}
