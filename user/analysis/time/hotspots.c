/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Lists the time of threads by stack. The largest rows keep whole stacks for as long as a number of
 * frames lasts. The rest are folded, and then again, so that no time is dropped.
 */
#include "analysis/core/reducer.h"
#include "analysis/time/sampling.h"
#include "analysis/time/thread_time.h"
#include "base/hash.h"

enum fold {
	WHOLE,
	TRIMMED,   /* see tt_trimmed_stack() */
	SITE_ONLY, /* the one frame of the call site */
	NO_STACK,
};

/* The frames that the rows of each fold may have, in report.json. */
static const size_t frame_limits[] = { [WHOLE] = 24000, [TRIMMED] = 16000, [SITE_ONLY] = 2000 };

/* The rows of each thread stay in memory, and feed flame graphs. A live view needs fewer. */
#define THREADS_FACTOR 12
#define LIVE_THREADS_FACTOR 2

/* The stacks that show which of the user's lines only lead into a package. */
#define LAUNCHER_STACKS 2048

struct entry {
	struct tt_owner owner;
	union tt_spot spot;
	struct tt_estimate time;
};

typedef TT_VECTOR(struct tt_hotspot_row) hotspot_rows;

struct table {
	const struct tt_stacks *stacks;
	struct tt_report *report;
	struct tt_map *copies; /* struct tt_stack by its number, as the report has it */
	bool by_thread;
	size_t factor;	       /* of its limits */
	struct tt_map entries; /* by a hash of owner and spot */
	hotspot_rows rows;
};

/* Entries of one @place are merged, whatever their stacks. */
static int merge(struct table *table, struct entry entry, uint64_t place)
{
	union tt_spot rest = entry.spot;
	struct entry *sum;

	rest.stack = 0;
	sum = tt_map_obtain(
		&table->entries,
		tt_mix(tt_mix(tt_mix(0, (uint64_t)entry.owner.pid << 32 | entry.owner.tid),
			      rest.key),
		       place),
		sizeof(*sum));
	if (!sum)
		return -ENOMEM;
	tt_estimate_add(&entry.time, &sum->time);
	*sum = entry;
	return 0;
}

static int take(void *context, struct tt_owner owner, union tt_spot spot,
		const struct tt_estimate *time)
{
	struct table *table = context;

	owner.tid = table->by_thread ? owner.tid : 0;
	return merge(table, (struct entry){ owner, spot, *time }, spot.stack);
}

static const struct tt_frame *site_of(const struct table *table, uint32_t stack,
				      struct tt_frame frames[TT_MAX_STACK_DEPTH])
{
	struct tt_stack view = tt_stacks_view(table->stacks, stack, frames);

	tt_launchers_mark(&table->report->launchers, frames, view.count);
	return tt_stack_call_site(view);
}

static int fold_entry(struct table *table, struct entry entry, enum fold fold)
{
	struct tt_frame frames[TT_MAX_STACK_DEPTH];
	const struct tt_frame *site;

	entry.spot.folds = fold;
	if (fold != SITE_ONLY) {
		entry.spot.stack =
			fold == TRIMMED ? tt_trimmed_stack(table->stacks, entry.spot.stack) : 0;
		return merge(table, entry, entry.spot.stack);
	}
	site = site_of(table, entry.spot.stack, frames);
	return merge(
		table, entry,
		site ? tt_mix(tt_mix(tt_mix(0, (uintptr_t)site->function), (uintptr_t)site->file),
			      site->line)
		     : 0);
}

static struct tt_stack report_stack(struct table *table, uint32_t stack, enum fold fold)
{
	struct tt_frame frames[TT_MAX_STACK_DEPTH];
	struct tt_stack *copy;

	if (fold == SITE_ONLY) {
		const struct tt_frame *site = site_of(table, stack, frames);

		return tt_stacks_report_view(table->stacks, (struct tt_stack){ site, !!site },
					     table->report);
	}
	copy = tt_map_obtain(table->copies, stack, sizeof(*copy));
	table->report->out_of_memory |= !copy;
	if (copy && !copy->count)
		*copy = tt_stacks_report(table->stacks, stack, table->report);
	return copy ? *copy : (struct tt_stack){ 0 };
}

