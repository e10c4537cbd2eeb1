/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * The ring is not read between the look at a process and the items that tell of it. So a call that
 * the look has caught half done has its record after those items, and puts them right.
 */
#include "session/sources/mappings.h"

#include "analysis/mappings/space.h"
#include "base/clock.h"
#include "base/range.h"
#include "session/sources/mapping_samples.h"
#include "target/memory/mmap_lock.h"
#include "target/process.h"

#define PERIOD (250 * TT_MILLISECOND)
#define REST_FOR_WORK 50 /* so that checks take a fiftieth of the loop's time at most */

typedef TT_VECTOR(struct tt_range) range_list; /* by address */

struct last_check {
	uint64_t time;
	uint32_t epoch; /* of the address space; 0 before the first */
	range_list accessible;
	/* A look that has yet to be compared with the records before it. */
	struct tt_memory_map map;
	uint64_t looked_at; /* 0 for none */
};

struct check {
	struct tt_sink *sink;
	struct tt_area_item item;
	range_list accessible, all;    /* of the process */
	range_list followed, reserved; /* of the analysis */
};

static int add_range(range_list *list, uint64_t start, uint64_t end)
{
	if (!list->count || tt_vector_last(list)->end != start)
		return tt_vector_push(list, (struct tt_range){ start, end });
	tt_vector_last(list)->end = end;
	return 0;
}

/* The first part of @rest that @list lacks. @rest moves past it. */
static bool next_gap(const range_list *list, struct tt_range *rest, struct tt_range *gap)
{
	size_t next = tt_bisect(i, list->count, list->items[i].end <= rest->start);

	if (next < list->count && list->items[next].start <= rest->start)
		rest->start = list->items[next++].end;
	*gap = *rest;
	if (next < list->count)
		gap->end = TT_MIN(gap->end, list->items[next].start);
	rest->start = gap->end;
	return gap->start < gap->end;
}

static int tell(struct check *check, enum tt_area_change change, struct tt_range range)
{
	check->item.change = change;
	check->item.start = range.start;
	check->item.end = range.end;
	return tt_sink_put(check->sink, TT_ITEM_AREA, &check->item, NULL);
}

static int tell_gaps(struct check *check, enum tt_area_change change, struct tt_range rest,
		     const range_list *list)
{
	int result = 0;

	for (struct tt_range gap; !result && next_gap(list, &rest, &gap);)
		result = tell(check, change, gap);
	return result;
}

static int check_piece(struct check *check, const struct tt_memory_map *map,
		       const struct tt_piece *piece)
{
	const struct tt_area *area = tt_memory_map_find(map, piece->start);
	struct tt_range range = { piece->start, piece->end };
	int result =
		tell_gaps(check, TT_AREA_GONE, range,
			  piece->site.mapper < TT_MAPPER_COUNT ? &check->accessible : &check->all);

	if (result || piece->site.missing)
		return result;
	if (piece->site.unsized && area && area->start == range.start && area->shared) {
		range.end = area->end;
		result = tell(check, TT_AREA_SIZED, range);
	}
	return result
		       ?: add_range(piece->site.mapper == TT_PIECE_RESERVED ? &check->reserved
									    : &check->followed,
				    range.start, range.end);
}

/* The break and the first stack grow with no mapping, and the kernel adds some of its own. */
static bool is_made_by_calls(const struct tt_area *area)
{
	return *area->name != '[' || !strncmp(area->name, "[anon", strlen("[anon"));
}

static int check_area(struct check *check, const struct tt_area *area, const range_list *before)
{
	struct tt_range rest = { area->start, area->end }, gap;
	int result = 0;

	check->item.kind = area->kind;
	if (!area->accessible)
		return area->file ? 0 : tell_gaps(check, TT_AREA_RESERVED, rest, &check->reserved);
	while (!result && before && is_made_by_calls(area) && next_gap(before, &rest, &gap))
		result = tell_gaps(check, TT_AREA_APPEARED, gap, &check->followed);
	return result;
}

static int compare(struct check *check, const struct tt_memory_map *map,
		   const struct tt_address_space *space, const range_list *before)
{
	tt_piece_list pieces = { 0 };
	int result = tt_pieces_list(&space->pieces, &pieces);

	tt_vector_each(area, &map->areas) {
		result = result ?: add_range(&check->all, area->start, area->end);
		if (area->accessible)
			result = result ?: add_range(&check->accessible, area->start, area->end);
	}
	tt_vector_each(piece, &pieces)
		result = result ?: check_piece(check, map, piece);
	tt_vector_each(area, &map->areas)
		result = result ?: check_area(check, area, before);
	tt_vector_clear(&pieces);
	tt_vector_clear(&check->all);
	tt_vector_clear(&check->followed);
	tt_vector_clear(&check->reserved);
	return result;
}

