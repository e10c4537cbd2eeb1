/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "session/governor/governor.h"

#include "base/clock.h"
#include "session/attach/suspend.h"
#include "session/governor/heap_cost.h"
#include "session/process/following.h"
#include "session/sampling/sampling.h"

/* For how long the other probes are watched, with the window shut, before ops join them. */
#define TRIAL (10 * TT_MILLISECOND)

/* Without a budget, a capture that takes a tenth of the time is warned of, once that adds up. */
#define COSTLY 10
#define NOTICEABLE (100 * TT_MILLISECOND)

/* 0 if there is no budget, or no probe to hold to it. */
static double share_allowed(const struct tt_governor *governor)
{
	return governor->tracer->sample_only ? 0 : governor->tracer->options.max_overhead;
}

static int failed(int result, struct tt_error *error)
{
	return tt_fail_if(error, result, "cannot account for the overhead");
}

static int announce(struct tt_governor *governor, enum tt_level level)
{
	struct tt_level_item item = { governor->tracer->ended_at ?: tt_now(), level,
				      (uint32_t)(share_allowed(governor) * 1e9 + 0.5) };

	return tt_sink_put(&governor->tracer->sink, TT_ITEM_LEVEL, &item, NULL);
}

/* Tells the trace of the costs that have left no record. */
static int charge(struct tt_governor *governor)
{
	struct tt_tracer *tracer = governor->tracer;
	struct tt_unrecorded now = tt_capture_unrecorded(tracer->capture);
	struct tt_cost_item item = {
		.hits = now.inside - governor->unrecorded.inside,
		.stacks_ns = now.stacks_ns - governor->unrecorded.stacks_ns,
	};
	uint64_t most_sites = 0;

	/* A budget answers for the edges of its windows too. */
	if (share_allowed(governor)) {
		item.hits += now.outside - governor->unrecorded.outside;
		tt_map_each(struct tt_tracee, tracee, governor->tracer->tracees) {
			most_sites = TT_MAX(most_sites, tracee->moved_sites);
			tracee->moved_sites = 0;
		}
	}
	item.linking_ns = most_sites * tt_capture_costs(tracer->capture)->moving_ns;
	governor->linking_ns += item.linking_ns;
	governor->unrecorded = now;
	if (!item.hits && !item.stacks_ns && !item.linking_ns)
		return 0;
	return tt_sink_put(&tracer->sink, TT_ITEM_COST, &item, NULL);
}

static struct tt_sample_reading read_sampling(const struct tt_governor *governor)
{
	struct tt_sampling_cost cost = tt_sampling_cost(governor->tracer->sampling);

	return (struct tt_sample_reading){ tt_now(), cost.cost_ns, cost.running_ns };
}

static int apply_rate(struct tt_governor *governor)
{
	struct tt_tracer *tracer = governor->tracer;
	uint64_t period_ns = tt_sampling_period_ns(tracer->sampling);

	if (governor->rate.period_ns == period_ns)
		return 0;
	if (governor->rate.period_ns > period_ns)
		tt_warn(&tracer->warnings,
			"the rate of samples is lowered, to hold --max-overhead");
	return tt_sampling_set_period(tracer->sampling, governor->rate.period_ns);
}

int tt_governor_limit_sampling(struct tt_governor *governor)
{
	struct tt_tracer *tracer = governor->tracer;

	if (!tracer->options.max_overhead || !tracer->sampling)
		return 0;
	governor->rate = tt_sample_rate_start(
		tt_sampling_period_ns(tracer->sampling),
		tt_budget_sampling_share(tracer->options.max_overhead), read_sampling(governor));
	return apply_rate(governor);
}

/* At its latest share. Its own totals come in lumps, which the budget would take for bursts. */
static int charge_sampling(struct tt_governor *governor, uint64_t *charged_ns)
{
	struct tt_sample_reading reading = read_sampling(governor);
	struct tt_sample_rate *rate = &governor->rate;

	if (!rate->period_ns)
		return 0;
	tt_sample_rate_update(rate, reading);
	*charged_ns = (uint64_t)(rate->share * (double)(reading.now - governor->checked_at));
	governor->checked_at = reading.now;
	governor->sampling_ns += *charged_ns;
	if (tt_sample_rate_is_lowest(rate) && rate->share > governor->tracer->options.max_overhead)
		tt_warn(&governor->tracer->warnings,
			"threads switch so often that timing them takes more than --max-overhead; "
			"raise that, or use --sample-rate none");
	return apply_rate(governor);
}

