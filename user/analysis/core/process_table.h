/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Makes and ends processes, and keeps the exited ones in bounded memory, however many there are. */
#pragma once

#include "analysis/core/reducer.h"

/* @name is one of the analysis's texts. NULL when memory runs out. */
struct tt_process *tt_process_obtain(struct tt_analysis *analysis, uint64_t key, const char *name);
int tt_process_add_pack(struct tt_process *process, const char *name);

/* Whatever the process had open or live cannot be followed any further. */
int tt_process_end(struct tt_process *process, enum tt_end why);

/* It is @named by the user, or else a descendant. It may be gone afterwards. */
int tt_process_exit(struct tt_process *process, bool named);

void tt_process_remove(struct tt_process *process);
