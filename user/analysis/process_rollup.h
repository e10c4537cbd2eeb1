/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Keeps the figures of exited processes in bounded memory, however many workers a server runs. */
#pragma once

#include <stdbool.h>

struct tt_analysis;
struct tt_process;

/* Whether the exited @process can do without a row of its own, and there is no room for one. */
bool tt_process_rollup_is_due(const struct tt_analysis *analysis, const struct tt_process *process);

/* Adds the settled @process to a row that it shares with others. The caller then forgets it. */
int tt_process_rollup_add(struct tt_analysis *analysis, struct tt_process *process);
