/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Lets other reducers sum live blocks as the table of them does. */
#pragma once

#include "analysis/memory/memory.h"

/* At an end, before the blocks are forgotten: adds @block of @space to @row. */
void tt_live_add(const struct tt_process *process, const struct tt_space *space,
		 const struct tt_block *block, struct tt_live_row *row);
