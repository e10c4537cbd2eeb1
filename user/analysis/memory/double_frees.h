/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Lists double frees, and carries their proof over to the analysis of a flight recorder's past. */
#pragma once

#include "analysis/memory/pairing.h"

/* The free of @ticket has turned out to be TT_FREED_TWICE. */
int tt_double_frees_add(struct tt_process *process, enum tt_tier tier, uint64_t id,
			struct tt_place place, const struct tt_pairing_ticket *ticket);

/* Whether this free came with proof that it is a second. If so, @ticket gets the earlier acts. */
bool tt_double_frees_carried_over(const struct tt_process *process, enum tt_tier tier, uint64_t id,
				  struct tt_pairing_ticket *ticket);
