/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Tells the jump of a switch from a tail call through a pointer, and finds the cases. */
#pragma once

#include "binary/flow/graph.h"

/* Links the cases of a switch, or else marks the jump as one that leaves. */
int tt_link_indirect_jump(struct tt_graph *graph, uint32_t jump);

/* Once depths are known: notes a problem with a jump that is marked as leaving but might not. */
void tt_check_indirect_jump(struct tt_graph *graph, uint32_t jump);
