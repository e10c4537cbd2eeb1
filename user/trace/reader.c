/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "trace/reader.h"

#include <inttypes.h>
#include <zstd.h>

#include "trace/codec.h"
#include "trace/format.h"

enum progress {
	GOES_ON,
	WHOLE,
	CUT,
};

struct reader {
	int fd;
	const struct tt_sink *sink;
	struct tt_error *error;
	uint64_t offset;	   /* of the chunk in hand */
	uint32_t number, previous; /* what its header must say */
	bool capturing, shut;
	uint64_t reached; /* a time that the open capture is known to have lasted to */
	ZSTD_DCtx *unpacker;
	struct tt_codec_history history;
	uint8_t packed[TT_MAX_CHUNK], content[TT_MAX_CHUNK];
};

static _Thread_local tt_trace_watcher *thread_watcher;

void tt_trace_watch(tt_trace_watcher *watcher)
{
	thread_watcher = watcher;
}

static void tell_watcher(const struct reader *reader, bool done)
{
	if (thread_watcher)
		thread_watcher(reader->fd, reader->offset, done);
}

/* Returns less than @size only at the end of the file. */
static ssize_t read_up_to(const struct reader *reader, void *data, size_t size)
{
	size_t done = 0;

	while (done < size) {
		ssize_t count = read(reader->fd, (char *)data + done, size - done);

		if (count > 0)
			done += count;
		else if (!count)
			break;
		else if (errno != EINTR)
			return tt_fail(reader->error, -errno, "%s", strerror(errno));
	}
	return (ssize_t)done;
}

static int read_exactly(const struct reader *reader, void *data, size_t size)
{
	ssize_t count = read_up_to(reader, data, size);

	if (count < 0)
		return (int)count;
	return (size_t)count < size ? CUT : GOES_ON;
}

static int damaged(const struct reader *reader, const char *how)
{
	if (!reader->number)
		return tt_fail(reader->error, -EBADMSG, "it is damaged at offset %" PRIu64 ": %s",
			       reader->offset, how);
	return tt_fail(reader->error, -EBADMSG,
		       "it is damaged at offset %" PRIu64 ": %s; the bytes before that can be read "
		       "as a trace of their own (head -c %" PRIu64 ")",
		       reader->offset, how, reader->offset);
}

static int read_header(struct reader *reader)
{
	struct tt_trace_header header;
	ssize_t count = read_up_to(reader, &header, sizeof(header));

	if (count <= 0)
		return count ? (int)count : tt_fail(reader->error, -EBADMSG, "it is empty");
	if (memcmp(header.magic, TT_TRACE_MAGIC, TT_MIN((size_t)count, sizeof(header.magic))) != 0)
		return tt_fail(reader->error, -EBADMSG,
			       "it is not a trace file; 'tensortap record -o FILE' makes one");
	if ((size_t)count < sizeof(header))
		return tt_fail(reader->error, -EBADMSG, "it is cut short within its header");
	if (header.checksum != tt_header_checksum(&header) || !header.version)
		return damaged(reader, "the file's header fails its check");
	if (le32toh(header.version) > TT_TRACE_VERSION)
		return tt_fail(reader->error, -EPROTONOSUPPORT,
			       "it is a trace of version %" PRIu32 ", and this tensortap reads up "
			       "to version %d; use a newer tensortap",
			       le32toh(header.version), TT_TRACE_VERSION);
	reader->previous = header.checksum;
	reader->offset = sizeof(header);
	return GOES_ON;
}

static int check_chunk_header(const struct reader *reader, const struct tt_chunk_header *header)
{
	if (header->checksum != tt_header_checksum(header))
		return damaged(reader, "a chunk's header fails its checksum");
	if (le32toh(header->number) > reader->number)
		return damaged(reader, "a chunk is missing or out of order");
	if (le32toh(header->number) < reader->number)
		return damaged(reader, "a chunk is repeated");
	if (header->previous != reader->previous)
		return damaged(reader, "a chunk belongs to another trace");
	if (le32toh(header->size) > TT_MAX_CHUNK)
		return damaged(reader, "a chunk is too large");
	return GOES_ON;
}

