/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Reads the memory of some processes, one after the other, on a thread that can be left behind. */
#pragma once

#include <pthread.h>

#include "target/cgroup_limits.h"
#include "target/memory/reading.h"

/* What one reading of a process leaves for the next. */
struct tt_resident_cache {
	tt_ownerless ownerless;
	struct tt_controller controller;
};

void tt_resident_cache_clear(struct tt_resident_cache *cache);

struct tt_resident_task {
	pid_t pid;
	uint32_t number;
	struct tt_resident_cache cache;

	/* Its results. */
	int result;
	uint64_t time;
	struct tt_reading reading;
	struct tt_memory_bound bound;
};

/* Starts as zeros from calloc(), and gets its tasks. */
struct tt_resident_round {
	TT_VECTOR(struct tt_resident_task) tasks;
	uint64_t started_at;
	atomic_size_t done; /* the tasks before that one are the caller's again */
	atomic_bool has_frames;
	_Atomic uint64_t cpu_ns;

	pthread_t thread;
	atomic_int owners;
	struct tt_walk_progress progress;
	uint64_t steps_seen, seen_at, idle_ns;
};

int tt_resident_round_start(struct tt_resident_round *round);

/* Waits until @deadline at most. Returns whether all is done. */
bool tt_resident_round_await(struct tt_resident_round *round, uint64_t deadline);

/* For how long the thread has been seen to stand still. */
uint64_t tt_resident_round_idle_ns(struct tt_resident_round *round);

/* The task under way fails, as soon as it can, and so do the rest. */
void tt_resident_round_cancel(struct tt_resident_round *round);

/* A thread that is stuck frees the round itself, if it ever goes on. */
void tt_resident_round_free(struct tt_resident_round **pointer);
