/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Follows the stack and frame pointers along every edge from the entry. */
#pragma once

#include "binary/flow/graph.h"

/* Finds what is reached, dead or orphaned, and the depths. */
int tt_graph_trace(struct tt_graph *graph);
