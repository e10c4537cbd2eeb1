/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* One observer that forwards to several, with the names of kernels as a report has them. */
#pragma once

#include "analysis/observer.h"
#include "replay/report_builder.h"

/* Set the first two members, and leave the rest zero. */
struct tt_observer_fanout {
	const struct tt_observer *observers;
	size_t count;
	struct tt_demangler demangler;
	struct tt_demangle_cache demangled;
};

struct tt_observer tt_observer_fanout_observer(struct tt_observer_fanout *fanout);
void tt_observer_fanout_clear(struct tt_observer_fanout *fanout);
