/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "session/stacks/stacks.h"

#include <stdio.h>

#include "base/clock.h"
#include "session/attach/cover.h"
#include "session/stacks/native.h"

#define MAX_FRAMES (1 << 19)
#define MAX_TEXTS (1 << 16)
#define MAX_PENDING 1024

/* Copies of the records that came ahead of a hit. */
struct pending {
	struct tt_record *python, *native;
};

struct frame_key {
	uint32_t caller, text, line, flags;
};

int tt_stacker_note(struct tt_stacker *stacker, const char *text)
{
	if (tt_names_find(&stacker->notes, text, strlen(text)))
		return 0;
	if (tt_names_add(&stacker->notes, text, strlen(text)) < 0)
		return -ENOMEM;
	tt_cover_warn(stacker->tracer, text);
	return tt_sink_put(&stacker->tracer->sink, TT_ITEM_STACK_NOTE,
			   &(struct tt_stack_note_item){ tt_now() }, text);
}

/* Returns the frame's number, 0 if there is no room for it, or a negative errno. */
static int intern_frame(struct tt_stacker *stacker, struct frame_key key)
{
	struct tt_frame_item item = { .caller = key.caller, .line = key.line, .flags = key.flags };
	int number = (int)tt_names_find(&stacker->frames, (const char *)&key, sizeof(key));

	if (number || !key.text)
		return number;
	if (stacker->frames.by_number.count >= MAX_FRAMES)
		return tt_stacker_note(stacker, "too many different stacks; new ones are left out");
	number = tt_names_add(&stacker->frames, (const char *)&key, sizeof(key));
	if (number < 0)
		return number;
	item.number = number;
	return tt_sink_put(&stacker->tracer->sink, TT_ITEM_FRAME, &item,
			   tt_names_text(&stacker->texts, key.text))
		       ?: number;
}

static int intern_text(struct tt_stacker *stacker, const struct tt_named_frame *frame)
{
	char text[1024];

	snprintf(text, sizeof(text), "%.*s\n%s", (int)TT_MIN(strcspn(frame->function, "\n"), 400),
		 frame->function, frame->file);
	if (stacker->texts.by_number.count < MAX_TEXTS)
		return tt_names_add(&stacker->texts, text, strlen(text));
	return (int)tt_names_find(&stacker->texts, text, strlen(text))
		       ?: tt_stacker_note(stacker,
					  "too many different functions; new stacks are left out");
}

int tt_stacker_intern(struct tt_stacker *stacker, const struct tt_named_frame *frames, size_t count,
		      uint32_t *stack)
{
	while (count--) {
		const struct tt_named_frame *frame = &frames[count];
		int number = intern_text(stacker, frame);

		if (number > 0)
			number = intern_frame(
				stacker,
				(struct frame_key){ *stack, number, frame->line, frame->flags });
		*stack = TT_MAX(number, 0);
		if (number <= 0)
			return number;
	}
	return 0;
}

static size_t size_of(const struct tt_record *record)
{
	return sizeof(*record) + record->count * sizeof(uint64_t) + record->attached;
}

static void forget(struct tt_stacker *stacker, struct pending *pending)
{
	free(pending->python);
	free(pending->native);
	tt_map_remove(&stacker->pending, pending);
}

static uint64_t thread_key(const struct tt_record *record)
{
	return (uint64_t)record->process << 32 | record->thread;
}

static int keep(struct tt_stacker *stacker, const struct tt_record *record)
{
	struct tt_record **copy;
	struct pending *pending;

	if (tt_map_count(&stacker->pending) >= MAX_PENDING)
		forget(stacker, tt_map_oldest(&stacker->pending));
	pending = tt_map_obtain(&stacker->pending, thread_key(record), sizeof(*pending));
	if (!pending)
		return -ENOMEM;
	copy = record->kind == TT_RECORD_PYTHON_STACK ? &pending->python : &pending->native;
	free(*copy);
	*copy = malloc(size_of(record));
	if (!*copy)
		return -ENOMEM;
	memcpy(*copy, record, size_of(record));
	return 0;
}

/* After a loss, the stack may be that of the hit that was lost. */
static bool belongs_to(const struct tt_record *stack, const struct tt_record *hit)
{
	return stack && stack->losses == hit->losses && stack->site == hit->site;
}

static int announce(struct tt_stacker *stacker, const struct tt_record *hit)
{
	struct pending *pending = tt_map_find(&stacker->pending, thread_key(hit));
	struct tt_record_stack_item at = { 0 };
	int result = 0;

	if (!pending)
		return 0;
	if (belongs_to(pending->python, hit))
		result = tt_pythons_intern(stacker->tracer, pending->python, &at.stack);
	if (!result && belongs_to(pending->native, hit))
		result = tt_native_add_frames(stacker->tracer, pending->native, &at.stack);
	forget(stacker, pending);
	if (result || !at.stack)
		return result;
	return tt_sink_put(&stacker->tracer->sink, TT_ITEM_RECORD_STACK, &at, NULL);
}

static int put(void *context, const struct tt_item *item)
{
	struct tt_stacker *stacker = context;
	const struct tt_sink *next = &stacker->tracer->sink;
	const struct tt_record *record = item->data;

	if (item->type != TT_ITEM_RECORD)
		return next->put(next->context, item);
	switch (record->kind) {
	case TT_RECORD_PYTHON_STACK:
	case TT_RECORD_NATIVE_STACK:
		return keep(stacker, record);
	case TT_RECORD_PYTHON_CODE:
		return tt_pythons_put_code(stacker->tracer, record);
	case TT_RECORD_HIT:
		return announce(stacker, record) ?: next->put(next->context, item);
	default:
		return next->put(next->context, item);
	}
}

struct tt_sink tt_stacker_sink(struct tt_stacker *stacker)
{
	return (struct tt_sink){ put, stacker };
}

void tt_stacker_clear(struct tt_stacker *stacker)
{
	tt_map_each(struct pending, pending, &stacker->pending)
		forget(stacker, pending);
	tt_map_clear(&stacker->pending);
	tt_names_clear(&stacker->texts);
	tt_names_clear(&stacker->frames);
	tt_names_clear(&stacker->notes);
}
