/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "findings/memory/leaks.h"

#include <stdio.h>

#include "findings/sampled.h"

#define NEAR_LINES 3
#define MINOR 4			 /* a side effect is this many times smaller than its cause */
#define MOST_LEAKS 16		 /* of one process */
#define BYTES_BESIDE_TENSOR 4096 /* its objects, its shape, and its node in a graph */

void tt_leaks_clear(tt_leaks *leaks)
{
	tt_vector_clear(leaks);
}

static enum tt_leak_kind kind_of(const struct tt_leak *leak)
{
	enum tt_leak_kind most = 0;

	for (enum tt_leak_kind kind = 1; kind < TT_LEAK_KIND_COUNT; kind++)
		most = leak->growth_of[kind] > leak->growth_of[most] ? kind : most;
	return most;
}

static bool is_large(const struct tt_leak *leak)
{
	return leak->growth_of[kind_of(leak)] >= TT_LEAST_AT_A_SITE;
}

static void absorb(struct tt_leak *leak, const struct tt_leak *part)
{
	bool was_only_mappings = !leak->growth_of[TT_LEAK_HEAP] && !leak->growth_of[TT_LEAK_PYTHON];

	if (part->stack.count && part->growth >= leak->growth / 16 &&
	    tt_stack_compare_call_sites(leak->stack, part->stack) &&
	    (!leak->neighbours || tt_stack_compare_call_sites(leak->neighbour, part->stack)) &&
	    !leak->neighbours++)
		leak->neighbour = part->stack;
	if (!leak->growth_of[TT_LEAK_MAPPING] && part->growth_of[TT_LEAK_MAPPING]) {
		leak->mapping = part->mapping;
		leak->paused_bytes = part->paused_bytes;
	}
	leak->growth = (int64_t)((uint64_t)leak->growth + part->growth);
	for (enum tt_leak_kind kind = 0; kind < TT_LEAK_KIND_COUNT; kind++)
		leak->growth_of[kind] =
			(int64_t)((uint64_t)leak->growth_of[kind] + part->growth_of[kind]);
	leak->arena_bytes += part->arena_bytes;
	/* Mappings are told by themselves: they count what is not touched too. */
	if (part->growth_of[TT_LEAK_MAPPING])
		return;
	if (was_only_mappings) {
		leak->bytes = leak->blocks = 0;
		leak->heap = part->heap;
		if (part->heap)
			leak->stack = part->stack;
	}
	leak->bytes += part->bytes;
	leak->blocks += part->heap ? part->blocks : 0;
}

/* @part is the smaller. */
static bool is_part_of(const struct tt_leak *leak, const struct tt_leak *part)
{
	const struct tt_frame *site = tt_stack_call_site(leak->stack);
	const struct tt_frame *other = tt_stack_call_site(part->stack);
	bool is_minor = part->growth < leak->growth / MINOR;

	if (leak->unchecked != part->unchecked)
		return false;
	/* The line of an arena says little, and any object needs a container. */
	if (part->arena_bytes && (is_minor || kind_of(leak) == TT_LEAK_PYTHON))
		return true;
	if (leak->arena_bytes && kind_of(part) == TT_LEAK_PYTHON && (is_minor || part->is_buffer))
		return true;
	if (!site || !other)
		return site == other && kind_of(leak) == kind_of(part);
	/* Blocks and mappings have different remedies, unless one call makes both. */
	if (is_large(part) && site->line != other->line &&
	    (kind_of(leak) == TT_LEAK_MAPPING) != (kind_of(part) == TT_LEAK_MAPPING))
		return false;
	return tt_is_same_function(site, other) &&
	       (!is_large(part) || llabs((int64_t)site->line - other->line) <= NEAR_LINES);
}

/* A leak of tensors takes their small objects along, also from the lines that made their graphs. */
static bool comes_with_tensors(const struct tt_report *report, uint32_t pid,
			       const struct tt_leak *leak)
{
	uint64_t tensors = 0;
	bool has_site_growth = false;

	tt_vector_each(finding, &report->findings) {
		if (finding->pid != pid || !tt_growth_is_of_tensors(finding))
			continue;
		if (finding->stack.count &&
		    !tt_stack_compare_call_sites(finding->stack, leak->stack))
			return true;
		has_site_growth = true;
	}
	tt_vector_each(live, &report->live)
		tensors += has_site_growth && live->pid == pid && live->tier == TT_TIER_REQUEST
				   ? live->allocs
				   : 0;
	return (uint64_t)leak->growth / BYTES_BESIDE_TENSOR < tensors &&
	       (leak->arena_bytes || leak->bytes / BYTES_BESIDE_TENSOR < leak->blocks);
}

