/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "trace/writer.h"

#include <limits.h>
#include <poll.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "trace/codec.h"
#include "trace/format.h"

/* Small enough that the ring does not fill while one is packed. */
#define CHUNK_SIZE (512U << 10)

#define FLUSH_INTERVAL (800 * TT_MILLISECOND)
#define PIPE_TIMEOUT_MS 5000

struct tt_writer {
	int fd;
	bool may_stall;
	bool finished;
	int failure;
	uint64_t flushed_at;
	uint32_t number, previous; /* for the header of the next chunk */
	struct tt_encoder encoder;
};

/* A launched command may be waiting for us, so a pipe that nobody reads is given up. */
static ssize_t write_some(const struct tt_writer *writer, const void *data, size_t size)
{
	ssize_t written;

	if (writer->may_stall) {
		struct pollfd room = { .fd = writer->fd, .events = POLLOUT };
		int ready = poll(&room, 1, PIPE_TIMEOUT_MS);

		if (ready <= 0)
			return ready ? -errno : -ETIME;
		size = TT_MIN(size, PIPE_BUF);
	}
	written = write(writer->fd, data, size);
	if (written < 0)
		return -errno;
	return written ?: -EIO;
}

static int write_all(const struct tt_writer *writer, const void *data, size_t size)
{
	for (size_t done = 0; done < size;) {
		ssize_t written = write_some(writer, (const char *)data + done, size - done);

		if (written > 0)
			done += written;
		else if (written != -EINTR)
			return (int)written;
	}
	return 0;
}

static int write_chunk(struct tt_writer *writer, const void *packed, size_t size)
{
	struct tt_chunk_header header = { .number = htole32(writer->number++),
					  .previous = writer->previous,
					  .size = htole32(size),
					  .content_checksum = htole32(tt_checksum(packed, size)) };

	writer->previous = header.checksum = tt_header_checksum(&header);
	return write_all(writer, &header, sizeof(header)) ?: write_all(writer, packed, size);
}

int tt_writer_new(int fd, struct tt_writer **out)
{
	struct tt_writer *writer = calloc(1, sizeof(*writer));
	struct tt_trace_header header = { .version = htole32(TT_TRACE_VERSION) };
	struct stat status;

	if (!writer)
		return -ENOMEM;
	writer->fd = fd;
	writer->may_stall = !fstat(fd, &status) && !S_ISREG(status.st_mode);
	memcpy(header.magic, TT_TRACE_MAGIC, sizeof(header.magic));
	writer->previous = header.checksum = tt_header_checksum(&header);
	writer->failure = write_all(writer, &header, sizeof(header));
	*out = writer;
	return 0;
}

static int put(void *context, const struct tt_item *item)
{
	struct tt_writer *writer = context;

	if (writer->failure || writer->finished)
		return 0;
	writer->failure = tt_encoder_put(&writer->encoder, item);
	if (tt_encoder_pending(&writer->encoder) >= CHUNK_SIZE)
		tt_writer_flush(writer);
	return 0;
}

struct tt_sink tt_writer_sink(struct tt_writer *writer)
{
	return (struct tt_sink){ put, writer };
}

int tt_writer_flush(struct tt_writer *writer)
{
	struct tt_encoder *encoder = &writer->encoder;

	if (!writer->failure && tt_encoder_pending(encoder))
		writer->failure = tt_encoder_pack(encoder)
					  ?: write_chunk(writer, encoder->packed.items,
							 encoder->packed.count);
	return writer->failure;
}

int tt_writer_tick(struct tt_writer *writer, uint64_t now)
{
	if (now - writer->flushed_at < FLUSH_INTERVAL)
		return writer->failure;
	writer->flushed_at = now;
	return tt_writer_flush(writer);
}

int tt_writer_finish(struct tt_writer *writer)
{
	if (!writer->finished)
		writer->failure = tt_writer_flush(writer) ?: write_chunk(writer, "", 0);
	writer->finished = true;
	return writer->failure;
}

void tt_writer_free(struct tt_writer **writer)
{
	if (*writer)
		tt_encoder_clear(&(*writer)->encoder);
	tt_free(writer);
}
