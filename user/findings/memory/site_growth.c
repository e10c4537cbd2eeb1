/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Finds blocks that pile up at one site. Their ages say whether they keep coming. They are growth
 * only if no unseen or unsized free has made room for them: where there may have been one, a total
 * that includes older blocks, such as the RSS, must confirm them.
 */
#include "findings/memory/site_growth.h"

#include <inttypes.h>

#include "base/units.h"
#include "findings/memory/growth.h"

#define LEAST_BLOCKS 8
#define LEAST_FOR_A_CURVE 32 /* blocks */
#define LEAST_PERIODS 3

/* One tier of one place in one process. */
struct scope {
	const struct tt_report *report;
	const struct tt_ledger_row *row, *host;
	enum tt_tier tier;
	bool all_blocks; /* count, and not only those that outlived their like */
	bool held;	 /* what is judged is no site, but all that one thing holds */
	struct tt_check *check;
};

static const struct tt_ledger_line *line_of(const struct scope *scope)
{
	return &scope->row->lines[tt_line_of_tier(scope->tier)];
}

static bool is_in(const struct scope *scope, const struct tt_live_row *live)
{
	return live->pid == scope->row->pid && live->tier == scope->tier &&
	       !tt_place_compare(live->place, scope->row->place);
}

static bool is_uniform(const struct tt_block_set *set)
{
	return set->least_bytes == set->most_bytes;
}

static uint64_t busy_ns(const struct tt_ledger_row *row)
{
	return row->served_until - row->busy.start_ns;
}

/* The youngest blocks have had no time to show that they last. */
static int64_t trend_until(const struct tt_ledger_row *row, const struct tt_block_set *set,
			   uint64_t end)
{
	uint64_t until = TT_MIN(end, set->gains.end_ns);

	until -= TT_MIN(until, set->least_age_ns);
	return tt_gains_trend(&set->gains, 0, until)
		       ?: tt_gains_trend(&set->gains, row->end_ns - row->settled_ns, until);
}

/* By how much the blocks of a site have kept growing, or 0. */
static int64_t growth_at(const struct scope *scope, const struct tt_live_row *live)
{
	const struct tt_block_set *set = scope->all_blocks ? &live->all : &live->lasting;
	const struct tt_ledger_row *row = scope->row;
	int64_t rise;

	if (live->bytes < TT_LEAST_AT_A_SITE || !is_in(scope, live) ||
	    (set->blocks < LEAST_BLOCKS && !is_uniform(set)))
		return 0;
	rise = trend_until(row, set, row->end_ns) ?: trend_until(row, set, row->served_until);
	return rise >= TT_LEAST_AT_A_SITE ? rise : 0;
}

/*
 * A model is loaded as a process starts, after an import, or before a wait for requests. Unlike a
 * leak, that keeps much of what it allocates, and is fast or has next to no temporaries. Weights
 * and biases that come with no temporaries give it away at any time.
 */
static bool may_be_loading(const struct scope *scope, const struct tt_live_row *live)
{
	const struct tt_ledger_row *row = scope->row;
	bool recent = row->loaded_code && row->settled_ns < TT_LONGEST_LOADING;
	bool keeps_all = row->freed_share < 0.25;
	bool has_biases = live->all.most_bytes / TT_WEIGHTS_OVER_BIASES >= live->all.least_bytes;
	double seconds = (double)(live->last_ns - live->first_ns) / TT_SECOND;

	if (keeps_all && has_biases)
		return true;
	if (tt_ledger_is_serving(row) || !(recent || row->ends_idle))
		return false;
	return has_biases || (recent && row->started) ||
	       (double)live->bytes >= seconds * TT_LOADING_PER_SECOND ||
	       (keeps_all && !is_uniform(&live->all));
}

/* A cache misses less as it fills. A leak takes as much from each request, however few come. */
static bool is_filling_up(const struct scope *scope, const struct tt_live_row *live)
{
	return live->allocs >= LEAST_FOR_A_CURVE && !tt_gains_have_gaps(&live->all.gains) &&
	       tt_gains_dwindle(&live->all.gains, &scope->row->work, scope->row->served_until);
}

/* What a total must show before the blocks of a site count as growth. */
enum proof {
	NEEDS_NOTHING,
	NEEDS_NEW_PEAK,
	NEEDS_SAME_GROWTH,
};

/* Requests in flight at the attach free a few older blocks at once. A full cache goes on. */
static enum proof proof_needed(const struct scope *scope, const struct tt_live_row *live)
{
	const struct tt_ledger_row *row = scope->row;
	const struct tt_ledger_line *line = line_of(scope);
	uint64_t freeing_ns = line->evicted_ns - TT_MIN(line->evicted_ns, row->busy.start_ns);
	bool on_host = row->place.memory != TT_MEMORY_DEVICE;

