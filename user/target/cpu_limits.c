/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "target/cpu_limits.h"

#include <ctype.h>
#include <zlib.h>

#include "base/clock.h"
#include "base/files.h"

/* The figures of a CPU in /proc/stat that count as idle: idle, iowait and steal. */
#define IDLE_COLUMNS (TT_BIT(3) | TT_BIT(4) | TT_BIT(7))

#define BUSIEST_TO_IDLE 10 /* a thread is idle if another wants so many times as much CPU */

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

/* The time that a thread has run or waited for a CPU. */
static uint64_t demand_of(pid_t pid, pid_t tid)
{
	char path[64], text[96], *rest;
	uint64_t ran;

	snprintf(path, sizeof(path), "/proc/%d/task/%d/schedstat", pid, tid);
	tt_read_start(path, text, sizeof(text));
	ran = strtoull(text, &rest, 10);
	return ran + strtoull(rest, NULL, 10);
}

static void note_demands(pid_t pid, const tt_pids *threads, struct tt_map *demands)
{
	tt_vector_each(tid, threads) {
		uint64_t *demand = tt_map_obtain(demands, *tid, sizeof(*demand));

		if (demand)
			*demand = demand_of(pid, *tid);
	}
}

static void drop_idle_threads(pid_t pid, tt_pids *threads, const struct tt_map *first_demands)
{
	tt_autofree uint64_t *demands = calloc(threads->count, sizeof(*demands));
	uint64_t most = 0;
	size_t kept = 0;

	if (!demands)
		return;
	for (size_t i = 0; i < threads->count; i++) {
		const uint64_t *first = tt_map_find(first_demands, threads->items[i]);

		demands[i] = demand_of(pid, threads->items[i]);
		demands[i] -= first ? TT_MIN(*first, demands[i]) : 0;
		most = TT_MAX(most, demands[i]);
	}
	for (size_t i = 0; i < threads->count; i++)
		if (demands[i] >= most / BUSIEST_TO_IDLE)
			threads->items[kept++] = threads->items[i];
	threads->count = kept;
}

/* The kernel keeps an affinity within the cpuset, and leaves out the CPUs that are offline. */
static struct tt_cpu_set unite(const tt_pids *threads, bool *differ)
{
	struct tt_cpu_set all = { 0 }, one;
	size_t size = sizeof(all.bits);
	uint32_t fewest = UINT32_MAX;

	tt_vector_each(tid, threads) {
		if (sched_getaffinity(*tid, size, one.bits))
			continue;
		CPU_OR_S(size, all.bits, all.bits, one.bits);
		fewest = TT_MIN(fewest, (uint32_t)CPU_COUNT_S(size, one.bits));
	}
	all.count = CPU_COUNT_S(size, all.bits);
	all.hash = crc32(0, (const Bytef *)all.bits, size);
	*differ = fewest < all.count;
	return all;
}

struct tt_cpu_set tt_cpu_set_of(pid_t pid, struct tt_map *first_demands)
{
	tt_pids threads = { 0 };
	struct tt_cpu_set set;
	bool differ;

	tt_process_list_threads(pid, &threads);
	set = unite(&threads, &differ);
	if (differ && !tt_map_count(first_demands)) {
		note_demands(pid, &threads, first_demands);
		set.provisional = true;
	} else if (differ) {
		drop_idle_threads(pid, &threads, first_demands);
		set = unite(&threads, &differ);
	}
	tt_vector_clear(&threads);
	return set;
}

int tt_idle_times_read(tt_idle_times *times)
{
	tt_autofclose FILE *statistics = fopen("/proc/stat", "re");
	uint64_t tick = TT_SECOND / sysconf(_SC_CLK_TCK);
	char line[512], *rest;

	while (statistics && fgets(line, sizeof(line), statistics) && !strncmp(line, "cpu", 3)) {
		size_t cpu = strtoul(line + 3, &rest, 10);

		if (!isdigit((unsigned char)line[3]) || cpu >= TT_MOST_CPUS)
			continue;
		if (tt_vector_extend(times, cpu + 1))
			return -ENOMEM;
		for (unsigned int columns = IDLE_COLUMNS; columns; columns >>= 1)
			times->items[cpu] += strtoull(rest, &rest, 10) * (columns & 1) * tick;
	}
	return 0;
}

uint64_t tt_idle_times_sum(const tt_idle_times *times, const struct tt_cpu_set *set)
{
	uint64_t sum = 0;

	for (size_t cpu = 0; cpu < times->count; cpu++)
		if (CPU_ISSET_S(cpu, sizeof(set->bits), set->bits))
			sum += times->items[cpu];
	return sum;
}
