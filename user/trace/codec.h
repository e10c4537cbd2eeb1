/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Between items and the content of a chunk. Either side starts as all zeros. */
#pragma once

#include <zstd.h>

#include "trace/members.h"

/* Apart, what repeats in one column is not broken up by the noise in another. */
enum tt_codec_column {
	TT_COLUMN_SHAPES,
	TT_COLUMN_VALUES,
	TT_COLUMN_TIMES,
	TT_COLUMN_COUNT
};

#define TT_MAX_RECORD \
	(sizeof(struct tt_record) + TT_MAX_VALUES * sizeof(uint64_t) + TT_LONG_ATTACHMENT)

union tt_record_room {
	struct tt_record record;
	char bytes[TT_MAX_RECORD];
};

/* These are part of the format. */
#define TT_THREAD_SLOTS 256
#define TT_SITE_SLOTS 4096
#define TT_SLOT_VALUES 16

/* What records are stored as differences from. Those that share a slot only cost more bytes. */
struct tt_codec_history {
	uint64_t time;
	uint32_t process, thread, losses;
	uint64_t frames[TT_THREAD_SLOTS];
	uint64_t values[TT_SITE_SLOTS][TT_SLOT_VALUES];
};

struct tt_encoder {
	struct tt_codec_history history;
	tt_buffer columns[TT_COLUMN_COUNT];
	ZSTD_CCtx *packer;
	tt_buffer content, packed; /* the last chunk, before and after compression */
};

/* Fails with -EINVAL or -E2BIG on an item that cannot be stored, and with -ENOMEM. */
int tt_encoder_put(struct tt_encoder *encoder, const struct tt_item *item);

static inline size_t tt_encoder_pending(const struct tt_encoder *encoder)
{
	size_t size = 0;

	for (size_t i = 0; i < TT_COLUMN_COUNT; i++)
		size += encoder->columns[i].count;
	return size;
}

/* Replaces its content by all that was put since the last call. The second also compresses it. */
int tt_encoder_take(struct tt_encoder *encoder);
int tt_encoder_pack(struct tt_encoder *encoder);

void tt_encoder_clear(struct tt_encoder *encoder);

/* Puts the items of one chunk into @sink. Fails with -EBADMSG, or as @sink does. */
int tt_content_decode(struct tt_codec_history *history, const uint8_t *content, size_t size,
		      const struct tt_sink *sink);
