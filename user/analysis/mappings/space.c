/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * A call takes effect at its end, when its result is known. By then another thread may have been
 * given the pages that it freed, so it touches only the pieces that were there as it began.
 */
#include "analysis/mappings/space.h"

#include <sys/mman.h>
#include <sys/shm.h>
#include <sys/syscall.h>

#include "analysis/core/heap_coverage.h"
#include "analysis/core/heap_hits.h"
#include "analysis/core/reducer.h"
#include "analysis/mappings/mappers.h"
#include "symbols/python_pools.h"

#define MAX_ADDRESS (UINT64_C(1) << 60)
#define LEAST_TELLING (16 << 20) /* bytes, for a helper that exits to keep its rows */
#define HUGE_PAGE_SHIFT 21
#define MAX_MOVED_PIECES 256 /* beyond these, growth joins the last piece */

struct open_call {
	uint64_t number; /* 0 for none */
	uint32_t stack, serial;
};

struct system_call {
	struct tt_process *process;
	const struct open_call *open;
	uint64_t time;
	enum tt_mapper mapper;
	uint64_t result, address, length, third, fourth;
};

TT_ANALYSIS_STATE(address_space, size_t, piece_count_of);
TT_PROCESS_STATE(address_space, struct tt_address_space, space_of);
TT_THREAD_STATE(address_space, struct open_call, open_call_of);

const struct tt_address_space *tt_address_space_of(const struct tt_process *process)
{
	return space_of(process);
}

const struct tt_address_space *tt_address_space_find(const struct tt_analysis *analysis,
						     uint32_t number)
{
	const struct tt_process *process = tt_map_find(&analysis->processes, number);

	return process && space_of(process)->probed ? space_of(process) : NULL;
}

static uint64_t in_pages(uint64_t length)
{
	return tt_ranges_round(&(struct tt_ranges){ 0 }, length);
}

/* Once there is no room, nothing is added. A removal may still split a piece, up to twice that. */
static int put(struct tt_process *process, struct tt_piece piece)
{
	struct tt_address_space *space = space_of(process);
	size_t *count = piece_count_of(process->analysis);
	int result;

	if (*count >= TT_MAX_PIECES && piece.site.mapper != TT_PIECE_HOLE) {
		piece.site.mapper = TT_PIECE_HOLE;
		space->full = true;
	}
	if (*count >= 2 * TT_MAX_PIECES)
		piece.end = MAX_ADDRESS;
	*count -= space->pieces.ranges.count;
	result = tt_pieces_put(&space->pieces, piece);
	*count += space->pieces.ranges.count;
	return result;
}

static int put_as(struct tt_process *process, struct tt_piece piece, unsigned int class)
{
	piece.site.mapper = class;
	piece.site.missing = false;
	return put(process, piece);
}

static int note_unmapped(struct tt_process *process, const struct tt_piece *piece, uint64_t time)
{
	struct tt_unmapped *unmapped;

	if (piece->site.mapper >= TT_MAPPER_UNSEEN)
		return 0;
	unmapped = tt_map_obtain(&space_of(process)->unmapped, tt_piece_site(piece),
				 sizeof(*unmapped));
	if (!unmapped)
		return -ENOMEM;
	unmapped->bytes += piece->end - piece->start;
	unmapped->longest_life_ns =
		TT_MAX(unmapped->longest_life_ns, time - TT_MIN(time, piece->time));
	return 0;
}

static int replace(struct tt_process *process, struct tt_piece new)
{
	for (struct tt_piece old = { .end = new.start };
	     tt_pieces_next(&space_of(process)->pieces, &old, new.end);)
		if (note_unmapped(process, &old, new.time))
			return -ENOMEM;
	return put(process, new);
}

static bool was_there(const struct system_call *call, const struct tt_piece *piece)
{
	return piece->site.mapper == TT_PIECE_HOLE ||
	       (int32_t)(piece->serial - call->open->serial) <= 0 || piece->site.missing ||
	       piece->site.mapper >= TT_MAPPER_UNSEEN;
}

static int unmap(const struct system_call *call, uint64_t start, uint64_t end)
{
	struct tt_address_space *space = space_of(call->process);

	for (struct tt_piece piece = { .end = start };
	     tt_pieces_next(&space->pieces, &piece, end);) {
		if (piece.site.mapper >= TT_PIECE_OLDER)
			space->older_unmapped_bytes[call->mapper] += piece.end - piece.start;
		if (was_there(call, &piece) && (note_unmapped(call->process, &piece, call->time) ||
						put_as(call->process, piece, TT_PIECE_HOLE)))
			return -ENOMEM;
	}
	return 0;
}

