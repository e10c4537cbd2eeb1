/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * The stream is packed in chunks. The oldest is unpacked as it goes, and what explains later
 * records is saved from it. The cut is then an ordinary edge of a window, so pairing needs no rule
 * of its own for it.
 */
#include "trace/flight_buffer.h"

#include "base/map.h"
#include "trace/codec.h"

#define CHUNK_SIZE ((size_t)256 << 10)

struct chunk {
	uint64_t newest;
	size_t size, packed_size;
	void *packed;
};

/* Passes on what lasts, and all from @cut on. */
struct filter {
	struct tt_sink sink;
	struct tt_capture_begin_item cut;
	bool crossed;
	uint32_t losses; /* before the cut */
	struct tt_probed_until_item probed_until;
	struct tt_sampling_item sampling;  /* the last before the cut */
	struct tt_record_stack_item stack; /* is kept or dropped with its record */
	struct tt_codec_history history;
};

struct tt_flight_buffer {
	uint64_t length_ns;
	size_t size, most;
	struct tt_capture_begin_item begin;
	uint64_t clock;
	bool stopped;
	uint64_t whole_from; /* nothing from this time on has been dropped */

	struct tt_encoder recent, lasting;
	struct tt_map chunks; /* by number */
	uint64_t chunk_count;
	tt_buffer content; /* of the chunk that is being filtered */
	struct filter filter;
};

/* Any other kind ages out, with the records around it. */
static bool lasts(enum tt_item_type type)
{
	switch (type) {
	case TT_ITEM_PROBE_SPEC:
	case TT_ITEM_HOOK:
	case TT_ITEM_HIDDEN_OP:
	case TT_ITEM_FORMULA:
	case TT_ITEM_PROCESSOR:
	case TT_ITEM_OP_SELECTION:
	case TT_ITEM_SYNC_NAME:
	case TT_ITEM_MAPPER_NAME:
	case TT_ITEM_PROCESS:
	case TT_ITEM_PROCESS_END:
	case TT_ITEM_HELPER_END:
	case TT_ITEM_COMMAND_END:
	case TT_ITEM_PACK:
	case TT_ITEM_PROBE_STATUS:
	case TT_ITEM_COVERAGE_NOTE:
	case TT_ITEM_SILENT_COLLECTOR:
	case TT_ITEM_PEER:
	case TT_ITEM_TABLE_ENTRY:
	case TT_ITEM_FRAME:
	case TT_ITEM_MODULE:
	case TT_ITEM_STACK_NOTE:
	case TT_ITEM_SAMPLING_NOTE:
	case TT_ITEM_TRIGGER:
		return true;
	default:
		return false;
	}
}

/* A time that had come when the item was put, or 0. */
static uint64_t time_of(const struct tt_item *item)
{
	switch (item->type) {
	case TT_ITEM_RECORD:
		return ((const struct tt_record *)item->data)->time;
	case TT_ITEM_BLIND:
		return ((const struct tt_blind_item *)item->data)->end;
	case TT_ITEM_PROBED_UNTIL:
		return ((const struct tt_probed_until_item *)item->data)->time;
	case TT_ITEM_RSS:
		return ((const struct tt_rss_item *)item->data)->time;
	case TT_ITEM_MARK:
		return ((const struct tt_mark_item *)item->data)->time;
	case TT_ITEM_DOUBLE_FREE:
		return ((const struct tt_double_free_item *)item->data)->freed_again;
	case TT_ITEM_CAPTURE_BEGIN:
		return ((const struct tt_capture_begin_item *)item->data)->time;
	case TT_ITEM_WINDOW_SHUT:
		return ((const struct tt_window_shut_item *)item->data)->time;
	case TT_ITEM_SAMPLING:
		return ((const struct tt_sampling_item *)item->data)->time;
	case TT_ITEM_SAMPLE:
		return ((const struct tt_sample_item *)item->data)->time;
	case TT_ITEM_THREAD_TIME:
		return ((const struct tt_thread_time_item *)item->data)->end;
	case TT_ITEM_CPU_LIMIT:
		return ((const struct tt_cpu_limit_item *)item->data)->time;
	default:
		return 0;
	}
}

/* Its counts run from the start of the session, and are made to run from the cut. */
static int put_sampling(struct filter *filter, struct tt_sampling_item item)
{
	item.time = TT_MAX(item.time, filter->cut.time);
	item.lost_samples -= TT_MIN(item.lost_samples, filter->sampling.lost_samples);
	item.cost_ns -= TT_MIN(item.cost_ns, filter->sampling.cost_ns);
	return tt_sink_put(&filter->sink, TT_ITEM_SAMPLING, &item, NULL);
}

