/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Works out from the code before a tail jump where it gets its pointer. */
#pragma once

#include "binary/flow/graph.h"
#include "binary/flow/jump.h"

/* All zeros for a jump whose pointer a probe cannot read. @slot is 0, or an import's. */
struct tt_jump tt_describe_jump(const struct tt_graph *graph, uint32_t node, uint64_t slot);
