/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Tells whether a process's mmap lock is stuck, as when a driver or a file system hangs in a page
 * fault. Whoever then reads its mappings, its memory or its command line waits as long, and only
 * SIGKILL ends that. Any thread may call these, with the id of any thread of the process.
 */
#pragma once

#include <sys/types.h>

#include "base/common.h"

#define TT_MMAP_LOCK_STUCK "the kernel has held the lock on a process's memory for over 2 s"

/* Waits 2 s at most, and not at all if the last try is still waiting. */
bool tt_mmap_lock_is_stuck(pid_t tid);

/* Only whether such a try is still waiting, which costs next to nothing. */
bool tt_mmap_lock_was_stuck(pid_t tid);
