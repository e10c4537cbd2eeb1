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
#define WIDTH 100

/* Each array of fields is printed once, under the name of its section or else its own. */
struct table {
	const struct tt_schema_field *fields;
	const char *title;
};

static TT_VECTOR(struct table) tables;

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

static const char *type_name(const struct tt_schema_field *field)
{
	static const char *const names[] = {
		[TT_TYPE_UNSIGNED] = "integer",
		[TT_TYPE_SIGNED] = "integer",
		[TT_TYPE_REAL] = "number",
		[TT_TYPE_BOOL] = "boolean",
		[TT_TYPE_STRING] = "string",
		[TT_TYPE_HEX] = "hexadecimal string",
		[TT_TYPE_CHOICE] = "string",
		[TT_TYPE_CHOICES] = "strings",
		[TT_TYPE_STRINGS] = "strings",
		[TT_TYPE_OBJECT] = "",
		[TT_TYPE_LIST] = "list of ",
		[TT_TYPE_GROUP] = "as in ",
		[TT_TYPE_ROW_COUNT] = "only in rules",
	};

	if (field->unit == TT_UNIT_TIME || field->unit == TT_UNIT_BYTES)
		return field->unit == TT_UNIT_TIME ? "nanoseconds" : "bytes";
	return names[field->type];
}

static void print_coverage(const struct tt_schema_field *field)
{
	const char *comma = "";

	if (field->total) {
		printf("`%s`", tt_field_name(__builtin_ctz(field->total)));
		comma = ", ";
	}
	for (enum tt_domain domain = 0; domain < TT_DOMAIN_COUNT; domain++) {
		if (field->domains & TT_BIT(domain)) {
			printf("%s`domains.%s`", comma, tt_domain_name(domain));
			comma = ", ";
		}
	}
}

static void print_meaning(const struct tt_schema_field *field)
{
	const char *choice;

	fputs(field->help ?: "", stdout);
	for (unsigned int index = 0;
	     field->type != TT_TYPE_CHOICES && (choice = tt_schema_choice(field, index)); index++)
		printf("%s `%s`%s", index ? "" : " It is one of", *choice ? choice : "\"\"",
		       tt_schema_choice(field, index + 1) ? "," : ".");
	if (field->metric)
		printf(" Its metric is `tensortap_%s`.", field->metric);
}

static void print_row(const struct tt_schema_field *field, bool with_coverage)
{
	if (field->name)
		printf("| `%s`", field->name);
	else
		tt_schema_each(member, field->members)
			printf("%s `%s`", member == field->members ? "|" : ",", member->name);
	printf(" | %s", type_name(field));
	if (has_table(field))
		printf("[%s](#%s)", title_of(field->members, NULL), title_of(field->members, NULL));
	fputs(" | ", stdout);
	print_meaning(field);
	if (with_coverage) {
		fputs(" | ", stdout);
		print_coverage(field);
	}
	puts(" |");
}

static void print_table(const struct tt_schema_field *fields)
{
	bool with_coverage = false;

	tt_schema_each(field, fields)
		with_coverage |= field->total || field->domains;
	puts(with_coverage ? "\n| Field | Type | Meaning | Coverage |\n|---|---|---|---|"
			   : "\n| Field | Type | Meaning |\n|---|---|---|");
	tt_schema_each(field, fields)
		print_row(field, with_coverage);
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
		fputs("Its coverage is ", stdout);
		print_coverage(section);
		puts(".");
	}
	if (section->keys[0])
		printf("A rule chooses its rows by `%s`%s%s%s.\n", section->keys[0],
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
	puts(MARKER "\n## Single values\n\n| Key | Type | Meaning |\n|---|---|---|");
	tt_schema_each(section, tt_report_sections) {
		if (has_table(section))
			title_of(section->members, section->name);
		else
			print_row(section, false);
	}
	sections = tables.count;
	tt_schema_each(section, tt_report_sections)
		if (has_table(section))
			print_section(section);
	puts("\n## Parts of rows");
	for (size_t index = sections; index < tables.count; index++) {
		printf("\n### %s\n", tables.items[index].title);
		print_table(tables.items[index].fields);
	}
	tt_vector_clear(&tables);
	return fflush(stdout) ? EXIT_FAILURE : EXIT_SUCCESS;
}
