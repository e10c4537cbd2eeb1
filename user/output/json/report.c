/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "output/json/report.h"

static void write_object(struct tt_json *json, const char *key, const struct tt_schema_field *field,
			 const struct tt_report *report, const void *object)
{
	if (field->flags & TT_MULTILINE)
		tt_json_object(json, key);
	else
		tt_json_row(json, key);
	tt_report_write_json_fields(json, report, field->members, object);
	tt_json_end_object(json);
}

static void write_list(struct tt_json *json, const struct tt_schema_field *field,
		       const struct tt_value *value)
{
	tt_json_array(json, field->name);
	for (size_t index = 0; field->type == TT_TYPE_LIST && index < value->number; index++)
		write_object(json, NULL, field, value->report,
			     (const char *)value->items + index * field->row_size);
	for (size_t index = 0; field->type == TT_TYPE_STRINGS && index < value->number; index++)
		tt_json_string(json, NULL, ((const char *const *)value->items)[index]);
	for (size_t index = 0; field->type == TT_TYPE_INTEGERS && index < value->number; index++)
		tt_json_signed(json, NULL, ((const int64_t *)value->items)[index]);
	for (unsigned int choice = 0; choice < field->choices; choice++)
		if (value->number >> choice & 1)
			tt_json_string(json, NULL, tt_schema_choice(field, choice));
	tt_json_end_array(json);
}

static void write_field(struct tt_json *json, const struct tt_report *report,
			const struct tt_schema_field *field, const void *row)
{
	struct tt_value value;

	if (!tt_schema_read(field, report, row, &value)) {
		if (field->flags & TT_OR_NULL)
			tt_json_null(json, field->name);
		return;
	}
	switch (field->type) {
	case TT_TYPE_UNSIGNED:
		tt_json_number(json, field->name, value.number);
		break;
	case TT_TYPE_SIGNED:
		tt_json_signed(json, field->name, (int64_t)value.number);
		break;
	case TT_TYPE_REAL:
		tt_json_real(json, field->name, value.real);
		break;
	case TT_TYPE_BOOL:
		tt_json_bool(json, field->name, value.number);
		break;
	case TT_TYPE_CHOICES:
	case TT_TYPE_STRINGS:
	case TT_TYPE_INTEGERS:
	case TT_TYPE_LIST:
		write_list(json, field, &value);
		break;
	case TT_TYPE_OBJECT:
		write_object(json, field->name, field, report, value.member);
		break;
	case TT_TYPE_GROUP:
		tt_report_write_json_fields(json, report, field->members, value.member);
		break;
	default:
		tt_json_string(json, field->name, value.string);
	}
}

void tt_report_write_json_fields(struct tt_json *json, const struct tt_report *report,
				 const struct tt_schema_field *fields, const void *row)
{
	tt_schema_each(field, fields)
		write_field(json, report, field, row);
}

void tt_report_write_json_section(struct tt_json *json, const struct tt_report *report,
				  const char *name)
{
	write_field(json, report, tt_report_section(name), report);
}

void tt_report_write_json(FILE *stream, const struct tt_report *report)
{
	struct tt_json json = { .stream = stream };

	tt_json_object(&json, NULL);
	tt_report_write_json_fields(&json, report, tt_report_sections, report);
	tt_json_end_object(&json);
}
