/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "trace/codec.h"

#define LEVEL 1
#define MAX_TEXT (1U << 20)
#define MAX_ENCODED_RECORD (2 * TT_MAX_RECORD)

_Static_assert(TT_MAX_VALUES <= TT_SLOT_VALUES, "more values need a new version of the format");

/* The first number of an item. For a record, it says which of the rare parts follow. */
enum head {
	NO_RECORD = TT_BIT(0), /* the other bits are the item's type */
	HAS_THREAD = TT_BIT(1),
	HAS_LOSSES = TT_BIT(2),
	HAS_KIND = TT_BIT(3),
	HAS_UNREADABLE = TT_BIT(4),
	HAS_ATTACHMENT = TT_BIT(5),
	LACKS_ATTACHMENT = TT_BIT(6), /* it was unreadable */
	HEAD_LIMIT = TT_BIT(7),
};

static uint64_t *last_frame(struct tt_codec_history *history)
{
	return &history->frames[history->thread % TT_THREAD_SLOTS];
}

static uint64_t *last_values(struct tt_codec_history *history, uint32_t site)
{
	return history->values[(site + history->thread * 61) % TT_SITE_SLOTS];
}

static unsigned int head_of(const struct tt_codec_history *history, const struct tt_record *record)
{
	bool same = record->process == history->process && record->thread == history->thread;

	return (same ? 0 : HAS_THREAD) | (record->losses != history->losses ? HAS_LOSSES : 0) |
	       (record->kind ? HAS_KIND : 0) |
	       (record->unreadable & ~TT_UNREADABLE_ATTACHMENT ? HAS_UNREADABLE : 0) |
	       (record->attached ? HAS_ATTACHMENT : 0) |
	       (record->unreadable & TT_UNREADABLE_ATTACHMENT ? LACKS_ATTACHMENT : 0);
}

static void encode_shape(struct tt_codec_history *history, const struct tt_record *record,
			 tt_buffer *out)
{
	unsigned int head = head_of(history, record);

	tt_buffer_put(out, head);
	if (head & HAS_THREAD) {
		tt_buffer_put(out, history->process = record->process);
		tt_buffer_put(out, history->thread = record->thread);
	}
	if (head & HAS_LOSSES)
		tt_buffer_put(out, history->losses = record->losses);
	if (head & HAS_KIND)
		tt_buffer_put(out, record->kind);
	if (head & HAS_UNREADABLE)
		tt_buffer_put(out, record->unreadable & ~TT_UNREADABLE_ATTACHMENT);
	tt_buffer_put(out, record->site);
	tt_buffer_put(out, record->count);
	tt_buffer_put_step(out, last_frame(history), record->frame);
	if (head & HAS_ATTACHMENT) {
		tt_buffer_put(out, record->attached);
		tt_buffer_append(out, record->values + record->count, record->attached);
	}
}

static void decode_rare_parts(struct tt_codec_history *history, unsigned int head,
			      struct tt_cursor *in, struct tt_record *record)
{
	if (head & HAS_THREAD) {
		history->process = tt_cursor_get(in, UINT32_MAX);
		history->thread = tt_cursor_get(in, UINT32_MAX);
	}
	if (head & HAS_LOSSES)
		history->losses = tt_cursor_get(in, UINT32_MAX);
	if (head & HAS_KIND)
		record->kind = tt_cursor_get(in, UINT8_MAX);
	if (head & HAS_UNREADABLE)
		record->unreadable = tt_cursor_get(in, TT_UNREADABLE_ATTACHMENT - 1);
	if (head & LACKS_ATTACHMENT)
		record->unreadable |= TT_UNREADABLE_ATTACHMENT;
}

static void decode_shape(struct tt_codec_history *history, unsigned int head, struct tt_cursor *in,
			 struct tt_record *record)
{
	*record = (struct tt_record){};
	if (head)
		decode_rare_parts(history, head, in, record);
	record->process = history->process;
	record->thread = history->thread;
	record->losses = history->losses;
	record->site = tt_cursor_get(in, UINT32_MAX);
	record->count = tt_cursor_get(in, TT_MAX_VALUES);
	record->frame = tt_cursor_get_step(in, last_frame(history));
	if (head & HAS_ATTACHMENT) {
		struct tt_cursor bytes = tt_cursor_take(in, tt_cursor_get(in, TT_LONG_ATTACHMENT));

		record->attached = tt_cursor_left(&bytes);
		memcpy(record->values + record->count, bytes.next, record->attached);
	}
}

static int encode_record(struct tt_encoder *encoder, const struct tt_item *item)
{
	const struct tt_record *record = item->data;
	struct tt_codec_history *history = &encoder->history;
	tt_buffer *columns = encoder->columns;
	uint64_t *last;

	if (item->size < sizeof(*record) || record->count > TT_MAX_VALUES ||
	    record->attached > TT_LONG_ATTACHMENT || item->size < tt_record_size(record))
		return -EINVAL;
	for (size_t i = 0; i < TT_COLUMN_COUNT; i++)
		if (tt_vector_reserve(&columns[i], columns[i].count + MAX_ENCODED_RECORD))
			return -ENOMEM;
	encode_shape(history, record, &columns[TT_COLUMN_SHAPES]);
	last = last_values(history, record->site);
	for (size_t i = 0; i < record->count; i++)
		tt_buffer_put_step(&columns[TT_COLUMN_VALUES], &last[i], record->values[i]);
	tt_buffer_put_step(&columns[TT_COLUMN_TIMES], &history->time, record->time);
	return 0;
}

