/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Each hot spot is a part, those of the earlier report negated, and equal parts are summed. */
#include "model/hot_sites.h"

#include <math.h>

struct part {
	struct tt_hot_site site;
	double ns, idle_ns, model_ns, variance, grain;
};

typedef TT_VECTOR(struct part) parts_t;

/*
 * An offset says no more than its module does, unless a function of that module called it. Of a
 * sleep the module says nothing either, so any caller with a name will do.
 */
static const char *name_innermost(const struct tt_hotspot_row *spot, const struct tt_frame *site)
{
	const struct tt_frame *leaf = spot->stack.frames, *frame = leaf;
	bool asleep = spot->state >= TT_STATE_GIL;

	while (frame < site && *frame->function == '+' &&
	       (asleep || !strcmp(frame[1].file, leaf->file)))
		frame++;
	if (frame == site)
		return "";
	return *frame->function == '+' ? basename(leaf->file) : frame->function;
}

static struct part part_of(const struct tt_hotspot_row *spot, int sign)
{
	const struct tt_frame *frame = tt_stack_call_site(spot->stack);
	double ns = sign * (double)spot->ns;
	struct part part = {
		.site = { .state = spot->state,
			  .spins = spot->use == TT_USE_SPIN,
			  .pid = spot->pid },
		.ns = ns,
		.idle_ns = spot->idle ? ns : 0,
		.model_ns = spot->use <= TT_USE_MODEL && !spot->idle ? ns : 0,
		.variance = sign * spot->variance,
		.grain = spot->grain,
	};

	/* A pool spins in several functions, and which of them tells nothing. */
	if (part.site.spins && spot->state == TT_STATE_RUNNING)
		frame = NULL;
	part.site.within = *spot->op || !frame ? spot->op : name_innermost(spot, frame);
	if (frame)
		part.site.frame = *frame;
	if (frame && frame == spot->stack.frames && !frame->python) {
		part.site.line = *spot->op ? 0 : frame->line;
		part.site.frame.line = 0;
	}
	return part;
}

static int add_parts(parts_t *parts, const struct tt_report *report, int sign)
{
	tt_vector_each(spot, &report->hotspots)
		if (tt_vector_push(parts, part_of(spot, sign)))
			return -ENOMEM;
	return 0;
}

static int compare_sites(const struct tt_hot_site *a, const struct tt_hot_site *b)
{
	int order = TT_COMPARE(a->state, b->state) ?: TT_COMPARE(a->spins, b->spins);

	order = order ?: TT_COMPARE(a->frame.line, b->frame.line);
	order = order ?: strcmp(a->frame.file ?: "", b->frame.file ?: "");
	return order ?: strcmp(a->frame.function ?: "", b->frame.function ?: "");
}

static int compare_parts(const void *left, const void *right)
{
	const struct tt_hot_site *a = left, *b = right;

	return compare_sites(a, b) ?: strcmp(a->within, b->within) ?: TT_COMPARE(a->line, b->line);
}

static int compare_times(const void *left, const void *right)
{
	const struct tt_hot_site *a = left, *b = right;

	return TT_COMPARE(b->ns, a->ns) ?: compare_sites(a, b) ?: TT_COMPARE(a->idle, b->idle);
}

static uint64_t whole(double ns)
{
	return (uint64_t)fmin(fmax(ns, 0), 0x1p63);
}

/* Sums the parts of the site at *@next, and moves on to the next site's. */
static struct part sum_site(const struct part **next, const struct part *end)
{
	struct part sum = { .site = (*next)->site };
	double within_ns = 0;

	for (const struct part *part = *next; part < end && !compare_sites(&part->site, &sum.site);
	     *next = ++part) {
		sum.ns += part->ns;
		sum.idle_ns += part->idle_ns;
		sum.model_ns += part->model_ns;
		sum.variance += part->variance;
		sum.grain = fmax(sum.grain, part->grain);
		sum.site.pid = part->site.pid == sum.site.pid ? sum.site.pid : 0;
		within_ns += part->ns;
		if (part + 1 < end && !compare_parts(part, part + 1))
			continue;
		if (whole(within_ns) > sum.site.within_ns) {
			sum.site.within = part->site.within;
			sum.site.line = part->site.line;
			sum.site.within_ns = whole(within_ns);
		}
		within_ns = 0;
	}
	return sum;
}

/* Idle time is split off only now, since a thread may pass for idle in only one of two reports. */
static int add_site(tt_hot_sites *sites, struct part sum, uint64_t running_ns)
{
	struct tt_estimate estimate = { whole(sum.ns), .variance = fmax(sum.variance, 0),
					.grain = sum.grain };
	struct tt_hot_site busy = sum.site, idle;

	if (busy.state == TT_STATE_RUNNING)
		tt_estimate_bound(&estimate, running_ns);
	busy.error_ns = tt_estimate_error(&estimate);
	idle = busy;
	idle.idle = true;
	idle.ns = whole(fmin(sum.idle_ns, sum.ns));
	busy.ns = whole(sum.ns) - idle.ns;
	busy.model_ns = TT_MIN(whole(sum.model_ns), busy.ns);
	if (busy.ns && tt_vector_push(sites, busy))
		return -ENOMEM;
	return idle.ns ? tt_vector_push(sites, idle) : 0;
}

int tt_hot_sites_make(tt_hot_sites *sites, const struct tt_report *before,
		      const struct tt_report *after)
{
	parts_t parts = { 0 };
	int result = add_parts(&parts, after, 1) ?: before ? add_parts(&parts, before, -1) : 0;
	double running_ns = 0;

	tt_vector_each(part, &parts)
		running_ns += part->site.state == TT_STATE_RUNNING ? part->ns : 0;
	tt_vector_sort(&parts, compare_parts);
	for (const struct part *next = parts.items;
	     !result && next && next < parts.items + parts.count;)
		result = add_site(sites, sum_site(&next, parts.items + parts.count),
				  whole(running_ns));
	tt_vector_sort(sites, compare_times);
	tt_vector_clear(&parts);
	return result;
}