	if (row->missed == TT_MISSED_MUCH ||
	    (freeing_ns > busy_ns(row) / 2 && (!on_host || line->evictions > live->allocs / 16)))
		return NEEDS_SAME_GROWTH;
	/* What began as a batch ended may be the next one. */
	if (line->basis == TT_LEDGER_ABSOLUTE ||
	    (line->batch_end_ns && live->first_ns >= line->batch_end_ns))
		return NEEDS_NEW_PEAK;
	if (on_host &&
	    (row->missed || freeing_ns > busy_ns(row) / 16 || line->evictions > live->allocs / 2))
		return NEEDS_NEW_PEAK;
	return NEEDS_NOTHING;
}

static bool is_near(int64_t bytes, int64_t measured)
{
	return llabs(bytes - measured) <= bytes / 4;
}

/* Either all that piled up is growth, or this site alone has the size of the growth. */
static bool accounts_for(const struct scope *scope, int64_t growth, int64_t measured)
{
	size_t matches = 0;
	double all = 0;

	if (scope->held)
		return measured >= growth - growth / 4;
	tt_vector_each(live, &scope->report->live) {
		int64_t other = growth_at(scope, live);

		all += (double)other;
		matches += other && is_near(other, measured);
	}
	return (all < (double)INT64_MAX && is_near((int64_t)all, measured)) ||
	       (matches == 1 && is_near(growth, measured));
}

/*
 * A cache that trades many small entries for few large ones raises the RSS too, if malloc cannot
 * reuse the holes. It shows in that no other site makes up for the blocks that go.
 */
static bool replaces_the_evicted(const struct scope *scope, const struct tt_live_row *live)
{
	uint64_t evictions = line_of(scope)->evictions, others = 0;

	tt_vector_each(other, &scope->report->live)
		others += other != live && is_in(scope, other) ? other->allocs : 0;
	return !scope->row->missed && evictions >= 2 * live->allocs && others < live->allocs / 4;
}

static bool is_confirmed(const struct scope *scope, const struct tt_live_row *live, int64_t growth)
{
	const struct tt_ledger_line *total = line_of(scope);
	enum proof proof = proof_needed(scope, live);

	if (proof == NEEDS_NOTHING)
		return true;
	if (total->basis != TT_LEDGER_ABSOLUTE) {
		/* Blocks that are never touched are not resident. */
		if (proof == NEEDS_NEW_PEAK && scope->host->mapped_rise >= growth / 8)
			return true;
		if (proof == NEEDS_SAME_GROWTH && replaces_the_evicted(scope, live))
			return false;
		total = &scope->host->lines[TT_LINE_ANONYMOUS];
	}
	return proof == NEEDS_NEW_PEAK ? total->peak_rise >= growth / 8
				       : accounts_for(scope, growth, total->rise);
}

/*
 * A cache shows its bound only by reaching it, and nothing that is probed marks the end of a
 * request. Until then both allocate and free just as a leak does, so the finding gives all
 * readings.
 */
static int add_finding(const struct scope *scope, const struct tt_live_row *live)
{
	bool has_stopped = scope->row->ends_idle && live->last_ns <= scope->row->served_until;
	struct tt_finding_row finding = {
		.pid = live->pid,
		.stack = live->stack,
		.advice = "record again under load, for longer than any request takes: a cache "
			  "levels off at its bound, and a request frees its blocks as it ends. If "
			  "they go on piling up, find what keeps them: a list, a cache with no "
			  "bound, or a cycle that is never collected",
	};

	return tt_growth_add(scope->check, scope->row, finding,
			     "%s in %" PRIu64 " blocks%s%s is live and growing in process %" PRIu32
			     ": they piled up %s over %s%s. A leak does that, but so does a cache "
			     "that is not yet full, or one long request%s",
			     tt_format_bytes(live->bytes).text, live->allocs,
			     *live->op ? " from " : "", live->op, live->pid,
			     tt_gains_have_gaps(&live->all.gains) ? "in bursts" : "steadily",
			     tt_format_duration(live->last_ns - live->first_ns).text,
			     has_stopped ? ", and stopped when the requests did" : "",
			     live->has_steps ? " of several steps" : "");
}

/* Segments speak for themselves only where no tensors are seen in them. */
static bool can_judge(const struct scope *scope)
{
	const struct tt_ledger_row *row = scope->row;

	return scope->host && row->pairing[scope->tier] <= TT_INFERRED &&
	       row->end_ns - row->start_ns >= TT_SHORTEST_WINDOW &&
	       (scope->tier == TT_TIER_REQUEST || !row->lines[TT_LINE_TENSORS].basis);
}

