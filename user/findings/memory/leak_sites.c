/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Says which rows of the heap and of the mappings kept growing, and which may be innocent. */
#include "base/pattern.h"
#include "findings/memory/leaks.h"

#define LEAST_FOR_A_CURVE 32 /* blocks */
#define LEAST_BLOCKS 3
#define BLOCK_OVERHEAD 16
#define MOST_BUFFERS 256
#define BUFFER_OVER_REST 4

#define MAY_BE_MISSED "blocks piled up, but their frees may have been missed: take another window"
#define MAY_TURN_OVER \
	"memory piled up while older memory was freed, as in a full cache: take a longer window"
#define MAY_BE_LOADING \
	"memory piled up as it does while a program starts or warms up: take a later window"
#define MAY_BE_FILLING                                                                        \
	"memory piled up ever more slowly for the work done, as in a cache that is filling: " \
	"take a later window"

struct scope {
	const struct tt_report *report;
	const struct tt_ledger_row *row;
	tt_leaks *leaks;
};

static int64_t bounded(uint64_t bytes)
{
	return (int64_t)TT_MIN(bytes, (uint64_t)TT_MOST_GROWTH);
}

/* Python may have other libraries built in, which call malloc for their own ends. */
static bool is_of_python(struct tt_stack stack)
{
	static const char *const built_in[] = { "ffi_*",  "sqlite3*", "CRYPTO_*", "OPENSSL_*",
						"lzma_*", "BZ2_*",    "deflate*", "inflate*" };
	const struct tt_frame *caller = NULL;

	for (size_t index = 0; index < stack.count && !stack.frames[index].python; index++) {
		/* An inlined function has no module of its own. */
		if (!stack.frames[index].module)
			continue;
		caller = &stack.frames[index];
		for (size_t i = 0; i < TT_ARRAY_SIZE(built_in); i++)
			if (tt_pattern_match(built_in[i], caller->function, NULL))
				return false;
		if (!caller->wrapper)
			break;
	}
	return caller && caller->module->path && !caller->own &&
	       (tt_pattern_match("python*", basename(caller->module->path), NULL) ||
		tt_pattern_match("libpython*", basename(caller->module->path), NULL));
}

/* The youngest have had no time to show that they last. What a program's start takes is no trend.
 */
static int64_t trend_of(const struct tt_ledger_row *row, const struct tt_gains *gains,
			uint64_t least_age_ns)
{
	uint64_t ends[] = { row->end_ns, row->served_until };
	int64_t rise = 0;

	for (size_t index = 0; !rise && index < TT_ARRAY_SIZE(ends); index++) {
		uint64_t until = TT_MIN(ends[index], gains->end_ns);

		until -= TT_MIN(until, least_age_ns);
		rise = tt_gains_trend(gains, row->end_ns - row->settled_ns, until);
		if (!rise && !row->started)
			rise = tt_gains_trend(gains, 0, until);
	}
	return bounded(rise);
}

/* A start is fast, or takes blocks of all sizes. A launched loop that never waits does neither. */
static bool may_be_loading(const struct scope *scope, const struct tt_leak *leak)
{
	const struct tt_ledger_row *row = scope->row;
	const struct tt_heap_totals_row *heap = tt_growth_heap(scope->report, row->pid);
	double seconds = (double)(leak->last_ns - leak->first_ns) / TT_SECOND;
	bool is_fast = (double)leak->bytes >= seconds * TT_LOADING_PER_SECOND;
	bool has_biases =
		leak->heap && !leak->is_buffer && !leak->was_torn_down &&
		leak->heap->all.most_bytes / TT_WEIGHTS_OVER_BIASES >= leak->heap->all.least_bytes;

	if (tt_growth_is_loading(scope->report, row))
		return true;
	/* A leak stops with the requests. Those free most of what they take, and a warm-up does
	 * not. */
	if (row->ends_idle && !row->lines[TT_LINE_RSS].rise && !tt_ledger_runs_requests(row) &&
	    (is_fast || has_biases || tt_growth_is_starting(scope->report, row) || !heap ||
	     heap->frees < heap->allocations / 2))
		return true;
	if (tt_growth_is_judged(scope->report, row))
		return has_biases && leak->heap->allocations == leak->heap->allocs &&
		       tt_growth_is_starting(scope->report, row);
	return is_fast || has_biases || row->settled_ns < TT_SHORTEST_WINDOW || row->has_runtime ||
	       row->pid != scope->report->processes.items[0].pid;
}

