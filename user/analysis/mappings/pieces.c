/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* A piece is a range that no usage counts. Its site and its serial number ride in the act. */
#include "analysis/mappings/pieces.h"

int tt_pieces_put(struct tt_pieces *pieces, struct tt_piece piece)
{
	struct tt_block block = { .bytes = piece.end - piece.start,
				  .allocated = { piece.time, ++pieces->serial, piece.site.number },
				  .kind = TT_BLOCK_EMPTY };

	/* Were a part of a page rounded up, a walk could chase its own changes without end. */
	pieces->ranges.bytewise = true;
	if (piece.start >= piece.end)
		return 0;
	if (piece.site.mapper == TT_PIECE_HOLE)
		return tt_ranges_remove(&pieces->ranges, piece.start, block.bytes);
	return tt_ranges_allocate(&pieces->ranges, piece.start, &block);
}

static struct tt_piece piece_of(uint64_t start, uint64_t end, const struct tt_block *block)
{
	return (struct tt_piece){ start, end, block->allocated.time,
				  .site.number = block->allocated.origin,
				  .serial = block->allocated.tid };
}

struct tt_piece tt_pieces_at(const struct tt_pieces *pieces, uint64_t start, uint64_t end)
{
	uint64_t first = start, last = end;
	const struct tt_block *block = tt_ranges_first(&pieces->ranges, &first, &last);

	if (block && first == start)
		return piece_of(start, last, block);
	return (struct tt_piece){ start, block ? first : end, .site.mapper = TT_PIECE_HOLE };
}

static int list_range(void *context, uint64_t start, uint64_t end, const struct tt_block *block)
{
	return tt_vector_push((tt_piece_list *)context, piece_of(start, end, block));
}

int tt_pieces_list(const struct tt_pieces *pieces, tt_piece_list *list)
{
	return tt_ranges_each(&pieces->ranges, list_range, list);
}
