/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "symbols/python_walk.h"

#include <string.h>

#include "target/memory/peek.h"

#define WALK_FUNCTION static
#define barrier_var(variable) (void)(variable)
#include "bpf/python_walk.h"

#define LINE_SIZE 1024 /* divides a page, so a line can be read whole or not at all */
#define LINES 64

/* The walk reads a word at a time, and must be over before a thread that naps wakes again. */
struct line {
	uint64_t address; /* 0 while it is empty */
	char bytes[LINE_SIZE];
};

struct remote_walk {
	struct python_walk walk;
	struct tt_peek *memory;
	struct line *cache;
	const struct tt_code_store *store;
	int result;
};

static const struct line *fetch(const struct remote_walk *remote, uint64_t address)
{
	struct line *line = &remote->cache[address / LINE_SIZE % LINES];

	if (line->address != address &&
	    tt_peek(remote->memory, address, line->bytes, LINE_SIZE) != LINE_SIZE)
		address = 0;
	line->address = address;
	return address ? line : NULL;
}

static __always_inline long python_read(const struct python_walk *walk, void *into, __u64 size,
					__u64 address)
{
	for (size_t done = 0, part; done < size; done += part) {
		size_t offset = (address + done) % LINE_SIZE;
		const struct line *line = fetch((const void *)walk, address + done - offset);

		if (!line) {
			memset(into, 0, size);
			return -EFAULT;
		}
		part = TT_MIN(size - done, LINE_SIZE - offset);
		memcpy((char *)into + done, line->bytes + offset, part);
	}
	return 0;
}

static int python_copy_code(struct python_walk *walk)
{
	struct remote_walk *remote = (void *)walk;
	const struct tt_code_store *store = remote->store;
	tt_autofree struct tt_python_code *copy = NULL;
	size_t size;

	if (!walk->found.code || remote->result || tt_map_find(store->known, walk->found.code))
		return 0;
	copy = malloc(sizeof(*copy) + TT_LONG_LINE_TABLE);
	if (!copy)
		return remote->result = -ENOMEM;
	size = copy_code(walk, copy, peek(walk, walk->lines + OBJECT_LENGTH), TT_LONG_LINE_TABLE);
	return remote->result = store->add(store->context, copy, size);
}

int tt_python_walk(const struct tt_python *python, pid_t thread, uint64_t thread_pointer,
		   const struct tt_code_store *store, struct tt_python_sample *sample)
{
	tt_autofree struct line *cache = calloc(LINES, sizeof(*cache));
	tt_cleanup(tt_peek_close) struct tt_peek memory = tt_peek_open(thread);
	struct remote_walk remote = { .memory = &memory, .cache = cache, .store = store };

	if (!cache)
		return -ENOMEM;
	begin_walk(&remote.walk, python, thread_pointer);
	python_sample(&remote.walk, sample);
	return remote.result;
}
