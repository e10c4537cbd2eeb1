/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "symbols/owner.h"

#include <limits.h>
#include <stdio.h>

#include "base/pattern.h"

#define SHORTEST_HASH 32
#define DIGITS "0123456789"

/* Whether @file, without its folder, is named by a hash, as in a compiler's cache. */
static bool is_generated(const char *file)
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
	if (is_generated(file) || is_console_script(path, file, function))
		return TT_OWNER_OTHER;
	if (packages)
		return owner_of_package(catalog, strchr(packages + 1, '/') + 1);
	return matches(others, path) ? TT_OWNER_OTHER : TT_OWNER_USER;
}

bool tt_is_installed(const char *path)
{
	static const char *const folders[] = {
		"/usr/*",
		"/lib/*",
		"/lib64/*",
		"/nix/store/*",
		"/opt/rocm*",
		"/opt/intel/*",
		"/opt/nvidia/*",
		"/opt/rh/*",
		"*/site-packages/*",
		"*/dist-packages/*",
		"*/lib-dynload/*",
		"*conda*/lib/*",
		"*/include/c++/*",
		NULL,
	};

	return matches(folders, path);
}

bool tt_is_interpreter(const struct tt_mapping *mapping)
{
	return tt_pattern_match(mapping->executable ? "python*" : "libpython*", mapping->file,
				NULL);
}

bool tt_is_runtime_library(const struct tt_catalog *catalog, const struct tt_mapping *mapping)
{
	struct tt_module_name name = { .file = mapping->file };

	return !mapping->executable &&
	       tt_catalog_runtimes(catalog, tt_catalog_wanting(catalog, &name));
}

bool tt_is_users_own(const struct tt_catalog *catalog, const struct tt_mapping *mapping)
{
	struct tt_module_name name = { .file = mapping->file };

	if (tt_is_interpreter(mapping))
		return false;
	if (mapping->executable)
		return true;
	return !tt_catalog_wanting(catalog, &name) && !tt_is_installed(mapping->path) &&
	       !is_generated(mapping->file);
}
