/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "session/stacks/symbolizer.h"

#define MAX_PENDING 1024

/* Copies of the records that came ahead of a hit. */
struct pending {
	struct tt_record *python, *native;
};

int tt_symbolizer_learn(struct tt_symbolizer *symbolizer, uint32_t process, pid_t pid,
			const tt_mappings *mappings, struct tt_python *python)
{
	tt_unwinder_learn(&symbolizer->unwinder, symbolizer->python.catalog, process, pid,
			  mappings);
	return tt_python_cache_find(&symbolizer->python, process, pid, mappings, python);
}

static void forget_code(void *capture, uint64_t key)
{
	tt_capture_forget_code(capture, key);
}

int tt_symbolizer_attach_python(struct tt_symbolizer *symbolizer, uint32_t process, pid_t pid,
				const tt_mappings *mappings)
{
	struct tt_python python;
	int found = tt_python_cache_find(&symbolizer->python, process, pid, mappings, &python);

	if (found > 0 && tt_capture_set_python(symbolizer->capture, process, &python))
		return tt_frame_table_note(
			&symbolizer->frames,
			"no Python frames from some processes: there are too many");
	return TT_MIN(found, 0);
}

int tt_symbolizer_attach(struct tt_symbolizer *symbolizer, uint32_t process, pid_t pid,
			 const tt_mappings *mappings)
{
	tt_unwinder_learn(&symbolizer->unwinder, symbolizer->python.catalog, process, pid,
			  mappings);
	symbolizer->python.forget = forget_code;
	symbolizer->python.context = symbolizer->keys.capture = symbolizer->capture;
	symbolizer->keys.unwinder = &symbolizer->unwinder;
	symbolizer->keys.python = &symbolizer->python;
	tt_stack_keys_note_code(&symbolizer->keys, process);
	return tt_symbolizer_attach_python(symbolizer, process, pid, mappings);
}

int tt_symbolizer_note_warnings(struct tt_symbolizer *symbolizer)
{
	const char *warning;
	int result = 0;

	while (!result && (warning = tt_images_next_warning(&symbolizer->unwinder.images)))
		result = tt_frame_table_note(&symbolizer->frames, warning);
	return result;
}

/* Under Python frames, the interpreter's own and those beyond them would only repeat the story. */
int tt_symbolizer_intern_native(struct tt_symbolizer *symbolizer,
				const struct tt_native_stack *native, uint32_t *stack)
{
	struct tt_named_frame frames[TT_MAX_NATIVE_FRAMES];
	size_t count = 0;

	for (; count < native->count && !(*stack && native->frames[count].interpreter); count++)
		frames[count] = tt_name_native_frame(&native->frames[count]);
	return tt_symbolizer_note_warnings(symbolizer)
		       ?: tt_frame_table_intern(&symbolizer->frames, frames, count, stack);
}

static int intern_native_record(struct tt_symbolizer *symbolizer, const struct tt_record *record,
				uint32_t *stack)
{
	struct tt_snapshot snapshot = {
		.time = record->time,
		.instruction = record->values[TT_NATIVE_INSTRUCTION],
		.stack_pointer = record->values[TT_NATIVE_STACK_POINTER],
		.frame_pointer = record->values[TT_NATIVE_FRAME_POINTER],
		.start = record->values[TT_NATIVE_START],
		.bytes = record->values + TT_NATIVE_VALUES,
		.size = record->attached,
	};
	struct tt_native_stack native;

	tt_unwind(&symbolizer->unwinder, record->process, &snapshot, &native);
	return tt_symbolizer_intern_native(symbolizer, &native, stack);
}

static void forget(struct tt_symbolizer *symbolizer, struct pending *pending)
{
	free(pending->python);
	free(pending->native);
	tt_map_remove(&symbolizer->pending, pending);
}

static uint64_t thread_key(const struct tt_record *record)
{
	return (uint64_t)record->process << 32 | record->thread;
}

