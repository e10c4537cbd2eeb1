/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The thread that unwinds and names samples, with a symboliser of its own, and makes the items. */
#pragma once

#include "session/sampling/pipeline.h"

/* Takes a struct tt_pipeline. Returns once the records are closed. */
void *tt_namer_run(void *context);