/* What is too small by itself may be one leak that is spread over many functions. */
static void gather_rest(tt_leaks *leaks)
{
	struct tt_leak *rest = NULL;
	int64_t largest = 0;

	tt_vector_each(leak, leaks) {
		if (leak->unchecked)
			continue;
		if (is_large(leak)) {
			largest = TT_MAX(largest, leak->growth);
		} else if (!rest) {
			rest = leak;
		} else {
			absorb(rest, leak);
			*leak = (struct tt_leak){ 0 };
		}
	}
	if (rest && rest->growth < TT_MAX(largest / 2, (int64_t)2 * TT_LEAST_AT_A_SITE))
		*rest = (struct tt_leak){ 0 };
}

static int gather(const struct tt_report *report, const struct tt_ledger_row *row, tt_leaks *leaks)
{
	tt_cleanup(tt_leaks_clear) tt_leaks sites = { 0 };

	if (tt_leaks_of_sites(report, row, &sites))
		return -ENOMEM;
	tt_vector_each(site, &sites) {
		struct tt_leak *home = NULL;

		for (size_t index = 0; !home && index < TT_MIN(leaks->count, (size_t)MOST_LEAKS);
		     index++)
			home = is_part_of(&leaks->items[index], site) ? &leaks->items[index] : NULL;
		if (home)
			absorb(home, site);
		else if (tt_vector_push(leaks, *site))
			return -ENOMEM;
	}
	gather_rest(leaks);
	return 0;
}

static const char *why_unseen(const struct tt_report *report, enum tt_leak_kind kind)
{
	const struct tt_coverage *heap = &report->domains[TT_DOMAIN_HEAP];
	const struct tt_coverage *mappings = &report->domains[TT_DOMAIN_MAPPINGS];

	if (kind != TT_LEAK_MAPPING && heap->status >= TT_PARTIAL)
		return heap->reason;
	if (kind != TT_LEAK_HEAP && mappings->status >= TT_PARTIAL)
		return mappings->reason;
	if (report->capturing)
		return "the ages of live blocks are known only once the capture has ended";
	return tt_growth_unjudged(report);
}

int tt_leaks_judge(const struct tt_report *report, struct tt_check *check, enum tt_leak_kind kind,
		   tt_leak_fn *add)
{
	if (!tt_growth_has_heap(report, check))
		return 0;
	check->unchecked = why_unseen(report, kind);
	tt_vector_each(row, &report->ledger) {
		tt_cleanup(tt_leaks_clear) tt_leaks leaks = { 0 };

		if (row->place.memory != TT_MEMORY_HOST ||
		    row->end_ns - row->start_ns < TT_SHORTEST_WINDOW)
			continue;
		if (gather(report, row, &leaks))
			return -ENOMEM;
		tt_vector_each(leak, &leaks) {
			if (kind_of(leak) != kind || !is_large(leak) ||
			    comes_with_tensors(report, row->pid, leak))
				continue;
			if (leak->unchecked)
				check->unchecked = leak->unchecked;
			else if (add(report, check, row, leak))
				return -ENOMEM;
		}
	}
	return 0;
}

struct tt_leak_text tt_leak_history(const struct tt_leak *leak)
{
	struct tt_leak_text history;
	int length = snprintf(history.text, sizeof(history.text), "%s over %s%s",
			      leak->in_bursts ? "in bursts" : "steadily",
			      tt_format_duration(leak->last_ns - leak->first_ns).text,
			      leak->was_torn_down ? " until the exit freed them" : "");

	if (leak->neighbours)
		snprintf(history.text + length, sizeof(history.text) - length,
			 ", at this line and at %s%s",
			 leak->neighbours > 1 ? "others, such as " : "",
			 tt_stack_text(leak->neighbour).text);
	return history;
}
