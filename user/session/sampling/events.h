/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Decides how the perf events of one process run. Its timers run faster while it has threads too
 * brief for a tick. And since the kernel works on the events at each context switch, whatever the
 * rate of samples, those of a process that switches very often are on for only a part of the time.
 */
#pragma once

#include "base/common.h"
#include "bpf/sample_records.h"

/* All zeros is the start. */
struct tt_event_policy {
	uint64_t updated_at;
	uint64_t switches, running_ns, brief_ns; /* since then */
	uint64_t quick_until;
	double credit; /* the events are on from one poll to the next whenever this reaches 1 */
};

struct tt_event_setting {
	uint64_t timer_ns;
	bool off;
	double duty; /* the part of the time in which they are on */
};

void tt_event_policy_count(struct tt_event_policy *policy, const struct tt_reading *reading,
			   uint64_t period_ns);

/* At each poll. @allowed is the share of the process's time that switches may cost. */
struct tt_event_setting tt_event_policy_decide(struct tt_event_policy *policy, uint64_t now,
					       uint64_t period_ns, double allowed);
