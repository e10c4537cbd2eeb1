/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include <criterion/criterion.h>
#include <stdio.h>

#include "target/cgroup_limits.h"

/* A controller keeps its folder while the process stays in its cgroup, so any can stand in. */
static bool read_throttling(const char *statistics, uint64_t *throttled_ns)
{
	tt_cleanup(tt_controller_clear) struct tt_controller cpu = { 0 };
	char folder[] = "/tmp/tensortap-cpu-XXXXXX", path[64];
	bool has_quota;
	FILE *file;

	cr_assert(mkdtemp(folder));
	snprintf(path, sizeof(path), "%s/cpu.stat", folder);
	file = fopen(path, "we");
	cr_assert(file && fputs(statistics, file) >= 0 && !fclose(file));
	tt_controller_find(&cpu, getpid(), "cpu");
	free(cpu.folder);
	cpu.folder = strdup(folder);
	has_quota = tt_cgroup_throttled_ns(&cpu, getpid(), throttled_ns);
	unlink(path);
	rmdir(folder);
	return has_quota;
}

Test(cgroup_limits, throttling_is_read_in_the_unit_of_either_version)
{
	uint64_t ns;

	cr_assert(read_throttling("nr_periods 9\nnr_throttled 2\nthrottled_time 1500\n", &ns));
	cr_expect_eq(ns, 1500);
	cr_assert(read_throttling("usage_usec 7\nnr_periods 9\nthrottled_usec 1500\n", &ns));
	cr_expect_eq(ns, 1500000);
}

Test(cgroup_limits, a_cgroup_that_counts_no_periods_has_no_quota)
{
	uint64_t ns;

	cr_expect_not(read_throttling("usage_usec 7\nnr_periods 0\nthrottled_usec 0\n", &ns));
	cr_expect_not(read_throttling("usage_usec 7\n", &ns));
}
