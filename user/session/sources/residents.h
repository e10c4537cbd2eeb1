/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#pragma once

#include "session/process/process_table.h"

/*
 * Puts the RSS of each process into the trace, if that is due or the window is at an @edge.
 * Breakpoints copy the pages that they are in, so the first edge must be sampled with the probes
 * on. A budget's pauses are sampled too, since a leak goes on in them.
 */
int tt_residents_sample(struct tt_process_table *family, bool edge);
