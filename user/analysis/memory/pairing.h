/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Pairs allocations with frees by identity, in one space. All zeros is empty. */
#pragma once

#include <sys/queue.h>

#include "analysis/memory/blocks.h"
#include "base/map.h"

/* The freed identities that a space remembers. A free of an older one looks like a first. */
#define TT_MAX_HISTORY 65536

struct tt_pairing {
	struct tt_blocks blocks;	   /* live, with no retain and no free under way */
	struct tt_map identities;	   /* all the others */
	TAILQ_HEAD(, tt_identity) history; /* those that hold no block, oldest first */
	size_t history_count;
	uint64_t epoch;		/* a free proves nothing in a later epoch than its own */
	uint64_t void_until;	/* nor does one that is older than this, which the caller sets */
	uint64_t replaced;	/* counted blocks whose identity was allocated again while live */
	bool counts_references; /* so that a free is a release, and only the last one frees */
	bool unknown_counts;	/* an object that was retained or released had no known count */
	bool overrun_counts;	/* one was, after what passed for its last release */
};

struct tt_pairing_free {
	struct tt_act act;
	uint64_t epoch;
	bool uncertain; /* an allocation after it may have been missed already */
};

/* What is known of an identity between two of its allocations. */
struct tt_life {
	enum {
		TT_LIFE_UNKNOWN,
		TT_LIFE_LIVE,
		TT_LIFE_FREED,
	} stage;
	struct tt_block block;
	struct tt_pairing_free free;
	uint64_t epoch;	  /* of the allocation: a retain may have been missed in a later one */
	uint64_t retains; /* that were seen, and that no release has undone */
	uint64_t parent;  /* on which it holds a reference; or 0 */
	bool count_unknown;
};

/* A free that has begun. After TT_FREED_TWICE, @life tells of the allocation and the first free. */
struct tt_pairing_ticket {
	struct tt_identity *identity;
	uint64_t generation;
	struct tt_life life;
	struct tt_pairing_free free;
	uint64_t parent; /* once it has ended: the block that is owed a release for it; or 0 */
};

enum tt_free_result {
	TT_FREE_FAILED,
	TT_FREE_REFUSED,    /* as an invalid pointer */
	TT_FREE_SUCCEEDED,  /* and repeating an earlier free proves nothing */
	TT_FREE_CONCLUSIVE, /* succeeded, in a space whose every allocation is seen */
};

int tt_pairing_allocate(struct tt_pairing *pairing, uint64_t id, const struct tt_block *block);

int tt_pairing_retain(struct tt_pairing *pairing, uint64_t id);

/* @id, just allocated, is a view of @parent. If that is live, it holds a reference to it. */
int tt_pairing_hold_parent(struct tt_pairing *pairing, uint64_t id, uint64_t parent);

/* @id was handed out by a call that does not count. */
void tt_pairing_renew(struct tt_pairing *pairing, uint64_t id);

/* Any identity may have been handed out unseen just now. */
void tt_pairing_void(struct tt_pairing *pairing);

/* The identities that are not just history. */
size_t tt_pairing_count(const struct tt_pairing *pairing);

/* NULL unless @id is live. Valid until the pairing changes. */
struct tt_block *tt_pairing_live_block(const struct tt_pairing *pairing, uint64_t id);

/* Between these two, other threads may allocate and free the same identity. */
int tt_pairing_begin_free(struct tt_pairing *pairing, uint64_t id, const struct tt_act *act,
			  bool uncertain, struct tt_pairing_ticket *ticket);
enum tt_freed tt_pairing_end_free(struct tt_pairing *pairing, struct tt_pairing_ticket *ticket,
				  enum tt_free_result result);

int tt_pairing_each_live(const struct tt_pairing *pairing, tt_block_visitor visit, void *context);

/* Tickets are worthless afterwards. Only @counts_references is kept. */
void tt_pairing_clear(struct tt_pairing *pairing);
