/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include <criterion/criterion.h>
#include <ftw.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>

#include "target/cpu_limits.h"

/* Any folder can stand in for a mount. The process is in pod/container. */
static char mount[] = "/tmp/tensortap-cpu-XXXXXX";
static tt_cpu_quotas quotas;

static void make_mount(void)
{
	cr_assert(mkdtemp(mount) && !chdir(mount));
	cr_assert(!mkdir("pod", 0700) && !mkdir("pod/container", 0700));
}

static int remove_one(const char *path, const struct stat *status, int type, struct FTW *place)
{
	(void)status, (void)type, (void)place;
	return remove(path);
}

static void remove_mount(void)
{
	tt_cpu_quotas_clear(&quotas);
	nftw(mount, remove_one, 4, FTW_DEPTH);
}

TestSuite(cpu_limits, .init = make_mount, .fini = remove_mount);

static void put(const char *path, const char *text)
{
	FILE *file = fopen(path, "we");

	cr_assert(file && fputs(text, file) >= 0 && !fclose(file));
}

static void read_quotas(bool legacy)
{
	char folder[64];

	snprintf(folder, sizeof(folder), "%s/pod/container", mount);
	cr_assert_not(tt_cpu_quotas_read(
		&(struct tt_controller){ NULL, folder, strlen(mount), legacy }, &quotas));
}

Test(cpu_limits, the_lowest_quota_comes_first_whatever_its_period)
{
	struct tt_throttling read;

	put("cpu.max", "max 100000\n");
	put("pod/cpu.max", "150000 100000\n");
	put("pod/cpu.stat", "usage_usec 7\nnr_periods 9\nnr_throttled 2\nthrottled_usec 1500\n");
	put("pod/container/cpu.max", "20000 10000\n");
	read_quotas(false);
	cr_assert_eq(quotas.count, 2);
	cr_expect_eq(quotas.items[0].quota_ns, 150000000);
	cr_expect_eq(quotas.items[1].period_ns, 10000000);
	cr_expect_neq(quotas.items[0].cgroup, quotas.items[1].cgroup);
	cr_assert(tt_cpu_quota_read_throttling(&quotas.items[0], &read));
	cr_expect(read.periods == 9 && read.throttled_periods == 2 && read.throttled_ns == 1500000);
	cr_expect_not(tt_cpu_quota_read_throttling(&quotas.items[1], &read));
}

Test(cpu_limits, version_1_has_other_files_and_units)
{
	struct tt_throttling read;

	put("pod/container/cpu.cfs_quota_us", "-1\n");
	put("pod/container/cpu.cfs_period_us", "100000\n");
	put("cpu.cfs_quota_us", "50000\n");
	put("cpu.cfs_period_us", "200000\n");
	put("cpu.stat", "nr_periods 9\nnr_throttled 2\nthrottled_time 1500\n");
	read_quotas(true);
	cr_assert_eq(quotas.count, 1);
	cr_expect(quotas.items[0].quota_ns == 50000000 && quotas.items[0].period_ns == 200000000);
	cr_assert(tt_cpu_quota_read_throttling(&quotas.items[0], &read));
	cr_expect(read.periods == 9 && read.throttled_periods == 2 && read.throttled_ns == 1500);
}

static void *wait_at(void *barrier)
{
	pthread_barrier_wait(barrier);
	return NULL;
}

/* OpenMP pins the main thread too, which then says nothing of the process. */
Test(cpu_limits, the_cpus_of_a_process_are_those_of_all_its_threads_until_some_are_seen_idle)
{
	struct tt_map demands = { 0 };
	struct tt_cpu_set before = tt_cpu_set_of(getpid(), &demands), after;
	pthread_barrier_t barrier;
	cpu_set_t allowed, one;
	pthread_t other;

	cr_assert_not(sched_getaffinity(0, sizeof(allowed), &allowed));
	cr_expect_eq(before.count, (uint32_t)CPU_COUNT(&allowed));
	pthread_barrier_init(&barrier, NULL, 2);
	cr_assert_not(pthread_create(&other, NULL, wait_at, &barrier));
	CPU_ZERO(&one);
	CPU_SET(sched_getcpu(), &one);
	cr_assert_not(sched_setaffinity(getpid(), sizeof(one), &one));
	after = tt_cpu_set_of(getpid(), &demands);
	cr_expect(after.count == before.count && after.hash == before.hash);
	/* This thread's work soon dwarfs what the other needed to fall asleep. */
	while (after.count != 1)
		after = tt_cpu_set_of(getpid(), &demands);
	cr_expect(!after.provisional && CPU_EQUAL(after.bits, &one));
	tt_map_clear(&demands);
	pthread_barrier_wait(&barrier);
	pthread_join(other, NULL);
}