/* Thousands of breakpoints take so long to go in and out that a costly target could not pay. */
static bool skips_ops(struct tt_governor *governor)
{
	struct tt_capture *capture = governor->tracer->capture;
	const struct tt_hit_costs *costs = tt_capture_costs(capture);
	struct tt_site_counts sites = tt_most_sites(governor->tracer->tracees);
	uint64_t start = tt_now(), hits = tt_capture_unrecorded(capture).outside;

	if (!sites.ops)
		return false;
	if (tt_budget_skip_sites(&governor->budget, sites.ops * costs->moving_ns))
		return true;
	usleep(TRIAL / TT_MICROSECOND);
	hits = tt_capture_unrecorded(capture).outside - hits;
	return tt_budget_skip_hits(&governor->budget,
				   hits * costs->hits.emulated_hit_ns / sites.processes,
				   tt_now() - start);
}

/*
 * A monitor meets most of its processes later, and they too should start without ops that are too
 * many. The scan leaves those suspended, and here the level follows. As many as were in already are
 * let through, since a forked child has its parent's breakpoints anyway.
 */
static void limit_op_sites(struct tt_governor *governor)
{
	struct tt_tracer *tracer = governor->tracer;
	uint64_t moving_ns = tt_capture_costs(tracer->capture)->moving_ns, sites;

	if (!tracer->metrics || !moving_ns)
		return;
	sites = tt_most_sites(governor->tracer->tracees).ops;
	if (governor->budget.level == TT_LEVEL_FULL && sites > tracer->most_op_sites)
		tt_budget_skip_sites(&governor->budget, sites * moving_ns);
	tracer->most_op_sites =
		TT_MAX(sites, tt_budget_site_allowance(&governor->budget) / moving_ns);
}

int tt_governor_attach(struct tt_governor *governor, struct tt_error *error)
{
	governor->unrecorded = tt_capture_unrecorded(governor->tracer->capture);
	governor->load = tt_analysis_load(governor->analysis);
	governor->linking_ns = 0;
	governor->checked_at = tt_now();
	if (!share_allowed(governor))
		return tt_following_attach(governor->processes, error);
	tt_map_each(struct tt_tracee, tracee, governor->tracer->tracees)
		tracee->moved_sites = 0;
	governor->tracer->level = TT_LEVEL_PAUSED;
	return tt_following_attach(governor->processes, error);
}

static int start_budget(struct tt_governor *governor, struct tt_error *error)
{
	int result;

	governor->budget = tt_budget_start(share_allowed(governor), tt_now());
	result = tt_resume_to(governor->tracer, TT_LEVEL_NO_OPS, error);
	if (!result && !skips_ops(governor))
		result = tt_resume_to(governor->tracer, TT_LEVEL_FULL, error);
	limit_op_sites(governor);
	return result;
}

int tt_governor_start(struct tt_governor *governor, struct tt_error *error)
{
	bool announces = governor->tracer->heap && !governor->began_at;
	int result = share_allowed(governor) ? start_budget(governor, error) : 0;

	if (result || (!announces && !share_allowed(governor)))
		return result;
	if (announces)
		tt_heap_cost_announce(governor->tracer);
	return tt_following_update(governor->processes, TT_NO_CUTOFF, error);
}

int tt_governor_open_window(struct tt_governor *governor)
{
	struct tt_tracer *tracer = governor->tracer;

	governor->began_at = tt_now();
	return (share_allowed(governor) ? announce(governor, tracer->level) : 0)
		       ?: tt_capture_open_window(tracer->capture);
}

/* The links are given up before the wait for the last records, which the target would pay for. */
static int leave_slice(struct tt_governor *governor, enum tt_level next)
{
	int result = tt_capture_shut_window(governor->tracer->capture) ?: announce(governor, next);

	tt_suspend_to(governor->tracer, TT_LEVEL_PAUSED);
	return result;
}

static int close_window(struct tt_tracer *tracer)
{
	int result = tt_capture_shut_window(tracer->capture) ?: tt_heap_cost_note_shedding(tracer);

	return tt_capture_close_window(tracer->capture) ?: result;
}

static int pause_capture(struct tt_governor *governor)
{
	int result = leave_slice(governor, TT_LEVEL_PAUSED);

	return close_window(governor->tracer) ?: result;
}

/* A slice is a capture like any other, so nothing that was known before it is held against it. */
static int resume_capture(struct tt_governor *governor, enum tt_level level, struct tt_error *error)
{
	int result = tt_resume_to(governor->tracer, level, error);

	if (result) {
		tt_suspend_to(governor->tracer, TT_LEVEL_PAUSED);
		return result;
	}
	result = failed(tt_governor_open_window(governor), error);
	result = result ?: tt_following_update(governor->processes, TT_NO_CUTOFF, error);
	return result ?: failed(tt_sources_poll(governor->processes->sources, TT_POLL_EDGE), error);
}

