/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#pragma once

#include <sys/types.h>

#include "base/error.h"
#include "base/vector.h"

typedef TT_VECTOR(pid_t) tt_pids;

/* Fails unless /proc numbers processes as our system calls do. Else it would show strangers. */
int tt_process_check_proc(struct tt_error *error);

/* The rest of the line of /proc/PID/status that starts with "@label:". 0 is this process. */
int tt_process_status(pid_t pid, const char *label, char *value, size_t size);

/* Whether this process is in the outermost pid namespace. */
bool tt_process_sees_host(void);

/* Returns a pidfd, which becomes readable when the process exits, or a negative errno. */
int tt_process_open(pid_t pid, struct tt_error *error);

bool tt_process_has_exited(int pidfd);

/* Whether its main thread has exited while others run on. */
bool tt_process_is_leaderless(pid_t pid, int pidfd);

/* The kernel's short name for it, or "?". */
void tt_process_name(pid_t pid, char *name, size_t size);

/* That of all its threads so far; 0 if it is gone. */
uint64_t tt_process_cpu_ns(pid_t pid);

/* Appends every process that can be seen, but this one. */
int tt_process_list(tt_pids *pids);

/* Appends the descendants of @pids, parents first, leaving out this process and its own. */
int tt_process_add_descendants(tt_pids *pids);

int tt_process_read(pid_t pid, uint64_t address, void *into, size_t size);

bool tt_process_has_thread(pid_t pid, const char *name);
