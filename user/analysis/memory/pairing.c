/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * A free that can fail changes nothing until it ends, so a failure has nothing to undo. If its
 * identity is handed out again before that, the old block becomes an orphan, which the free claims
 * when it succeeds; an orphan that no free claims was replaced.
 */
#include "analysis/memory/pairing.h"

struct tt_identity {
	struct tt_life life;
	uint64_t generation;
	uint32_t pending; /* frees that have begun and not ended */
	uint32_t orphans;
	uint64_t orphans_parent;
	bool in_history;
	TAILQ_ENTRY(tt_identity) link;
};

static bool holds_counted_block(const struct tt_life *life)
{
	return life->stage == TT_LIFE_LIVE && life->block.kind == TT_BLOCK_COUNTED;
}

/* @life is all zeros. */
static void begin_life(struct tt_life *life, const struct tt_block *block, uint64_t epoch)
{
	life->stage = TT_LIFE_LIVE;
	life->block = *block;
	life->epoch = epoch;
}

/* A plain live block becomes a full identity, since something is about to happen to it. */
static struct tt_identity *obtain(struct tt_pairing *pairing, uint64_t id)
{
	struct tt_identity *identity = tt_map_obtain(&pairing->identities, id, sizeof(*identity));
	struct tt_live_block *live = tt_blocks_find(&pairing->blocks, id);

	if (identity && live) {
		begin_life(&identity->life, &live->block, live->epoch);
		tt_blocks_remove(&pairing->blocks, live);
	}
	return identity;
}

/* The reverse. Should memory run out, it stays as it is. */
static void make_plain(struct tt_pairing *pairing, struct tt_identity *identity)
{
	struct tt_live_block *live = tt_blocks_add(&pairing->blocks, tt_map_key(identity));

	if (!live)
		return;
	live->block = identity->life.block;
	live->epoch = identity->life.epoch;
	tt_map_remove(&pairing->identities, identity);
}

static void leave_history(struct tt_pairing *pairing, struct tt_identity *identity)
{
	if (!identity->in_history)
		return;
	TAILQ_REMOVE(&pairing->history, identity, link);
	pairing->history_count--;
	identity->in_history = false;
}

/* An identity that nothing holds on to joins the history, and pushes the oldest out. */
static void let_go(struct tt_pairing *pairing, struct tt_identity *identity)
{
	if (identity->pending || identity->in_history)
		return;
	if (identity->life.stage == TT_LIFE_LIVE) {
		if (!identity->life.retains && !identity->life.parent)
			make_plain(pairing, identity);
		return;
	}
	if (!pairing->history_count)
		TAILQ_INIT(&pairing->history);
	TAILQ_INSERT_TAIL(&pairing->history, identity, link);
	identity->in_history = true;
	if (++pairing->history_count > TT_MAX_HISTORY) {
		struct tt_identity *oldest = TAILQ_FIRST(&pairing->history);

		leave_history(pairing, oldest);
		tt_map_remove(&pairing->identities, oldest);
	}
}

static void end_life(struct tt_pairing *pairing, struct tt_identity *identity)
{
	if (holds_counted_block(&identity->life)) {
		tt_usage_release(&identity->life.block, 1, identity->life.block.bytes);
		if (identity->pending)
			identity->orphans++;
		else
			pairing->replaced++;
	}
	if (identity->pending && identity->life.parent)
		identity->orphans_parent = identity->life.parent;
	identity->life = (struct tt_life){};
	identity->generation++;
}

/* Layers that share an exit all return the same block, and the outermost need not come last. */
static bool is_firmly_live(const struct tt_identity *identity)
{
	return identity->life.stage == TT_LIFE_LIVE && !identity->pending;
}

static int allocate_plainly(struct tt_pairing *pairing, uint64_t id, const struct tt_block *block)
{
	struct tt_live_block *live = tt_blocks_find(&pairing->blocks, id);

	if (live && live->block.kind == TT_BLOCK_COUNTED) {
		tt_usage_release(&live->block, 1, live->block.bytes);
		pairing->replaced++;
	}
	live = live ?: tt_blocks_add(&pairing->blocks, id);
	if (!live)
		return -ENOMEM;
	live->block = *block;
	live->epoch = pairing->epoch;
	return 0;
}