static struct tt_piece new_piece(const struct system_call *call, uint64_t start, uint64_t end,
				 enum tt_resident_kind kind)
{
	if (kind == TT_RESIDENT_ANONYMOUS && call->mapper == TT_MAPPER_MALLOC)
		kind = TT_RESIDENT_HEAP;
	return (struct tt_piece){ start, end, call->time,
				  .site = { { kind, call->mapper, .stack = call->open->stack } } };
}

static enum tt_resident_kind kind_of_mapping(uint64_t protection, uint64_t flags)
{
	bool shared = flags & MAP_SHARED, anonymous = flags & MAP_ANONYMOUS;

	if (protection & PROT_EXEC && (anonymous || shared))
		return TT_RESIDENT_CODE;
	if (shared && (anonymous || protection & PROT_WRITE))
		return TT_RESIDENT_SHARED;
	if (!anonymous)
		return TT_RESIDENT_FILE;
	return flags & (MAP_STACK | MAP_GROWSDOWN) ? TT_RESIDENT_STACK : TT_RESIDENT_ANONYMOUS;
}

static int on_mmap(const struct system_call *call)
{
	uint64_t flags = call->fourth, length = call->length;
	uint64_t huge = (UINT64_C(1) << ((flags >> MAP_HUGE_SHIFT & 31) ?: HUGE_PAGE_SHIFT)) - 1;
	struct tt_piece piece;

	if (flags & MAP_HUGETLB)
		length = (length + huge) & ~huge;
	piece = new_piece(call, call->result, call->result + length,
			  kind_of_mapping(call->third, flags));
	if (!(call->third & (PROT_READ | PROT_WRITE | PROT_EXEC)))
		piece.site.mapper = TT_PIECE_RESERVED;
	else if (call->mapper == TT_MAPPER_PROGRAM && length == TT_ARENA_BYTES &&
		 piece.site.kind == TT_RESIDENT_ANONYMOUS &&
		 tt_is_interpreter_call(call->process->analysis, piece.site.stack, true))
		piece.site.mapper = TT_MAPPER_PYTHON;
	return replace(call->process, piece);
}

/* Of an older mapping, nothing is known: a JIT flips the same pages again and again. */
static int on_mprotect(const struct system_call *call)
{
	bool accessible = call->third & (PROT_READ | PROT_WRITE | PROT_EXEC);
	uint64_t end = call->address + call->length;

	for (struct tt_piece piece = { .end = call->address };
	     tt_pieces_next(&space_of(call->process)->pieces, &piece, end);) {
		struct tt_piece now = piece;

		if (piece.site.mapper >= TT_PIECE_OLDER)
			continue;
		now.site.missing = false;
		if (!accessible)
			now.site.mapper = TT_PIECE_RESERVED;
		else if (piece.site.mapper >= TT_MAPPER_UNSEEN)
			now = new_piece(call, piece.start, piece.end, piece.site.kind);
		if (call->third & PROT_EXEC && now.site.kind == TT_RESIDENT_ANONYMOUS) {
			now.site.kind = TT_RESIDENT_CODE;
			if (now.site.mapper == TT_MAPPER_PYTHON)
				now.site.mapper = TT_MAPPER_PROGRAM;
		}
		if (now.site.number != piece.site.number && put(call->process, now))
			return -ENOMEM;
	}
	return 0;
}

/* Returns how many pieces it has moved. */
static int move(const struct system_call *call, uint64_t length)
{
	uint64_t end = call->address + length, shift = call->result - call->address;
	int count = 0;

	for (struct tt_piece piece = { .end = call->address };
	     tt_pieces_next(&space_of(call->process)->pieces, &piece, end);) {
		bool ours = was_there(call, &piece) && piece.site.mapper != TT_PIECE_HOLE;
		struct tt_piece moved = piece;

		moved.start += shift;
		moved.end += shift;
		if ((ours && put_as(call->process, piece, TT_PIECE_HOLE)) ||
		    put_as(call->process, moved, ours ? piece.site.mapper : TT_PIECE_OLDER))
			return -ENOMEM;
		count++;
	}
	return count;
}

