/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The CPUs that each process may use, and what its cgroup counted while it was sampled. */
#include "analysis/core/reducer.h"

struct cpus {
	struct tt_cpu_row row;
	struct tt_cpu_limit_item last; /* all zeros before the first */
};

TT_PROCESS_STATE(cpus, struct cpus, cpus_of);

static uint64_t rise(uint64_t from, uint64_t to)
{
	return to - TT_MIN(from, to);
}

static int put_limit(const struct tt_input *input)
{
	const struct tt_cpu_limit_item *item = input->data;
	struct cpus *cpus = cpus_of(input->process);
	const struct tt_cpu_limit_item *last = &cpus->last;
	struct tt_cpu_row *row = &cpus->row;

	/* What was counted between two captures, or in another cgroup, is not this window's. */
	if (last->time && last->cgroup == item->cgroup) {
		row->periods += rise(last->periods, item->periods);
		row->throttled_periods += rise(last->throttled_periods, item->throttled_periods);
		row->throttled_ns += rise(last->throttled_ns, item->throttled_ns);
	}
	if (last->time && last->cpu_set == item->cpu_set) {
		row->span_ns += rise(last->time, item->time);
		row->idle_ns += rise(last->idle_ns, item->idle_ns);
		row->tracer_ns += rise(last->tracer_ns, item->tracer_ns);
	}
	row->cpus = item->cpus;
	row->cpu_set = item->cpu_set;
	/* A quota that was lifted still explains what it did. */
	if (item->quota_ns && item->period_ns)
		row->quota_cpus = (double)item->quota_ns / (double)item->period_ns;
	if (item->quota_ns || !row->throttled_periods)
		row->cgroup = item->cgroup;
	if (!item->quota_ns && !row->throttled_periods)
		row->quota_cpus = 0;
	cpus->last = *item;
	return 0;
}

static int put_sampling(const struct tt_input *input)
{
	if (((const struct tt_sampling_item *)input->data)->period_ns)
		return 0;
	tt_map_each(struct tt_process, process, &input->analysis->processes)
		cpus_of(process)->last.time = 0;
	return 0;
}

static void report_process(const struct tt_process *process, struct tt_report *report)
{
	struct tt_cpu_row row = cpus_of(process)->row;

	row.pid = process->pid;
	if (row.cpus)
		tt_report_add(report, cpus, row);
}

const struct tt_reducer tt_cpus_reducer = {
	.items[TT_ITEM_CPU_LIMIT] = put_limit,
	.items[TT_ITEM_SAMPLING] = put_sampling,
	.report_process = report_process,
};
