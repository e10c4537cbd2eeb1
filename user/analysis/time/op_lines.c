/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Lists the time of ops by the Python line that called them. No op takes a stack of its own. With
 * --stacks an allocation does, nearly every op makes one, and Python stands still meanwhile: so
 * that stack is the op's, at no further cost. Samples divide the time of the other ops.
 */
#include <stdio.h>

#include "analysis/core/reducer.h"
#include "analysis/time/thread_time.h"
#include "base/hash.h"
#include "model/ops/layers.h"

#define MAX_PATHS 65536
#define MAX_LINES 256 /* in the report, besides the rows without a line */
#define MAX_WAITING 8

#define SAMPLED "samples divide the time of the ops that took no stack, which needs --stacks"

struct path {
	uint32_t op, stack;
	uint64_t count, self_ns;
};

/* Of a thread's outermost op. */
struct lending {
	uint32_t stack; /* of the latest allocation in it */
	uint32_t waiting_count;
	uint64_t taken_at;
	struct path waiting[MAX_WAITING]; /* inner ops that ended before the first allocation */
};

TT_ANALYSIS_STATE(op_lines, struct tt_map, paths_of); /* struct path by op and stack */
TT_THREAD_STATE(op_lines, struct lending, lending_of);

static int add_path(struct tt_map *paths, struct path added)
{
	uint64_t key = (uint64_t)added.op << 32 | added.stack;
	struct path *path;

	if (tt_map_lacks_room(paths, key, MAX_PATHS))
		return 0;
	path = tt_map_obtain(paths, key, sizeof(*path));
	if (!path)
		return -ENOMEM;
	*path = (struct path){ added.op, added.stack, path->count + added.count,
			       path->self_ns + added.self_ns };
	return 0;
}

static int enter_alloc(const struct tt_hit *hit, struct tt_call *call)
{
	struct lending *lending = lending_of(hit->thread);
	int result = 0;

	if (!call->stack || !call->op)
		return 0;
	lending->stack = call->stack;
	lending->taken_at = call->start;
	while (lending->waiting_count && !result) {
		struct path path = lending->waiting[--lending->waiting_count];

		path.stack = call->stack;
		result = add_path(paths_of(hit->analysis), path);
	}
	return result;
}

/* An op that is named as it is called may be the program's own, and run many lines of Python. */
static bool shares_one_line(const struct tt_thread *thread, const struct tt_call *call)
{
	while ((call = tt_call_outer(thread, call, TT_EVENT_OP)))
		if (call->known->spec.flags & TT_PROBE_READS_NAME)
			return false;
	return true;
}

static int exit_op(const struct tt_hit *hit, struct tt_call *call)
{
	struct lending *lending = lending_of(hit->thread);
	struct path path = { call->op, lending->stack, 1, call->self_ns };
	bool has_own = lending->stack && lending->taken_at >= call->start;

	if (call->ending == TT_STRAY || !hit->analysis->stacks.frames.count)
		return 0;
	if (!tt_call_outer(hit->thread, call, TT_EVENT_OP))
		lending->stack = lending->waiting_count = 0;
	else if (call->span && !has_own && !shares_one_line(hit->thread, call))
		return 0;
	else if (call->span && !path.stack && lending->waiting_count < MAX_WAITING)
		lending->waiting[lending->waiting_count++] = path;
	return call->span && path.stack ? add_path(paths_of(hit->analysis), path) : 0;
}

/* The paths that share an op, an innermost line and a call site. */
struct line {
	struct path sum; /* with the stack of the heaviest */
	uint64_t heaviest_ns;
	bool sampled;
};

struct op_total {
	uint64_t unplaced_ns, sampled_ns;
};

struct listing {
	const struct tt_analysis *analysis;
	struct tt_report *report;
	struct tt_map lines;
	struct tt_map totals; /* struct op_total by op */
	bool probed;	      /* some ops were; else the samples' own time stands */
};

/* Without the native frames on top. */
static struct tt_stack python_part(const struct listing *listing, uint32_t number,
				   struct tt_frame frames[TT_MAX_STACK_DEPTH])
{
	struct tt_stack stack = tt_stacks_view(&listing->analysis->stacks, number, frames);

	tt_launchers_mark(&listing->report->launchers, frames, stack.count);
	while (stack.count && !stack.frames->python)
		stack = (struct tt_stack){ stack.frames + 1, stack.count - 1 };
	return stack;
}

static uint64_t mix_frame(uint64_t key, const struct tt_frame *frame)
{
	return tt_mix(tt_mix(key, (uintptr_t)frame->file), frame->line);
}

static int add_to_line(struct listing *listing, struct path path, bool sampled)
{
	struct op_total *total = tt_map_find(&listing->totals, path.op);
	struct tt_frame frames[TT_MAX_STACK_DEPTH];
	struct tt_stack stack;
	struct line *line;

	if (!total && listing->probed)
		return 0;
	stack = python_part(listing, path.stack, frames);
	if (!stack.count)
		return 0;
	line = tt_map_obtain(
		&listing->lines,
		mix_frame(mix_frame(tt_mix(0, path.op), stack.frames), tt_stack_call_site(stack)),
		sizeof(*line));
	if (!line)
		return -ENOMEM;
	/* The calls of a line that has stacks are counted already. */
	if (line->sum.op && line->sampled != sampled)
		return 0;
	if (path.self_ns < line->heaviest_ns)
		path.stack = line->sum.stack;
	line->heaviest_ns = TT_MAX(line->heaviest_ns, path.self_ns);
	line->sum = (struct path){ path.op, path.stack, line->sum.count + path.count,
				   line->sum.self_ns + path.self_ns };
	line->sampled = sampled;
	if (total && sampled)
		total->sampled_ns += path.self_ns;
	else if (total)
		total->unplaced_ns -= TT_MIN(total->unplaced_ns, path.self_ns);
	return 0;
}