static int add(const struct scope *scope, struct tt_leak leak, enum tt_leak_kind kind,
	       const struct tt_gains *gains)
{
	const struct tt_ledger_row *row = scope->row;

	/* Tiny blocks take several times what they ask for. */
	leak.growth_of[kind] = leak.growth;
	if (leak.heap && leak.bytes)
		leak.growth_of[kind] +=
			(int64_t)((double)leak.growth *
				  TT_MIN(BLOCK_OVERHEAD * (double)leak.blocks / (double)leak.bytes,
					 3.0));
	leak.in_bursts = tt_gains_have_gaps(gains);
	if (may_be_loading(scope, &leak))
		leak.unchecked = MAY_BE_LOADING;
	else if (leak.blocks >= LEAST_FOR_A_CURVE && !leak.in_bursts && !leak.is_buffer &&
		 tt_gains_dwindle(gains, &row->work, row->served_until))
		leak.unchecked = MAY_BE_FILLING;
	return leak.growth ? tt_vector_push(scope->leaks, leak) : 0;
}

static int add_blocks(const struct scope *scope, const struct tt_heap_row *heap, int64_t growth,
		      bool is_buffer)
{
	struct tt_leak leak = {
		.stack = heap->stack,
		.heap = heap,
		.is_buffer = is_buffer,
		.growth = growth,
		.bytes = heap->bytes,
		.blocks = heap->allocs,
		.first_ns =
			is_buffer ? scope->row->end_ns - scope->row->settled_ns : heap->first_ns,
		.last_ns = is_buffer ? scope->row->end_ns : heap->last_ns,
	};

	return add(scope, leak, is_of_python(heap->stack) ? TT_LEAK_PYTHON : TT_LEAK_HEAP,
		   is_buffer ? &heap->climbs : &heap->all.gains);
}

/* What shows older blocks too: the heap in use where the sizes of those are known, or the RSS. */
static const struct tt_ledger_line *total_of(const struct tt_ledger_row *row)
{
	const struct tt_ledger_line *in_use = &row->lines[TT_LINE_MALLOC];

	return in_use->basis && !in_use->unsized_frees && row->missed != TT_MISSED_MUCH
		       ? in_use
		       : &row->lines[TT_LINE_ANONYMOUS];
}

/* Its blocks are few and large, and it holds about as much as it ever did. */
static bool may_be_buffer(const struct tt_heap_row *heap)
{
	return heap->all.blocks && heap->bytes >= TT_LEAST_AT_A_SITE &&
	       heap->bytes >= heap->peak_bytes / 2 &&
	       (heap->all.most_bytes >= heap->bytes / MOST_BUFFERS || heap->allocs < LEAST_BLOCKS);
}

/* Unlike a cache that has just begun to turn over. */
static bool still_climbs(const struct tt_heap_row *heap)
{
	const struct tt_gains *climbs = &heap->climbs;

	return tt_gains_share_since(climbs, climbs->end_ns - (climbs->end_ns - climbs->start_ns) /
								     8) >= 1.0 / 32;
}

/*
 * A site that leaks may also free a block after a long life, and then few of its blocks count as
 * lasting. So all of them count where it keeps passing its own peak.
 */
static int add_heap_site(const struct scope *scope, const struct tt_heap_row *heap)
{
	const struct tt_ledger_row *row = scope->row;
	bool is_buffer = heap->all.most_bytes >= heap->bytes / BUFFER_OVER_REST;
	int64_t growth = 0;

	if (heap->lasting.blocks >= LEAST_BLOCKS)
		growth = trend_of(row, &heap->lasting.gains, heap->lasting.least_age_ns);
	if (growth < bounded(heap->bytes) / 4 && heap->bytes >= heap->peak_bytes / 2 &&
	    total_of(row)->peak_rise > 0) {
		int64_t climbed = TT_MIN(trend_of(row, &heap->climbs, 0), bounded(heap->bytes));

		if (climbed > growth && total_of(row)->peak_rise >= climbed / 8 &&
		    (is_buffer || still_climbs(heap)))
			return add_blocks(scope, heap, climbed, is_buffer);
	}
	return growth ? add_blocks(scope, heap, growth, false) : 0;
}

