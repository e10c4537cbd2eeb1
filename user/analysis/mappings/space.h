/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Follows the address space of each process through its last window, by calls and by checks. */
#pragma once

#include "analysis/mappings/pieces.h"

struct tt_unmapped {
	uint64_t bytes, longest_life_ns;
};

struct tt_address_space {
	struct tt_pieces pieces;
	struct tt_map unmapped; /* by site: what it mapped, and is gone again */
	uint64_t older_unmapped_bytes[TT_MAPPER_COUNT];
	uint64_t window_start, blind_until, paused_at;
	uint64_t checked_at; /* the last time that something appeared unseen */
	uint32_t open_calls;
	uint32_t epoch; /* counts the times that it was emptied */
	bool probed, full;
};

const struct tt_address_space *tt_address_space_of(const struct tt_process *process);

/* The same by the number of the process; NULL unless its calls are probed. */
const struct tt_address_space *tt_address_space_find(const struct tt_analysis *analysis,
						     uint32_t number);
