/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "model/memory/resident.h"

#include "model/schema_macros.h"

const char *const tt_resident_kind_names[] = {
	"heap", "anonymous", "code", "file", "shared", "stack", "device", NULL,
};

/* clang-format off */
#define ROW struct tt_resident_row
SHARED_FIELDS(resident,
	PID,
	{ "kind", "What the memory is.", ONE_OF(kind, .names = tt_resident_kind_names) },
	FIELD(name, "The file, or what else is known of it."),
	BYTES(start_bytes, "Resident at the start."),
	BYTES(end_bytes, "Resident at the end."),
	BYTES(swap_bytes, "Swapped out at the end."));
#undef ROW

#define ROW struct tt_resident_total
SHARED_FIELDS(resident_total,
	BYTES(start_bytes, "Resident at the start. A page that several of them map counts once."),
	BYTES(end_bytes, "The same at the end."),
	BYTES(swap_bytes, "Swapped out at the end."));
#undef ROW
/* clang-format on */
