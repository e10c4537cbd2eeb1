/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "findings/memory/piles.h"

#include <stdio.h>

#include "findings/sampled.h"

#define NEAR_LINES 3
#define MINOR 4			 /* a side effect is this many times smaller than its cause */
#define MOST_PILES 16		 /* of one process */
#define BYTES_BESIDE_TENSOR 4096 /* its objects, its shape, and its node in a graph */

void tt_piles_clear(tt_piles *piles)
{
	tt_vector_clear(piles);
}

static enum tt_pile_kind kind_of(const struct tt_pile *pile)
{
	enum tt_pile_kind most = 0;

	for (enum tt_pile_kind kind = 1; kind < TT_PILE_KIND_COUNT; kind++)
		most = pile->growth_of[kind] > pile->growth_of[most] ? kind : most;
	return most;
}

static bool is_large(const struct tt_pile *pile)
{
	return pile->growth_of[kind_of(pile)] >= TT_LEAST_AT_A_SITE;
}

static void absorb(struct tt_pile *pile, const struct tt_pile *part)
{
	if (part->stack.count && part->growth >= pile->growth / 16 &&
	    tt_stack_compare_call_sites(pile->stack, part->stack) &&
	    (!pile->neighbours || tt_stack_compare_call_sites(pile->neighbour, part->stack)) &&
	    !pile->neighbours++)
		pile->neighbour = part->stack;
	if (!pile->growth_of[TT_PILE_MAPPING] && part->growth_of[TT_PILE_MAPPING])
		pile->mapping = part->mapping;
	pile->growth = (int64_t)((uint64_t)pile->growth + part->growth);
	for (enum tt_pile_kind kind = 0; kind < TT_PILE_KIND_COUNT; kind++)
		pile->growth_of[kind] =
			(int64_t)((uint64_t)pile->growth_of[kind] + part->growth_of[kind]);
	pile->arena_bytes += part->arena_bytes;
	/* Mappings are told by themselves: they count what is not touched too. */
	if (pile->growth_of[TT_PILE_MAPPING] || part->growth_of[TT_PILE_MAPPING])
		return;
	pile->bytes += part->bytes;
	pile->blocks += part->heap ? part->blocks : 0;
}

/* @part is the smaller. */
static bool is_part_of(const struct tt_pile *pile, const struct tt_pile *part)
{
	const struct tt_frame *site = tt_stack_call_site(pile->stack);
	const struct tt_frame *other = tt_stack_call_site(part->stack);
	bool is_minor = part->growth < pile->growth / MINOR;

	if (pile->doubt != part->doubt)
		return false;
	/* The line of an arena says little, and any object needs a container. */
	if (part->arena_bytes && (is_minor || kind_of(pile) == TT_PILE_PYTHON))
		return true;
	if (pile->arena_bytes && kind_of(part) == TT_PILE_PYTHON && (is_minor || part->is_buffer))
		return true;
	if (!site || !other)
		return site == other && kind_of(pile) == kind_of(part);
	return tt_is_same_function(site, other) &&
	       (!is_large(part) || llabs((int64_t)site->line - other->line) <= NEAR_LINES);
}

/* A leak of tensors takes their small objects along, also from the lines that made their graphs. */
static bool comes_with_tensors(const struct tt_report *report, uint32_t pid,
			       const struct tt_pile *pile)
{
	uint64_t tensors = 0;
	bool leaks = false;

	tt_vector_each(finding, &report->findings) {
		if (finding->pid != pid || strcmp(finding->kind, "site_growth"))
			continue;
		if (finding->stack.count &&
		    !tt_stack_compare_call_sites(finding->stack, pile->stack))
			return true;
		leaks = true;
	}
	tt_vector_each(live, &report->live)
		tensors += leaks && live->pid == pid && live->tier == TT_TIER_REQUEST ? live->allocs
										      : 0;
	return (uint64_t)pile->growth / BYTES_BESIDE_TENSOR < tensors &&
	       (pile->arena_bytes || pile->bytes / BYTES_BESIDE_TENSOR < pile->blocks);
}