/* An old time for the probes leaves frees uncertain, in case a change was dropped. */
static int cross(struct filter *filter)
{
	int result =
		tt_sink_put(&filter->sink, TT_ITEM_PROBED_UNTIL, &filter->probed_until, NULL)
			?: tt_sink_put(&filter->sink, TT_ITEM_CAPTURE_BEGIN, &filter->cut, NULL);

	filter->crossed = true;
	return result || !filter->sampling.time ? result : put_sampling(filter, filter->sampling);
}

static int filter_sampling(struct filter *filter, const struct tt_sampling_item *item)
{
	if (filter->crossed)
		return put_sampling(filter, *item);
	filter->sampling = *item;
	return 0;
}

/* These two come late, and reach back. The start of a sleep stays, since it tells of a hang. */
static int filter_sample(struct filter *filter, const struct tt_item *item)
{
	struct tt_sample_item sample = *(const struct tt_sample_item *)item->data;

	if (sample.time <= filter->cut.time)
		return 0;
	sample.ns = TT_MIN(sample.ns, sample.time - filter->cut.time);
	return tt_sink_put(&filter->sink, TT_ITEM_SAMPLE, &sample, item->text);
}

/* Each state of a slice that is cut keeps its share, and they still add up. */
static int filter_thread_time(struct filter *filter, const struct tt_item *item)
{
	struct tt_thread_time_item slice = *(const struct tt_thread_time_item *)item->data;
	uint64_t whole = slice.end - slice.start, kept = slice.end - filter->cut.time;

	if (slice.end <= filter->cut.time)
		return 0;
	for (size_t state = 0; slice.start < filter->cut.time && whole && state < TT_STATE_COUNT;
	     state++) {
		uint64_t ns = TT_MIN(slice.ns[state], whole);

		slice.ns[state] = (uint64_t)((unsigned __int128)ns * kept / whole);
		whole -= ns;
		kept -= slice.ns[state];
	}
	slice.start = TT_MAX(slice.start, filter->cut.time);
	return tt_sink_put(&filter->sink, TT_ITEM_THREAD_TIME, &slice, item->text);
}

static int filter_record(struct filter *filter, const struct tt_item *item)
{
	struct tt_record_stack_item stack = filter->stack;
	union tt_record_room copy;
	struct tt_item kept = { TT_ITEM_RECORD, &copy, item->size, NULL };
	int result;

	memcpy(&copy, item->data, item->size);
	filter->stack.stack = 0;
	if (!filter->crossed)
		filter->losses = TT_MAX(filter->losses, copy.record.losses);
	if (copy.record.time < filter->cut.time)
		return 0;
	copy.record.losses -= TT_MIN(copy.record.losses, filter->losses);
	result = stack.stack ? tt_sink_put(&filter->sink, TT_ITEM_RECORD_STACK, &stack, NULL) : 0;
	return result ?: filter->sink.put(filter->sink.context, &kept);
}

static int filter_item(void *context, const struct tt_item *item)
{
	struct filter *filter = context;
	int result = !filter->crossed && time_of(item) >= filter->cut.time ? cross(filter) : 0;

	if (result)
		return result;
	if (item->type == TT_ITEM_RECORD)
		return filter_record(filter, item);
	if (item->type == TT_ITEM_SAMPLING)
		return filter_sampling(filter, item->data);
	if (item->type == TT_ITEM_SAMPLE)
		return filter_sample(filter, item);
	if (item->type == TT_ITEM_THREAD_TIME)
		return filter_thread_time(filter, item);
	if (item->type == TT_ITEM_RECORD_STACK) {
		filter->stack = *(const struct tt_record_stack_item *)item->data;
		return 0;
	}
	if (item->type == TT_ITEM_CAPTURE_END) {
		struct tt_capture_end_item end = *(const struct tt_capture_end_item *)item->data;

		end.losses -= TT_MIN(end.losses, filter->losses);
		return tt_sink_put(&filter->sink, TT_ITEM_CAPTURE_END, &end, NULL);
	}
	if (item->type == TT_ITEM_PROBED_UNTIL)
		filter->probed_until = *(const struct tt_probed_until_item *)item->data;
	return filter->crossed || lasts(item->type) ? filter->sink.put(filter->sink.context, item)
						    : 0;
}

static int filter_chunk(struct tt_flight_buffer *buffer, const struct chunk *chunk,
			struct filter *filter)
{
	tt_buffer *content = &buffer->content;

	if (tt_vector_reserve(content, chunk->size) ||
	    ZSTD_decompress(content->items, chunk->size, chunk->packed, chunk->packed_size) !=
		    chunk->size)
		return -ENOMEM;
	return tt_content_decode(&filter->history, content->items, chunk->size,
				 &(struct tt_sink){ filter_item, filter });
}

static int save(void *context, const struct tt_item *item)
{
	return tt_encoder_put(context, item);
}

int tt_flight_buffer_new(uint64_t length_ns, size_t size, struct tt_flight_buffer **out)
{
	struct tt_flight_buffer *buffer = calloc(1, sizeof(*buffer));

	if (!buffer)
		return -ENOMEM;
	buffer->length_ns = length_ns;
	buffer->most = size;
	buffer->filter.sink = (struct tt_sink){ save, &buffer->lasting };
	buffer->filter.cut.time = UINT64_MAX;
	*out = buffer;
	return 0;
}

