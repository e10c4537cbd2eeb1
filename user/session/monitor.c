/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "session/monitor.h"

#include <stdio.h>

#include "base/clock.h"
#include "target/cgroup.h"
#include "target/cgroup_limits.h"
#include "target/process.h"

/* Reading a limit means a pass over all mounts, and it seldom changes. */
#define LIMIT_PERIOD (60 * TT_SECOND)

/*
 * A process with no runtime may be one of many helpers. So it gets series only once it has lasted,
 * unless the user has named it, and most places are left to those with a runtime.
 */
#define SHORTEST_LIFE (10 * TT_SECOND)
#define MAX_WITHOUT_RUNTIME (TT_MAX_LISTED / 4)

struct entry {
	pid_t pid;
	bool listed, has_runtime;
	uint64_t met_at;
	struct tt_times before; /* the session's, when it was met or first had a runtime */
	struct tt_container container;
	uint64_t limit_bytes, limit_read_at;
};

static void forget_exited(struct tt_monitor *monitor, const struct tt_tracer *tracer)
{
	tt_map_each(struct entry, entry, &monitor->processes) {
		const struct tt_tracee *tracee = tt_map_find(tracer->tracees, entry->pid);

		if (!tracee || tracee->number != tt_map_key(entry))
			tt_map_remove(&monitor->processes, entry);
	}
}

int tt_monitor_update(struct tt_monitor *monitor, const struct tt_tracer *tracer,
		      const struct tt_analysis *analysis)
{
	forget_exited(monitor, tracer);
	tt_map_each(const struct tt_tracee, tracee, tracer->tracees) {
		struct entry *entry = tt_map_find(&monitor->processes, tracee->number);
		bool has_runtime = tt_catalog_runtimes(tracer->catalog, tracee->packs);

		if (entry && entry->has_runtime == has_runtime)
			continue;
		entry = tt_map_obtain(&monitor->processes, tracee->number, sizeof(*entry));
		if (!entry)
			return -ENOMEM;
		entry->pid = tracee->pid;
		entry->has_runtime = has_runtime;
		entry->met_at = tt_now();
		entry->before = tt_analysis_times(analysis, tt_now());
	}
	return 0;
}

/* Discovery looks for runtimes, and only follows their children in case those load one. */
static bool is_of_interest(const struct tt_tracer *tracer, const struct tt_tracee *tracee,
			   const struct entry *entry)
{
	return !tracer->discover && !(tracer->options.flags & TT_SESSION_NO_SAMPLING) &&
	       (tracee->named || tt_now() - entry->met_at >= SHORTEST_LIFE);
}

/* Returns how many with a runtime find no place. */
static size_t admit(struct tt_monitor *monitor, const struct tt_tracer *tracer)
{
	size_t listed = 0, without_runtime = 0, left_out = 0;

	forget_exited(monitor, tracer);
	tt_map_each(const struct entry, entry, &monitor->processes) {
		listed += entry->listed;
		without_runtime += entry->listed && !entry->has_runtime;
	}
	tt_map_each(const struct tt_tracee, tracee, tracer->tracees) {
		struct entry *entry = tt_map_find(&monitor->processes, tracee->number);

		if (!entry || entry->listed)
			continue;
		entry->listed = listed < TT_MAX_LISTED &&
				(entry->has_runtime || (without_runtime < MAX_WITHOUT_RUNTIME &&
							is_of_interest(tracer, tracee, entry)));
		listed += entry->listed;
		without_runtime += entry->listed && !entry->has_runtime;
		left_out += !entry->listed && entry->has_runtime;
	}
	return left_out;
}

static const char *name_runtimes(const struct tt_catalog *catalog, tt_pack_set runtimes,
				 struct tt_metrics_snapshot *snapshot)
{
	char names[256] = "";
	size_t length = 0;

	for (size_t i = 0; i < catalog->packs.count && length < sizeof(names); i++)
		if (runtimes & TT_PACK_BIT(i))
			length += snprintf(names + length, sizeof(names) - length, "%s%s",
					   length ? "," : "", catalog->packs.items[i].name);
	return tt_metrics_snapshot_string(snapshot, names);
}

/* The kernel is asked, and not the trace, whose last sample may be old. */
static bool read_kernel(const struct tt_tracee *tracee, struct entry *entry, uint64_t now,
			struct tt_process_metrics *metrics)
{
	struct tt_rss memory = { 0 };

	if (!entry->limit_read_at || now - entry->limit_read_at >= LIMIT_PERIOD) {
		entry->limit_bytes = tt_headroom_limit(tracee->pid);
		entry->limit_read_at = now;
	}
	if (!*entry->container.id)
		entry->container = tt_container_of(tracee->pid);
	metrics->limit_bytes = entry->limit_bytes;
	tt_process_rss(tracee->pid, &memory);
	metrics->resident_bytes = memory.bytes;
	metrics->anonymous_bytes = memory.anonymous_bytes;
	/* By then, the pid may have been another's. */
	return !tracee->gone_at && !tt_process_has_exited(tracee->pidfd);
}

int tt_monitor_snapshot(struct tt_monitor *monitor, const struct tt_tracer *tracer,
			const struct tt_analysis *analysis, struct tt_metrics_snapshot *snapshot)
{
	uint64_t now = tt_now();
	struct tt_times times = tt_analysis_times(analysis, now);

	snapshot->unlisted_processes = admit(monitor, tracer);
	snapshot->max_overhead = tracer->options.max_overhead;
	snapshot->epoch_ns = tt_clock_ns(CLOCK_REALTIME) - tt_now();
	tt_analysis_snapshot(analysis, snapshot);
	tt_vector_each(pack, &tracer->catalog->packs)
		if (tt_vector_push(&snapshot->packs,
				   tt_metrics_snapshot_string(snapshot, pack->name)))
			return -ENOMEM;
	tt_map_each(struct tt_tracee, tracee, tracer->tracees) {
		struct entry *entry = tt_map_find(&monitor->processes, tracee->number);
		struct tt_process_metrics metrics = { .pid = tracee->pid };
		int result;

		if (!entry || !entry->listed || !read_kernel(tracee, entry, now, &metrics))
			continue;
		metrics.unprobed = tracer->sample_only || !entry->has_runtime;
		metrics.name = tt_metrics_snapshot_string(snapshot, tracee->name);
		metrics.container = tt_metrics_snapshot_string(snapshot, entry->container.id);
		metrics.runtimes = name_runtimes(
			tracer->catalog, tt_catalog_main_runtimes(tracer->catalog, tracee->packs),
			snapshot);
		metrics.times = (struct tt_times){ times.span_ns - entry->before.span_ns,
						   times.seen_ns - entry->before.seen_ns,
						   times.ops_seen_ns - entry->before.ops_seen_ns };
		result = tt_vector_push(&snapshot->processes, metrics)
				 ?: tt_analysis_snapshot_process(
					    analysis, tracee->number, snapshot,
					    tt_vector_last(&snapshot->processes));
		if (result)
			return result;
	}
	if (snapshot->processes.count)
		tt_outlooks_project(&snapshot->processes.items->outlook, snapshot->processes.count,
				    sizeof(struct tt_process_metrics));
	tt_vector_each(metrics, &snapshot->processes)
		metrics->until_limit_ns = metrics->outlook.until_limit_ns;
	return 0;
}
