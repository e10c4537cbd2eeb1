/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Takes from a forked child all that it has inherited, but for its private memory. */
#pragma once

#include "base/error.h"

/* The only descriptors of a confined process. */
#define TT_CONFINED_CHANNEL 0
#define TT_CONFINED_FILE 1

/* Moves the two to their places, and closes all others. @file may be -1. */
int tt_keep_descriptors(int channel, int file);

/* For a child of @parent that has just been forked, with all signals blocked. */
int tt_confine(pid_t parent, unsigned int cpu_seconds, size_t memory, struct tt_error *error);