int tt_pairing_allocate(struct tt_pairing *pairing, uint64_t id, const struct tt_block *block)
{
	struct tt_identity *identity = tt_map_find(&pairing->identities, id);

	if (block->kind == TT_BLOCK_INNER &&
	    (identity ? is_firmly_live(identity) : !!tt_blocks_find(&pairing->blocks, id)))
		return 0;
	if (identity) {
		leave_history(pairing, identity);
		end_life(pairing, identity);
	}
	if (identity && identity->pending) {
		begin_life(&identity->life, block, pairing->epoch);
	} else {
		if (identity)
			tt_map_remove(&pairing->identities, identity);
		if (allocate_plainly(pairing, id, block))
			return -ENOMEM;
	}
	if (block->kind == TT_BLOCK_COUNTED)
		tt_usage_hold(block, 1, block->bytes);
	return 0;
}

static void lose_count(struct tt_pairing *pairing, struct tt_life *life, bool was_freed)
{
	if (!life->count_unknown)
		*(was_freed ? &pairing->overrun_counts : &pairing->unknown_counts) = true;
	life->count_unknown = true;
}

/* What can be retained after its last release was kept by the runtime, or allocated unseen. */
int tt_pairing_retain(struct tt_pairing *pairing, uint64_t id)
{
	struct tt_identity *identity = obtain(pairing, id);

	if (!identity)
		return -ENOMEM;
	identity->life.retains++;
	if (identity->life.stage != TT_LIFE_LIVE)
		lose_count(pairing, &identity->life, identity->life.stage == TT_LIFE_FREED);
	let_go(pairing, identity);
	return 0;
}

int tt_pairing_hold_parent(struct tt_pairing *pairing, uint64_t id, uint64_t parent)
{
	struct tt_identity *identity;

	if (parent == id || !tt_pairing_live_block(pairing, parent))
		return 0;
	identity = obtain(pairing, id);
	if (!identity)
		return -ENOMEM;
	/* Another layer of the same call may have told of it. */
	if (identity->life.parent)
		return 0;
	identity->life.parent = parent;
	return tt_pairing_retain(pairing, parent);
}

void tt_pairing_renew(struct tt_pairing *pairing, uint64_t id)
{
	struct tt_identity *identity = tt_map_find(&pairing->identities, id);

	if (identity && !is_firmly_live(identity))
		end_life(pairing, identity);
}

void tt_pairing_void(struct tt_pairing *pairing)
{
	pairing->epoch++;
}

size_t tt_pairing_count(const struct tt_pairing *pairing)
{
	return pairing->blocks.count + tt_map_count(&pairing->identities) - pairing->history_count;
}

struct tt_block *tt_pairing_live_block(const struct tt_pairing *pairing, uint64_t id)
{
	struct tt_live_block *live = tt_blocks_find(&pairing->blocks, id);
	struct tt_identity *identity = tt_map_find(&pairing->identities, id);

	if (live)
		return &live->block;
	return identity && identity->life.stage == TT_LIFE_LIVE ? &identity->life.block : NULL;
}

int tt_pairing_begin_free(struct tt_pairing *pairing, uint64_t id, const struct tt_act *act,
			  bool uncertain, struct tt_pairing_ticket *ticket)
{
	struct tt_identity *identity = obtain(pairing, id);

	if (!identity)
		return -ENOMEM;
	leave_history(pairing, identity);
	identity->pending++;
	ticket->identity = identity;
	ticket->generation = identity->generation;
	ticket->life = identity->life;
	ticket->free = (struct tt_pairing_free){ *act, pairing->epoch, uncertain };
	ticket->parent = 0;
	return 0;
}

static bool nothing_missed_since(const struct tt_pairing *pairing,
				 const struct tt_pairing_free *free)
{
	return !free->uncertain && free->epoch == pairing->epoch &&
	       free->act.time >= pairing->void_until;
}

static enum tt_freed classify_repetition(const struct tt_pairing *pairing,
					 const struct tt_pairing_ticket *ticket,
					 enum tt_free_result result)
{
	/* Two frees that overlap can end in either order, so either may be the earlier one. */
	if (!nothing_missed_since(pairing, &ticket->life.free) ||
	    !nothing_missed_since(pairing, &ticket->free))
		return result == TT_FREE_REFUSED ? TT_FREED_NOTHING : TT_FREED_UNPROVEN;
	/* An allocator may give all its empty blocks one address. */
	if (ticket->life.block.kind == TT_BLOCK_EMPTY)
		return TT_FREED_NOTHING;
	return result == TT_FREE_SUCCEEDED ? TT_FREED_UNPROVEN : TT_FREED_TWICE;
}

