/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Reads what limits a process's use of CPUs: the quotas of its cgroups, and its affinity. */
#pragma once

#include <sched.h>

#include "base/map.h"
#include "target/controller.h"

/* They count up. Time is summed over CPUs. */
struct tt_throttling {
	uint64_t periods, throttled_periods, throttled_ns;
};

/* A cgroup that may run for @quota_ns in each @period_ns. */
struct tt_cpu_quota {
	uint64_t cgroup; /* the same wherever it is mounted */
	uint64_t quota_ns, period_ns;
	char *folder;
};

typedef TT_VECTOR(struct tt_cpu_quota) tt_cpu_quotas;

/* Appends those of the cgroup that @cpu has found and of the ones above it, the lowest first. */
int tt_cpu_quotas_read(const struct tt_controller *cpu, tt_cpu_quotas *quotas);
void tt_cpu_quotas_clear(tt_cpu_quotas *quotas);

/* False if the cgroup is gone. */
bool tt_cpu_quota_read_throttling(const struct tt_cpu_quota *quota,
				  struct tt_throttling *throttling);

#define TT_MOST_CPUS 8192

struct tt_cpu_set {
	cpu_set_t bits[TT_MOST_CPUS / CPU_SETSIZE];
	uint32_t count; /* 0 if the process is gone */
	uint32_t hash;
	bool provisional; /* its threads differ in their CPUs, and it is not yet known which work */
};

/*
 * The CPUs that any of its busy threads may run on. A pool may pin each of its own to another, and
 * a program that pins itself leaves out the idle threads that its libraries had already started.
 * @first_demands starts empty, and keeps what the next call needs to know which are busy.
 */
struct tt_cpu_set tt_cpu_set_of(pid_t pid, struct tt_map *first_demands);

/* By CPU: for how long it has run nothing of this kernel's, being idle or the hypervisor's. */
typedef TT_VECTOR(uint64_t) tt_idle_times;

int tt_idle_times_read(tt_idle_times *times);
uint64_t tt_idle_times_sum(const tt_idle_times *times, const struct tt_cpu_set *set);
