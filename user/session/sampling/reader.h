/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * The thread that attaches to each process, polls it, and empties the ring. It reads from a process
 * whatever will be gone when the namer gets there.
 */
#pragma once

#include "session/sampling/pipeline.h"

/* Takes a struct tt_pipeline. Returns once the orders are closed. */
void *tt_reader_run(void *context);
