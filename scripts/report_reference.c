/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Prints docs/reference/report.md as the schema has it now. It reads the present page on stdin,
 * and keeps what stands above the marker.
 */
#include <stdio.h>
#include <string.h>

#include "base/vector.h"
#include "model/report_schema.h"

#define MARKER "<!-- The rest is made by `make report-reference`. -->\n"
#define HEADER "\n| Field | Type | Meaning |\n|---|---|---|"
#define WIDTH 100
#define LEAST_COMMON 3 /* a field that so many tables have is described only once */

/* Each array of fields is printed once, under the name of its section or else its own. */
struct table {
	const struct tt_schema_field *fields;
	const char *title;
};

static TT_VECTOR(struct table) tables;
static TT_VECTOR(const struct tt_schema_field *) all_fields;

static const char *title_of(const struct tt_schema_field *fields, const char *section)
{
	const struct tt_schema_field *end = fields;

	tt_vector_each(table, &tables)
		if (table->fields == fields)
			return table->title;
	while (end->type)
		end++;
	if (tt_vector_push(&tables, (struct table){ fields, section ?: end->name }))
		exit(EXIT_FAILURE);
	return section ?: end->name;
}

static bool has_table(const struct tt_schema_field *field)
{
	return field->type == TT_TYPE_OBJECT || field->type == TT_TYPE_LIST ||
	       field->type == TT_TYPE_GROUP;
}

/* Notes each field once, however many tables lead to it. */
static void collect(const struct tt_schema_field *fields)
{
	tt_schema_each(field, fields) {
		if (tt_vector_contains(&all_fields, field))
			return;
		if (tt_vector_push(&all_fields, field))
			exit(EXIT_FAILURE);
		collect(field->members);
	}
}

static bool is_alike(const struct tt_schema_field *a, const struct tt_schema_field *b)
{
	return !strcmp(a->name ?: "", b->name ?: "") && !strcmp(a->help ?: "", b->help ?: "") &&
	       a->type == b->type && a->members == b->members && a->total == b->total &&
	       a->domains == b->domains;
}

/* The first field like @field, if it is a common one; else NULL. */
static const struct tt_schema_field *common_field(const struct tt_schema_field *field)
{
	const struct tt_schema_field *first = NULL;
	size_t count = 0;

	tt_vector_each(other, &all_fields)
		if (is_alike(field, *other) && !count++)
			first = *other;
	return count >= LEAST_COMMON ? first : NULL;
}

static const char *type_name(const struct tt_schema_field *field)
{
	static const char *const names[] = {
		[TT_TYPE_UNSIGNED] = "integer", [TT_TYPE_SIGNED] = "integer",
		[TT_TYPE_REAL] = "number",	[TT_TYPE_BOOL] = "boolean",
		[TT_TYPE_STRING] = "string",	[TT_TYPE_HEX] = "hexadecimal string",
		[TT_TYPE_CHOICE] = "",		[TT_TYPE_CHOICES] = "strings",
		[TT_TYPE_STRINGS] = "strings",	[TT_TYPE_INTEGERS] = "integers",
		[TT_TYPE_OBJECT] = "",		[TT_TYPE_LIST] = "list of ",
		[TT_TYPE_GROUP] = "as in ",	[TT_TYPE_ROW_COUNT] = "only in rules",
	};

	if (field->unit == TT_UNIT_TIME || field->unit == TT_UNIT_BYTES)
		return field->unit == TT_UNIT_TIME ? "nanoseconds" : "bytes";
	return names[field->type];
}

static void print_coverage(const struct tt_schema_field *field, const char *space)
{
	const char *total = field->total ? tt_field_name(__builtin_ctz(field->total)) : NULL;
	size_t count = 0;

	/* The top of the page says that a field of the summary has the entry of its name. */
	if (total && strcmp(total, field->name) != 0 && ++count)
		printf("%sCoverage: `%s`", space, total);
	for (enum tt_domain domain = 0; domain < TT_DOMAIN_COUNT; domain++) {
		if (!(field->domains & TT_BIT(domain)))
			continue;
		printf("%s%s `domains.%s`", count ? "" : space,
		       count ? "," : "Coverage:", tt_domain_name(domain));
		count++;
	}
	if (count)
		putchar('.');
}