static int keep(struct tt_symbolizer *symbolizer, const struct tt_record *record)
{
	struct tt_record **copy;
	struct pending *pending;

	if (tt_map_count(&symbolizer->pending) >= MAX_PENDING)
		forget(symbolizer, tt_map_oldest(&symbolizer->pending));
	pending = tt_map_obtain(&symbolizer->pending, thread_key(record), sizeof(*pending));
	if (!pending)
		return -ENOMEM;
	copy = record->kind == TT_RECORD_PYTHON_STACK ? &pending->python : &pending->native;
	free(*copy);
	*copy = malloc(tt_record_size(record));
	if (!*copy)
		return -ENOMEM;
	memcpy(*copy, record, tt_record_size(record));
	return 0;
}

/* After a loss, the stack may be that of the hit that was lost. */
static bool belongs_to(const struct tt_record *stack, const struct tt_record *hit)
{
	return stack && stack->losses == hit->losses && stack->site == hit->site;
}

static int put_stack(struct tt_symbolizer *symbolizer, const struct tt_record *hit)
{
	struct pending *pending = tt_map_find(&symbolizer->pending, thread_key(hit));
	struct tt_record_stack_item at = { 0 };
	int result = 0;

	if (!pending)
		return 0;
	if (belongs_to(pending->python, hit))
		result = tt_python_cache_intern(
			&symbolizer->python, (const void *)pending->python->values,
			pending->python->attached / sizeof(struct tt_python_frame), &at.stack);
	if (!result && belongs_to(pending->native, hit))
		result = intern_native_record(symbolizer, pending->native, &at.stack);
	forget(symbolizer, pending);
	if (result || !at.stack)
		return result;
	return tt_sink_put(symbolizer->frames.sink, TT_ITEM_RECORD_STACK, &at, NULL);
}

/* The keys mean nothing in a trace, so the hit goes on without them. */
static int put_keyed_hit(struct tt_symbolizer *symbolizer, const struct tt_record *hit)
{
	const struct tt_sink *next = symbolizer->frames.sink;
	union {
		struct tt_record record;
		char room[sizeof(*hit) + TT_MAX_VALUES * sizeof(uint64_t)];
	} plain;
	struct tt_item item = { TT_ITEM_RECORD, &plain,
				tt_record_size(hit) - TT_KEYS * sizeof(uint64_t), NULL };
	struct tt_record_stack_item at;
	int result = tt_stack_keys_find(&symbolizer->keys, hit, &at.stack)
			     ?: tt_symbolizer_note_warnings(symbolizer);

	if (!result && at.stack)
		result = tt_sink_put(next, TT_ITEM_RECORD_STACK, &at, NULL);
	memcpy(&plain, hit, item.size);
	plain.record.count -= TT_KEYS;
	plain.record.unreadable &= ~TT_STACK_KEYS;
	return result ?: next->put(next->context, &item);
}

static int put(void *context, const struct tt_item *item)
{
	struct tt_symbolizer *symbolizer = context;
	const struct tt_sink *next = symbolizer->frames.sink;
	const struct tt_record *record = item->data;

	if (item->type != TT_ITEM_RECORD)
		return next->put(next->context, item);
	switch (record->kind) {
	case TT_RECORD_PYTHON_STACK:
	case TT_RECORD_NATIVE_STACK:
		return keep(symbolizer, record);
	case TT_RECORD_PYTHON_CODE:
		return tt_python_cache_put_code(&symbolizer->python, record);
	case TT_RECORD_PYTHON_KEY:
	case TT_RECORD_NATIVE_KEY:
		return tt_stack_keys_explain(&symbolizer->keys, record);
	case TT_RECORD_HIT:
		if (record->unreadable & TT_STACK_KEYS)
			return put_keyed_hit(symbolizer, record);
		return put_stack(symbolizer, record) ?: next->put(next->context, item);
	default:
		return next->put(next->context, item);
	}
}

struct tt_sink tt_symbolizer_sink(struct tt_symbolizer *symbolizer)
{
	return (struct tt_sink){ put, symbolizer };
}

void tt_symbolizer_clear(struct tt_symbolizer *symbolizer)
{
	tt_map_each(struct pending, pending, &symbolizer->pending)
		forget(symbolizer, pending);
	tt_map_clear(&symbolizer->pending);
	tt_stack_keys_clear(&symbolizer->keys);
	tt_frame_roles_free(&symbolizer->roles);
	tt_unwinder_clear(&symbolizer->unwinder);
	tt_python_cache_clear(&symbolizer->python);
	tt_frame_table_clear(&symbolizer->frames);
}
