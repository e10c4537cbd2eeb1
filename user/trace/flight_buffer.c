/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * The stream is packed in chunks. The oldest is unpacked as it goes, and what explains later
 * records is saved from it. The cut is then an ordinary edge of a window, so pairing needs no rule
 * of its own for it.
 */
#include "trace/flight_buffer.h"

#include <zstd.h>

#include "base/map.h"
#include "trace/codec.h"

#define CHUNK_SIZE ((size_t)256 << 10)
#define LEVEL 1

struct chunk {
	uint64_t newest;
	size_t size, packed_size;
	void *packed;
};

/* Passes on what lasts, and all from @cut on. */
struct sieve {
	struct tt_sink sink;
	struct tt_capture_begin_item cut;
	bool crossed;
	uint32_t losses; /* before the cut */
	struct tt_probed_until_item followed;
	struct tt_record_stack_item at; /* waits to share the fate of its record */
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
	tt_bytes content, packed;
	tt_bytes saved; /* the content of the lasting items, as of the last replay */
	struct sieve sieve;
};

/* Any other kind ages out, with the records around it. */
static bool lasts(enum tt_item_type type)
{
	switch (type) {
	case TT_ITEM_PROBE_SPEC:
	case TT_ITEM_HOOK:
	case TT_ITEM_HIDDEN_OP:
	case TT_ITEM_OP_SELECTION:
	case TT_ITEM_SYNC_NAME:
	case TT_ITEM_PROCESS:
	case TT_ITEM_PROCESS_END:
	case TT_ITEM_HELPER_END:
	case TT_ITEM_COMMAND_END:
	case TT_ITEM_PACK:
	case TT_ITEM_PROBE_STATUS:
	case TT_ITEM_COVERAGE_NOTE:
	case TT_ITEM_SILENT_COLLECTOR:
	case TT_ITEM_TABLE_ENTRY:
	case TT_ITEM_FRAME:
	case TT_ITEM_STACK_NOTE:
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
	default:
		return 0;
	}
}

/* An old word of what was followed keeps frees in doubt, in case a change was dropped. */
static int cross(struct sieve *sieve)
{
	sieve->crossed = true;
	return tt_sink_put(&sieve->sink, TT_ITEM_PROBED_UNTIL, &sieve->followed, NULL)
		       ?: tt_sink_put(&sieve->sink, TT_ITEM_CAPTURE_BEGIN, &sieve->cut, NULL);
}

static int sift_record(struct sieve *sieve, const struct tt_item *item)
{
	struct tt_record_stack_item at = sieve->at;
	union tt_record_room copy;
	struct tt_item kept = { TT_ITEM_RECORD, &copy, item->size, NULL };
	int result;

	memcpy(&copy, item->data, item->size);
	sieve->at.stack = 0;
	if (!sieve->crossed)
		sieve->losses = TT_MAX(sieve->losses, copy.record.losses);
	if (copy.record.time < sieve->cut.time)
		return 0;
	copy.record.losses -= TT_MIN(copy.record.losses, sieve->losses);
	result = at.stack ? tt_sink_put(&sieve->sink, TT_ITEM_RECORD_STACK, &at, NULL) : 0;
	return result ?: sieve->sink.put(sieve->sink.context, &kept);
}

static int sift(void *context, const struct tt_item *item)
{
	struct sieve *sieve = context;
	int result = !sieve->crossed && time_of(item) >= sieve->cut.time ? cross(sieve) : 0;

	if (result)
		return result;
	if (item->type == TT_ITEM_RECORD)
		return sift_record(sieve, item);
	if (item->type == TT_ITEM_RECORD_STACK) {
		sieve->at = *(const struct tt_record_stack_item *)item->data;
		return 0;
	}
	if (item->type == TT_ITEM_CAPTURE_END) {
		struct tt_capture_end_item end = *(const struct tt_capture_end_item *)item->data;

		end.losses -= TT_MIN(end.losses, sieve->losses);
		return tt_sink_put(&sieve->sink, TT_ITEM_CAPTURE_END, &end, NULL);
	}
	if (item->type == TT_ITEM_PROBED_UNTIL)
		sieve->followed = *(const struct tt_probed_until_item *)item->data;
	return sieve->crossed || lasts(item->type) ? sieve->sink.put(sieve->sink.context, item) : 0;
}

static int sift_chunk(struct tt_flight_buffer *past, const struct chunk *chunk, struct sieve *sieve)
{
	tt_bytes *content = &past->content;

	if (tt_vector_reserve(content, chunk->size) ||
	    ZSTD_decompress(content->items, chunk->size, chunk->packed, chunk->packed_size) !=
		    chunk->size)
		return -ENOMEM;
	return tt_content_decode(&sieve->history, content->items, chunk->size,
				 &(struct tt_sink){ sift, sieve });
}

static int save(void *context, const struct tt_item *item)
{
	return tt_encoder_put(context, item);
}