static int add_torn_down(const struct scope *scope, const struct tt_heap_row *heap)
{
	const struct tt_ledger_row *row = scope->row;
	int64_t growth =
		tt_gains_trend(&heap->climbs, row->end_ns - row->settled_ns, heap->last_ns);
	struct tt_leak leak = {
		.stack = heap->stack,
		.heap = heap,
		.is_buffer = heap->allocs < LEAST_BLOCKS,
		.was_torn_down = true,
		.growth = TT_MIN(bounded(growth), bounded(heap->bytes)),
		.bytes = heap->bytes,
		.blocks = heap->allocs,
		.first_ns = heap->first_ns,
		.last_ns = heap->last_ns,
	};

	return add(scope, leak, is_of_python(heap->stack) ? TT_LEAK_PYTHON : TT_LEAK_HEAP,
		   &heap->climbs);
}

static int64_t sum_of_leaks(const struct scope *scope, bool only_heap)
{
	int64_t sum = 0;

	tt_vector_each(leak, scope->leaks)
		sum = bounded(sum + (leak->heap || !only_heap ? leak->growth : 0));
	return sum;
}

static int64_t rise_of_runtime(const struct tt_ledger_row *row)
{
	return TT_MAX(row->lines[TT_LINE_TENSORS].rise, row->lines[TT_LINE_POOL].rise);
}

static bool has_leak(const struct scope *scope, const struct tt_heap_row *heap)
{
	tt_vector_each(leak, scope->leaks)
		if (leak->heap == heap)
			return true;
	return false;
}

/* Unlike a table that is set aside and then filled, it took over from one that was growing. */
static bool grew_before(const struct scope *scope, const struct tt_heap_row *heap, int64_t rest)
{
	const struct tt_ledger_row *row = scope->row;
	uint64_t first = UINT64_MAX, last = 0;
	double share = (double)(heap->first_ns - TT_MIN(heap->first_ns, row->start_ns)) /
		       (double)(row->end_ns - row->start_ns);

	tt_vector_each(curve, &scope->report->curves) {
		if (curve->pid != row->pid || curve->line != TT_LINE_RSS || curve->kind)
			continue;
		tt_vector_each(point, &curve->points) {
			if (point->start_ns < row->start_ns || point->end_ns > heap->first_ns)
				continue;
			first = TT_MIN(first, point->low);
			last = point->low;
		}
	}
	return share >= 1.0 / 8 && last > first &&
	       (double)(last - first) >= share * (double)rest / 4;
}

static bool has_doubled(const struct scope *scope, const struct tt_heap_row *heap, int64_t rest)
{
	const struct tt_ledger_row *row = scope->row;

	if (!may_be_buffer(heap) || has_leak(scope, heap) || bounded(heap->bytes) < rest / 2)
		return false;
	if (heap->resizes || heap->allocations > heap->allocs)
		return true;
	/* It replaced an older block, whose size only some allocators show. */
	return !row->started && (row->lines[TT_LINE_MALLOC].end < bounded(heap->bytes) / 4 * 3 ||
				 (row->lines[TT_LINE_MALLOC].unsized_frees &&
				  heap->allocs < LEAST_BLOCKS && grew_before(scope, heap, rest)));
}

/* A buffer that doubles may do so only once in a window, while the RSS shows it being filled. */
static int add_doubled_buffer(const struct scope *scope)
{
	const struct tt_ledger_row *row = scope->row;
	const struct tt_heap_totals_row *totals = tt_growth_heap(scope->report, row->pid);
	int64_t rest = row->lines[TT_LINE_ANONYMOUS].rise - rise_of_runtime(row) -
		       sum_of_leaks(scope, false);
	const struct tt_heap_row *found = NULL;

	if (!totals || rest < TT_LEAST_AT_A_SITE)
		return 0;
	tt_vector_each(heap, &scope->report->heap)
		found = !found && heap->pid == row->pid && has_doubled(scope, heap, rest) ? heap
											  : found;
	for (size_t index = 0; !found && index < totals->torn_down_count; index++)
		found = has_doubled(scope, &totals->torn_down[index], rest)
				? &totals->torn_down[index]
				: NULL;
	return found ? add_blocks(scope, found, TT_MIN(rest, bounded(found->bytes)), true) : 0;
}

static bool is_near(int64_t bytes, int64_t measured)
{
	return llabs(bytes - measured) <= bytes / 4;
}

