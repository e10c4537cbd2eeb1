/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "session/stacks/python.h"

#include "base/clock.h"
#include "base/files.h"
#include "base/hash.h"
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

static int add_code(void *context, const struct tt_python_code *copy, size_t lines_size)
{
	struct tt_python_cache *cache = context;
	struct tt_code *code;

	if (tt_map_find(&cache->codes, copy->key))
		return 0;
	while (cache->code_bytes > MAX_CODE_BYTES) {
		code = tt_map_oldest(&cache->codes);
		if (cache->forget)
			cache->forget(cache->context, tt_map_key(code));
		cache->code_bytes -= weight_of(code);
		tt_code_clear(code);
		tt_map_remove(&cache->codes, code);
	}
	code = tt_map_obtain(&cache->codes, copy->key, sizeof(*code));
	if (!code)
		return -ENOMEM;
	if (tt_code_init(code, copy, lines_size)) {
		tt_code_clear(code);
		tt_map_remove(&cache->codes, code);
		return -ENOMEM;
	}
	code->flags = flags_of(cache, code);
	cache->code_bytes += weight_of(code);
	return 0;
}

int tt_python_cache_put_code(struct tt_python_cache *cache, const struct tt_record *record)
{
	return add_code(cache, (const void *)record->values,
			record->attached - sizeof(struct tt_python_code));
}

int tt_python_cache_walk(struct tt_python_cache *cache, const struct tt_python *python,
			 pid_t thread, uint64_t thread_pointer, struct tt_python_sample *sample)
{
	struct tt_code_store store = { &cache->codes, add_code, cache };

	return tt_python_walk(python, thread, thread_pointer, &store, sample);
}

/* From 3.13 a specialised call of a class goes through a frame that no traceback shows. */
static bool is_trampoline(const struct tt_code *code)
{
	return !strcmp(code->file, "__init__");
}

int tt_python_cache_flags(const struct tt_python_cache *cache, const struct tt_python_frame *frame)
{
	const struct tt_code *code = tt_map_find(&cache->codes, frame->code);

	if (!code)
		return frame->code ? -ENOENT : 0;
	return is_trampoline(code) ? 0 : (int)code->flags;
}

int tt_python_cache_name(const struct tt_python_cache *cache, const struct tt_python_frame *frame,
			 struct tt_named_frame *named)
{
	const struct tt_code *code = tt_map_find(&cache->codes, frame->code);

	if (!code)
		return frame->code ? -ENOENT : 0;
	if (is_trampoline(code))
		return 0;
	*named = (struct tt_named_frame){
		.function = code->name,
		.file = code->file,
		.line = tt_code_line(code, frame->instruction),
		.flags = code->flags,
	};
	return 1;
}

/* Returns how many it named; none if a code object is missing, as the site could be that one. */
static size_t name_frames(const struct tt_python_cache *cache, const struct tt_python_frame *frames,
			  size_t count, struct tt_named_frame *named)
{
	size_t done = 0;

	for (const struct tt_python_frame *frame = frames; frame < frames + count; frame++) {
		int found = tt_python_cache_name(cache, frame, &named[done]);

		if (found < 0)
			return 0;
		done += found;
	}
	return done;
}

int tt_python_cache_intern(struct tt_python_cache *cache, const struct tt_python_frame *frames,
			   size_t count, uint32_t *stack)
{
	struct tt_named_frame named[TT_MAX_PYTHON_FRAMES];
	uint64_t hash = 0;
	uint32_t *known;
	int result;

	count = TT_MIN(count, (size_t)TT_MAX_PYTHON_FRAMES);
	for (size_t i = 0; i < count; i++)
		hash = tt_mix(tt_mix(hash, frames[i].code), frames[i].instruction);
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

void tt_python_cache_clear(struct tt_python_cache *cache)
{
	tt_map_each(struct tt_code, code, &cache->codes)
		tt_code_clear(code);
	tt_map_clear(&cache->codes);
	tt_map_clear(&cache->stacks);
	tt_map_clear(&cache->interpreters);
	tt_names_clear(&cache->files);
}
