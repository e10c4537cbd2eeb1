/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "symbols/op_objects.h"

#include "base/pattern.h"
#include "target/memory/peek.h"

#define WORD sizeof(uint64_t)
#define SAVED_WORDS 12 /* at the top of a frame: the return address and the saved registers */
#define MAX_WORDS 512  /* that are searched */
#define MAX_SLOTS 8
#define MAX_SITES 4096
#define MAX_OBJECTS 8192
#define LOWEST_POINTER 0x10000
#define SEARCH_AGAIN_NS 100000000

/*
 * A slot may also hold a stale pointer, to an earlier object of the same class. But it holds one of
 * another class at other times, so the slots that have never failed are the live ones.
 */
struct site {
	uint16_t slots[MAX_SLOTS]; /* in words, from the lowest that is searched */
	uint16_t count;
	uint64_t searched_at; /* in vain */
};

struct known_object {
	uint64_t function;
	char name[TT_SHORT_ATTACHMENT];
};

struct search {
	struct tt_op_objects *objects;
	const struct tt_probe *probe;
	struct tt_peek *peek;
	const struct tt_snapshot *snapshot;
	uint64_t function, lowest;
	bool gone; /* the process has exited since the sample */
};

bool tt_op_is_named_by_object(const struct tt_probe *probe)
{
	const struct tt_fetch *name = &probe->fetches[probe->attachment.pointer];
	struct tt_values arguments = { 0 };
	uint64_t id;

	if (probe->locator.kind != TT_LOCATOR_CLASS || !(probe->spec.flags & TT_PROBE_READS_NAME))
		return false;
	/* After a hidden pointer to the result, the object is arg1. An id of arg1 says so. */
	for (size_t i = 0; i < probe->fetch_count; i++) {
		arguments.items[i] = probe->fetches[i].argument;
		arguments.known |= probe->fetches[i].loads ? 0 : TT_BIT(i);
	}
	if (!tt_probe_spec_evaluate(&probe->spec, TT_OPERAND_ID, &arguments, &id) || id > 1)
		id = 0;
	return name->loads && name->argument == id;
}

/* A @guess may point anywhere: into a file of weights, or at a tensor that is on a GPU. */
static size_t read_target(struct search *search, uint64_t address, void *into, size_t size,
			  bool guess)
{
	size_t count;

	errno = 0;
	count = (guess ? tt_peek_resident : tt_peek)(search->peek, address, into, size);
	search->gone |= !count && errno == ESRCH;
	return count;
}

/* 0 for what cannot be read. */
static uint64_t load(struct search *search, uint64_t pointer, int64_t offset, bool guess)
{
	uint64_t word;

	if (pointer < LOWEST_POINTER || search->gone ||
	    read_target(search, pointer + offset, &word, WORD, guess) != WORD)
		return 0;
	return word;
}

static bool has_function(struct search *search, uint64_t object)
{
	uint64_t vtable = object % WORD ? 0 : load(search, object, 0, true), tried = UINT64_MAX;

	tt_vector_each(layout, &search->probe->locator.layouts) {
		if (layout->slot != tried &&
		    load(search, vtable, layout->slot * WORD, true) == search->function)
			return true;
		tried = layout->slot;
	}
	return false;
}

static bool read_name(struct search *search, uint64_t pointer,
		      char name[static TT_SHORT_ATTACHMENT])
{
	const struct tt_probe *probe = search->probe;
	const struct tt_fetch *fetch = &probe->fetches[probe->attachment.pointer];
	size_t count;

	for (size_t i = 0; i < fetch->loads; i++)
		pointer = load(search, pointer, fetch->offsets[i], false);
	count = read_target(search, pointer + probe->attachment.offset, name,
			    TT_SHORT_ATTACHMENT - 1, false);
	name[count] = '\0';
	return *name &&
	       (!*probe->spec.name_like || tt_pattern_match(probe->spec.name_like, name, NULL));
}