/* Either all that piled up is growth, or this site alone has the size of the growth. */
static bool accounts_for(const struct scope *scope, const struct tt_leak *leak, int64_t measured)
{
	size_t matches = 0;

	tt_vector_each(other, scope->leaks)
		matches += other->heap && is_near(other->growth, measured);
	return measured >= sum_of_leaks(scope, true) / 4 * 3 ||
	       (matches == 1 && is_near(leak->growth, measured));
}

/* New blocks are growth only if no older ones have made room for them. */
static bool is_confirmed(const struct scope *scope, const struct tt_leak *leak)
{
	const struct tt_ledger_row *row = scope->row;
	const struct tt_ledger_line *line = &row->lines[TT_LINE_HEAP], *total = total_of(row);
	uint64_t busy_ns = row->served_until - row->busy.start_ns;
	uint64_t freeing_ns = line->evicted_ns - TT_MIN(line->evicted_ns, row->busy.start_ns);
	bool is_unsure =
		row->missed == TT_MISSED_MUCH || leak->heap->unsure_bytes > leak->bytes / 4;

	/* An exit frees the older blocks too. */
	if (leak->was_torn_down)
		return total->rise >= leak->growth / 2 || row->started;
	if (leak->is_buffer && !is_unsure)
		return true;
	/* Missed frees pile up at any site that frees, whatever else raises the RSS. */
	if (is_unsure && leak->heap->allocations > 2 * leak->heap->allocs)
		return is_near(leak->growth, total->rise - rise_of_runtime(row));
	if (is_unsure || (freeing_ns > busy_ns / 2 && line->evictions > leak->blocks / 16))
		return accounts_for(scope, leak, total->rise - rise_of_runtime(row));
	if (line->batch_end_ns || freeing_ns > busy_ns / 16 || line->evictions > leak->blocks / 2)
		return TT_MAX(total->peak_rise, row->mapped_rise) >= leak->growth / 8;
	return true;
}

static int add_heap_sites(const struct scope *scope)
{
	const struct tt_heap_totals_row *totals = tt_growth_heap(scope->report, scope->row->pid);

	for (size_t index = 0; totals && index < totals->torn_down_count; index++)
		if (add_torn_down(scope, &totals->torn_down[index]))
			return -ENOMEM;
	tt_vector_each(heap, &scope->report->heap)
		if (heap->pid == scope->row->pid && add_heap_site(scope, heap))
			return -ENOMEM;
	tt_vector_each(leak, scope->leaks)
		if (leak->heap && !is_confirmed(scope, leak))
			leak->unchecked = leak->heap->unsure_bytes ? MAY_BE_MISSED : MAY_TURN_OVER;
	return 0;
}

/* Pages that are never touched cost nothing, but the kernel allows only so many mappings. */
static int add_mapping(const struct scope *scope, const struct tt_mapping_row *sum,
		       const struct tt_mapping_row *largest)
{
	const struct tt_mapping_totals_row *totals = tt_growth_mappings(scope->report, sum->pid);
	bool is_python = sum->mapper == TT_MAPPER_PYTHON;
	int64_t mapped = trend_of(scope->row, &sum->gains, sum->longest_life_ns / 4 * 5);
	struct tt_leak leak = {
		.stack = largest->stack,
		.mapping = largest,
		.growth = sum->measured ? TT_MIN(mapped, bounded(sum->resident_bytes)) : mapped,
		.bytes = sum->bytes,
		.blocks = sum->count,
		.arena_bytes = is_python ? sum->bytes : 0,
		.paused_bytes = is_python ? 0 : sum->bytes - largest->bytes,
		.first_ns = sum->first_ns,
		.last_ns = sum->last_ns,
	};

	if (!is_python && mapped &&
	    sum->count >= (sum->kind == TT_RESIDENT_STACK ? TT_MANY_THREADS : TT_MANY_MAPPINGS))
		leak.growth = TT_MAX(leak.growth, (int64_t)TT_LEAST_AT_A_SITE);
	if (totals && bounded(totals->older_unmapped_bytes[sum->mapper]) > mapped / 2 &&
	    (is_python || totals->older_unmapped_bytes[sum->mapper] >= sum->bytes / 2) &&
	    scope->row->lines[TT_LINE_RSS].peak_rise < leak.growth / 4)
		leak.unchecked = MAY_TURN_OVER;
	return add(scope, leak, is_python ? TT_LEAK_PYTHON : TT_LEAK_MAPPING, &sum->gains);
}