static void print_names(const struct tt_schema_field *field)
{
	if (field->name)
		printf("`%s`", field->name);
	else
		tt_schema_each(member, field->members)
			printf("%s`%s`", member == field->members ? "" : ", ", member->name);
}

static void print_type(const struct tt_schema_field *field)
{
	const char *choice;

	if (field->type == TT_TYPE_CHOICES || !tt_schema_choice(field, 0))
		fputs(type_name(field), stdout);
	else
		for (unsigned int index = 0; (choice = tt_schema_choice(field, index)); index++)
			printf("%s`%s`", index ? ", " : "", *choice ? choice : "\"\"");
	if (has_table(field))
		printf("[%s](#%s)", title_of(field->members, NULL), title_of(field->members, NULL));
}

static void print_row(const struct tt_schema_field *field, bool with_type)
{
	fputs("| ", stdout);
	print_names(field);
	if (with_type) {
		fputs(" | ", stdout);
		print_type(field);
	}
	printf(" | %s", field->help ?: "");
	print_coverage(field, field->help ? " " : "");
	if (field->metric)
		printf(" Metric: `tensortap_%s`.", field->metric);
	puts(" |");
}

/* Common fields are only named, and what all the rows of a table share is said once. */
static void print_table(const struct tt_schema_field *fields)
{
	size_t common = 0, rows = 0;
	bool one_type = fields->type == TT_TYPE_OBJECT, one_help = true;

	tt_schema_each(field, fields) {
		one_type &= field->members == fields->members;
		one_help &= !strcmp(field->help ?: "", fields->help ?: "");
		if (!common_field(field))
			continue;
		fputs(common++ ? ", " : "\nCommon fields: ", stdout);
		print_names(field);
	}
	if (common)
		puts(".");
	if (one_type) {
		fputs("\nEach value is a ", stdout);
		print_type(fields);
		puts(".");
	}
	tt_schema_each(field, fields) {
		if (common_field(field) || (one_type && one_help))
			continue;
		if (!rows++)
			puts(one_type ? "\n| Field | Meaning |\n|---|---|" : HEADER);
		print_row(field, !one_type);
	}
}

static void print_common_fields(void)
{
	puts("\n## Common fields\n\nThese mean the same in each table that lists them.\n" HEADER);
	tt_vector_each(field, &all_fields) {
		const struct tt_schema_field *first = common_field(*field);

		if (!first || first != *field)
			continue;
		if ((*field)->name)
			print_row(*field, true);
		else
			tt_schema_each(member, (*field)->members)
				print_row(member, true);
	}
}

static void print_wrapped(const char *text)
{
	while (strlen(text) > WIDTH) {
		const char *blank = memrchr(text, ' ', WIDTH + 1);

		printf("%.*s\n", (int)(blank - text), text);
		text = blank + 1;
	}
	puts(text);
}

static void print_section(const struct tt_schema_field *section)
{
	printf("\n## %s\n\n", section->name);
	print_wrapped(section->help);
	if (section->total || section->domains) {
		print_coverage(section, "");
		putchar('\n');
	}
	if (section->keys[0])
		printf("Rules choose rows by `%s`%s%s%s.\n", section->keys[0],
		       section->keys[1] ? " and `" : "", section->keys[1] ?: "",
		       section->keys[1] ? "`" : "");
	print_table(section->members);
}

int main(void)
{
	size_t sections;
	char line[4096];

	while (fgets(line, sizeof(line), stdin) && strcmp(line, MARKER) != 0)
		fputs(line, stdout);
	puts(MARKER "\n## Single values\n" HEADER);
	tt_schema_each(section, tt_report_sections) {
		if (has_table(section))
			title_of(section->members, section->name);
		else
			print_row(section, true);
	}
	sections = tables.count;
	collect(tt_report_sections);
	print_common_fields();
	tt_schema_each(section, tt_report_sections)
		if (has_table(section))
			print_section(section);
	puts("\n## Parts of rows");
	for (size_t index = sections; index < tables.count; index++) {
		printf("\n### %s\n", tables.items[index].title);
		print_table(tables.items[index].fields);
	}
	tt_vector_clear(&tables);
	tt_vector_clear(&all_fields);
	return fflush(stdout) ? EXIT_FAILURE : EXIT_SUCCESS;
}
