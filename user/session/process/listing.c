/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "session/process/listing.h"

#include <stdio.h>

#include "base/clock.h"
#include "session/process/process_table.h"
#include "target/headroom.h"
#include "target/resident.h"

/* Reading a limit means a pass over all mounts, and it seldom changes. */
#define LIMIT_PERIOD (60 * TT_SECOND)

void tt_listing_update(struct tt_process_table *family, const struct tt_analysis *analysis)
{
	tt_map_each(struct tt_tracee, tracee, &family->tracees) {
		if (tracee->listing.has_runtime || !tt_tracee_runtimes(family->tracer, tracee))
			continue;
		tracee->listing.has_runtime = true;
		tracee->listing.before = tt_analysis_times(analysis, tt_now());
	}
}

/* Returns how many find no place. */
static size_t admit(struct tt_process_table *family)
{
	size_t listed = 0, unlisted = 0;

	tt_map_each(const struct tt_tracee, tracee, &family->tracees)
		listed += tracee->listing.listed;
	tt_map_each(struct tt_tracee, tracee, &family->tracees) {
		if (!tracee->listing.has_runtime || tracee->listing.listed)
			continue;
		tracee->listing.listed = listed < TT_MAX_LISTED;
		listed += tracee->listing.listed;
		unlisted += !tracee->listing.listed;
	}
	return unlisted;
}

static const char *name_runtimes(const struct tt_catalog *catalog, tt_pack_set runtimes,
				 struct tt_metrics_snapshot *tallies)
{
	char names[256] = "";
	size_t length = 0;

	for (size_t i = 0; i < catalog->packs.count && length < sizeof(names); i++)
		if (runtimes & TT_PACK_BIT(i))
			length += snprintf(names + length, sizeof(names) - length, "%s%s",
					   length ? "," : "", catalog->packs.items[i].name);
	return tt_metrics_snapshot_string(tallies, names);
}

/* The kernel is asked, and not the trace, whose last sample may be old. */
static bool read_kernel(struct tt_tracee *tracee, uint64_t now, struct tt_process_metrics *tally)
{
	struct tt_listing *listing = &tracee->listing;
	struct tt_resident memory = { 0 };

	if (!listing->limit_read_at || now - listing->limit_read_at >= LIMIT_PERIOD) {
		listing->limit_bytes = tt_headroom_limit(tracee->pid);
		listing->limit_read_at = now;
	}
	if (!*listing->container.id)
		listing->container = tt_container_of(tracee->pid);
	tally->limit_bytes = listing->limit_bytes;
	tt_resident_read(tracee->pid, &memory);
	tally->resident_bytes = memory.bytes;
	tally->anonymous_bytes = memory.anonymous_bytes;
	/* By then, the pid may have been another's. */
	return !tracee->gone_at && !tt_process_has_exited(tracee->pidfd);
}

static uint64_t read_epoch(void)
{
	struct timespec now;

	clock_gettime(CLOCK_REALTIME, &now);
	return now.tv_sec * TT_SECOND + now.tv_nsec - tt_now();
}

int tt_listing_snapshot(struct tt_process_table *family, const struct tt_analysis *analysis,
			struct tt_metrics_snapshot *tallies)
{
	const struct tt_loop_options *options = &family->tracer->options;
	uint64_t now = tt_now();
	struct tt_times times = tt_analysis_times(analysis, now);

	tallies->unlisted_processes = admit(family);
	tallies->max_overhead = options->max_overhead;
	tallies->epoch_ns = read_epoch();
	tt_analysis_snapshot(analysis, tallies);
	tt_vector_each(pack, &options->catalog->packs)
		if (tt_vector_push(&tallies->packs,
				   tt_metrics_snapshot_string(tallies, pack->name)))
			return -ENOMEM;
	tt_map_each(struct tt_tracee, tracee, &family->tracees) {
		const struct tt_times *before = &tracee->listing.before;
		struct tt_process_metrics tally = { .pid = tracee->pid };
		int result;

		if (!tracee->listing.listed || !read_kernel(tracee, now, &tally))
			continue;
		tally.name = tt_metrics_snapshot_string(tallies, tracee->name);
		tally.container = tt_metrics_snapshot_string(tallies, tracee->listing.container.id);
		tally.runtimes = name_runtimes(options->catalog,
					       tt_tracee_runtimes(family->tracer, tracee), tallies);
		tally.times = (struct tt_times){ times.span_ns - before->span_ns,
						 times.seen_ns - before->seen_ns,
						 times.ops_seen_ns - before->ops_seen_ns };
		result = tt_vector_push(&tallies->processes, tally)
				 ?: tt_analysis_snapshot_process(
					    analysis, tracee->number, tallies,
					    tt_vector_last(&tallies->processes));
		if (result)
			return result;
	}
	return 0;
}
