/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The frame of a trace file, as in docs/reference/trace-file.md. All numbers are little-endian. */
#pragma once

#include <endian.h>
#include <zlib.h>

#include "base/common.h"

#define TT_TRACE_MAGIC "\x89TTAP\r\n\x1a"
#define TT_TRACE_VERSION 2

/* The most that a chunk may hold, packed or not. */
#define TT_MAX_CHUNK (4U << 20)

/* The same in every version. */
struct tt_trace_header {
	uint8_t magic[8];
	uint32_t version;
	uint32_t checksum;
};

/* One with no content ends the trace. */
struct tt_chunk_header {
	uint32_t number;   /* from 0 */
	uint32_t previous; /* the checksum of the header before this one */
	uint32_t size;	   /* of the zstd frame that follows */
	uint32_t content_checksum;
	uint32_t checksum;
};

static inline uint32_t tt_checksum(const void *data, size_t size)
{
	return crc32_z(0, data, size);
}

/* What belongs in the last field of either header. */
#define tt_header_checksum(header) \
	htole32(tt_checksum(header, sizeof(*(header)) - sizeof((header)->checksum)))
