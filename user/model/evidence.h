/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * What findings need from samples beyond their sums: when each site was at work, whom it held up,
 * and where each thread stood at the end. None of it is in report.json.
 */
#pragma once

#include "base/vector.h"
#include "model/stack.h"
#include "trace/sample_items.h"

/* What a stack works on. Unlike its use, this looks past the op: building a model runs ops too. */
enum tt_task {
	TT_TASK_MODEL, /* a call of the model */
	TT_TASK_OP,    /* an op, or a wait for its threads or its device, outside any such call */
	TT_TASK_POOL,  /* whatever a thread of a pool of compute threads does */
	TT_TASK_LOAD,
	TT_TASK_IMPORT,
	TT_TASK_COMPILE,
	TT_TASK_IDLE, /* it waits for a request, or is an event loop's own upkeep */
	TT_TASK_OTHER,
};

enum tt_task tt_task_of(struct tt_stack stack, const char *op);

static inline bool tt_task_is_inference(enum tt_task task)
{
	return task == TT_TASK_MODEL || task == TT_TASK_OP;
}

/* What a program does before it serves, if it is healthy. */
static inline bool tt_task_is_starting(enum tt_task task)
{
	return task == TT_TASK_LOAD || task == TT_TASK_IMPORT || task == TT_TASK_COMPILE;
}

/* The innermost frame with one of @roles, which are bits; or NULL. */
const struct tt_frame *tt_stack_find_role(struct tt_stack stack, uint32_t roles);

/* Whether an event loop has called the program's code. */
bool tt_stack_is_in_callback(struct tt_stack stack);

/* Whether it takes a lock. Conditions, queues and joins are made of locks, but do not count. */
bool tt_stack_is_at_lock(struct tt_stack stack);

/* A hash of the way to its innermost line outside any runtime. Equal strings must be the same. */
uint64_t tt_stack_site_key(struct tt_stack stack);

/* Each `when` has a bit for each of 64 slots of time, which are the same throughout a process. */
struct tt_site_evidence {
	struct tt_stack stack; /* the first that was seen there */
	enum tt_task task;
	uint64_t when;
	uint64_t running_ns, queued_ns; /* on a CPU, and waiting for one */
	uint64_t busy_ns, samples;	/* it ran, or slept in the model or its loading */
	uint64_t gil_ns;		/* it held the GIL while other threads wanted it */
	uint32_t holder;		/* the last thread that did so */
	bool several_holders;
	uint64_t long_callback_ns, long_asleep_ns; /* the second is part of the first */
	uint64_t short_asleep_ns;		   /* in the other callbacks of an event loop */
};

#define TT_LONG_CALLBACK_NS UINT64_C(40000000)

struct tt_process_evidence {
	uint32_t pid;
	uint64_t slot_ns;
	uint64_t ops_when, steps_when; /* as probes saw them */
	uint64_t long_callbacks, longest_callback_ns;
	uint64_t untold_callback_ns; /* it ran in callbacks that could not be told apart */
	TT_VECTOR(struct tt_site_evidence) sites;
};

/* A wait of this length fits in a window of 2 s. */
#define TT_HUNG_NS UINT64_C(1500000000)

/* A thread that lived to the end, as it was last seen. */
struct tt_thread_evidence {
	uint32_t pid, tid;
	struct tt_stack stack;
	const char *op;
	uint64_t still_ns; /* how long it has been in one sleep, or spinning in one wait */
	bool asleep;
	uint32_t flags, holder; /* those of its sample */
	bool forked;		/* its process came from a fork, with no exec since */
	bool killed;		/* a signal has ended its process, and this is how it stood */
	bool overtaken;		/* meanwhile, another thread that slept at this site has gone on */
	bool works, spins;	/* in about the last second */
	bool rests;		/* likewise, it has slept until a time of its own choice */
	bool calls_model;	/* at any time */
};
