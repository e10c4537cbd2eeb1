/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Reads what /proc and a pidfd tell of a process. */
#pragma once

#include <limits.h>
#include <sys/types.h>

#include "base/error.h"
#include "base/vector.h"

typedef TT_VECTOR(pid_t) tt_pids;

struct tt_proc_path {
	char text[64];
};

/* "/proc/PID/" and the rest. 0 is this process. */
struct tt_proc_path tt_proc_path(pid_t pid, const char *format, ...) TT_PRINTF(2, 3);

/* Fails unless /proc numbers processes as our system calls do: it would show others. */
int tt_process_check_proc(struct tt_error *error);

/* The rest of the line of /proc/PID/status that starts with "@label:". 0 is this process. */
int tt_process_status(pid_t pid, const char *label, char *value, size_t size);

/* The letter that ps shows for a process or a thread, or 0 if it is gone. */
char tt_process_state(pid_t pid);

/* By a signal or by a debugger. */
bool tt_process_is_stopped(pid_t pid);

/* Whether this process is in the outermost pid namespace. */
bool tt_process_sees_host(void);

/* Returns a pidfd, which becomes readable when the process exits, or a negative errno. */
int tt_process_open(pid_t pid, struct tt_error *error);

bool tt_process_has_exited(int pidfd);

/* Whether its main thread has exited while others run on. */
bool tt_process_is_leaderless(pid_t pid, int pidfd);

/* The kernel's short name for it, or "?". */
void tt_process_name(pid_t pid, char *name, size_t size);

/* The path of its program. Fails, and leaves that empty, if it cannot be read. */
int tt_process_program(pid_t pid, char path[PATH_MAX]);

/* Takes off what the kernel appends to the path of a file that has been removed. */
void tt_path_strip_deleted(char *path);

struct tt_rss {
	uint64_t bytes, anonymous_bytes, shared_bytes;
	uint64_t mapped_bytes;		    /* private and writable, touched or not */
	uint64_t swap_bytes, hugetlb_bytes; /* beside the first */
	uint32_t threads;
	pid_t tid; /* one that has this memory: the main thread may have exited */
};

/* Fails for a process that has no memory left. */
int tt_process_rss(pid_t pid, struct tt_rss *memory);

/* Its anonymous memory, with each page divided among those that share it; 0 if it is gone. */
uint64_t tt_process_anonymous_share(pid_t pid);

/* That of all its threads so far; 0 if it is gone. */
uint64_t tt_process_cpu_ns(pid_t pid);

/* Appends every process that can be seen, but this one. */
int tt_process_list(tt_pids *pids);

/* Appends the ids of its threads. */
int tt_process_list_threads(pid_t pid, tt_pids *threads);

/* Appends the children of all its threads. Without CONFIG_PROC_CHILDREN there are none. */
int tt_process_list_children(pid_t pid, tt_pids *children);

/* Appends the descendants of @pids, parents first, leaving out this process and its own. */
int tt_process_add_descendants(tt_pids *pids);

int tt_process_read(pid_t pid, uint64_t address, void *into, size_t size);

bool tt_process_has_thread(pid_t pid, const char *name);
