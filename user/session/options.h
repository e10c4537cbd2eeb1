/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What a session traces, and how. */
#pragma once

#include <sys/types.h>

#include "packs/plan.h"
#include "session/recorder.h"
#include "target/command.h"

struct tt_loop_options {
	/* The targets: running processes, or a command to launch. */
	const pid_t *pids;
	size_t pid_count;
	const char *const *names;
	size_t name_count;
	const char *cgroup;
	bool discover; /* every process that has a runtime, now or later */
	char *const *command;
	bool command_stdout_to_stderr;
	struct tt_inheritance inheritance;
	bool no_children;

	const struct tt_catalog *catalog; /* borrowed until the loop is closed */
	enum tt_ops ops;
	bool stacks;
	bool metrics; /* for tt_loop_snapshot(), in a session of one capture and no trace file */
	double max_overhead; /* a share, as 0.02; 0 for no budget. Not with a recorder */
	size_t ring_size;    /* 0 for the default; rounded up to a power of two */
	int trace_fd;	     /* borrowed: the trace is written to it; 0 or negative for none */
	struct tt_recorder_options recorder;

	/* Told of what the user should know at once. The text may hold strings of the target. */
	void (*warn)(void *context, const char *message);
	void *context;
};