/* Growth has the site of the call, and the rest keeps its own. */
static int grow(const struct system_call *call, uint64_t end, uint64_t new_end, bool must_join)
{
	const struct tt_address_space *space = space_of(call->process);
	struct tt_piece last = tt_pieces_at(&space->pieces, end - 1, end);
	bool known = end > call->result && last.site.mapper < TT_PIECE_OLDER;
	struct tt_piece piece =
		new_piece(call, end, new_end, known ? last.site.kind : TT_RESIDENT_ANONYMOUS);

	if (known && last.site.mapper == TT_PIECE_RESERVED)
		piece.site.mapper = TT_PIECE_RESERVED;
	piece.site.joined = true;
	/* Each later move visits every piece, so steps that come close together share one. */
	if (known && (must_join || (tt_piece_site(&last) == tt_piece_site(&piece) &&
				    call->time - last.time < (call->time - space->window_start) /
								     (2 * TT_PERIODS)))) {
		last.start = tt_ranges_start_of(&space->pieces.ranges, end - 1);
		last.end = new_end;
		return put_as(call->process, last, last.site.mapper);
	}
	return replace(call->process, piece);
}

static int on_mremap(const struct system_call *call)
{
	uint64_t length = in_pages(call->third);
	uint64_t kept = call->fourth & MREMAP_DONTUNMAP ? 0 : TT_MIN(length, call->length);
	uint64_t distance =
		TT_MAX(call->result, call->address) - TT_MIN(call->result, call->address);
	int moved;

	/* Only in a damaged trace. */
	if (length > MAX_ADDRESS || (distance && distance < kept))
		return 0;
	moved = distance ? move(call, kept) : 0;
	if (moved < 0)
		return moved;
	if (length < call->length)
		return unmap(call, call->address + length, call->address + call->length);
	if (length == kept)
		return 0;
	return grow(call, call->result + kept, call->result + length, moved > MAX_MOVED_PIECES);
}

static int on_shmat(const struct system_call *call)
{
	struct tt_piece piece =
		new_piece(call, call->result, call->result + in_pages(1), TT_RESIDENT_SHARED);

	piece.site.unsized = true;
	return replace(call->process, piece);
}

static int on_shmdt(const struct system_call *call)
{
	struct tt_piece piece =
		tt_pieces_at(&space_of(call->process)->pieces, call->address, MAX_ADDRESS);

	return piece.site.mapper == TT_PIECE_HOLE ? 0 : unmap(call, piece.start, piece.end);
}

static int on_begin(const struct tt_hit *hit, struct tt_call *call)
{
	struct tt_address_space *space = space_of(hit->process);
	struct open_call *open = open_call_of(hit->thread);
	uint64_t number = call->values.items[0];

	space->open_calls -= open->number && space->open_calls;
	open->number = tt_system_call_maps(number) ? number : 0;
	open->stack = call->stack;
	open->serial = space->pieces.serial;
	space->open_calls += !!open->number;
	return 0;
}

static int apply(const struct system_call *call)
{
	switch (call->open->number) {
	case SYS_mmap:
		return on_mmap(call);
	case SYS_munmap:
		return unmap(call, call->address, call->address + call->length);
	case SYS_mremap:
		return on_mremap(call);
	case SYS_shmat:
		return on_shmat(call);
	case SYS_shmdt:
		return on_shmdt(call);
	default:
		return on_mprotect(call);
	}
}

static int on_end(const struct tt_hit *hit, struct tt_call *end)
{
	struct tt_address_space *space = space_of(hit->process);
	struct open_call *open = open_call_of(hit->thread);
	const uint64_t *values = end->values.items;
	struct system_call call = { hit->process,	open,
				    hit->record->time,	.result = values[0],
				    .third = values[3], .fourth = values[4] };
	int result;

	if (!open->number)
		return 0;
	call.address = TT_MIN(values[1], MAX_ADDRESS);
	call.length = in_pages(TT_MIN(values[2], MAX_ADDRESS));
	call.mapper = tt_mapper_of(hit, open->stack);
	if (open->number == SYS_munmap && call.mapper == TT_MAPPER_PROGRAM &&
	    call.length == TT_ARENA_BYTES &&
	    tt_is_interpreter_call(hit->analysis, open->stack, false))
		call.mapper = TT_MAPPER_PYTHON;
	result = call.result < MAX_ADDRESS ? apply(&call) : 0;
	space->open_calls -= !!space->open_calls;
	open->number = 0;
	return result;
}

/* A call that is under way may yet explain it, so a piece goes only when it is missed again. */
static int mark_gone(struct tt_process *process, const struct tt_area_item *area)
{
	for (struct tt_piece piece = { .end = area->start };
	     tt_pieces_next(&space_of(process)->pieces, &piece, area->end);) {
		if (piece.site.missing) {
			if (note_unmapped(process, &piece, area->time))
				return -ENOMEM;
			piece.site.mapper = TT_PIECE_HOLE;
		}
		piece.site.missing = true;
		if (put(process, piece))
			return -ENOMEM;
	}
	return 0;
}

