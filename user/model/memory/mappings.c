/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "model/memory/mappings.h"

#include "model/schema_macros.h"

static bool older_unmapped(struct tt_value *value)
{
	const struct tt_mapping_totals_row *row = value->row;

	value->number = 0;
	for (enum tt_mapper mapper = 0; mapper < TT_MAPPER_COUNT; mapper++)
		value->number += row->older_unmapped_bytes[mapper];
	return true;
}

/* clang-format off */
#define ROW struct tt_mapping_row
SHARED_FIELDS(mapping,
	PID,
	{ "kind", "What the memory is.", ONE_OF(kind, .names = tt_resident_kind_names) },
	{ "mapper", "On whose behalf it was mapped. With `unseen`, no probe saw the call.",
	  ONE_OF(mapper, NAMES("program", "malloc", "python", "runtime", "unseen")) },
	FIELD(name, "The file of one of them, or `\"\"`."),
	COUNT(count, "Mappings, or the pieces that are left of them."),
	BYTES(bytes, "Their summed sizes, touched or not."),
	BYTES(resident_bytes, "The part of that which is in memory or in swap, by a sample of their "
	      "pages.", IF(measured), .flags = TT_OR_NULL),
	BYTES(unmapped_bytes, "What else the site mapped in the window, and is gone again."),
	STACK);
#undef ROW

#define ROW struct tt_mapping_totals_row
SHARED_FIELDS(mapping_totals,
	PID,
	{ "older_unmapped_bytes", "What it unmapped of the mappings from before the window.",
	  COMPUTED(UNSIGNED, older_unmapped), UNIT(BYTES) });
#undef ROW

#define ROW struct tt_python_type_row
SHARED_FIELDS(python_type,
	PID,
	FIELD(name, "The type, or `\"\"` for blocks that are no objects, such as a dict's keys."),
	COUNT(count, "Objects."),
	BYTES(bytes, "The summed sizes of their blocks."));
#undef ROW

#define ROW struct tt_python_holder_row
SHARED_FIELDS(python_holder,
	PID,
	COUNT(objects, "Its pointers into those arenas."),
	STACK);
#undef ROW
/* clang-format on */
