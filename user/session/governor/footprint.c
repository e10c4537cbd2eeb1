/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "session/governor/footprint.h"

#include "base/units.h"
#include "target/process.h"

/*
 * Room is ample while it holds as much again as the session has, for a table that doubles and for
 * the report, and this for what a full ring can still add.
 */
#define RESERVE (64 << 20)

/* With less, only a small session goes on, and only until it has grown by a part of the rest. */
#define SMALL (128 << 20)
#define PART 4
#define JITTER (2 << 20)

static uint64_t own_bytes(const struct tt_footprint *footprint)
{
	struct tt_rss memory = { 0 };

	tt_process_rss(getpid(), &memory);
	return memory.anonymous_bytes - TT_MIN(memory.anonymous_bytes, footprint->before);
}

void tt_footprint_open(struct tt_footprint *footprint)
{
	*footprint = (struct tt_footprint){ 0 };
	footprint->before = own_bytes(footprint);
}

void tt_footprint_set_baseline(struct tt_footprint *footprint)
{
	footprint->baseline = own_bytes(footprint);
}

int tt_footprint_check(struct tt_footprint *footprint, struct tt_probe_memory *probes,
		       struct tt_error *error)
{
	const char *cgroup;
	uint64_t own, left;

	if (footprint->checked_at == probes->measured_at)
		return 0;
	footprint->checked_at = probes->measured_at;
	tt_controller_find(&footprint->memory, getpid(), "memory");
	left = tt_probe_memory_shared(probes, &footprint->memory, &cgroup);
	own = own_bytes(footprint);
	if (left >= own + RESERVE) {
		footprint->baseline = own;
		return 0;
	}
	probes->is_tight = true;
	if (own < SMALL && own < footprint->baseline + TT_MAX(left / PART, JITTER))
		return 0;
	return tt_fail(
		error, -ENOMEM,
		"the capture has ended early: tensortap has grown to %s, and only %s is left "
		"%s%s, which it shares with a target; %s",
		tt_format_bytes(own).text, tt_format_bytes(left).text,
		cgroup ? "in the cgroup " : "on the host", cgroup ?: "",
		cgroup ? "run it from outside that cgroup, or raise the limit"
		       : "make shorter captures, or free some memory");
}
