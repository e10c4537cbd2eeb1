/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The collector's static probes. The built-in CUDA pack says what their arguments mean. */
#pragma once

#include "arch/usdt.h"

/* The kernel counts these up and down, as probes come and go. */
extern volatile uint16_t tt_run_semaphore, tt_data_semaphore;

static inline void tt_report_state(unsigned int state)
{
	TT_PROBE(state, tt_data_semaphore, state, 0, 0, 0, 0, 0);
}
