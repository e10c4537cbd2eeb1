/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "binary/data/strings.h"

#include <glob.h>

#include "binary/data/tables.h"
#include "fixture.h"

#define TEXT_SIZE 256

static int append(void *context, const char *string)
{
	size_t length = strlen(context);

	snprintf((char *)context + length, TEXT_SIZE - length, "%s ", string);
	return 0;
}

static int read_table(const struct fixture *fixture, const char *function, char *text)
{
	uint64_t address;

	*text = '\0';
	cr_assert_eq(tt_binary_find_export(fixture->binary, function, &address), 0);
	return tt_binary_read_table(fixture->binary, address, append, text);
}

Test(binary_tables, only_an_array_of_strings_is_read_whatever_the_compiler)
{
	char text[TEXT_SIZE];
	glob_t paths;

	cr_assert_eq(glob(BINARY_FIXTURES "/tables/*", 0, NULL, &paths), 0);
	for (size_t i = 0; i < paths.gl_pathc; i++) {
		struct fixture fixture = open_fixture(paths.gl_pathv[i]);

		cr_expect_eq(read_table(&fixture, "colour_name", text), 0, "%s", fixture.path);
		cr_expect_eq(strstr(text, "red green blue "), text, "%s: %s", fixture.path, text);
		cr_expect_eq(read_table(&fixture, "weight_of", text), -ENOENT, "%s", fixture.path);
		cr_expect_eq(read_table(&fixture, "plain_name", text), -ENOENT, "%s", fixture.path);
		close_fixture(&fixture);
	}
	globfree(&paths);
}

Test(binary_tables, a_function_is_found_by_its_entry_whatever_the_compiler)
{
	glob_t paths;

	cr_assert_eq(glob(BINARY_FIXTURES "/tables/*", 0, NULL, &paths), 0);
	for (size_t i = 0; i < paths.gl_pathc; i++) {
		struct fixture fixture = open_fixture(paths.gl_pathv[i]);
		struct tt_binary *binary = fixture.binary;
		uint64_t found, exported;

		cr_assert_eq(tt_binary_find_export(binary, "weight_of", &exported), 0);
		cr_expect_eq(tt_binary_find_listed_function(binary, "listed", 2, &found), 0);
		cr_expect_eq(found, exported, "%s", fixture.path);
		cr_expect_eq(tt_binary_find_listed_function(binary, "listed", 1, &found), -ENOENT);
		cr_expect_eq(tt_binary_find_listed_function(binary, "listed", 3, &found), -ENOENT);
		cr_expect_eq(tt_binary_find_listed_function(binary, "unfilled", 2, &found),
			     -ENOENT);
		close_fixture(&fixture);
	}
	globfree(&paths);
}
