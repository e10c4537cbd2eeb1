/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "session/pacer.h"

#include "base/clock.h"
#include "session/cover.h"
#include "session/residents.h"
#include "session/shedding.h"

/* For how long the other probes are watched, with the window shut, before ops join them. */
#define TRIAL (10 * TT_MILLISECOND)

/* Without a budget, a capture that takes a tenth of the time is warned of, once that adds up. */
#define DEAR 10
#define NOTICEABLE (100 * TT_MILLISECOND)

static double share_allowed(const struct tt_pacer *pacer)
{
	return pacer->family->tracer->options.max_overhead;
}

static int failed(int result, struct tt_error *error)
{
	return result ? tt_fail(error, result, "cannot account for the overhead: %s",
				strerror(-result))
		      : 0;
}

static int announce(struct tt_pacer *pacer, enum tt_level level)
{
	struct tt_level_item item = { tt_now(), level,
				      (uint32_t)(share_allowed(pacer) * 1e9 + 0.5) };

	return tt_sink_put(&pacer->family->tracer->sink, TT_ITEM_LEVEL, &item, NULL);
}

/* Tells the trace of the costs that have left no record. */
static int charge(struct tt_pacer *pacer)
{
	struct tt_tracer *tracer = pacer->family->tracer;
	struct tt_unrecorded now = tt_capture_unrecorded(tracer->capture);
	struct tt_cost_item item = {
		.hits = now.inside - pacer->unrecorded.inside,
		.stacks_ns = now.stacks_ns - pacer->unrecorded.stacks_ns,
	};
	uint64_t most_sites = 0;

	/* A budget answers for the edges of its windows too. */
	if (share_allowed(pacer)) {
		item.hits += now.outside - pacer->unrecorded.outside;
		tt_map_each(struct tt_tracee, tracee, &pacer->family->tracees) {
			most_sites = TT_MAX(most_sites, tracee->moved_sites);
			tracee->moved_sites = 0;
		}
	}
	item.linking_ns = most_sites * tt_capture_costs(tracer->capture)->moving_ns;
	pacer->linking_ns += item.linking_ns;
	pacer->unrecorded = now;
	if (!item.hits && !item.stacks_ns && !item.linking_ns)
		return 0;
	return tt_sink_put(&tracer->sink, TT_ITEM_COST, &item, NULL);
}

static void lower_to(struct tt_pacer *pacer, enum tt_level level)
{
	struct tt_family *family = pacer->family;

	family->tracer->level = level;
	tt_map_each(struct tt_tracee, tracee, &family->tracees)
		tt_shedding_apply(family->tracer, tracee);
}

/* Thousands of breakpoints take so long to go in and out that a dear target could not pay. */
static bool forgoes_ops(struct tt_pacer *pacer)
{
	struct tt_capture *capture = pacer->family->tracer->capture;
	struct tt_site_counts sites = tt_shedding_count(&pacer->family->tracees);
	uint64_t start = tt_now(), hits = tt_capture_unrecorded(capture).outside;

	if (!sites.ops)
		return false;
	if (tt_budget_forgo_sites(&pacer->budget, sites.ops * tt_capture_costs(capture)->moving_ns))
		return true;
	usleep(TRIAL / TT_MICROSECOND);
	hits = tt_capture_unrecorded(capture).outside - hits;
	return tt_budget_forgo_hits(&pacer->budget,
				    hits * tt_capture_costs(capture)->emulated_ns / sites.processes,
				    tt_now() - start);
}

/*
 * A monitor meets most of its processes later, and they too should start without ops that are too
 * many. The scan leaves those dormant, and here the level follows. As many as were in already are
 * let through, since a forked child has its parent's breakpoints anyway.
 */
static void screen_newcomers(struct tt_pacer *pacer)
{
	struct tt_tracer *tracer = pacer->family->tracer;
	uint64_t moving_ns = tt_capture_costs(tracer->capture)->moving_ns, sites;

	if (!tracer->options.tallies || !moving_ns)
		return;
	sites = tt_shedding_count(&pacer->family->tracees).ops;
	if (pacer->budget.level == TT_LEVEL_FULL && sites > tracer->most_op_sites)
		tt_budget_forgo_sites(&pacer->budget, sites * moving_ns);
	tracer->most_op_sites = TT_MAX(sites, tt_budget_site_allowance(&pacer->budget) / moving_ns);
}

int tt_pacer_attach(struct tt_pacer *pacer, struct tt_error *error)
{
	int result;

	pacer->unrecorded = tt_capture_unrecorded(pacer->family->tracer->capture);
	pacer->load = tt_analysis_load(pacer->analysis);
	pacer->linking_ns = 0;
	if (!share_allowed(pacer))
		return tt_family_attach(pacer->family, error);
	tt_map_each(struct tt_tracee, tracee, &pacer->family->tracees)
		tracee->moved_sites = 0;
	pacer->family->tracer->level = TT_LEVEL_PAUSED;
	result = tt_family_attach(pacer->family, error);
	pacer->budget = tt_budget_start(share_allowed(pacer), tt_now());
	result = result ?: tt_family_raise(pacer->family, TT_LEVEL_NO_OPS, error);
	if (!result && !forgoes_ops(pacer))
		result = tt_family_raise(pacer->family, TT_LEVEL_FULL, error);
	screen_newcomers(pacer);
	return result ?: tt_family_follow(pacer->family, TT_ENDLESS_PATIENCE, error);
}