static void forget_look(struct last_check *last)
{
	tt_memory_map_clear(&last->map);
	last->looked_at = 0;
}

static void look(const struct tt_tracee *tracee, struct last_check *last)
{
	struct tt_rss memory;

	last->looked_at = tt_now();
	/* The list of a process that exits meanwhile is cut short. */
	if (tt_mmap_lock_is_stuck(tracee->pid) ||
	    tt_memory_map_read(tracee->pid, &(struct tt_walk_progress){ 0 }, &last->map) ||
	    tt_process_rss(tracee->pid, &memory) || tt_process_has_exited(tracee->pidfd))
		forget_look(last);
}

static int tell_of_look(struct tt_source_state *state, const struct tt_tracee *tracee,
			struct last_check *last, bool final)
{
	const struct tt_address_space *space =
		tt_address_space_find(state->analysis, tracee->number);
	struct check check = { .sink = &state->tracer->sink,
			       .item = { last->time, last->looked_at, .process = tracee->number } };
	int result = 0;

	if (space && last->looked_at) {
		result = compare(&check, &last->map, space,
				 last->epoch == space->epoch ? &last->accessible : NULL);
		tt_vector_clear(&last->accessible);
		last->time = last->looked_at;
		last->epoch = space->epoch;
		last->accessible = check.accessible;
		result = result ?: tt_mapping_samples_take(state, tracee, &last->map, final);
	}
	forget_look(last);
	return result;
}

static int check_process(struct tt_source_state *state, const struct tt_tracee *tracee,
			 struct last_check *last, bool final)
{
	int result = tt_capture_drain(state->tracer->capture);

	if (result || state->tracer->ended_at)
		return result;
	look(tracee, last);
	return tell_of_look(state, tracee, last, final);
}

/* A process is checked as soon as it is met, since only what comes after that can appear. */
static int check_all(struct tt_source_state *state, bool due, bool final)
{
	uint64_t start = tt_now();
	int result = 0;

	tt_map_each(const struct tt_tracee, tracee, state->tracer->tracees) {
		const struct tt_address_space *space =
			tt_address_space_find(state->analysis, tracee->number);
		struct last_check *last;

		if (result || !space || tracee->borrows_memory)
			continue;
		last = tt_map_obtain(&state->processes, tracee->number, sizeof(*last));
		if (!last)
			return -ENOMEM;
		if (due || last->epoch != space->epoch)
			result = check_process(state, tracee, last, final);
	}
	/* It holds when the next is due. */
	if (due)
		state->polled_at = start + TT_MAX(PERIOD, (tt_now() - start) * REST_FOR_WORK);
	return result;
}

static int check_if_due(struct tt_source_state *state)
{
	return state->tracer->heap ? check_all(state, tt_now() >= state->polled_at, false) : 0;
}

static int check_at_edge(struct tt_source_state *state)
{
	return state->tracer->heap ? check_all(state, true, true) : 0;
}

static int look_last(struct tt_source_state *state)
{
	tt_map_each(const struct tt_tracee, tracee, state->tracer->tracees) {
		struct last_check *last;

		if (!state->tracer->heap || tracee->borrows_memory)
			continue;
		last = tt_map_obtain(&state->processes, tracee->number, sizeof(*last));
		if (!last)
			return -ENOMEM;
		look(tracee, last);
	}
	return 0;
}

static int tell_of_last_looks(struct tt_source_state *state)
{
	int result = 0;

	tt_map_each(const struct tt_tracee, tracee, state->tracer->tracees) {
		struct last_check *last = tt_map_find(&state->processes, tracee->number);

		if (!result && last)
			result = tell_of_look(state, tracee, last, true);
	}
	return result;
}

static void clear_process(void *value)
{
	struct last_check *last = value;

	tt_vector_clear(&last->accessible);
	forget_look(last);
}

const struct tt_source_type tt_mappings_source = {
	.poll[TT_POLL_EDGE] = check_at_edge,
	.poll[TT_POLL_ROUND] = check_if_due,
	.poll[TT_POLL_LAST_LOOK] = look_last,
	.poll[TT_POLL_END] = tell_of_last_looks,
	.clear_process = clear_process,
};
