/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The rows of a report that say where the time of each thread went. */
#pragma once

#include "base/vector.h"
#include "model/stack.h"
#include "trace/sample_items.h"

/* Up to a NULL. */
extern const char *const tt_state_names[];

/* What a sampled stack is doing, judged by the roles of its frames. */
enum tt_use {
	TT_USE_OP,
	TT_USE_POOL,  /* a pool's thread does its share of another thread's op */
	TT_USE_SPIN,  /* it waits for the other threads of a pool, or for work in one */
	TT_USE_MODEL, /* inside a call of the model, and between its ops */
	TT_USE_COMPILE,
	TT_USE_IDLE, /* it waits for a request */
	TT_USE_OTHER,
	TT_USE_UNKNOWN, /* there is no stack */
	TT_USE_COUNT
};

extern const char *const tt_use_names[];

enum tt_use tt_use_of(struct tt_stack stack, const char *op);

/* Whether it is that of a pool's thread, which only helps others with their ops. */
bool tt_is_pool_work(struct tt_stack stack);

/* Time that samples have found. All zeros is none, and estimates of different times add up. */
struct tt_estimate {
	uint64_t ns, samples;
	double variance; /* of @ns */
	double grain;	 /* the most time that one of its samples stands for */
};

void tt_estimate_add(struct tt_estimate *sum, const struct tt_estimate *part);

/*
 * For a sum of parts of @whole_ns, which is known and was sampled evenly. What one part has too
 * much another lacks, so their sum varies less than tt_estimate_add() can tell.
 */
void tt_estimate_bound(struct tt_estimate *sum, uint64_t whole_ns);

/* At least 95 times in 100, the truth is this near. */
uint64_t tt_estimate_error(const struct tt_estimate *estimate);

/* All zeros if nothing was sampled. */
struct tt_sampling_row {
	uint64_t period_ns;
	uint64_t span_ns; /* how long it went on, a budget's pauses included */
	uint64_t samples, lost_samples;
	uint64_t whole_samples; /* whose stack goes back to the start of its thread */
	uint64_t cost_ns;	/* an estimate of what it took from the targets */
	bool only;		/* no probe was placed */
};

struct tt_time_slot {
	uint64_t start_ns, end_ns;
	uint64_t ns[TT_STATE_COUNT];
};

/* A thread; or with a tid of 0, those of its process that have no row of their own. */
struct tt_time_row {
	uint32_t pid, tid;
	const char *name;
	uint64_t threads; /* that the row stands for */
	uint64_t ns[TT_STATE_COUNT];
	uint64_t use_ns[TT_USE_COUNT]; /* its running time, divided by samples */
	uint64_t idle_ns; /* the part of its blocked time in which it had nothing to do */
	uint64_t start_ns, end_ns;
	bool exited, forked;
	TT_VECTOR(struct tt_time_slot) slots; /* in order; they widen as the capture grows */
};

enum tt_thread_kind {
	TT_THREAD_OTHER,
	TT_THREAD_CALLER, /* some sample found it in a call of the model */
	TT_THREAD_HELPER, /* it is one of a pool of compute threads */
};

/* The time of one state at one stack. That of all the rows of a state is its threads' total. */
struct tt_hotspot_row {
	uint32_t pid;
	uint32_t tid; /* 0 where the threads of a process are merged */
	enum tt_time_state state;
	enum tt_use use;
	uint64_t ns, samples;
	uint64_t error_ns; /* 95 times in 100, the truth is this near */
	const char *op;	   /* "" outside any */
	struct tt_stack stack;
	double variance, grain; /* see struct tt_estimate */
	bool idle;		/* it is blocked because its thread has nothing to do */
	bool folded; /* small rows were summed in it, so its stack lacks inner frames, or more */
	enum tt_thread_kind thread;
};

/* For adding rows up. Their errors do not add. */
static inline struct tt_estimate tt_hotspot_estimate(const struct tt_hotspot_row *row)
{
	return (struct tt_estimate){ row->ns, row->samples, row->variance, row->grain };
}

struct tt_sampled_op_row {
	const char *name;
	uint64_t self_ns, samples, error_ns;
	uint64_t cpu_wait_ns, gil_ns; /* that fell in it, and are not part of self_ns */
	uint64_t spin_ns; /* the part of self_ns in which it waited for the threads of its pool */
};

/* The CPUs of a process, and what its cgroup counted while it was sampled. */
struct tt_cpu_row {
	uint32_t pid;
	uint32_t cpus;
	uint64_t cpu_set, cgroup; /* see struct tt_cpu_limit_item */
	double quota_cpus;	  /* 0 without a quota */
	uint64_t periods, throttled_periods, throttled_ns;
	uint64_t span_ns, idle_ns, tracer_ns; /* the first is that of the readings */
};