/* What is too small by itself may be one leak that is spread over many functions. */
static void gather_rest(tt_piles *piles)
{
	struct tt_pile *rest = NULL;
	int64_t largest = 0;

	tt_vector_each(pile, piles) {
		if (pile->doubt)
			continue;
		if (is_large(pile)) {
			largest = TT_MAX(largest, pile->growth);
		} else if (!rest) {
			rest = pile;
		} else {
			absorb(rest, pile);
			*pile = (struct tt_pile){ 0 };
		}
	}
	if (rest && rest->growth < TT_MAX(largest / 2, (int64_t)2 * TT_LEAST_AT_A_SITE))
		*rest = (struct tt_pile){ 0 };
}

static int gather(const struct tt_report *report, const struct tt_ledger_row *row, tt_piles *piles)
{
	tt_cleanup(tt_piles_clear) tt_piles sites = { 0 };

	if (tt_piles_of_sites(report, row, &sites))
		return -ENOMEM;
	tt_vector_each(site, &sites) {
		struct tt_pile *home = NULL;

		for (size_t index = 0; !home && index < TT_MIN(piles->count, (size_t)MOST_PILES);
		     index++)
			home = is_part_of(&piles->items[index], site) ? &piles->items[index] : NULL;
		if (home)
			absorb(home, site);
		else if (tt_vector_push(piles, *site))
			return -ENOMEM;
	}
	gather_rest(piles);
	return 0;
}

static const char *why_unseen(const struct tt_report *report, enum tt_pile_kind kind)
{
	const struct tt_coverage *heap = &report->domains[TT_DOMAIN_HEAP];
	const struct tt_coverage *mappings = &report->domains[TT_DOMAIN_MAPPINGS];

	if (kind != TT_PILE_MAPPING && heap->status >= TT_PARTIAL)
		return heap->reason;
	if (kind != TT_PILE_HEAP && mappings->status >= TT_PARTIAL)
		return mappings->reason;
	if (report->capturing)
		return "the ages of live blocks are known only once the capture has ended";
	return tt_growth_unjudged(report);
}

int tt_piles_judge(const struct tt_report *report, struct tt_check *check, enum tt_pile_kind kind,
		   tt_pile_fn *add)
{
	if (!tt_growth_has_heap(report, check))
		return 0;
	check->unchecked = why_unseen(report, kind);
	tt_vector_each(row, &report->ledger) {
		tt_cleanup(tt_piles_clear) tt_piles piles = { 0 };

		if (row->place.memory != TT_MEMORY_HOST ||
		    row->end_ns - row->start_ns < TT_SHORTEST_WINDOW)
			continue;
		if (gather(report, row, &piles))
			return -ENOMEM;
		tt_vector_each(pile, &piles) {
			if (kind_of(pile) != kind || !is_large(pile) ||
			    comes_with_tensors(report, row->pid, pile))
				continue;
			if (pile->doubt)
				check->unchecked = pile->doubt;
			else if (add(report, check, row, pile))
				return -ENOMEM;
		}
	}
	return 0;
}

struct tt_pile_text tt_pile_history(const struct tt_pile *pile)
{
	struct tt_pile_text history;
	int length = snprintf(history.text, sizeof(history.text), "%s over %s%s",
			      pile->in_bursts ? "in bursts" : "steadily",
			      tt_format_duration(pile->last_ns - pile->first_ns).text,
			      pile->was_torn_down ? " until the exit freed them" : "");

	if (pile->neighbours)
		snprintf(history.text + length, sizeof(history.text) - length,
			 ", at this line and at %s%s",
			 pile->neighbours > 1 ? "others, such as " : "",
			 tt_stack_text(pile->neighbour).text);
	return history;
}
