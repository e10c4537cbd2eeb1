/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * The items that sampling adds to a trace. The totals of a thread are the kernel's, and samples
 * only divide them among stacks. They do not depend on probes, so they go on in a budget's pauses.
 */
#pragma once

#include "base/common.h"

/* At any instant, a thread is in exactly one. Trace files hold these numbers. */
enum tt_time_state {
	TT_STATE_RUNNING,
	TT_STATE_RUNNABLE,  /* it waits for a CPU */
	TT_STATE_THROTTLED, /* its cgroup has used up its quota */
	TT_STATE_GIL,
	TT_STATE_SYNC, /* it sleeps in a wait for a device or a collective */
	TT_STATE_BLOCKED,
	TT_STATE_COUNT
};

/* Sampling begins, at a period of more than 0; or it ends, after the last items of its threads. */
struct tt_sampling_item {
	uint64_t time;
	uint64_t period_ns;
	uint64_t lost_samples; /* in the whole session so far */
	uint64_t cost_ns;      /* that samples have taken from the targets, likewise */
	uint64_t only;	       /* no probe is placed */
};

enum tt_sample_flag {
	TT_SAMPLE_WHOLE = TT_BIT(0),	 /* the stack goes back to the start of its thread */
	TT_SAMPLE_HOLDS_GIL = TT_BIT(1), /* on a CPU or off it */
	TT_SAMPLE_TIMED = TT_BIT(2),	 /* it sleeps with a timeout */
	TT_SAMPLE_FUTEX = TT_BIT(3),	 /* it sleeps until another thread wakes it */
	TT_SAMPLE_SHARED = TT_BIT(4),	 /* that may be a thread of another process */
	TT_SAMPLE_COMPILES = TT_BIT(5),	 /* a compiler is in the stack; a monitor has only this */
};

/*
 * A thread stood at @stack, in @state, for the @ns up to @time. A sleep that lasts has one stack,
 * and an item for each stretch, all with the same @since. Those of one thread come in order.
 */
struct tt_sample_item {
	uint64_t time;
	uint64_t ns;
	uint64_t since; /* when its sleep was first seen; 0 unless it sleeps */
	uint32_t process, tid;
	uint32_t state;
	uint32_t stack; /* 0 for none */
	uint32_t flags;
	uint32_t samples; /* how many ticks it stands for */
	uint32_t turn;	  /* changes when its event loop starts another callback; 0 if unknown */
	uint32_t holder;  /* the thread that has the mutex that it waits for; 0 if unknown */
};

enum tt_thread_flag {
	TT_THREAD_EXITED = TT_BIT(0),
	TT_THREAD_FORKED = TT_BIT(1), /* its process came from a fork, and has made no exec since */
	TT_THREAD_INFERRED = TT_BIT(2), /* it left a CPU unseen, so a poll judged its sleep */
};

/*
 * Where the time of a thread went, in a slice that begins where its last one ended. The states add
 * up to the slice. It comes after the samples that lie in it.
 */
struct tt_thread_time_item {
	uint64_t start, end;
	uint64_t ns[TT_STATE_COUNT];
	uint32_t process, tid;
	uint64_t flags;
};

/*
 * A reading of what CPUs a process may use. The counters are those of the cgroup whose quota binds,
 * since the process was first seen in it.
 */
struct tt_cpu_limit_item {
	uint64_t time;
	uint64_t quota_ns, period_ns; /* 0 without a quota */
	uint64_t periods, throttled_periods;
	uint64_t throttled_ns; /* summed over CPUs */
	uint64_t idle_ns;      /* of its CPUs, with what a hypervisor stole, summed likewise */
	uint64_t tracer_ns;    /* of CPU that tensortap has used */
	uint64_t cgroup;       /* the same for processes that share the quota */
	uint64_t cpu_set;      /* a hash: the same for processes that may run on the same CPUs */
	uint32_t process;
	uint32_t cpus; /* that any of its threads may run on */
};

/* A file with code, which frames refer to. They are numbered from 1. */
struct tt_module_item {
	uint32_t number;
};
