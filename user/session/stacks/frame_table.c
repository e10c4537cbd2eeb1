/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "session/stacks/frame_table.h"

#include <stdio.h>

#include "base/clock.h"

#define MAX_TEXTS (1 << 16)
#define MAX_MODULES (1 << 14)

struct frame_key {
	uint32_t caller, text, line, flags, role;
};

struct tt_named_frame tt_name_native_frame(const struct tt_native_frame *frame)
{
	return (struct tt_named_frame){
		.function = frame->source->shown ?: frame->source->function,
		.file = frame->source->file,
		.line = frame->source->line,
		.flags = frame->own ? TT_FRAME_OWN : 0,
		.module = frame->module ? frame->module->text : NULL,
		.address = frame->offset,
	};
}

int tt_frame_table_note(struct tt_frame_table *table, const char *text)
{
	if (tt_names_find(&table->notes, text, strlen(text)))
		return 0;
	if (tt_names_add(&table->notes, text, strlen(text)) < 0)
		return -ENOMEM;
	tt_warn(table->warnings, text);
	return tt_sink_put(table->sink, TT_ITEM_STACK_NOTE,
			   &(struct tt_stack_note_item){ tt_now() }, text);
}

/* Returns the module's number, 0 for none, or a negative errno. */
static int intern_module(struct tt_frame_table *table, const char *text)
{
	size_t known = table->modules.by_number.count;
	int number =
		text ? tt_names_add_within(&table->modules, text, strlen(text), MAX_MODULES) : 0;

	if (table->modules.by_number.count == known)
		return number;
	return tt_sink_put(table->sink, TT_ITEM_MODULE, &(struct tt_module_item){ number }, text)
		       ?: number;
}

/* Returns the frame's number, 0 if there is no room for it, or a negative errno. */
static int intern_frame(struct tt_frame_table *table, struct frame_key key,
			const struct tt_named_frame *frame)
{
	struct tt_frame_item item = {
		.caller = key.caller, .line = key.line, .flags = key.flags, .role = key.role
	};
	int number = (int)tt_names_find(&table->frames, (const char *)&key, sizeof(key));

	if (number || !key.text)
		return number;
	if (table->frames.by_number.count >= TT_MAX_TABLE_FRAMES)
		return tt_frame_table_note(table,
					   "too many different stacks; new ones are left out");
	number = intern_module(table, frame->module);
	if (number < 0)
		return number;
	item.module = number;
	item.address = frame->address;
	number = tt_names_add(&table->frames, (const char *)&key, sizeof(key));
	if (number < 0)
		return number;
	item.number = number;
	return tt_sink_put(table->sink, TT_ITEM_FRAME, &item,
			   tt_names_text(&table->texts, key.text))
		       ?: number;
}

static int intern_text(struct tt_frame_table *table, const struct tt_named_frame *frame)
{
	char text[1024];

	snprintf(text, sizeof(text), "%.*s\n%s", (int)TT_MIN(strcspn(frame->function, "\n"), 400),
		 frame->function, frame->file);
	if (table->texts.by_number.count < MAX_TEXTS)
		return tt_names_add(&table->texts, text, strlen(text));
	return (int)tt_names_find(&table->texts, text, strlen(text))
		       ?: tt_frame_table_note(
				  table, "too many different functions; new stacks are left out");
}

/* Most of a stack is as it was the last time, and to compare is much cheaper than to hash. */
static int same_as_last(const struct tt_frame_table *table, uint32_t caller,
			const struct tt_named_frame *frame)
{
	uint32_t last = caller < table->last_callees.count ? table->last_callees.items[caller] : 0;
	const char *text, *newline;
	struct frame_key key;

	if (!last)
		return 0;
	memcpy(&key, tt_names_text(&table->frames, last), sizeof(key));
	if (key.line != frame->line || key.flags != frame->flags || key.role != frame->role)
		return 0;
	text = tt_names_text(&table->texts, key.text);
	newline = strchrnul(text, '\n');
	if (strncmp(text, frame->function, newline - text) != 0 ||
	    frame->function[newline - text] || strcmp(newline + 1, frame->file) != 0)
		return 0;
	return (int)last;
}

static int intern_callee(struct tt_frame_table *table, uint32_t caller,
			 const struct tt_named_frame *frame)
{
	int number = intern_text(table, frame);

	if (number > 0)
		number = intern_frame(table,
				      (struct frame_key){ caller, number, frame->line, frame->flags,
							  frame->role },
				      frame);
	if (number > 0 && !tt_vector_extend(&table->last_callees, caller + 1))
		table->last_callees.items[caller] = number;
	return number;
}

int tt_frame_table_intern(struct tt_frame_table *table, const struct tt_named_frame *frames,
			  size_t count, uint32_t *stack)
{
	while (!table->keeps_none && count--) {
		const struct tt_named_frame *frame = &frames[count];
		int number =
			same_as_last(table, *stack, frame) ?: intern_callee(table, *stack, frame);

		*stack = TT_MAX(number, 0);
		if (number <= 0)
			return number;
	}
	return 0;
}

void tt_frame_table_clear(struct tt_frame_table *table)
{
	tt_names_clear(&table->texts);
	tt_names_clear(&table->frames);
	tt_vector_clear(&table->last_callees);
	tt_names_clear(&table->modules);
	tt_names_clear(&table->notes);
}