static int move_to(struct tt_governor *governor, enum tt_level level, struct tt_error *error)
{
	int result;

	if (level == TT_LEVEL_PAUSED)
		return failed(tt_sources_poll(governor->processes->sources, TT_POLL_EDGE)
				      ?: pause_capture(governor),
			      error);
	if (tt_governor_is_paused(governor))
		return resume_capture(governor, level, error);
	/* Ops count from when the last of their probes is in, until before the first comes out. */
	if (level == TT_LEVEL_FULL)
		return tt_resume_to(governor->tracer, level, error)
			       ?: failed(announce(governor, level), error);
	result = announce(governor, level);
	tt_suspend_to(governor->tracer, level);
	return failed(result, error);
}

/* Only what this capture could be given, has not been, and would gain by. */
static const char *remedy(const struct tt_tracer *tracer, uint64_t spent, uint64_t on_ops)
{
	bool has_ops = on_ops >= spent / 10 && !tracer->heap;

	if (tracer->options.last_ns || getenv(TT_COLLECTOR_VARIABLE))
		return has_ops ? "trace less with --ops none" : "keep the capture short";
	return has_ops ? "limit that with --max-overhead 2%, or trace less with --ops none"
		       : "limit that with --max-overhead 2%";
}

static void warn_if_costly(struct tt_governor *governor)
{
	struct tt_tracer *tracer = governor->tracer;
	struct tt_load load = tt_analysis_load(governor->analysis);
	uint64_t spent = load.ns - governor->load.ns;
	struct tt_error warning;

	if (spent < NOTICEABLE ||
	    spent < ((tracer->ended_at ?: tt_now()) - governor->began_at) / COSTLY)
		return;
	tt_error_set(&warning, "probes are taking over 10%% of the target's time; %s",
		     remedy(tracer, spent, load.op_ns - governor->load.op_ns));
	tt_warn(&tracer->warnings, warning.message);
}

static struct tt_budget_reading take_reading(struct tt_governor *governor)
{
	uint64_t moving_ns = tt_capture_costs(governor->tracer->capture)->moving_ns;
	struct tt_site_counts sites = tt_most_sites(governor->tracer->tracees);
	struct tt_load load = tt_analysis_load(governor->analysis);
	struct tt_budget_reading reading = {
		.now = tt_now(),
		.hits_ns = load.ns - governor->load.ns - governor->linking_ns,
		.op_hits_ns = load.op_ns - governor->load.op_ns,
		.linking_ns = governor->linking_ns,
		.op_sites_ns = sites.ops * moving_ns,
		.other_sites_ns = sites.others * moving_ns,
	};

	governor->load = load;
	governor->linking_ns = 0;
	return reading;
}

int tt_governor_check(struct tt_governor *governor, struct tt_error *error)
{
	struct tt_budget_reading reading;
	uint64_t sampling_ns = 0;
	int result = failed(charge(governor) ?: charge_sampling(governor, &sampling_ns), error);
	enum tt_level level;

	if (result)
		return result;
	result = failed(tt_heap_cost_note_shedding(governor->tracer), error);
	if (result || !share_allowed(governor) || governor->tracer->ended_at) {
		if (!share_allowed(governor))
			warn_if_costly(governor);
		return result;
	}
	limit_op_sites(governor);
	reading = take_reading(governor);
	reading.sampling_ns = sampling_ns;
	level = tt_budget_decide(&governor->budget, &reading);
	return level == governor->tracer->level ? 0 : move_to(governor, level, error);
}

uint64_t tt_governor_timeout(const struct tt_governor *governor)
{
	/* With no process nothing can become costly, and a new process wakes the loop. */
	if (!share_allowed(governor) || !tt_map_count(governor->tracer->tracees))
		return UINT64_MAX;
	return tt_budget_timeout(&governor->budget);
}

bool tt_governor_is_paused(const struct tt_governor *governor)
{
	return governor->tracer->level == TT_LEVEL_PAUSED;
}

int tt_governor_leave(struct tt_governor *governor)
{
	governor->ends_in_slice = !tt_governor_is_paused(governor);
	return share_allowed(governor) ? leave_slice(governor, TT_LEVEL_OVER) : 0;
}

int tt_governor_finish(struct tt_governor *governor)
{
	struct tt_tracer *tracer = governor->tracer;
	int result;

	if (!share_allowed(governor)) {
		result = close_window(tracer) ?: charge(governor);
		warn_if_costly(governor);
		return result;
	}
	result = governor->ends_in_slice ? close_window(tracer) : 0;
	tt_capture_await_unlinks(tracer->capture);
	return result ?: charge(governor);
}
