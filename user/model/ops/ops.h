/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The ops of a runtime, the nodes that they run, and the graphs that hold them. */
#pragma once

#include "model/schema.h"

struct tt_op_row {
	const char *name;
	uint64_t count, unwound;
	uint64_t self_ns, total_ns, p50_ns, p99_ns;
	uint64_t probe_ns;	      /* an estimate, and part of self_ns */
	uint64_t cpu_wait_ns, gil_ns; /* likewise, and 0 without samples */
};

/* Without the time that was lost to waiting for a CPU or for the GIL. */
static inline uint64_t tt_op_net_ns(const struct tt_op_row *op)
{
	return op->self_ns - op->cpu_wait_ns - op->gil_ns;
}

static inline bool tt_op_is_mostly_probes(const struct tt_op_row *op)
{
	return op->probe_ns > op->self_ns / 2;
}

struct tt_node_row {
	const char *op, *name;
	uint64_t count, self_ns, total_ns;
};

struct tt_graph_row {
	const char *backend;
	uint64_t count;
	uint64_t timed; /* the calls that total_ns is the sum of */
	uint64_t total_ns;
};

extern const struct tt_schema_field tt_op_fields[], tt_node_fields[], tt_graph_fields[];
