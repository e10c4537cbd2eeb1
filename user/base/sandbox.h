/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Runs code that hostile input may take over, in a child that can do nothing but answer. */
#pragma once

#include "base/error.h"
#include "base/vector.h"

/* The kernel's short name for each such child. */
#define TT_SANDBOX_NAME "tt-sandbox"

typedef TT_VECTOR(char) tt_answer;

struct tt_sandbox_limits {
	unsigned int cpu_seconds;
	uint64_t wall_ns;
	size_t memory; /* beyond what the child inherits, and a mapping of its file */
	size_t answer;
};

/* Once @fd is readable, the jobs that share this have @grace_ns left between them. */
struct tt_sandbox_stop {
	int fd; /* -1 for none; it is never read */
	uint64_t grace_ns;
	uint64_t deadline; /* 0 until @fd has been found readable */
};

struct tt_sandbox_job {
	/* Runs in the child, on a copy of the caller's private memory. */
	int (*work)(const void *context, int file, tt_answer *answer, struct tt_error *error);
	const void *context;
	int file; /* open for reading only, or -1 */
	struct tt_sandbox_limits limits;
	struct tt_sandbox_stop *stop; /* or NULL */
};

/*
 * Returns what the work returned, or -ETIME if it ran out of time, -EINTR if it was stopped, or
 * -ECHILD if it ended without an answer. The answer and the message are the child's word. The
 * caller clears @answer.
 */
int tt_sandbox_run(const struct tt_sandbox_job *job, tt_answer *answer, struct tt_error *error);

int tt_answer_add(tt_answer *answer, const void *bytes, size_t size);
void tt_answer_clear(tt_answer *answer);

/* A child that stays: its work reads questions from its channel, and writes a reply to each. */
struct tt_sandbox;

/* The limit on wall time holds for each question, the one on CPU time for all of them. */
int tt_sandbox_open(const struct tt_sandbox_job *job, struct tt_sandbox **out);
/* Sends the first part of a question that is longer than a word. */
int tt_sandbox_tell(struct tt_sandbox *sandbox, const void *bytes, size_t size);
int tt_sandbox_ask(struct tt_sandbox *sandbox, uint64_t question, void *reply, size_t size);
void tt_sandbox_close(struct tt_sandbox **sandbox);
