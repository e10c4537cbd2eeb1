/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "target/cpu_limits.h"

#include <sched.h>
#include <zlib.h>

#include "base/clock.h"
#include "base/files.h"

#define MOST_CPUS 8192

/* Version 2 has "QUOTA PERIOD" in one file, and "max" for no quota. Version 1 has -1. */
static bool read_quota(const char *folder, bool legacy, struct tt_cpu_quota *quota)
{
	char text[64], *period;
	long long microseconds;

	tt_controller_read(folder, legacy ? "cpu.cfs_quota_us" : "cpu.max", text, sizeof(text));
	microseconds = strtoll(text, &period, 10);
	if (microseconds <= 0)
		return false;
	if (legacy)
		tt_controller_read(folder, "cpu.cfs_period_us", period = text, sizeof(text));
	quota->quota_ns = microseconds * TT_MICROSECOND;
	quota->period_ns = strtoull(period, NULL, 10) * TT_MICROSECOND;
	return quota->period_ns;
}

static int compare_quotas(const void *left, const void *right)
{
	const struct tt_cpu_quota *a = left, *b = right;

	return TT_COMPARE((double)a->quota_ns / (double)a->period_ns,
			  (double)b->quota_ns / (double)b->period_ns)
		       ?: TT_COMPARE(strlen(b->folder), strlen(a->folder));
}

int tt_cpu_quotas_read(const struct tt_controller *cpu, tt_cpu_quotas *quotas)
{
	tt_cleanup(tt_controller_clear) struct tt_controller level = {
		.folder = strdup(cpu->folder),
		.mount_length = cpu->mount_length,
	};

	if (!level.folder)
		return -ENOMEM;
	do {
		struct tt_cpu_quota quota;
		struct stat status;

		if (!read_quota(level.folder, cpu->legacy, &quota) || stat(level.folder, &status))
			continue;
		quota.cgroup = status.st_ino;
		quota.folder = strdup(level.folder);
		if (!quota.folder || tt_vector_push(quotas, quota)) {
			free(quota.folder);
			return -ENOMEM;
		}
	} while (tt_controller_ascend(&level));
	tt_vector_sort(quotas, compare_quotas);
	return 0;
}

void tt_cpu_quotas_clear(tt_cpu_quotas *quotas)
{
	tt_vector_each(quota, quotas)
		free(quota->folder);
	tt_vector_clear(quotas);
}

bool tt_cpu_quota_read_throttling(const struct tt_cpu_quota *quota,
				  struct tt_throttling *throttling)
{
	char text[1024];

	if (!tt_controller_read(quota->folder, "cpu.stat", text, sizeof(text)))
		return false;
	throttling->periods = tt_number_after(text, "nr_periods ");
	throttling->throttled_periods = tt_number_after(text, "\nnr_throttled ");
	throttling->throttled_ns = tt_number_after(text, "\nthrottled_time ") +
				   tt_number_after(text, "\nthrottled_usec ") * TT_MICROSECOND;
	return true;
}

/* The kernel keeps an affinity within the cpuset, and leaves out the CPUs that are offline. */
struct tt_cpu_set tt_cpu_set_of(pid_t pid)
{
	cpu_set_t all[MOST_CPUS / CPU_SETSIZE] = { 0 }, one[MOST_CPUS / CPU_SETSIZE];
	long online = sysconf(_SC_NPROCESSORS_ONLN);
	tt_pids threads = { 0 };

	if (sched_getaffinity(pid, sizeof(all), all) || CPU_COUNT_S(sizeof(all), all) < online)
		tt_process_list_threads(pid, &threads);
	tt_vector_each(tid, &threads)
		if (!sched_getaffinity(*tid, sizeof(one), one))
			CPU_OR_S(sizeof(all), all, all, one);
	tt_vector_clear(&threads);
	return (struct tt_cpu_set){ CPU_COUNT_S(sizeof(all), all),
				    crc32(0, (const Bytef *)all, sizeof(all)) };
}
