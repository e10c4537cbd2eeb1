/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "model/launchers.h"

#include <string.h>

#include "base/hash.h"

/* Fewer blocks from one line may be a request's temporaries. */
#define LEAST_PILE 4

/* The innermost line of the user's, and the innermost line of a package inside it. */
struct pair {
	const struct tt_frame *own, *package;
	size_t depth; /* how many frames of packages lie inside the user's */
};

struct line {
	uint32_t partners; /* how many pairs it is in */
	uint32_t piles;	   /* how many of those hold a pile of blocks */
};

static bool find_pair(struct tt_stack stack, struct pair *pair)
{
	*pair = (struct pair){ 0 };
	for (size_t i = 0; i < stack.count && !pair->own; i++) {
		const struct tt_frame *frame = &stack.frames[i];

		if (frame->package && !pair->depth++)
			pair->package = frame;
		if (frame->own && frame->python)
			pair->own = frame;
	}
	return pair->own && pair->package;
}

static uint64_t key_of(const struct tt_frame *frame)
{
	return tt_mix(tt_mix(0, (uintptr_t)frame->file), frame->line);
}

int tt_launchers_learn(struct tt_launchers *launchers, struct tt_stack stack, uint64_t blocks)
{
	size_t known = tt_map_count(&launchers->pairs);
	struct line *own, *package;
	struct pair pair;
	uint64_t *held;

	if (!find_pair(stack, &pair))
		return 0;
	own = tt_map_obtain(&launchers->lines, key_of(pair.own), sizeof(*own));
	package = tt_map_obtain(&launchers->lines, key_of(pair.package), sizeof(*package));
	held = tt_map_obtain(&launchers->pairs, tt_mix(key_of(pair.own), key_of(pair.package)),
			     sizeof(*held));
	if (!own || !package || !held)
		return -ENOMEM;
	if (tt_map_count(&launchers->pairs) > known) {
		own->partners++;
		package->partners++;
	}
	own->piles += *held < LEAST_PILE && *held + blocks >= LEAST_PILE;
	*held += blocks;
	return 0;
}

static struct line line_of(const struct tt_launchers *launchers, const struct tt_frame *frame)
{
	const struct line *line = tt_map_find(&launchers->lines, key_of(frame));

	return line ? *line : (struct line){ 0 };
}

static bool starts_a_program(const struct tt_frame *frame)
{
	return !strcmp(frame->function, "<module>") || !strcmp(frame->function, "main");
}

/* What several of the user's lines call is a helper, and so is one function that has one site. */
static bool is_thin(const struct tt_launchers *launchers, const struct pair *pair)
{
	return starts_a_program(pair->own) && line_of(launchers, pair->package).partners <= 1 &&
	       (pair->depth > 1 || line_of(launchers, pair->own).partners != 1);
}

void tt_launchers_mark(const struct tt_launchers *launchers, struct tt_frame *frames, size_t count)
{
	struct pair pair;
	bool thin;

	if (!find_pair((struct tt_stack){ frames, count }, &pair))
		return;
	thin = is_thin(launchers, &pair);
	frames[pair.own - frames].launcher = thin || line_of(launchers, pair.own).piles > 1;
	for (size_t i = pair.own - frames; thin && i < count; i++)
		frames[i].own &= !starts_a_program(&frames[i]);
}

void tt_launchers_clear(struct tt_launchers *launchers)
{
	tt_map_clear(&launchers->lines);
	tt_map_clear(&launchers->pairs);
}