static int seal(struct tt_flight_buffer *buffer)
{
	struct tt_encoder *recent = &buffer->recent;
	tt_autofree void *copy = NULL;
	struct chunk *chunk;

	if (!tt_encoder_pending(recent))
		return 0;
	copy = tt_encoder_pack(recent) ? NULL : malloc(recent->packed.count);
	chunk = copy ? tt_map_obtain(&buffer->chunks, buffer->chunk_count++, sizeof(*chunk)) : NULL;
	if (!chunk)
		return -ENOMEM;
	memcpy(copy, recent->packed.items, recent->packed.count);
	*chunk = (struct chunk){ buffer->clock, recent->content.count, recent->packed.count,
				 TT_TAKE(copy) };
	buffer->size += chunk->packed_size;
	return 0;
}

static uint64_t wanted_from(const struct tt_flight_buffer *buffer)
{
	return buffer->clock - TT_MIN(buffer->clock, buffer->length_ns);
}

static int age(struct tt_flight_buffer *buffer)
{
	tt_map_each(struct chunk, chunk, &buffer->chunks) {
		int result;

		if (buffer->size <= buffer->most && chunk->newest >= wanted_from(buffer))
			break;
		result = filter_chunk(buffer, chunk, &buffer->filter);
		if (result)
			return result;
		buffer->whole_from = chunk->newest + 1;
		buffer->size -= chunk->packed_size;
		free(chunk->packed);
		tt_map_remove(&buffer->chunks, chunk);
	}
	return 0;
}

int tt_flight_buffer_put(struct tt_flight_buffer *buffer, const struct tt_item *item)
{
	int result = tt_encoder_put(&buffer->recent, item);

	if (item->type == TT_ITEM_CAPTURE_BEGIN)
		buffer->begin = *(const struct tt_capture_begin_item *)item->data;
	if (!buffer->stopped)
		buffer->clock = TT_MAX(buffer->clock, time_of(item));
	/* The ring is read late: by the clock, the cause may have aged out already. */
	if (!buffer->stopped && item->type == TT_ITEM_TRIGGER)
		buffer->clock = ((const struct tt_trigger_item *)item->data)->time;
	buffer->stopped |= item->type == TT_ITEM_TRIGGER || item->type == TT_ITEM_WINDOW_SHUT;
	if (result || tt_encoder_pending(&buffer->recent) < TT_MIN(CHUNK_SIZE, buffer->most / 4))
		return result;
	result = seal(buffer);
	return result || buffer->stopped ? result : age(buffer);
}

/* None of these is a record, so they have no history, and can be read any number of times. */
static int replay_lasting(struct tt_flight_buffer *buffer, struct filter *filter)
{
	tt_buffer *column = &buffer->lasting.columns[TT_COLUMN_SHAPES];
	const tt_buffer *saved = &buffer->lasting.content;
	size_t count = column->count;

	if (tt_encoder_take(&buffer->lasting))
		return -ENOMEM;
	column->count = count;
	return tt_content_decode(&filter->history, saved->items, saved->count, &filter->sink);
}

int tt_flight_buffer_replay(struct tt_flight_buffer *buffer, const struct tt_sink *sink)
{
	tt_autofree struct filter *filter = malloc(sizeof(*filter));
	uint64_t wanted = TT_MAX(wanted_from(buffer), buffer->begin.time);
	struct tt_flight_recording_item item = { buffer->length_ns, buffer->whole_from > wanted };
	int result;

	if (!filter)
		return -ENOMEM;
	*filter = buffer->filter;
	filter->sink = *sink;
	filter->cut = buffer->begin;
	filter->cut.time = TT_MAX(wanted, buffer->whole_from);
	if (!buffer->begin.time || filter->cut.time == buffer->begin.time) {
		filter->crossed = true;
		filter->cut.time = 0;
	}
	result = seal(buffer) ?: tt_sink_put(sink, TT_ITEM_FLIGHT_RECORDING, &item, NULL);
	result = result ?: replay_lasting(buffer, filter);
	tt_map_each(const struct chunk, chunk, &buffer->chunks)
		result = result ?: filter_chunk(buffer, chunk, filter);
	return result || filter->crossed ? result : cross(filter);
}

void tt_flight_buffer_free(struct tt_flight_buffer **buffer)
{
	struct tt_flight_buffer *freed = *buffer;

	if (!freed)
		return;
	tt_map_each(struct chunk, chunk, &freed->chunks)
		free(chunk->packed);
	tt_map_clear(&freed->chunks);
	tt_encoder_clear(&freed->recent);
	tt_encoder_clear(&freed->lasting);
	tt_vector_clear(&freed->content);
	tt_free(buffer);
}