static int take(void *context, struct tt_owner owner, union tt_spot spot,
		const struct tt_estimate *time)
{
	(void)owner;
	if (!spot.op || spot.in_pool || spot.idle || !time->ns)
		return 0;
	return add_to_line(context, (struct path){ spot.op, spot.stack, time->samples, time->ns },
			   true);
}

static int gather(struct listing *listing)
{
	const struct tt_names *names = &listing->analysis->stacks.op_names;
	int result = 0;

	tt_vector_each(op, &listing->report->ops) {
		struct op_total *total = tt_map_obtain(
			&listing->totals, tt_names_find(names, op->name, strlen(op->name)),
			sizeof(*total));

		if (!total)
			return -ENOMEM;
		total->unplaced_ns = op->self_ns;
	}
	tt_map_each(const struct path, path, paths_of(listing->analysis))
		result = result ?: add_to_line(listing, *path, false);
	return result ?: tt_thread_time_each(listing->analysis, take, listing);
}

/* Makes the samples of an op add up to the time that its probes have measured. */
static void scale(struct listing *listing, struct line *line)
{
	struct op_total *total = tt_map_find(&listing->totals, line->sum.op);
	uint64_t sampled_ns = line->sum.self_ns;

	if (!total || !line->sampled)
		return;
	line->sum.self_ns =
		(unsigned __int128)total->unplaced_ns * sampled_ns / (total->sampled_ns ?: 1);
	total->unplaced_ns -= TT_MIN(total->unplaced_ns, line->sum.self_ns);
	total->sampled_ns -= sampled_ns;
}

static int compare_lines(const void *left, const void *right)
{
	const struct line *a = left, *b = right;

	return TT_COMPARE(b->sum.self_ns, a->sum.self_ns)
		?: TT_COMPARE(a->sum.op, b->sum.op) ?: TT_COMPARE(a->sum.stack, b->sum.stack);
}

static void add_row(struct listing *listing, const struct line *line)
{
	struct tt_frame frames[TT_MAX_STACK_DEPTH];
	struct tt_stack stack = python_part(listing, line->sum.stack, frames);
	struct tt_report *report = listing->report;
	char text[256] = "";

	if (stack.count)
		snprintf(text, sizeof(text), "%.200s:%u", basename(stack.frames->file),
			 stack.frames->line);
	if (line->sampled)
		tt_domain_lower(&report->domains[TT_DOMAIN_OP_LINES], TT_INFERRED, SAMPLED);
	tt_report_add(
		report, op_lines,
		(struct tt_op_line_row){
			.op = tt_report_string(report, tt_op_name(listing->analysis, line->sum.op)),
			.line = tt_report_string(report, text),
			.count = line->sum.count,
			.self_ns = line->sum.self_ns,
			.sampled = line->sampled,
			.stack = tt_stacks_report_view(&listing->analysis->stacks, stack, report),
		});
}

static int list(struct listing *listing)
{
	struct tt_coverage *domain = &listing->report->domains[TT_DOMAIN_OP_LINES];
	TT_VECTOR(struct line) lines = { 0 };
	int result = 0;

	tt_map_each(struct line, line, &listing->lines) {
		scale(listing, line);
		result = result ?: line->sum.self_ns ? tt_vector_push(&lines, *line) : 0;
	}
	tt_vector_sort(&lines, compare_lines);
	tt_vector_each(line, &lines) {
		struct op_total *total = tt_map_find(&listing->totals, line->sum.op);

		if (line - lines.items < MAX_LINES)
			add_row(listing, line);
		else if (total)
			total->unplaced_ns += line->sum.self_ns;
	}
	if (lines.count > MAX_LINES)
		tt_domain_lower(domain, TT_PARTIAL, TT_FULL_LIST);
	tt_map_each(const struct op_total, total, &listing->totals) {
		if (!lines.count || !total->unplaced_ns)
			continue;
		tt_domain_lower(domain, TT_INFERRED, SAMPLED);
		add_row(listing, &(struct line){ .sum = { .op = tt_map_key(total),
							  .self_ns = total->unplaced_ns } });
	}
	if (!lines.count)
		tt_domain_lower(domain, TT_UNAVAILABLE, "no op was seen under a line of Python");
	tt_vector_clear(&lines);
	return result;
}

static void report_lines(const struct tt_analysis *analysis, struct tt_report *report)
{
	struct listing listing = { analysis, report, .probed = report->ops.count };

	report->out_of_memory |= gather(&listing) || list(&listing);
	tt_domain_share_misses(&report->domains[TT_DOMAIN_OP_LINES],
			       &report->coverage[TT_FIELD_OP_SELF]);
	tt_map_clear(&listing.lines);
	tt_map_clear(&listing.totals);
}

static void destroy(struct tt_analysis *analysis)
{
	tt_map_clear(paths_of(analysis));
}

const struct tt_reducer tt_op_lines_reducer = {
	.calls = { { TT_ON(ALLOC), .enter = enter_alloc }, { TT_ON(OP), .exit = exit_op } },
	.report = report_lines,
	.destroy = destroy,
};
