/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "model/schema.h"

#include <inttypes.h>

#include "base/text.h"

/* How every vector begins, and a stack too. */
struct list {
	char *items;
	size_t count;
};

const struct tt_schema_field *tt_schema_find(const struct tt_schema_field *fields, const char *name)
{
	tt_schema_each(field, fields) {
		const struct tt_schema_field *inner =
			field->name ? NULL : tt_schema_find(field->members, name);

		if (inner || (field->name && !strcmp(field->name, name)))
			return inner ?: field;
	}
	return NULL;
}

const char *tt_schema_choice(const struct tt_schema_field *field, unsigned int choice)
{
	if (field->names)
		return field->names[choice];
	return choice < field->choices ? field->name_of(choice) : NULL;
}

static bool is_zero(const char *row, struct tt_extent extent)
{
	for (size_t index = 0; index < extent.size; index++)
		if (row[extent.offset + index])
			return false;
	return true;
}

static uint64_t integer_at(const void *member, const struct tt_schema_field *field)
{
	if (field->at.size == sizeof(bool))
		return *(const bool *)member;
	if (field->at.size == sizeof(int32_t) && field->type == TT_TYPE_SIGNED)
		return (int64_t) * (const int32_t *)member;
	if (field->at.size == sizeof(uint32_t))
		return *(const uint32_t *)member;
	return *(const uint64_t *)member;
}

static struct list list_at(const void *member)
{
	struct list list;

	memcpy(&list, member, sizeof(list));
	return list;
}

static void load(const struct tt_schema_field *field, struct tt_value *value)
{
	switch (field->type) {
	case TT_TYPE_OBJECT:
	case TT_TYPE_GROUP:
		break;
	case TT_TYPE_REAL:
		value->real = *(const double *)value->member;
		break;
	case TT_TYPE_STRING:
		value->string = *(const char *const *)value->member;
		break;
	case TT_TYPE_STRINGS:
	case TT_TYPE_INTEGERS:
	case TT_TYPE_LIST:
		value->items = list_at(value->member).items;
		value->number = list_at(value->member).count;
		break;
	default:
		value->number = integer_at(value->member, field);
	}
}

bool tt_schema_read(const struct tt_schema_field *field, const struct tt_report *report,
		    const void *row, struct tt_value *value)
{
	*value = (struct tt_value){ report, row, .member = (const char *)row + field->at.offset };
	if (field->type == TT_TYPE_ROW_COUNT || (field->guard.size && is_zero(row, field->guard)))
		return false;
	if (field->at.size)
		load(field, value);
	if (field->type == TT_TYPE_CHOICE)
		value->string = tt_schema_choice(field, value->number);
	if (field->type == TT_TYPE_HEX)
		snprintf(value->text, sizeof(value->text), "0x%" PRIx64, value->number);
	value->string = value->string ?: value->text;
	return !field->compute || field->compute(value);
}

void tt_schema_free_lists(const struct tt_schema_field *fields, void *row)
{
	tt_schema_each(field, fields) {
		char *member = (char *)row + field->at.offset;
		struct list list;

		if (field->type == TT_TYPE_OBJECT || field->type == TT_TYPE_GROUP)
			tt_schema_free_lists(field->members, member);
		if (!tt_schema_is_list(field) || field->flags & TT_BORROWED)
			continue;
		list = list_at(member);
		for (size_t index = 0; index < list.count; index++)
			tt_schema_free_lists(field->members, list.items + index * field->row_size);
		free(list.items);
	}
}

static void add_figures(const struct tt_schema_field *field, struct tt_schema_figure figure,
			struct tt_schema_figures *figures)
{
	figure.field = field;
	figure.domains |= field->domains;
	if (field->total)
		figure.total = __builtin_ctz(field->total);
	if (field != figure.section && field->name)
		tt_text_append(figure.path, "%s%s", *figure.path ? "." : "", field->name);
	if (field->unit && figures->count < TT_MAX_FIGURES)
		figures->items[figures->count++] = figure;
	if (field == figure.section || field->type != TT_TYPE_LIST)
		tt_schema_each(member, field->members)
			add_figures(member, figure, figures);
}

void tt_schema_figures(const struct tt_schema_field *section, struct tt_schema_figures *figures)
{
	figures->count = 0;
	add_figures(section, (struct tt_schema_figure){ section, .total = TT_NO_TOTAL }, figures);
}

struct tt_schema_figure tt_schema_figure(const struct tt_schema_field *section, const char *path)
{
	struct tt_schema_figures figures;

	tt_schema_figures(section, &figures);
	for (size_t index = 0; index < figures.count; index++)
		if (!strcmp(figures.items[index].path, path))
			return figures.items[index];
	return (struct tt_schema_figure){ .section = section };
}
