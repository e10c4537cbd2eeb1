/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Of several quotas above a process, the lowest need not be the one that binds: a pod's may run out
 * before its container's. So all are read, and the one that has throttled most is told of. Its
 * counters start at zero for the process, so that they hold whichever that is.
 */
#include "session/sources/cpu_limits.h"

#include "base/clock.h"
#include "target/cpu_limits.h"

/* Of the counters, which explain stalls. A crowd is read less often. */
#define PERIOD (100 * TT_MILLISECOND)
#define PERIOD_OF_EACH (2 * TT_MILLISECOND)

/* What is throttled before a new quota is noticed goes uncounted. */
#define QUOTA_PERIOD_OF_EACH (40 * TT_MILLISECOND)

/* Affinities take a call for each thread, and are read once in this many periods. */
#define PERIODS_OF_A_SURVEY 20

struct limits {
	struct tt_controller cpu;
	tt_cpu_quotas quotas;
	struct tt_map first_readings; /* by cgroup */
	struct tt_map first_demands;
	struct tt_cpu_set set;
	uint64_t surveyed_at, quotas_read_at;
	uint64_t idle_ns, last_idle_sum; /* the latter is of this @set; 0 if it is new */
};

/* What processes share is read once in a round. */
struct round {
	uint64_t survey_period, quota_period;
	struct tt_map readings; /* by cgroup */
	tt_idle_times idle;
};

static void survey(struct limits *limits, pid_t pid)
{
	uint32_t hash = limits->set.hash;

	limits->surveyed_at = tt_now();
	limits->set = tt_cpu_set_of(pid, &limits->first_demands);
	if (limits->set.hash != hash)
		limits->last_idle_sum = 0;
}

static int read_quotas(struct limits *limits, pid_t pid)
{
	int result = 0;

	limits->quotas_read_at = tt_now();
	tt_cpu_quotas_clear(&limits->quotas);
	if (tt_controller_find(&limits->cpu, pid, "cpu"))
		result = tt_cpu_quotas_read(&limits->cpu, &limits->quotas);
	tt_map_each(struct tt_throttling, first, &limits->first_readings) {
		bool applies = false;

		tt_vector_each(quota, &limits->quotas)
			applies |= quota->cgroup == tt_map_key(first);
		if (!applies)
			tt_map_remove(&limits->first_readings, first);
	}
	return result;
}

/* The value under @key, which is @value if it is new. */
static const struct tt_throttling *keep(struct tt_map *map, uint64_t key,
					const struct tt_throttling *value)
{
	struct tt_throttling *kept = tt_map_find(map, key);

	if (!kept && (kept = tt_map_obtain(map, key, sizeof(*kept))))
		*kept = *value;
	return kept;
}

static int read_binding_quota(struct limits *limits, struct tt_map *readings,
			      struct tt_cpu_limit_item *item)
{
	tt_vector_each(quota, &limits->quotas) {
		const struct tt_throttling *now = tt_map_find(readings, quota->cgroup), *first;
		struct tt_throttling fresh;

		if (!now && !tt_cpu_quota_read_throttling(quota, &fresh))
			continue;
		now = now ?: keep(readings, quota->cgroup, &fresh);
		first = now ? keep(&limits->first_readings, quota->cgroup, now) : NULL;
		if (!first)
			return -ENOMEM;
		if (item->cgroup && now->throttled_ns - first->throttled_ns <= item->throttled_ns)
			continue;
		item->cgroup = quota->cgroup;
		item->quota_ns = quota->quota_ns;
		item->period_ns = quota->period_ns;
		item->periods = now->periods - first->periods;
		item->throttled_periods = now->throttled_periods - first->throttled_periods;
		item->throttled_ns = now->throttled_ns - first->throttled_ns;
	}
	return 0;
}

static int read_idle_time(struct limits *limits, tt_idle_times *idle)
{
	uint64_t sum;

	if (!idle->count && tt_idle_times_read(idle))
		return -ENOMEM;
	sum = tt_idle_times_sum(idle, &limits->set);
	if (limits->last_idle_sum && sum > limits->last_idle_sum)
		limits->idle_ns += sum - limits->last_idle_sum;
	limits->last_idle_sum = sum;
	return 0;
}

static int sample(struct tt_source_state *state, const struct tt_tracee *tracee,
		  struct round *round)
{
	struct limits *limits = tt_map_obtain(&state->processes, tracee->number, sizeof(*limits));
	struct tt_cpu_limit_item item = { .time = tt_now(), .process = tracee->number };
	bool surveys = limits && (limits->set.provisional ||
				  item.time - limits->surveyed_at >= round->survey_period);

	if (!limits || (item.time - limits->quotas_read_at >= round->quota_period &&
			read_quotas(limits, tracee->pid)))
		return -ENOMEM;
	if (surveys)
		survey(limits, tracee->pid);
	if (!limits->set.count || !(surveys || limits->quotas.count))
		return 0;
	if (read_binding_quota(limits, &round->readings, &item) ||
	    read_idle_time(limits, &round->idle))
		return -ENOMEM;
	item.cpus = limits->set.count;
	item.cpu_set = limits->set.hash;
	item.idle_ns = limits->idle_ns;
	item.tracer_ns = tt_clock_ns(CLOCK_PROCESS_CPUTIME_ID);
	/* By then, the pid may have been another's. */
	if (tt_process_has_exited(tracee->pidfd))
		return 0;
	return tt_sink_put(&state->tracer->sink, TT_ITEM_CPU_LIMIT, &item, NULL);
}

static int sample_all(struct tt_source_state *state, struct round round)
{
	int result = 0;

	state->polled_at = tt_now();
	tt_map_each(const struct tt_tracee, tracee, state->tracer->tracees)
		if (!result && !tracee->borrows_memory)
			result = sample(state, tracee, &round);
	tt_map_clear(&round.readings);
	tt_vector_clear(&round.idle);
	return result;
}

static int sample_edge(struct tt_source_state *state)
{
	return sample_all(state, (struct round){ 0 });
}

static int sample_if_due(struct tt_source_state *state)
{
	size_t count = tt_map_count(state->tracer->tracees);
	uint64_t period = TT_MAX(PERIOD, count * PERIOD_OF_EACH);

	if (tt_now() - state->polled_at < period)
		return 0;
	return sample_all(state, (struct round){ .survey_period = period * PERIODS_OF_A_SURVEY,
						 .quota_period = count * QUOTA_PERIOD_OF_EACH });
}

static void clear_process(void *process)
{
	struct limits *limits = process;

	tt_controller_clear(&limits->cpu);
	tt_cpu_quotas_clear(&limits->quotas);
	tt_map_clear(&limits->first_readings);
	tt_map_clear(&limits->first_demands);
}

const struct tt_source_type tt_cpu_limits_source = {
	.poll[TT_POLL_EDGE] = sample_edge,
	.poll[TT_POLL_ROUND] = sample_if_due,
	.poll[TT_POLL_LAST_LOOK] = sample_edge,
	.clear_process = clear_process,
};
