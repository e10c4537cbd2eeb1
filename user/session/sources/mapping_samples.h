/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Samples the pages of the window's mappings: how many are resident, and what Python has in them.
 */
#pragma once

#include "session/sources/source.h"
#include "target/memory/memory_map.h"

/* Unless it is @thorough, it passes over the sites that have mapped little. */
int tt_mapping_samples_take(struct tt_source_state *state, const struct tt_tracee *tracee,
			    const struct tt_memory_map *map, bool thorough);
