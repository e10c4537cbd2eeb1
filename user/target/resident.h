/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Reads memory that a process may never have touched, such as what follows a stack. A plain read
 * would fault it in: that allocates shared and huge pages on the process's account, reads files,
 * moves managed memory off a GPU, and waits for a userfaultfd's handler.
 */
#pragma once

#include "base/common.h"

/* For the reads of one moment. A failure, which is negative, may be passed on. */
int tt_pagemap_open(pid_t tid);

/*
 * Reads up to 64 pages, and leaves zeros for those that are neither in memory nor in swap. Returns
 * the length up to the last byte that was read. Without a pagemap, it is a plain read.
 */
size_t tt_resident_read(pid_t tid, int pagemap, uint64_t address, void *into, size_t size);
