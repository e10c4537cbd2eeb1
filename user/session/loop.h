/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * The event loop of a session: it drains the ring into the analysis, and keeps up with the targets.
 */
#pragma once

#include <sys/types.h>

#include "analysis/metrics_snapshot.h"
#include "packs/plan.h"

/* What the commands can ask for beyond the public options. */
struct tt_session_extras {
	const struct tt_catalog *catalog; /* in place of the packs; borrowed until the close */
	bool discover; /* in place of targets: every process that has a runtime, now or later */
	bool metrics; /* for tt_session_snapshot(), in a session of one capture and no trace file */
	void (*tell)(const char *message); /* takes what is no cause for a warning; may be NULL */
};

/* Targets, their probes, and any number of captures. It works only while it is being called. */
struct tt_loop;

/* @options have been checked. The catalog of @extras is required. */
int tt_loop_open(const struct tt_session_options *options, const struct tt_session_extras *extras,
		 struct tt_loop **out, struct tt_error *error);

/* Outside a capture: attaches, then opens the window. The first call also starts the command. */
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

/*
 * The open capture is going to be ended at @deadline (0 for none), or once @stop_fd is readable (-1
 * for none). Its window then shuts even if the loop is far behind. Any thread may call this.
 */
void tt_loop_expect_end(struct tt_loop *loop, uint64_t deadline, int stop_fd);

/* Closes the window if it is open, then detaches. */
int tt_loop_end(struct tt_loop *loop, struct tt_error *error);

/* After a capture: gives the launched command until @deadline to exit, for the report's sake. */
int tt_loop_await_command(struct tt_loop *loop, uint64_t deadline, struct tt_error *error);

int tt_loop_report(struct tt_loop *loop, struct tt_report **report, struct tt_error *error);

/* The caller clears @snapshot, also after a failure. */
int tt_loop_snapshot(struct tt_loop *loop, struct tt_metrics_snapshot *snapshot,
		     struct tt_error *error);

/* Plans are kept for good. Whether so many are of files that are gone that a new loop is due. */
bool tt_loop_needs_restart(const struct tt_loop *loop);

/*
 * Marks the trace file as whole; nothing is added to it afterwards. Fails if any of it could not be
 * written, which no other call does. Closing the session also finishes the file, but cannot tell.
 */
int tt_loop_finish_trace(struct tt_loop *loop, struct tt_error *error);

/* The launched command's pid while it runs, else 0. Closing the session leaves it running. */
pid_t tt_loop_command_pid(const struct tt_loop *loop);

/* Outside a capture. */
/* False if a thread that is stuck may still use the catalog. */
bool tt_loop_close(struct tt_loop **pointer);