int tt_pacer_open_window(struct tt_pacer *pacer)
{
	struct tt_tracer *tracer = pacer->family->tracer;

	pacer->began_at = tt_now();
	return (share_allowed(pacer) ? announce(pacer, tracer->level) : 0)
		       ?: tt_capture_open_window(tracer->capture);
}

/* The links are given up before the wait for the last records, which the target would pay for. */
static int close_slice(struct tt_pacer *pacer, enum tt_level next)
{
	struct tt_capture *capture = pacer->family->tracer->capture;
	int result = tt_capture_shut_window(capture) ?: announce(pacer, next);

	lower_to(pacer, TT_LEVEL_PAUSED);
	return tt_capture_close_window(capture) ?: result;
}

/* A slice is a capture like any other, so nothing that was known before it is held against it. */
static int resume_capture(struct tt_pacer *pacer, enum tt_level level, struct tt_error *error)
{
	struct tt_family *family = pacer->family;
	int result = tt_family_raise(pacer->family, level, error);

	if (result) {
		lower_to(pacer, TT_LEVEL_PAUSED);
		return result;
	}
	result = failed(tt_pacer_open_window(pacer), error);
	result = result ?: tt_family_follow(family, TT_ENDLESS_PATIENCE, error);
	return result ?: failed(tt_residents_sample(family, true), error);
}

static int move_to(struct tt_pacer *pacer, enum tt_level level, struct tt_error *error)
{
	int result;

	if (level == TT_LEVEL_PAUSED)
		return failed(tt_residents_sample(pacer->family, true) ?: close_slice(pacer, level),
			      error);
	if (tt_pacer_is_paused(pacer))
		return resume_capture(pacer, level, error);
	/* Ops count from when the last of their probes is in, until before the first comes out. */
	if (level == TT_LEVEL_FULL)
		return tt_family_raise(pacer->family, level, error)
			       ?: failed(announce(pacer, level), error);
	result = announce(pacer, level);
	lower_to(pacer, level);
	return failed(result, error);
}

/* Only what this capture could be given, and has not been. */
static const char *remedy(const struct tt_tracer *tracer)
{
	bool has_ops = tracer->options.ops != TT_OPS_NONE;

	if (tracer->options.recorder.last_ns || getenv(TT_COLLECTOR_VARIABLE))
		return has_ops ? "trace less with --ops none" : "keep the capture short";
	return has_ops ? "limit that with --max-overhead 2%, or trace less with --ops none"
		       : "limit that with --max-overhead 2%";
}

static void warn_if_dear(struct tt_pacer *pacer)
{
	struct tt_tracer *tracer = pacer->family->tracer;
	uint64_t spent = tt_analysis_load(pacer->analysis).ns - pacer->load.ns;
	struct tt_error warning;

	if (spent < NOTICEABLE || spent < (tt_now() - pacer->began_at) / DEAR)
		return;
	tt_error_set(&warning, "probes are taking over 10%% of the target's time; %s",
		     remedy(tracer));
	tt_cover_warn(tracer, warning.message);
}

static struct tt_budget_reading take_reading(struct tt_pacer *pacer)
{
	uint64_t moving_ns = tt_capture_costs(pacer->family->tracer->capture)->moving_ns;
	struct tt_site_counts sites = tt_shedding_count(&pacer->family->tracees);
	struct tt_load load = tt_analysis_load(pacer->analysis);
	struct tt_budget_reading reading = {
		.now = tt_now(),
		.hits_ns = load.ns - pacer->load.ns - pacer->linking_ns,
		.op_hits_ns = load.op_ns - pacer->load.op_ns,
		.linking_ns = pacer->linking_ns,
		.op_sites_ns = sites.ops * moving_ns,
		.other_sites_ns = sites.others * moving_ns,
	};

	pacer->load = load;
	pacer->linking_ns = 0;
	return reading;
}

int tt_pacer_look(struct tt_pacer *pacer, struct tt_error *error)
{
	struct tt_budget_reading reading;
	int result = failed(charge(pacer), error);
	enum tt_level level;

	if (result)
		return result;
	if (!share_allowed(pacer)) {
		warn_if_dear(pacer);
		return 0;
	}
	screen_newcomers(pacer);
	reading = take_reading(pacer);
	level = tt_budget_decide(&pacer->budget, &reading);
	return level == pacer->family->tracer->level ? 0 : move_to(pacer, level, error);
}

uint64_t tt_pacer_patience(const struct tt_pacer *pacer)
{
	/* With no process nothing can become dear, and a newcomer wakes the loop. */
	if (!share_allowed(pacer) || !tt_map_count(&pacer->family->tracees))
		return UINT64_MAX;
	return tt_budget_patience(&pacer->budget);
}

bool tt_pacer_is_paused(const struct tt_pacer *pacer)
{
	return pacer->family->tracer->level == TT_LEVEL_PAUSED;
}

int tt_pacer_finish(struct tt_pacer *pacer)
{
	struct tt_tracer *tracer = pacer->family->tracer;
	int result;

	if (!share_allowed(pacer)) {
		result = tt_capture_close_window(tracer->capture) ?: charge(pacer);
		warn_if_dear(pacer);
		return result;
	}
	result = tt_pacer_is_paused(pacer) ? announce(pacer, TT_LEVEL_OVER)
					   : close_slice(pacer, TT_LEVEL_OVER);
	tt_capture_await_unlinks(tracer->capture);
	return result ?: charge(pacer);
}
