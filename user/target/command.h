/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Forks the command that the user gives, and lets it run only when the session is ready. */
#pragma once

#include <limits.h>
#include <sys/resource.h>
#include <sys/types.h>

#include "base/error.h"

/* What tensortap was started with and has changed, which a command gets back. */
struct tt_inheritance {
	struct rlimit files; /* all zeros if unchanged */
	bool ignores_children;
	char oom_score[8]; /* empty if unchanged */
};

/*
 * For a program to call once. Raises the limit on descriptors, as each link takes one; stops
 * ignoring SIGCHLD, under which the kernel throws exit statuses away; and offers this process to
 * the OOM killer before any target.
 */
struct tt_inheritance tt_inheritance_save(void);

/* A command that tensortap launches. A pid of 0 means none, or reaped. */
struct tt_command {
	pid_t pid;
	char program[PATH_MAX];
	int gate; /* the child awaits its release on this, and reports a failed exec */
};

/* Forks a child that will run @arguments, as the user behind sudo if there is one. */
int tt_command_prepare(struct tt_command *command, char *const *arguments, bool stdout_to_stderr,
		       const struct tt_inheritance *inheritance, struct tt_error *error);

static inline bool tt_command_waits(const struct tt_command *command)
{
	return command->pid && command->gate >= 0;
}

/* Lets it exec, if it waits, and fails if it cannot. */
int tt_command_release(struct tt_command *command, struct tt_error *error);

/* Gives a SIGSTOP a moment to arrive. It may be deferred, and must not overtake its SIGCONT. */
void tt_command_await_stop(const struct tt_command *command);

/* Returns its wait status, or a negative errno. Call this once it has exited. */
int tt_command_reap(struct tt_command *command);

/* A command that was never released does not run; one that was is left running. */
void tt_command_abandon(struct tt_command *command);

/* Whether a command, as the user that it would run as, could read @path. */
bool tt_command_can_read(const char *path);
