/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Names and times the ops of all processes, with their nodes and the graphs that ran them. */
#pragma once

#include "analysis/core/call.h"

/* At an entry: the number of the name that the hook gives @call; 0 if it is hidden, or -ENOMEM. */
int tt_ops_resolve(const struct tt_hit *hit, const struct tt_call *call);

/* The node that the op @call runs, as a number; 0 for none. */
uint32_t tt_ops_node(const struct tt_call *call);
const char *tt_ops_node_name(const struct tt_analysis *analysis, uint32_t node);

/* @call has launched a graph on @backend, which is a result of tt_ops_resolve(). */
int tt_ops_count_graph(const struct tt_hit *hit, const struct tt_call *call, uint32_t backend);
