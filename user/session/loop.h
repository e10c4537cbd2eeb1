/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#pragma once

#include <sys/types.h>

#include "analysis/metrics_snapshot.h"
#include "packs/plan.h"
#include "session/recorder.h"
#include "target/command.h"

/* Targets, their probes, and any number of captures. It works only while it is being called. */
struct tt_loop;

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
	bool tallies; /* for tt_loop_snapshot(), in a session of one capture and no trace file */
	double max_overhead; /* a share, as 0.02; 0 for no budget. Not with a recorder */
	size_t ring_size;    /* 0 for the default; rounded up to a power of two */
	int trace_fd;	     /* borrowed: the trace is written to it; 0 or negative for none */
	struct tt_recorder_options recorder;

	/* Told of what the user should know at once. The text may hold strings of the target. */
	void (*warn)(void *context, const char *message);
	void *context;
};

int tt_loop_open(const struct tt_loop_options *options, struct tt_loop **out,
		 struct tt_error *error);

/* Attaches, then opens the window. The first call also starts the command. */
int tt_loop_begin(struct tt_loop *loop, struct tt_error *error);

/* One line on what is traced, such as "python3 (pid 7) with pytorch, 6240 probes". */
void tt_loop_describe(const struct tt_loop *loop, char *text, size_t size);

/*
 * Does the work of a capture until @deadline (a time of tt_now(); 0 for none), until @wake_fd is
 * readable (-1 for none), or until no target is left. Returns which, or a negative errno.
 */
int tt_loop_wait(struct tt_loop *loop, uint64_t deadline, int wake_fd, struct tt_error *error);

/* Starts the command outside a capture, if it has yet to run. */
int tt_loop_launch(struct tt_loop *loop, struct tt_error *error);

int tt_loop_mark(struct tt_loop *loop, const char *name, uint64_t time, struct tt_error *error);

/* Returns 1 or 0, after a look at the exits so far, or a negative errno. */
int tt_loop_has_targets(struct tt_loop *loop, struct tt_error *error);

/* Closes the window if it is open, then detaches. */
int tt_loop_end(struct tt_loop *loop, struct tt_error *error);

/* After a capture: gives the launched command until @deadline to exit, for the report's sake. */
int tt_loop_await_command(struct tt_loop *loop, uint64_t deadline, struct tt_error *error);

int tt_loop_report(struct tt_loop *loop, struct tt_report **report, struct tt_error *error);

/* The caller clears @tallies, also after a failure. */
int tt_loop_snapshot(struct tt_loop *loop, struct tt_metrics_snapshot *tallies,
		     struct tt_error *error);

/* Plans are kept for good. Whether so many are of files that are gone that a new loop is due. */
bool tt_loop_is_worn(const struct tt_loop *loop);

/*
 * Marks the trace file as whole; nothing is added to it afterwards. Fails if any of it could not be
 * written, which no other call does. Closing the session also finishes the file, but cannot tell.
 */
int tt_loop_finish_trace(struct tt_loop *loop, struct tt_error *error);

/* The launched command's pid while it runs, else 0. Closing the session leaves it running. */
pid_t tt_loop_command_pid(const struct tt_loop *loop);

void tt_loop_close(struct tt_loop **pointer);
