/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What all the traced processes of a session share. The loop sets it up and owns it. */
#pragma once

#include "session/attach/plan_cache.h"
#include "session/attach/probe_memory.h"
#include "session/stacks/symbolizer.h"

struct tt_tracer {
	struct tt_session_options options; /* its lists are good only while the loop is opened */
	const struct tt_catalog *catalog;
	bool discover, metrics; /* see struct tt_session_extras */
	bool stacks, heap;
	bool sample_only; /* see unprobed.h */
	struct tt_sink sink;
	struct tt_capture *capture;
	struct tt_sampling *sampling; /* NULL for none */
	const struct tt_map *tracees; /* by pid; the process table's */
	struct tt_warnings warnings;
	struct tt_plan_cache plans;
	struct tt_symbolizer symbolizer;
	struct tt_probe_memory memory;
	uint64_t ended_at;	   /* the window has shut for good, and a backlog may be left */
	bool withdrawn;		   /* see suspend.h */
	enum tt_level level;	   /* see suspend.h */
	uint64_t most_op_sites;	   /* of a link that is not to stay suspended; 0 for any */
	struct tt_map birth_times; /* of the files on which breakpoints were seen to land */
};

static inline bool tt_tracer_takes_stacks(const struct tt_tracer *tracer)
{
	return tracer->stacks || tracer->heap;
}
