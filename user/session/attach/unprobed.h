/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Stands in for scans where no probe is placed: it finds only which runtimes a process has. */
#pragma once

#include "session/attach/tracer.h"
#include "target/sideband.h"

/* Looks at all that @tracee has mapped. */
int tt_unprobed_scan(struct tt_tracer *tracer, struct tt_tracee *tracee);

/* Takes in new code, of which no probe on the linker tells. */
int tt_unprobed_add(struct tt_tracer *tracer, struct tt_tracee *tracee,
		    const struct tt_mapped *mapped);
