/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * The one description of the report's fields. report.json, the names in rules and diffs, the
 * metrics that are fields, docs/reference/report.md and tt_report_free() all follow from it.
 */
#pragma once

#include "model/schema.h"

#define TT_REPORT_VERSION 1

/* The fields of struct tt_report, in the order of report.json. */
extern const struct tt_schema_field tt_report_sections[];

#define tt_report_section(name) tt_schema_find(tt_report_sections, name)

/* Of struct tt_allocation_pairing. */
extern const struct tt_schema_field tt_pairing_fields[];

struct tt_finding_kind {
	const char *name;
	uint32_t domains; /* of what it is drawn from */
	bool needs_device;
	bool needs_heap; /* without which its trouble counts as one of a wider kind */
};

#define TT_NEEDS_HEAP "it takes --heap to tell these apart"

/* Worst first, up to one without a name. */
extern const struct tt_finding_kind tt_finding_kinds[];
