/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Finds restartable sequences (rseq), as in the per-CPU caches of some allocators. The kernel
 * restarts one that it interrupts, but only while the thread is at its addresses. A probed
 * instruction runs elsewhere, so a probe in such a sequence could corrupt what it protects.
 */
#pragma once

#include "binary/elf/file.h"

/* Fills in the binary's list, once. */
int tt_read_restartable(struct tt_binary *binary);

bool tt_is_restartable(const struct tt_binary *binary, uint64_t address);