static bool came_several_times(const struct tt_block_set *set)
{
	size_t periods = 0;

	for (size_t period = 0; period < TT_PERIODS; period++)
		periods += set->gains.bytes[period] > 0;
	return periods >= LEAST_PERIODS || tt_gains_have_gaps(&set->gains);
}

/* Returns whether it added a finding, or -ENOMEM. */
static int judge_site(const struct scope *scope, const struct tt_live_row *live, int64_t growth)
{
	if (!is_confirmed(scope, live, growth))
		scope->check->unchecked = scope->row->missed
						  ? "blocks piled up, but their frees may have "
						    "been missed: take another window"
						  : "blocks piled up while older ones were freed, "
						    "as in a full cache: take a longer window";
	else if (may_be_loading(scope, live))
		scope->check->unchecked =
			"blocks piled up as they do while a model is loaded: take a later "
			"window";
	else if (is_filling_up(scope, live))
		scope->check->unchecked =
			"blocks piled up ever more slowly for the work done, as in a cache "
			"that is filling: take a later window";
	else if (live->bytes - live->young_bytes < TT_LEAST_AT_A_SITE)
		scope->check->unchecked =
			"tensors piled up, but no step has ended since, so one step may "
			"need them all: take a longer window";
	else
		return add_finding(scope, live) ?: 1;
	return 0;
}

bool tt_held_tensors_grow(const struct tt_report *report, const struct tt_ledger_row *row,
			  const struct tt_ledger_row *host, const struct tt_live_row *held)
{
	struct scope scope = { report, row, host, TT_TIER_REQUEST, .held = true };
	int64_t growth = can_judge(&scope) ? growth_at(&scope, held) : 0;

	return growth && is_confirmed(&scope, held, growth) && !is_filling_up(&scope, held) &&
	       held->bytes - held->young_bytes >= TT_LEAST_AT_A_SITE;
}

/* Whether an earlier finding has the blocks of the site, but for too few to count. */
static bool is_held_by_graphs(const struct scope *scope, const struct tt_live_row *live)
{
	uint64_t rest = live->bytes - TT_MIN(live->bytes, live->graph_bytes);

	tt_vector_each(finding, &scope->report->findings)
		if (finding->pid == live->pid && tt_growth_is_of_tensors(finding))
			return live->graph_bytes &&
			       rest < TT_MAX(TT_LEAST_AT_A_SITE, live->bytes / 8);
	return false;
}

/* Returns how many findings it added, or -ENOMEM. */
static int judge_sites(const struct scope *scope)
{
	int found = 0;

	tt_vector_each(live, &scope->report->live) {
		int64_t growth = growth_at(scope, live);
		int result = growth && !is_held_by_graphs(scope, live)
				     ? judge_site(scope, live, growth)
				     : 0;

		if (result < 0)
			return result;
		found += result;
	}
	return found;
}

/* One block that is replaced by a larger one, say, a cache that has filled, or two bursts. */
static bool has_grown(const struct scope *scope)
{
	if (tt_growth_is_explained(scope->report, scope->row->pid))
		return false;
	tt_vector_each(live, &scope->report->live)
		if (is_in(scope, live) && live->bytes >= TT_LEAST_GROWTH &&
		    came_several_times(&live->lasting))
			return true;
	return scope->tier == TT_TIER_REQUEST && line_of(scope)->rise >= TT_LEAST_AT_A_SITE;
}

/*
 * A site that leaks may also free a block after a long life, and then few of its blocks count as
 * lasting. So where the total rises and no site explains that, a second pass counts all blocks.
 */
static int judge(struct scope scope)
{
	int found;

	if (!can_judge(&scope))
		return 0;
	if (has_grown(&scope))
		scope.check->unchecked =
			"memory grew, but did not keep growing at one site: see the "
			"ledger, or take a longer window";
	found = judge_sites(&scope);
	scope.all_blocks = true;
	if (!found && line_of(&scope)->rise >= TT_LEAST_AT_A_SITE)
		found = judge_sites(&scope);
	return TT_MIN(found, 0);
}

static int find(const struct tt_report *report, struct tt_check *check)
{
	struct scope scope = { .report = report, .check = check };

	check->unchecked = tt_growth_tensors_unjudged(report);
	/* The row of a process's host memory comes before its others. */
	tt_vector_each(row, &report->ledger) {
		scope.row = row;
		scope.host = row->place.memory == TT_MEMORY_HOST ? row : scope.host;
		for (scope.tier = 0; scope.tier < TT_TIER_COUNT; scope.tier++)
			if (judge(scope))
				return -ENOMEM;
	}
	if (report->capturing)
		check->unchecked = TT_AGES_AT_END;
	return 0;
}

const struct tt_finding_rule tt_site_growth_rule = { .kind = "site_growth", .find = find };
