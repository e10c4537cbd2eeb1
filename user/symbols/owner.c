/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "symbols/owner.h"

#include <limits.h>
#include <stdio.h>

#include "base/pattern.h"

#define SHORTEST_HASH 32
#define DIGITS "0123456789"

bool tt_is_generated(const char *file)
{
	size_t length = strspn(file, DIGITS "abcdefghijklmnopqrstuvwxyz");

	return length >= SHORTEST_HASH && file[length] == '.' && strcspn(file, DIGITS) < length;
}

static bool matches(const char *const *patterns, const char *path)
{
	while (*patterns)
		if (tt_pattern_match(*patterns++, path, NULL))
			return true;
	return false;
}

/* @path is relative to the folder of packages. */
static enum tt_owner owner_of_package(const struct tt_catalog *catalog, const char *path)
{
	char package[NAME_MAX + 1];

	snprintf(package, sizeof(package), "%.*s", (int)strcspn(path, "/."), path);
	tt_vector_each(pack, &catalog->packs)
		if (tt_strings_match(&pack->python_packages, package))
			return TT_OWNER_OTHER;
	return TT_OWNER_PACKAGE;
}

/* What pip makes of an entry point has no suffix, and no function that outlasts the start. */
static bool is_console_script(const char *path, const char *file, const char *function)
{
	return !strcmp(function, "<module>") && !strstr(file, ".py") &&
	       file - path >= (int)strlen("bin/") &&
	       !strncmp(file - strlen("bin/"), "bin/", strlen("bin/"));
}

enum tt_owner tt_python_owner(const struct tt_catalog *catalog, const char *path,
			      const char *function)
{
	static const char *const typed[] = { "<stdin>", "<*python-input-*>", NULL };
	static const char *const others[] = {
		"?", "<*", "*/lib/python3.*/*", "*/lib64/python3.*/*", "*/lib/python3*.zip/*", NULL
	};
	const char *packages = strstr(path, "/site-packages/") ?: strstr(path, "/dist-packages/");
	const char *file = basename(path);

	if (matches(typed, path))
		return TT_OWNER_USER;
	if (tt_is_generated(file) || is_console_script(path, file, function))
		return TT_OWNER_OTHER;
	if (packages)
		return owner_of_package(catalog, strchr(packages + 1, '/') + 1);
	return matches(others, path) ? TT_OWNER_OTHER : TT_OWNER_USER;
}