static void merge_mappings(struct tt_mapping_row *sum, const struct tt_mapping_row *part)
{
	tt_gains_merge(&sum->gains, &part->gains);
	sum->bytes += part->bytes;
	sum->resident_bytes += part->resident_bytes;
	sum->count += part->count;
	sum->longest_life_ns = TT_MAX(sum->longest_life_ns, part->longest_life_ns);
	sum->first_ns = TT_MIN(sum->first_ns, part->first_ns);
	sum->last_ns = TT_MAX(sum->last_ns, part->last_ns);
}

/* What appeared in a budget's pauses is taken to be from the site that made its like between them.
 */
static const struct tt_mapping_row *maker_of(const struct scope *scope,
					     const struct tt_mapping_row *unseen)
{
	if (!scope->row->paused)
		return NULL;
	tt_vector_each(row, &scope->report->mappings)
		if (row->pid == unseen->pid && row->mapper != TT_MAPPER_UNSEEN &&
		    row->kind == unseen->kind)
			return tt_growth_keeps_pace(scope->report, row->bytes,
						    row->bytes + unseen->bytes)
				       ? row
				       : NULL;
	return NULL;
}

/* Anonymous memory may as well be malloc's, if its call went unseen or malloc's calls did. */
static bool may_be_an_allocators(const struct scope *scope, const struct tt_mapping_row *row)
{
	const struct tt_heap_totals_row *heap = tt_growth_heap(scope->report, row->pid);
	const uint64_t *growth = scope->row->outlook.kind_growth;
	bool heap_grew = growth[TT_RESIDENT_HEAP] > 2 * growth[TT_RESIDENT_ANONYMOUS];

	if (row->kind != TT_RESIDENT_ANONYMOUS)
		return false;
	if (row->mapper == TT_MAPPER_UNSEEN)
		return scope->row->paused || heap_grew;
	return heap && !heap->known && heap_grew;
}

static struct tt_mapping_row with_its_unseen(const struct scope *scope,
					     const struct tt_mapping_row *row)
{
	struct tt_mapping_row sum = *row;

	tt_vector_each(unseen, &scope->report->mappings)
		if (unseen->mapper == TT_MAPPER_UNSEEN && unseen->pid == row->pid &&
		    maker_of(scope, unseen) == row)
			merge_mappings(&sum, unseen);
	return sum;
}

/* An arena is mapped by whichever line finds the others full, so all of them count as one. */
static int add_mappings(const struct scope *scope)
{
	const struct tt_mapping_row *largest = NULL;
	struct tt_mapping_row arenas, sum;

	tt_vector_each(row, &scope->report->mappings) {
		if (row->pid != scope->row->pid || row->mapper == TT_MAPPER_MALLOC ||
		    row->mapper == TT_MAPPER_RUNTIME || row->kind == TT_RESIDENT_HEAP ||
		    may_be_an_allocators(scope, row) ||
		    (row->mapper == TT_MAPPER_UNSEEN && maker_of(scope, row)))
			continue;
		sum = scope->row->paused ? with_its_unseen(scope, row) : *row;
		if (row->mapper != TT_MAPPER_PYTHON) {
			if (add_mapping(scope, &sum, row))
				return -ENOMEM;
		} else if (!largest) {
			largest = row;
			arenas = sum;
		} else {
			merge_mappings(&arenas, &sum);
		}
	}
	return largest ? add_mapping(scope, &arenas, largest) : 0;
}

/* What holds the objects is nearer to the cause than what needed an arena. */
static void blame_holders(const struct scope *scope)
{
	tt_vector_each(holder, &scope->report->python_holders) {
		if (holder->pid != scope->row->pid)
			continue;
		tt_vector_each(leak, scope->leaks)
			if (leak->arena_bytes && holder->stack.count)
				leak->stack = holder->stack;
		return;
	}
}

static int compare_growth(const void *left, const void *right)
{
	const struct tt_leak *a = left, *b = right;

	return TT_COMPARE(b->growth, a->growth) ?: tt_stack_compare_call_sites(a->stack, b->stack);
}

int tt_leaks_of_sites(const struct tt_report *report, const struct tt_ledger_row *row,
		      tt_leaks *leaks)
{
	struct scope scope = { report, row, leaks };

	if (add_heap_sites(&scope) || add_mappings(&scope) || add_doubled_buffer(&scope))
		return -ENOMEM;
	blame_holders(&scope);
	tt_vector_sort(leaks, compare_growth);
	return 0;
}
