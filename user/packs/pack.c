/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Gathers the packs of a session, and says which of them a module concerns. */
#include <limits.h>
#include <stdio.h>

#include "base/pattern.h"
#include "packs/pack.h"

#define MAX_PACK_BYTES (1 << 20)
#define HASH_DIGITS 8

static const struct {
	const char *name;
	const char *text;
} builtin_packs[] = {
#include "builtin_packs.inc"
};

static int add_file(struct tt_catalog *catalog, const char *path, struct tt_error *error)
{
	tt_autofree char *text = malloc(MAX_PACK_BYTES + 1);
	size_t length;
	int failure;
	FILE *file;

	if (!text)
		return tt_out_of_memory(error);
	file = fopen(path, "re");
	length = file ? fread(text, 1, MAX_PACK_BYTES + 1, file) : 0;
	failure = !file || ferror(file) ? errno : 0;
	if (file)
		fclose(file);
	if (failure)
		return tt_fail(error, -EINVAL, "cannot read the pack %s: %s", path,
			       strerror(failure));
	if (length > MAX_PACK_BYTES)
		return tt_fail(error, -EINVAL, "%s: a pack is a JSON file of at most 1 MiB", path);
	text[length] = '\0';
	return tt_catalog_add(catalog, path, text, length, false, error);
}

bool tt_is_builtin_pack(const char *name)
{
	for (size_t i = 0; i < TT_ARRAY_SIZE(builtin_packs); i++)
		if (!strcmp(builtin_packs[i].name, name))
			return true;
	return false;
}

int tt_catalog_load(struct tt_catalog *catalog, const char *const *paths, size_t count,
		    struct tt_error *error)
{
	int result = 0;

	for (size_t i = 0; !result && i < count; i++)
		result = add_file(catalog, paths[i], error);
	for (size_t i = 0; !result && i < TT_ARRAY_SIZE(builtin_packs); i++)
		result = tt_catalog_add(catalog, builtin_packs[i].name, builtin_packs[i].text,
					strlen(builtin_packs[i].text), true, error);
	return result;
}

const struct tt_pack *tt_catalog_find(const struct tt_catalog *catalog, const char *name)
{
	tt_vector_each(pack, &catalog->packs)
		if (!strcmp(pack->name, name))
			return pack;
	return NULL;
}

bool tt_strings_match(const tt_strings *patterns, const char *text)
{
	tt_vector_each(pattern, patterns)
		if (tt_pattern_match(*pattern, text, NULL))
			return true;
	return false;
}

static bool is_hash(const char *text)
{
	return *text == '-' && strspn(text + 1, "0123456789abcdef") == HASH_DIGITS;
}

/* Each time that auditwheel bundles a library, it adds a hash before the name's first dot. */
static bool matches_unbundled(const tt_strings *patterns, const char *file)
{
	const char *rest = strchrnul(file, '.'), *end = rest;
	char name[NAME_MAX + 1];

	while (*rest && end - file > HASH_DIGITS + 1 && is_hash(end - HASH_DIGITS - 1))
		end -= HASH_DIGITS + 1;
	if (end == rest)
		return false;
	snprintf(name, sizeof(name), "%.*s%s", (int)(end - file), file, rest);
	return tt_strings_match(patterns, name);
}

bool tt_probe_wants(const struct tt_catalog *catalog, const struct tt_probe *probe,
		    const struct tt_module_name *module)
{
	const tt_strings *patterns = probe->modules.count
					     ? &probe->modules
					     : &catalog->packs.items[probe->spec.pack].modules;

	return tt_strings_match(patterns, module->file) ||
	       matches_unbundled(patterns, module->file) ||
	       (module->executable && tt_strings_match(patterns, "$exe"));
}

bool tt_pack_wants(const struct tt_catalog *catalog, const struct tt_pack *pack,
		   const struct tt_module_name *module)
{
	bool asked_pack = false;

	for (size_t i = 0; i < pack->probe_count; i++) {
		const struct tt_probe *probe = &catalog->probes.items[pack->first_probe + i];

		if (!probe->modules.count && asked_pack)
			continue;
		if (tt_probe_wants(catalog, probe, module))
			return true;
		asked_pack |= !probe->modules.count;
	}
	return false;
}

static tt_pack_set set_of(const struct tt_catalog *catalog, const char *name)
{
	const struct tt_pack *pack = tt_catalog_find(catalog, name);

	return pack && pack->helper ? TT_PACK_BIT(pack - catalog->packs.items) : 0;
}

tt_pack_set tt_catalog_helpers(const struct tt_catalog *catalog, tt_pack_set runtimes)
{
	tt_pack_set helpers = set_of(catalog, "loader");

	for (size_t i = 0; i < catalog->packs.count; i++) {
		if (!(runtimes & TT_PACK_BIT(i)))
			continue;
		helpers |= set_of(catalog, "exceptions") | set_of(catalog, "reloading");
		tt_vector_each(name, &catalog->packs.items[i].uses)
			helpers |= set_of(catalog, *name);
	}
	return helpers;
}