static int put_area(const struct tt_input *input)
{
	const struct tt_area_item *area = input->data;
	struct tt_address_space *space = space_of(input->process);
	struct tt_piece piece = { area->start, area->end, area->since / 2 + area->time / 2,
				  .site = { { area->kind, TT_MAPPER_UNSEEN } } };

	if (area->change >= TT_AREA_CHANGE_COUNT || area->kind >= TT_RESIDENT_KIND_COUNT ||
	    area->start >= area->end || area->end > MAX_ADDRESS)
		return -EBADMSG;
	if (area->change == TT_AREA_GONE)
		return mark_gone(input->process, area);
	if (area->change == TT_AREA_RESERVED)
		return put_as(input->process, piece, TT_PIECE_RESERVED);
	if (area->change == TT_AREA_APPEARED) {
		space->checked_at = piece.time;
		return replace(input->process, piece);
	}
	piece = tt_pieces_at(&space->pieces, area->start, area->end);
	if (!piece.site.unsized)
		return 0;
	piece.end = area->end;
	piece.site.unsized = false;
	return put(input->process, piece);
}

/* The probes of mappings go in together with those of the heap. */
static int put_blind(const struct tt_input *input)
{
	const struct tt_blind_item *item = input->data;
	struct tt_address_space *space = space_of(input->process);

	if (tt_fields_have_heap(item->fields))
		space->blind_until = TT_MAX(space->blind_until, item->end);
	return 0;
}

static int probed(struct tt_process *process, const struct tt_probe_change *change)
{
	space_of(process)->probed |= change->known->spec.event == TT_EVENT_MAPPING_END &&
				     change->status == TT_PROBE_STATUS_PROBED;
	return 0;
}

static void empty(struct tt_process *process)
{
	struct tt_address_space *space = space_of(process);

	*piece_count_of(process->analysis) -= space->pieces.ranges.count;
	tt_ranges_clear(&space->pieces.ranges);
	tt_map_clear(&space->unmapped);
	*space = (struct tt_address_space){ .window_start = process->analysis->window_start,
					    .epoch = space->epoch + 1,
					    .blind_until = space->blind_until,
					    .probed = space->probed };
}

static void begin_capture(struct tt_analysis *analysis)
{
	tt_map_each(struct tt_process, process, &analysis->processes)
		if (space_of(process)->window_start != analysis->window_start)
			empty(process);
}

static bool is_worth_listing(const struct tt_address_space *space)
{
	uint64_t bytes = 0;

	for (struct tt_piece piece = { .end = 0 };
	     tt_pieces_next(&space->pieces, &piece, MAX_ADDRESS);)
		if (tt_piece_counts(&piece) && piece.site.kind != TT_RESIDENT_FILE &&
		    piece.site.kind != TT_RESIDENT_STACK)
			bytes += piece.end - piece.start;
	return bytes >= LEAST_TELLING;
}

/* What the last check found may be the work of a call whose end came too late for the window. */
static int before_end(struct tt_process *process, enum tt_end why)
{
	struct tt_address_space *space = space_of(process);
	bool in_doubt = space->open_calls && space->checked_at;

	space->open_calls = 0;
	if (tt_levels_paused(&process->analysis->levels))
		space->paused_at = tt_stream_capture_end(process->analysis);
	if (why == TT_END_EXIT && is_worth_listing(space))
		process->held_much = true;
	if (why == TT_END_EXEC)
		empty(process);
	else if (in_doubt && !tt_levels_paused(&process->analysis->levels))
		for (struct tt_piece piece = { .end = 0 };
		     tt_pieces_next(&space->pieces, &piece, MAX_ADDRESS);)
			if (piece.site.mapper == TT_MAPPER_UNSEEN &&
			    piece.time == space->checked_at &&
			    put_as(process, piece, TT_PIECE_HOLE))
				return -ENOMEM;
	return 0;
}

static void lost(struct tt_process *process)
{
	space_of(process)->open_calls = 0;
}

const struct tt_reducer tt_address_space_reducer = {
	.create_process = empty,
	.begin_capture = begin_capture,
	.items = { [TT_ITEM_AREA] = put_area, [TT_ITEM_BLIND] = put_blind },
	.calls = {
		{ TT_ON(MAPPING_BEGIN), .enter = on_begin },
		{ TT_ON(MAPPING_END), .enter = on_end },
	},
	.probed = probed,
	.lost = lost,
	.before_end = before_end,
	.destroy_process = empty,
};
