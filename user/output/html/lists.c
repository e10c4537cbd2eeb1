/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "output/html/lists.h"

#include "output/json/report.h"

#define SHOWN_ROWS 200

static const char *const lists[] = {
	"phases",   "tokens", "slow_steps", "labels",	    "layers",	   "layer_ops",
	"op_lines", "nodes",  "shapes",	    "compilations", "collectives", "ranks",
};

static void write_columns(struct tt_json *json, const struct tt_schema_field *fields)
{
	tt_schema_each(field, fields) {
		if (field->type == TT_TYPE_GROUP)
			write_columns(json, field->members);
		if (field->members || tt_schema_is_list(field))
			continue;
		tt_json_object(json, NULL);
		tt_json_string(json, "name", field->name);
		tt_json_string(json, "help", field->help);
		tt_json_bool(json, "timed", field->flags & TT_TIMED);
		tt_json_bool(json, "sized", field->flags & TT_SIZED);
		tt_json_end_object(json);
	}
}

/* As in report.json, but without stacks, which would be most of the page. */
static void write_cells(struct tt_json *json, const struct tt_report *report,
			const struct tt_schema_field *fields, const void *row)
{
	tt_schema_each(field, fields) {
		const struct tt_schema_field one[2] = { *field };

		if (field->type == TT_TYPE_GROUP)
			write_cells(json, report, field->members,
				    (const char *)row + field->at.offset);
		else if (!(field->flags & TT_BORROWED))
			tt_report_write_json_fields(json, report, one, row);
	}
}

static void write_list(struct tt_json *json, const struct tt_report *report,
		       const struct tt_schema_field *list)
{
	struct tt_value value;

	if (!tt_schema_read(list, report, report, &value) || !value.number)
		return;
	tt_json_object(json, list->name);
	tt_json_number(json, "count", value.number);
	tt_json_string(json, "domain", tt_domain_name(__builtin_ctz(list->domains)));
	tt_json_array(json, "fields");
	write_columns(json, list->members);
	tt_json_end_array(json);
	tt_json_array(json, "rows");
	for (size_t index = 0; index < TT_MIN(value.number, SHOWN_ROWS); index++) {
		tt_json_object(json, NULL);
		write_cells(json, report, list->members,
			    (const char *)value.items + index * list->row_size);
		tt_json_end_object(json);
	}
	tt_json_end_array(json);
	tt_json_end_object(json);
}

void tt_html_write_lists(struct tt_json *json, const char *key, const struct tt_report *report)
{
	tt_json_object(json, key);
	for (size_t index = 0; index < TT_ARRAY_SIZE(lists); index++)
		write_list(json, report, tt_report_section(lists[index]));
	tt_json_end_object(json);
}