/* The name is valid until the next object is read. */
static const char *name_of(struct search *search, uint64_t object)
{
	struct tt_map *names = &search->objects->names;
	uint64_t key = object ^ (uint64_t)search->peek->tid << 42;
	struct known_object *known, now = { .function = search->function };

	if (!has_function(search, object) || !read_name(search, object, now.name)) {
		known = search->gone ? tt_map_find(names, key) : NULL;
		return known && known->function == search->function ? known->name : NULL;
	}
	known = tt_map_obtain_evicting(names, key, sizeof(*known), MAX_OBJECTS);
	if (!known)
		return NULL;
	*known = now;
	return known->name;
}

static uint64_t word_in(const struct search *search, size_t slot)
{
	const struct tt_snapshot *snapshot = search->snapshot;
	uint64_t word = 0, offset = search->lowest + slot * WORD - snapshot->start;

	if (offset < snapshot->size && snapshot->size - offset >= WORD)
		memcpy(&word, (const char *)snapshot->bytes + offset, WORD);
	return word;
}

static void find_slots(struct search *search, size_t words, struct site *site)
{
	const struct tt_snapshot *snapshot = search->snapshot;

	for (size_t slot = 0; slot < words && site->count < MAX_SLOTS; slot++) {
		uint64_t word = word_in(search, slot);

		if (word - snapshot->start >= snapshot->size && has_function(search, word))
			site->slots[site->count++] = slot;
	}
}

/* Drops the slots that fail, unless all do. Those that are left must agree. */
static const char *agreed_name(struct search *search, struct site *site, bool *any)
{
	struct site kept = { 0 };
	char first[TT_SHORT_ATTACHMENT];
	const char *name = NULL;
	uint64_t named = 0;
	bool agree = true;

	for (size_t i = 0; i < site->count; i++) {
		uint64_t object = word_in(search, site->slots[i]);
		const char *its = name && object == named ? name : name_of(search, object);

		if (!its)
			continue;
		if (!kept.count)
			memcpy(first, its, sizeof(first));
		agree &= !strcmp(first, its);
		kept.slots[kept.count++] = site->slots[i];
		name = its;
		named = object;
	}
	*any = kept.count;
	if (kept.count)
		*site = kept;
	return agree ? name : NULL;
}

const char *tt_op_objects_name(struct tt_op_objects *objects, const struct tt_probe *probe,
			       pid_t pid, const struct tt_snapshot *snapshot,
			       const struct tt_native_frame *frame,
			       const struct tt_native_frame *end)
{
	tt_cleanup(tt_peek_close) struct tt_peek peek = tt_peek_open(pid);
	struct search search = {
		.objects = objects,
		.probe = probe,
		.peek = &peek,
		.snapshot = snapshot,
		.function = frame->address - frame->offset + frame->function_offset,
		.lowest = frame->stack_end - SAVED_WORDS * WORD,
	};
	const struct tt_native_frame *caller = frame + 1;
	struct site *site, fresh = { 0 };
	const char *name;
	uint64_t key;
	bool any;

	while (caller < end && !caller->function_offset)
		caller++;
	if (caller == end)
		return NULL;
	key = frame->function_offset << 32 ^ caller->offset;
	site = tt_map_obtain_evicting(&objects->sites, key, sizeof(*site), MAX_SITES);
	if (!site)
		return NULL;
	name = agreed_name(&search, site, &any);
	if (any || snapshot->time - site->searched_at < SEARCH_AGAIN_NS)
		return name;
	find_slots(&search, TT_MIN((caller->stack_end - search.lowest) / WORD, MAX_WORDS), &fresh);
	name = agreed_name(&search, &fresh, &any);
	if (any)
		*site = fresh;
	else
		site->searched_at = snapshot->time;
	return name;
}

void tt_op_objects_clear(struct tt_op_objects *objects)
{
	tt_map_clear(&objects->sites);
	tt_map_clear(&objects->names);
}