int tt_flight_buffer_new(uint64_t length_ns, size_t size, struct tt_flight_buffer **out)
{
	struct tt_flight_buffer *past = calloc(1, sizeof(*past));

	if (!past)
		return -ENOMEM;
	past->length_ns = length_ns;
	past->most = size;
	past->sieve.sink = (struct tt_sink){ save, &past->lasting };
	past->sieve.cut.time = UINT64_MAX;
	*out = past;
	return 0;
}

static int seal(struct tt_flight_buffer *past)
{
	tt_bytes *content = &past->content, *packed = &past->packed;
	tt_autofree void *copy = NULL;
	struct chunk *chunk;
	size_t size;

	if (!tt_encoder_pending(&past->recent))
		return 0;
	if (tt_encoder_take(&past->recent, content) ||
	    tt_vector_reserve(packed, ZSTD_compressBound(content->count)))
		return -ENOMEM;
	size = ZSTD_compress(packed->items, packed->capacity, content->items, content->count,
			     LEVEL);
	copy = ZSTD_isError(size) ? NULL : malloc(size);
	chunk = copy ? tt_map_obtain(&past->chunks, past->chunk_count++, sizeof(*chunk)) : NULL;
	if (!chunk)
		return -ENOMEM;
	memcpy(copy, packed->items, size);
	*chunk = (struct chunk){ past->clock, content->count, size, TT_TAKE(copy) };
	past->size += size;
	return 0;
}

static uint64_t wanted_from(const struct tt_flight_buffer *past)
{
	return past->clock - TT_MIN(past->clock, past->length_ns);
}

static int age(struct tt_flight_buffer *past)
{
	tt_map_each(struct chunk, chunk, &past->chunks) {
		int result;

		if (past->size <= past->most && chunk->newest >= wanted_from(past))
			break;
		result = sift_chunk(past, chunk, &past->sieve);
		if (result)
			return result;
		past->whole_from = chunk->newest + 1;
		past->size -= chunk->packed_size;
		free(chunk->packed);
		tt_map_remove(&past->chunks, chunk);
	}
	return 0;
}

int tt_flight_buffer_put(struct tt_flight_buffer *past, const struct tt_item *item)
{
	int result = tt_encoder_put(&past->recent, item);

	if (item->type == TT_ITEM_CAPTURE_BEGIN)
		past->begin = *(const struct tt_capture_begin_item *)item->data;
	if (!past->stopped)
		past->clock = TT_MAX(past->clock, time_of(item));
	/* The ring is read late: by the clock, the cause may have aged out already. */
	if (!past->stopped && item->type == TT_ITEM_TRIGGER)
		past->clock = ((const struct tt_trigger_item *)item->data)->time;
	past->stopped |= item->type == TT_ITEM_TRIGGER || item->type == TT_ITEM_WINDOW_SHUT;
	if (result || tt_encoder_pending(&past->recent) < TT_MIN(CHUNK_SIZE, past->most / 4))
		return result;
	result = seal(past);
	return result || past->stopped ? result : age(past);
}

/* None of these is a record, so they have no history, and can be read any number of times. */
static int replay_lasting(struct tt_flight_buffer *past, struct sieve *sieve)
{
	tt_bytes *column = &past->lasting.columns[TT_COLUMN_SHAPES];
	size_t count = column->count;

	if (tt_encoder_take(&past->lasting, &past->saved))
		return -ENOMEM;
	column->count = count;
	return tt_content_decode(&sieve->history, past->saved.items, past->saved.count,
				 &sieve->sink);
}

int tt_flight_buffer_replay(struct tt_flight_buffer *past, const struct tt_sink *sink)
{
	tt_autofree struct sieve *sieve = malloc(sizeof(*sieve));
	uint64_t wanted = TT_MAX(wanted_from(past), past->begin.time);
	struct tt_flight_recording_item item = { past->length_ns, past->whole_from > wanted };
	int result;

	if (!sieve)
		return -ENOMEM;
	*sieve = past->sieve;
	sieve->sink = *sink;
	sieve->cut = past->begin;
	sieve->cut.time = TT_MAX(wanted, past->whole_from);
	if (!past->begin.time || sieve->cut.time == past->begin.time) {
		sieve->crossed = true;
		sieve->cut.time = 0;
	}
	result = seal(past) ?: tt_sink_put(sink, TT_ITEM_FLIGHT_RECORDING, &item, NULL);
	result = result ?: replay_lasting(past, sieve);
	tt_map_each(const struct chunk, chunk, &past->chunks)
		result = result ?: sift_chunk(past, chunk, sieve);
	return result || sieve->crossed ? result : cross(sieve);
}

void tt_flight_buffer_free(struct tt_flight_buffer **past)
{
	struct tt_flight_buffer *gone = *past;

	if (!gone)
		return;
	tt_map_each(struct chunk, chunk, &gone->chunks)
		free(chunk->packed);
	tt_map_clear(&gone->chunks);
	tt_encoder_clear(&gone->recent);
	tt_encoder_clear(&gone->lasting);
	tt_vector_clear(&gone->content);
	tt_vector_clear(&gone->packed);
	tt_vector_clear(&gone->saved);
	tt_free(past);
}