/* Keeps what it takes to end a capture that the file leaves open. */
static void follow_capture(struct reader *reader, const struct tt_item *item)
{
	if (item->type == TT_ITEM_CAPTURE_BEGIN) {
		reader->capturing = true;
		reader->shut = false;
		reader->reached = ((const struct tt_capture_begin_item *)item->data)->time;
	} else if (item->type == TT_ITEM_PROBED_UNTIL && !reader->shut) {
		const struct tt_probed_until_item *probed = item->data;

		reader->reached = TT_MAX(reader->reached, probed->time);
	} else if (item->type == TT_ITEM_WINDOW_SHUT) {
		reader->shut = true;
	} else if (item->type == TT_ITEM_CAPTURE_END) {
		reader->capturing = false;
	}
}

static int pass_on(void *context, const struct tt_item *item)
{
	struct reader *reader = context;

	if (item->type != TT_ITEM_RECORD)
		follow_capture(reader, item);
	return reader->sink->put(reader->sink->context, item);
}

static int explain(const struct reader *reader, int result)
{
	if (result == -EBADMSG)
		return damaged(reader, "a chunk holds an item that makes no sense");
	return result ? tt_fail(reader->error, result, "%s", strerror(-result)) : GOES_ON;
}

static int read_content(struct reader *reader, const struct tt_chunk_header *header)
{
	struct tt_sink sink = { pass_on, reader };
	size_t size = le32toh(header->size);
	int result = read_exactly(reader, reader->packed, size);

	if (result)
		return result;
	if (tt_checksum(reader->packed, size) != le32toh(header->content_checksum))
		return damaged(reader, "a chunk fails its checksum");
	size = ZSTD_decompressDCtx(reader->unpacker, reader->content, sizeof(reader->content),
				   reader->packed, size);
	if (ZSTD_isError(size))
		return damaged(reader, "a chunk cannot be decompressed");
	return explain(reader, tt_content_decode(&reader->history, reader->content, size, &sink));
}

static int read_chunk(struct reader *reader)
{
	struct tt_chunk_header header;
	int result = read_exactly(reader, &header, sizeof(header))
			     ?: check_chunk_header(reader, &header);

	if (!result && header.size)
		result = read_content(reader, &header);
	if (result)
		return result;
	reader->number++;
	reader->previous = header.checksum;
	reader->offset += sizeof(header) + le32toh(header.size);
	return header.size ? GOES_ON : WHOLE;
}

static int check_nothing_follows(const struct reader *reader)
{
	char byte;
	ssize_t count = read_up_to(reader, &byte, 1);

	return count > 0 ? damaged(reader, "more follows the end of the trace") : (int)count;
}

static int end_open_capture(const struct reader *reader)
{
	struct tt_capture_end_item item = { .time = reader->reached };

	if (!reader->capturing)
		return 0;
	return explain(reader, tt_sink_put(reader->sink, TT_ITEM_CAPTURE_END, &item, NULL));
}

static void free_reader(struct reader **reader)
{
	if (*reader)
		ZSTD_freeDCtx((*reader)->unpacker);
	tt_free(reader);
}

int tt_trace_read(int fd, const struct tt_sink *sink, struct tt_trace_ending *ending,
		  struct tt_error *error)
{
	tt_cleanup(free_reader) struct reader *reader = calloc(1, sizeof(*reader));
	int result;

	if (!reader)
		return tt_out_of_memory(error);
	reader->unpacker = ZSTD_createDCtx();
	if (!reader->unpacker)
		return tt_out_of_memory(error);
	reader->fd = fd;
	reader->sink = sink;
	reader->error = error;
	result = read_header(reader);
	while (result == GOES_ON) {
		tell_watcher(reader, false);
		result = read_chunk(reader);
	}
	tell_watcher(reader, true);
	*ending = (struct tt_trace_ending){ result == CUT || reader->capturing, reader->offset };
	if (result < 0)
		return result;
	return (result == WHOLE ? check_nothing_follows(reader) : 0) ?: end_open_capture(reader);
}
