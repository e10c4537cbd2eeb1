/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "model/memory/mappings.h"

#include "model/schema_macros.h"

/* clang-format off */
#define ROW struct tt_mapping_row
SHARED_FIELDS(mapping,
	PID,
	{ "kind", "What the memory is.", ONE_OF(kind, .names = tt_resident_kind_names) },
	{ "mapper", "On whose behalf it was mapped.",
	  ONE_OF(mapper, NAMES("program", "malloc", "python", "runtime")) },
	COUNT(count, "Mappings."),
	BYTES(bytes, "Their summed sizes, touched or not."),
	STACK);
#undef ROW
/* clang-format on */