/* Returns how many frames the row has. */
static size_t add_row(struct table *table, const struct entry *entry, enum fold fold)
{
	struct tt_hotspot_row row = {
		.pid = entry->owner.pid,
		.tid = entry->owner.tid,
		.state = entry->spot.state,
		.use = entry->spot.use,
		.ns = entry->time.ns,
		.samples = entry->time.samples,
		.error_ns = tt_estimate_error(&entry->time),
		.op = tt_report_string(table->report,
				       tt_names_text(&table->stacks->op_names, entry->spot.op)),
		.stack = report_stack(table, entry->spot.stack, fold),
		.variance = entry->time.variance,
		.grain = entry->time.grain,
		.idle = entry->spot.idle,
		.folded = entry->spot.folds,
		.thread = entry->spot.in_pool	  ? TT_THREAD_HELPER
			  : entry->spot.of_caller ? TT_THREAD_CALLER
						  : TT_THREAD_OTHER,
	};

	tt_report_push(table->report, &table->rows, row);
	return row.stack.count;
}

/* Hundreds of idle threads, with the whole window each, must not crowd out the work. */
static int compare_entries(const void *left, const void *right)
{
	const struct entry *a = left, *b = right;
	uint64_t weight_a = a->time.ns >> (a->spot.idle ? 7 : 0),
		 weight_b = b->time.ns >> (b->spot.idle ? 7 : 0);

	return TT_COMPARE(weight_b, weight_a) ?: TT_COMPARE(a->owner.pid, b->owner.pid)
		?: TT_COMPARE(a->owner.tid, b->owner.tid) ?: TT_COMPARE(a->spot.key, b->spot.key);
}

static int learn_launchers(const struct table *table, const struct entry *entries, size_t count)
{
	struct tt_frame frames[TT_MAX_STACK_DEPTH];
	int result = 0;

	for (size_t i = 0; i < TT_MIN(count, LAUNCHER_STACKS) && !result; i++)
		result = tt_launchers_learn(
			&table->report->launchers,
			tt_stacks_view(table->stacks, entries[i].spot.stack, frames), 0);
	return result;
}

/* Gives rows to the largest entries, and leaves the others folded once more. */
static int list_largest(struct table *table, enum fold fold)
{
	size_t limit = fold == NO_STACK ? SIZE_MAX : frame_limits[fold] * table->factor;
	TT_VECTOR(struct entry) entries = { 0 };
	size_t frames = 0;
	int result = 0;

	tt_map_each(const struct entry, entry, &table->entries)
		result = result ?: tt_vector_push(&entries, *entry);
	tt_map_clear(&table->entries);
	tt_vector_sort(&entries, compare_entries);
	if (!result && fold == WHOLE && !table->by_thread)
		result = learn_launchers(table, entries.items, entries.count);
	tt_vector_each(entry, &entries) {
		if (frames < limit || (!entry->spot.stack && !entry->spot.folds))
			frames += add_row(table, entry, fold);
		else
			result = result ?: fold_entry(table, *entry, fold + 1);
	}
	tt_vector_clear(&entries);
	return result;
}

static int compare_rows(const void *left, const void *right)
{
	const struct tt_hotspot_row *a = left, *b = right;

	return TT_COMPARE(b->ns, a->ns) ?: TT_COMPARE(a->pid, b->pid) ?: TT_COMPARE(a->tid, b->tid)
		?: TT_COMPARE(a->state, b->state) ?: tt_stack_compare_call_sites(a->stack, b->stack);
}

static hotspot_rows list(const struct tt_analysis *analysis, struct table table)
{
	int result = tt_thread_time_each(analysis, take, &table);

	for (enum fold fold = WHOLE; fold <= NO_STACK && !result; fold++)
		result = list_largest(&table, fold);
	table.report->out_of_memory |= !!result;
	tt_map_clear(&table.entries);
	tt_vector_sort(&table.rows, compare_rows);
	return table.rows;
}

static void report_hotspots(const struct tt_analysis *analysis, struct tt_report *report)
{
	struct tt_map copies = { 0 };
	struct table table = { &analysis->stacks, report, .copies = &copies, .factor = 1 };
	hotspot_rows rows = list(analysis, table);

	memcpy(&report->hotspots, &rows, sizeof(rows));
	table.by_thread = true;
	table.factor = tt_sampling_is_on(analysis) ? LIVE_THREADS_FACTOR : THREADS_FACTOR;
	rows = list(analysis, table);
	memcpy(&report->thread_hotspots, &rows, sizeof(rows));
	tt_map_clear(&copies);
}

const struct tt_reducer tt_hotspots_reducer = {
	.report = report_hotspots,
};