static enum tt_freed classify(const struct tt_pairing *pairing,
			      const struct tt_pairing_ticket *ticket, enum tt_free_result result)
{
	if (result == TT_FREE_FAILED ||
	    (ticket->life.stage == TT_LIFE_FREED && ticket->life.count_unknown))
		return TT_FREED_NOTHING;
	if (ticket->life.stage == TT_LIFE_FREED)
		return classify_repetition(pairing, ticket, result);
	if (result == TT_FREE_REFUSED)
		return TT_FREED_NOTHING;
	if (ticket->life.stage == TT_LIFE_UNKNOWN)
		return TT_FREED_UNKNOWN;
	return holds_counted_block(&ticket->life) ? TT_FREED_BLOCK : TT_FREED_NOTHING;
}

static void mark_freed(struct tt_life *life, const struct tt_pairing_free *free,
		       enum tt_freed freed)
{
	if (freed == TT_FREED_TWICE)
		return;
	if (freed == TT_FREED_BLOCK)
		tt_usage_release(&life->block, 1, life->block.bytes);
	/* The block is no longer the one whose allocation was seen. */
	if (freed == TT_FREED_UNPROVEN || life->block.kind == TT_BLOCK_INNER)
		life->block = (struct tt_block){};
	life->stage = TT_LIFE_FREED;
	life->free = *free;
}

/* The release that has just freed @life need not have been its last, unless every one was seen. */
static void check_count(struct tt_pairing *pairing, struct tt_life *life, enum tt_freed freed)
{
	if (freed == TT_FREED_UNKNOWN || freed == TT_FREED_UNPROVEN)
		lose_count(pairing, life, freed == TT_FREED_UNPROVEN);
	else if (life->epoch != pairing->epoch || life->block.allocated.time < pairing->void_until)
		life->free.uncertain = true;
}

static enum tt_freed end_current(struct tt_pairing *pairing, struct tt_pairing_ticket *ticket,
				 enum tt_free_result result)
{
	struct tt_life *life = &ticket->identity->life;
	enum tt_freed freed;

	ticket->life = *life;
	freed = classify(pairing, ticket, result);
	if (result != TT_FREE_SUCCEEDED && result != TT_FREE_CONCLUSIVE)
		return freed;
	if (life->retains) {
		life->retains--;
		return TT_FREED_NOTHING;
	}
	ticket->parent = life->parent;
	life->parent = 0;
	mark_freed(life, &ticket->free, freed);
	if (pairing->counts_references)
		check_count(pairing, life, freed);
	return freed;
}

/* The identity was handed out again meanwhile. Of several releases, any may pass for the last. */
static enum tt_freed end_outdated(struct tt_pairing *pairing, struct tt_pairing_ticket *ticket,
				  enum tt_free_result result)
{
	enum tt_freed freed = classify(pairing, ticket, result);

	ticket->parent = ticket->identity->orphans_parent;
	ticket->identity->orphans_parent = 0;
	pairing->unknown_counts |= pairing->counts_references && freed == TT_FREED_UNKNOWN;
	if (freed != TT_FREED_BLOCK)
		return freed;
	if (!ticket->identity->orphans)
		return pairing->counts_references ? TT_FREED_NOTHING : TT_FREED_UNPROVEN;
	ticket->identity->orphans--;
	return freed;
}

enum tt_freed tt_pairing_end_free(struct tt_pairing *pairing, struct tt_pairing_ticket *ticket,
				  enum tt_free_result result)
{
	struct tt_identity *identity = ticket->identity;
	enum tt_freed freed = identity->generation == ticket->generation
				      ? end_current(pairing, ticket, result)
				      : end_outdated(pairing, ticket, result);

	if (!--identity->pending) {
		pairing->replaced += identity->orphans;
		identity->orphans = 0;
	}
	let_go(pairing, identity);
	return freed;
}

int tt_pairing_each_live(const struct tt_pairing *pairing, tt_block_visitor visit, void *context)
{
	int result = 0;

	tt_vector_each(live, &pairing->blocks)
		if (!result && live->block.kind == TT_BLOCK_COUNTED)
			result = visit(context, &live->block);
	tt_map_each(struct tt_identity, identity, &pairing->identities)
		if (!result && holds_counted_block(&identity->life))
			result = visit(context, &identity->life.block);
	return result;
}

void tt_pairing_clear(struct tt_pairing *pairing)
{
	tt_blocks_clear(&pairing->blocks);
	tt_map_clear(&pairing->identities);
	*pairing = (struct tt_pairing){ .counts_references = pairing->counts_references };
}
