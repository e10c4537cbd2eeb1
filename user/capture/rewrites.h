/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Tells when a probed file is written to. Its links must then be closed before it is mapped again
 * (see bpf/rewrites.h), and only a running tensortap can do that. So the write also sends it
 * SIGCONT.
 */
#pragma once

#include <stdbool.h>

/* Returns a descriptor that is readable after such a write, or a negative errno. */
int tt_rewrites_open(void);

/* Each call is good for one write. */
void tt_rewrites_watch(int rewrites, int file);

/* Whether there has been a write since the last call. */
bool tt_rewrites_take(int rewrites);
