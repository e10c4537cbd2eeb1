/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "model/ops/ops.h"

#include "model/domains.h"
#include "model/schema_macros.h"

static bool mostly_probes(struct tt_value *value)
{
	value->number = tt_op_is_mostly_probes(value->row);
	return true;
}

static bool net_time(struct tt_value *value)
{
	value->number = tt_op_net_ns(value->row);
	return true;
}

/* clang-format off */
#define ROW struct tt_op_row
SHARED_FIELDS(op,
	FIELD(name, "The runtime's name for the op. It is `(unknown)` if it could not be read, and "
	      "`(other)` for new names past the limit."),
	COUNT(count, "Ops seen. A call counts if it began and ended in the window.",
	      .metric = "op_calls_total"),
	TIME(self_ns, "The time of the ops seen, less that of the spans inside them.",
	     .metric = "op_self_seconds_total"),
	TIME(total_ns, "Their summed durations, with the ops that they called."),
	TIME(p50_ns, "The median of a call's whole duration, within 1.6%.", .flags = TT_HIGHEST),
	TIME(p99_ns, "Its 99th percentile, within 1.6%.", .flags = TT_HIGHEST),
	COUNT(unwound, "The calls that ended without returning, as by an exception."),
	TIME(probe_ns, "The estimated part of `self_ns` that is the cost of probes."),
	TIME(cpu_wait_ns, "The estimated part of `self_ns` that was lost to waiting for a CPU, or "
	     "to a quota. It is 0 without samples.", .domains = DOMAIN(SAMPLES)),
	TIME(gil_ns, "The same for waiting for the GIL.", .domains = DOMAIN(SAMPLES)),
	{ "net_ns", "`self_ns` without those two.", COMPUTED(UNSIGNED, net_time), UNIT(TIME),
	  .domains = DOMAIN(SAMPLES) },
	{ "mostly_probes", "Whether that is over half. The text then has `mostly` in the column "
	  "`probes`.", COMPUTED(BOOL, mostly_probes) });
#undef ROW

#define ROW struct tt_node_row
SHARED_FIELDS(node,
	FIELD(op, "The op that it runs."),
	FIELD(name, "The name of the node."),
	COUNT(count, "Calls."),
	TIME(self_ns, "Their summed durations, without the ops that they called."),
	TIME(total_ns, "The same, with those ops."));
#undef ROW

#define ROW struct tt_graph_row
SHARED_FIELDS(graph,
	FIELD(backend, "The backend that they were given to."),
	COUNT(count, "Graphs."),
	COUNT(timed, "Those with a time. A call that ends in a jump through a pointer has none."),
	TIME(total_ns, "The time in the calls of those.", .flags = TT_TIMED));
#undef ROW
/* clang-format on */
