/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Reads the state and the registers of a thread, without stopping it. */
#pragma once

#include "base/map.h"
#include "target/mappings.h"

/* What /proc shows of a thread. A text that cannot be read is empty. */
struct tt_thread_state {
	unsigned char letter; /* as ps shows it */
	char name[32], system_call[32];
	char channel[64]; /* the kernel's function in which it sleeps */
};

/* False if the thread is gone. */
bool tt_thread_read_state(pid_t pid, pid_t tid, struct tt_thread_state *thread);

/* Where a thread left user space. */
struct tt_thread_stop {
	uint64_t instruction, stack_pointer;
	int64_t system_call; /* negative outside any */
	uint64_t futex;	     /* that it waits on; or 0 */
	uint32_t timed;	     /* that wait has a timeout */
	uint32_t shared;     /* other processes may end it */
};

/* Its name or else its number; empty for a negative one. */
void tt_thread_name_call(int64_t number, char *name, size_t size);

/* False unless it is blocked, and so on no CPU. */
bool tt_thread_read_stop(pid_t pid, pid_t tid, struct tt_thread_stop *stop);

/*
 * The thread of @pid that holds the glibc mutex at @address, or 0. @threads starts empty, and keeps
 * the threads of @pid for the next call, so that many waiters take one pass over them.
 */
pid_t tt_thread_holding(pid_t pid, uint64_t address, struct tt_map *threads);

/* The mapping with the function that the thread was started in. NULL for the main thread. */
const struct tt_mapping *tt_thread_start_mapping(pid_t tid, uint64_t thread_pointer,
						 const tt_mappings *mappings);
