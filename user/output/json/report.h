/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Writes report.json, or a part of it, by a walk over the schema. */
#pragma once

#include "model/report.h"
#include "model/report_schema.h"
#include "output/writer/json.h"

void tt_report_write_json(FILE *stream, const struct tt_report *report);

/* One key of its top level, into an object that is open. */
void tt_report_write_json_section(struct tt_json *json, const struct tt_report *report,
				  const char *name);

/* The @fields of @row, into an object that is open. */
void tt_report_write_json_fields(struct tt_json *json, const struct tt_report *report,
				 const struct tt_schema_field *fields, const void *row);
