/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The parts of an address space that were mapped in the window, each with who mapped it. */
#pragma once

#include "analysis/memory/ranges.h"

#define TT_MAX_PIECES (1 << 20) /* in all processes */

/* What a piece may be besides the work of a mapper. These are in no row. */
enum tt_piece_class {
	TT_PIECE_RESERVED = TT_MAPPER_COUNT,
	TT_PIECE_OLDER, /* a mapping from before the window, which has moved here */
	TT_PIECE_HOLE,	/* what lies between pieces */
};

/* Trace files hold the number of a site, which has no flag set. */
union tt_mapping_site {
	struct {
		uint32_t kind : 3;    /* enum tt_resident_kind */
		uint32_t mapper : 3;  /* enum tt_mapper or enum tt_piece_class */
		uint32_t joined : 1;  /* it is what the piece before it has grown by */
		uint32_t unsized : 1; /* it is only the first page */
		uint32_t missing : 1; /* the process lacks it, though a call under way may explain
					 that */
		uint32_t stack : 23;
	};
	uint32_t number;
};

struct tt_piece {
	uint64_t start, end;
	uint64_t time; /* when it was first mapped, here or elsewhere */
	union tt_mapping_site site;
	uint32_t serial; /* tells the order in which pieces were put */
};

typedef TT_VECTOR(struct tt_piece) tt_piece_list;

static inline bool tt_piece_counts(const struct tt_piece *piece)
{
	return piece->site.mapper < TT_MAPPER_COUNT && !piece->site.missing;
}

static inline uint32_t tt_piece_site(const struct tt_piece *piece)
{
	union tt_mapping_site site = piece->site;

	site.joined = site.unsized = site.missing = false;
	return site.number;
}

/* All zeros is empty. */
struct tt_pieces {
	struct tt_ranges ranges;
	uint32_t serial;
};

/* In place of whatever is there. */
int tt_pieces_put(struct tt_pieces *pieces, struct tt_piece piece);

/* The first piece or hole from @start on, cut off at @end. Nothing at all is a hole. */
struct tt_piece tt_pieces_at(const struct tt_pieces *pieces, uint64_t start, uint64_t end);

/* Moves on to what follows @piece, which may have been changed meanwhile. False at @end. */
static inline bool tt_pieces_next(const struct tt_pieces *pieces, struct tt_piece *piece,
				  uint64_t end)
{
	*piece = tt_pieces_at(pieces, piece->end, end);
	return piece->start < end;
}

/* Appends them all, by address. */
int tt_pieces_list(const struct tt_pieces *pieces, tt_piece_list *list);
