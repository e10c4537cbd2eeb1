/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "analysis/core/process_table.h"

#include <signal.h>

#include "analysis/core/coverage.h"
#include "analysis/core/threads.h"
#include "base/clock.h"

#define LEAST_TELLING (500 * TT_MILLISECOND) /* of sampled time */

/* Above all process numbers. Only processes whose probes feed the same fields can share a row. */
#define SHARED_ROW(fields) (UINT64_C(1) << 32 | (fields))

struct tt_process *tt_process_obtain(struct tt_analysis *analysis, uint64_t key, const char *name)
{
	struct tt_process *process =
		tt_map_obtain(&analysis->processes, key, tt_dispatch.process_size);

	if (!process)
		return NULL;
	process->name = name;
	if (!process->analysis) {
		process->analysis = analysis;
		tt_reducers_tell(create_process, process);
	}
	return process;
}

int tt_process_add_pack(struct tt_process *process, const char *name)
{
	return tt_vector_contains(&process->packs, name) ? 0
							 : tt_vector_push(&process->packs, name);
}

int tt_process_end(struct tt_process *process, enum tt_end why)
{
	int result = tt_reducers_run(before_end, process, why) ?: tt_threads_drop(process, false);

	result = result ?: tt_threads_drop_heap(process);
	return result ?: tt_reducers_run(end, process, why);
}

static int roll_up(struct tt_process *process)
{
	const struct tt_wallclock *wallclock = &process->wallclock;
	struct tt_process *sum = tt_process_obtain(
		process->analysis, SHARED_ROW(process->coverage.probed_fields), "(others)");

	if (!sum)
		return -ENOMEM;
	process->analysis->past_limits.folded_processes++;
	sum->exited = true;
	sum->called_packs |= process->called_packs;
	tt_summary_add(&sum->summary, &process->summary, TT_ALL_FIELDS);
	if (wallclock->running)
		tt_wallclock_add(&sum->wallclock, wallclock->start, wallclock->end);
	sum->wallclock.total_ns = TT_MAX(sum->wallclock.total_ns, wallclock->total_ns);
	tt_vector_each(pack, &process->packs)
		if (tt_process_add_pack(sum, *pack))
			return -ENOMEM;
	return tt_reducers_run(rollup, sum, process) ?: tt_coverage_rollup(sum, process);
}

/*
 * Without a runtime it may still be the program itself, behind a shell or a launcher, and findings
 * need its row. Half of the rows are left for those that have a runtime.
 */
static bool earns_a_row(const struct tt_process *process)
{
	const struct tt_analysis *analysis = process->analysis;

	return (process->sampled_ns >= LEAST_TELLING || process->held_much) &&
	       analysis->exited_rows < analysis->limits.exited_processes / 2;
}

/* A server may run small programs and workers without end, so not all can keep their rows. */
int tt_process_exit(struct tt_process *process, bool named)
{
	const struct tt_command_outcome *outcome = &process->outcome;
	struct tt_analysis *analysis = process->analysis;
	int result;

	process->exited = true;
	/* Its helpers come and go, and so do workers that have done their job. */
	if (named || (process->packs.count && (outcome->signal || outcome->exit_status)))
		tt_process_raise(process,
				 TT_TRIGGER_EXIT |
					 (outcome->signal == SIGKILL ? TT_TRIGGER_OOM : 0),
				 process->exited_at ?: analysis->probed_until);
	result = tt_process_end(process, TT_END_EXIT);
	if (result)
		return result;
	if (!named && !process->packs.count && !earns_a_row(process) &&
	    tt_coverage_unlist(process)) {
		analysis->unlisted_processes++;
	} else if (analysis->exited_rows >= analysis->limits.exited_processes &&
		   !process->keeps_row) {
		result = roll_up(process);
	} else {
		analysis->exited_rows++;
		tt_map_clear(&process->coverage.flaws);
		tt_map_clear(&process->coverage.owned_spaces);
		return 0;
	}
	tt_process_remove(process);
	return result;
}

void tt_process_remove(struct tt_process *process)
{
	tt_threads_drop(process, false);
	tt_threads_drop_heap(process);
	tt_reducers_tell(destroy_process, process);
	tt_map_clear(&process->coverage.flaws);
	tt_map_clear(&process->coverage.owned_spaces);
	tt_vector_clear(&process->coverage.gaps);
	tt_vector_clear(&process->packs);
	tt_map_remove(&process->analysis->processes, process);
}