static bool any_failed(const struct tt_cursor *columns)
{
	return columns[TT_COLUMN_SHAPES].failed || columns[TT_COLUMN_VALUES].failed ||
	       columns[TT_COLUMN_TIMES].failed;
}

static int decode_record(struct tt_codec_history *history, uint64_t head, struct tt_cursor *columns,
			 struct tt_record *record, const struct tt_sink *sink)
{
	uint64_t *last;

	decode_shape(history, head, &columns[TT_COLUMN_SHAPES], record);
	last = last_values(history, record->site);
	for (size_t i = 0; i < record->count; i++)
		record->values[i] = tt_cursor_get_step(&columns[TT_COLUMN_VALUES], &last[i]);
	record->time = tt_cursor_get_step(&columns[TT_COLUMN_TIMES], &history->time);
	if (head >= HEAD_LIMIT || any_failed(columns))
		return -EBADMSG;
	return sink->put(sink->context,
			 &(struct tt_item){ TT_ITEM_RECORD, record, tt_record_size(record), NULL });
}

static int encode_other(const struct tt_item *item, tt_buffer *out)
{
	size_t size = tt_members_size(item->type);
	size_t text_size = item->text ? strlen(item->text) + 1 : 0;

	if (!size || item->size < size)
		return -EINVAL;
	if (text_size > MAX_TEXT || size > sizeof(union tt_item_room))
		return -E2BIG;
	if (tt_vector_reserve(out, out->count + TT_MAX_MEMBERS_SIZE + text_size))
		return -ENOMEM;
	tt_buffer_put(out, item->type << 1 | NO_RECORD);
	tt_members_encode(item->type, item->data, out);
	tt_buffer_put(out, text_size);
	tt_buffer_append(out, item->text, text_size);
	return 0;
}

static int decode_other(enum tt_item_type type, struct tt_cursor *in, const struct tt_sink *sink)
{
	union tt_item_room room;
	struct tt_item item = { type, &room, tt_members_size(type), NULL };
	struct tt_cursor text;

	if (tt_members_decode(type, in, &room))
		return -EBADMSG;
	text = tt_cursor_take(in, tt_cursor_get(in, MAX_TEXT));
	if (text.failed)
		return -EBADMSG;
	if (tt_cursor_left(&text)) {
		if (memchr(text.next, 0, tt_cursor_left(&text)) != text.end - 1)
			return -EBADMSG;
		item.text = (const char *)text.next;
	}
	return sink->put(sink->context, &item);
}

int tt_encoder_put(struct tt_encoder *encoder, const struct tt_item *item)
{
	return item->type == TT_ITEM_RECORD
		       ? encode_record(encoder, item)
		       : encode_other(item, &encoder->columns[TT_COLUMN_SHAPES]);
}

int tt_encoder_take(struct tt_encoder *encoder)
{
	tt_buffer *content = &encoder->content;
	size_t size = tt_encoder_pending(encoder) + (size_t)TT_COLUMN_COUNT * TT_MAX_VARINT;

	if (tt_vector_reserve(content, size))
		return -ENOMEM;
	content->count = 0;
	for (size_t i = 0; i < TT_COLUMN_COUNT; i++) {
		tt_buffer *column = &encoder->columns[i];

		tt_buffer_put(content, column->count);
		tt_buffer_append(content, column->items, column->count);
		column->count = 0;
	}
	return 0;
}

int tt_encoder_pack(struct tt_encoder *encoder)
{
	tt_buffer *content = &encoder->content, *packed = &encoder->packed;

	encoder->packer = encoder->packer ?: ZSTD_createCCtx();
	if (!encoder->packer || tt_encoder_take(encoder) ||
	    tt_vector_reserve(packed, ZSTD_compressBound(content->count)))
		return -ENOMEM;
	packed->count = ZSTD_compressCCtx(encoder->packer, packed->items, packed->capacity,
					  content->items, content->count, LEVEL);
	return ZSTD_isError(packed->count) ? -ENOMEM : 0;
}

void tt_encoder_clear(struct tt_encoder *encoder)
{
	ZSTD_freeCCtx(TT_TAKE(encoder->packer));
	tt_vector_clear(&encoder->content);
	tt_vector_clear(&encoder->packed);
	for (size_t i = 0; i < TT_COLUMN_COUNT; i++)
		tt_vector_clear(&encoder->columns[i]);
}

int tt_content_decode(struct tt_codec_history *history, const uint8_t *content, size_t size,
		      const struct tt_sink *sink)
{
	struct tt_cursor whole = { content, content + size, false }, columns[TT_COLUMN_COUNT];
	struct tt_cursor *shapes = &columns[TT_COLUMN_SHAPES];
	union tt_record_room room;

	for (size_t i = 0; i < TT_COLUMN_COUNT; i++)
		columns[i] = tt_cursor_take(&whole, tt_cursor_get(&whole, size));
	if (whole.failed || tt_cursor_left(&whole))
		return -EBADMSG;
	while (tt_cursor_left(shapes)) {
		uint64_t head = tt_cursor_get(shapes, UINT16_MAX);
		int result = head & NO_RECORD
				     ? decode_other(head >> 1, shapes, sink)
				     : decode_record(history, head, columns, &room.record, sink);

		if (result)
			return result;
	}
	for (size_t i = 0; i < TT_COLUMN_COUNT; i++)
		if (tt_cursor_left(&columns[i]))
			return -EBADMSG;
	return 0;
}
