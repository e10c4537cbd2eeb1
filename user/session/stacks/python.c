/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "session/stacks/python.h"

#include "base/clock.h"
#include "base/files.h"
#include "symbols/owner.h"
#include "symbols/python_code.h"
#include "symbols/python_interpreter.h"

#define MAX_FILES 4096
#define MAX_CODE_BYTES (32 << 20)
#define MAX_STACKS (1 << 16)

static int examine(struct tt_python_cache *cache, const struct tt_mapping *mapping, int file,
		   uint32_t number)
{
	struct tt_python python, *kept;
	struct tt_error cause, warning;
	int result = tt_interpreter_find(file, &python, &cause);

	if (result == -ENOENT)
		return 0;
	if (result) {
		tt_error_set(&warning, "no Python frames from %s: %s", mapping->file,
			     cause.message);
		return tt_frame_table_note(cache->frames, warning.message);
	}
	kept = tt_map_obtain(&cache->interpreters, number, sizeof(*kept));
	if (!kept)
		return -ENOMEM;
	*kept = python;
	return 0;
}

/* Returns the number of the mapped file, once it has been examined; or 0, or a negative errno. */
static int file_number(struct tt_python_cache *cache, pid_t pid, const struct tt_mapping *mapping)
{
	struct tt_names *files = &cache->files;
	tt_autoclose int file = tt_mapping_open(pid, mapping);
	struct tt_content_key key;
	int number;

	if (tt_content_key_of(file, &key))
		return 0;
	number = (int)tt_names_find(files, key.text, strlen(key.text));
	if (number)
		return number;
	if (files->by_number.count == MAX_FILES)
		return tt_frame_table_note(
			cache->frames,
			"too many different programs; new ones have no Python frames");
	number = tt_names_add(files, key.text, strlen(key.text));
	if (number < 0)
		return number;
	return examine(cache, mapping, file, number) ?: number;
}

int tt_python_cache_find(struct tt_python_cache *cache, uint32_t process, pid_t pid,
			 const tt_mappings *mappings, struct tt_python *python)
{
	tt_vector_each(mapping, mappings) {
		const struct tt_python *found;
		int number;

		if (!mapping->executable &&
		    strncmp(mapping->file, "libpython", strlen("libpython")) != 0)
			continue;
		number = file_number(cache, pid, mapping);
		if (number < 0)
			return number;
		found = tt_map_find(&cache->interpreters, number);
		if (!found)
			continue;
		*python = *found;
		python->runtime += mapping->start - mapping->offset;
		python->code_type += mapping->start - mapping->offset;
		python->salt = tt_now() << 20 ^ process;
		return 1;
	}
	return 0;
}

static size_t weight_of(const struct tt_code *code)
{
	return code->lines_size + sizeof(struct tt_python_code);
}

static uint32_t flags_of(const struct tt_python_cache *cache, const struct tt_code *code)
{
	static const uint32_t flags[] = {
		[TT_OWNER_USER] = TT_FRAME_OWN, [TT_OWNER_PACKAGE] = TT_FRAME_PACKAGE
	};

	return TT_FRAME_PYTHON | flags[tt_python_owner(cache->catalog, code->file, code->name)];
}

int tt_python_cache_put_code(struct tt_python_cache *cache, const struct tt_record *record)
{
	const struct tt_python_code *copy = (const void *)record->values;
	struct tt_code *code;

	if (tt_map_find(&cache->codes, copy->key))
		return 0;
	while (cache->code_bytes > MAX_CODE_BYTES) {
		code = tt_map_oldest(&cache->codes);
		tt_capture_forget_code(cache->capture, tt_map_key(code));
		cache->code_bytes -= weight_of(code);
		tt_code_clear(code);
		tt_map_remove(&cache->codes, code);
	}
	code = tt_map_obtain(&cache->codes, copy->key, sizeof(*code));
	if (!code)
		return -ENOMEM;
	if (tt_code_init(code, copy, record->attached - sizeof(*copy))) {
		tt_code_clear(code);
		tt_map_remove(&cache->codes, code);
		return -ENOMEM;
	}
	code->flags = flags_of(cache, code);
	cache->code_bytes += weight_of(code);
	return 0;
}

static uint64_t mix(uint64_t hash, uint64_t word)
{
	hash = (hash ^ word) * UINT64_C(0x9e3779b97f4a7c15);
	return hash ^ hash >> 32;
}

/* From 3.13 a specialised call of a class goes through a frame that no traceback shows. */
static bool is_trampoline(const struct tt_code *code)
{
	return !strcmp(code->file, "__init__");
}

static struct tt_named_frame name_frame(const struct tt_code *code, int64_t instruction)
{
	return (struct tt_named_frame){
		.function = code->name,
		.file = code->file,
		.line = tt_code_line(code, instruction),
		.flags = code->flags,
	};
}

/* Returns how many it named; none if a code object is missing, as the site could be that one. */
static size_t name_frames(const struct tt_python_cache *cache, const struct tt_python_frame *frames,
			  size_t count, struct tt_named_frame *named)
{
	size_t done = 0;

	for (const struct tt_python_frame *frame = frames; frame < frames + count; frame++) {
		const struct tt_code *code = tt_map_find(&cache->codes, frame->code);

		if (frame->code && !code)
			return 0;
		if (code && !is_trampoline(code))
			named[done++] = name_frame(code, frame->instruction);
	}
	return done;
}

int tt_python_cache_intern(struct tt_python_cache *cache, const struct tt_record *record,
			   uint32_t *stack)
{
	const struct tt_python_frame *frames = (const void *)record->values;
	size_t count = TT_MIN(record->attached / sizeof(*frames), TT_MAX_PYTHON_FRAMES);
	struct tt_named_frame named[TT_MAX_PYTHON_FRAMES];
	uint64_t hash = 0;
	uint32_t *known;
	int result;

	for (size_t i = 0; i < count; i++)
		hash = mix(mix(hash, frames[i].code), frames[i].instruction);
	known = tt_map_find(&cache->stacks, hash);
	*stack = known ? *known : 0;
	if (known)
		return 0;
	count = name_frames(cache, frames, count, named);
	result = tt_frame_table_intern(cache->frames, named, count, stack);
	if (result || !*stack)
		return result;
	if (tt_map_count(&cache->stacks) == MAX_STACKS)
		tt_map_remove(&cache->stacks, tt_map_oldest(&cache->stacks));
	known = tt_map_obtain(&cache->stacks, hash, sizeof(*known));
	if (!known)
		return -ENOMEM;
	*known = *stack;
	return 0;
}

int tt_python_cache_intern_walked(struct tt_python_cache *cache,
				  const struct tt_python_stack *walked, uint32_t *stack)
{
	struct tt_named_frame named[TT_MAX_PYTHON_FRAMES];
	size_t count = 0;

	for (size_t i = 0; i < walked->count; i++) {
		const struct tt_walked_frame *frame = &walked->frames[i];

		if (is_trampoline(&frame->code))
			continue;
		named[count] = name_frame(&frame->code, frame->instruction);
		named[count++].flags = flags_of(cache, &frame->code);
	}
	*stack = 0;
	return tt_frame_table_intern(cache->frames, named, count, stack);
}

void tt_python_cache_clear(struct tt_python_cache *cache)
{
	tt_map_each(struct tt_code, code, &cache->codes)
		tt_code_clear(code);
	tt_map_clear(&cache->codes);
	tt_map_clear(&cache->stacks);
	tt_map_clear(&cache->interpreters);
	tt_names_clear(&cache->files);
}
