/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Builds the whole graph of a function, and checks that it can be relied on. */
#pragma once

#include "binary/flow/graph.h"

/* Set @binary and @problem first. Fails with -ENOTSUP if no instruction starts at @address. */
int tt_graph_build(struct tt_graph *graph, uint64_t address);
