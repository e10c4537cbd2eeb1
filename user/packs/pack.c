/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "packs/pack.h"

#include <cJSON.h>
#include <limits.h>
#include <stdio.h>

#include "base/pattern.h"

#define HASH_DIGITS 8

static void clear_probe(struct tt_probe *probe)
{
	tt_vector_clear(&probe->symbols);
	tt_vector_clear(&probe->modules);
	tt_vector_clear(&probe->unless);
	tt_vector_clear(&probe->requires);
	tt_vector_clear(&probe->python_files);
	tt_vector_clear(&probe->inner_under);
	tt_vector_clear(&probe->locator.layouts);
	tt_vector_clear(&probe->table.entries);
	tt_tensor_scripts_clear(&probe->tensors);
}

void tt_catalog_drop(struct tt_catalog *catalog, struct tt_pack *pack)
{
	while (catalog->probes.count > pack->first_probe)
		clear_probe(&catalog->probes.items[--catalog->probes.count]);
	tt_vector_each(rule, &pack->roles)
		clear_probe(rule);
	tt_vector_clear(&pack->roles);
	tt_vector_clear(&pack->modules);
	tt_vector_clear(&pack->uses);
	tt_vector_clear(&pack->detect);
	tt_vector_clear(&pack->metadata_ops);
	tt_vector_clear(&pack->ignored_ops);
	tt_vector_clear(&pack->heavy_ops);
	tt_vector_clear(&pack->thread_stream_symbols);
	tt_vector_clear(&pack->python_packages);
	tt_vector_clear(&pack->caveats);
	tt_vector_clear(&pack->formulas);
}

void tt_catalog_clear(struct tt_catalog *catalog)
{
	while (catalog->packs.count)
		tt_catalog_drop(catalog, &catalog->packs.items[--catalog->packs.count]);
	tt_vector_each(document, &catalog->documents)
		cJSON_Delete(*document);
	tt_vector_clear(&catalog->documents);
	tt_vector_clear(&catalog->packs);
	tt_vector_clear(&catalog->probes);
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

bool tt_probe_is_off(const struct tt_catalog *catalog, const struct tt_probe *probe)
{
	return tt_events[probe->spec.event].heap && !catalog->with_heap;
}

bool tt_probe_wants(const struct tt_catalog *catalog, const struct tt_probe *probe,
		    const struct tt_module_name *module)
{
	const tt_strings *patterns = probe->modules.count
					     ? &probe->modules
					     : &catalog->packs.items[probe->spec.pack].modules;

	if (tt_probe_is_off(catalog, probe))
		return false;
	return tt_strings_match(patterns, module->file) ||
	       matches_unbundled(patterns, module->file) ||
	       (tt_is_named_by_hash(module->file) && tt_strings_match(patterns, "$hash")) ||
	       (module->executable && tt_strings_match(patterns, "$exe")) ||
	       (module->searched && tt_events[probe->spec.event].heap &&
		tt_strings_match(patterns, "$any"));
}

bool tt_pack_wants(const struct tt_catalog *catalog, const struct tt_pack *pack,
		   const struct tt_module_name *module)
{
	bool asked_pack = false;

	for (size_t i = 0; i < pack->probe_count; i++) {
		const struct tt_probe *probe = &catalog->probes.items[pack->first_probe + i];

		if ((!probe->modules.count && asked_pack) || probe->secondary ||
		    tt_probe_is_off(catalog, probe))
			continue;
		if (tt_probe_wants(catalog, probe, module))
			return true;
		asked_pack |= !probe->modules.count;
	}
	return false;
}

bool tt_pack_also_wants(const struct tt_catalog *catalog, const struct tt_pack *pack,
			const struct tt_module_name *module)
{
	for (size_t i = 0; i < pack->probe_count; i++) {
		const struct tt_probe *probe = &catalog->probes.items[pack->first_probe + i];

		if (probe->secondary && tt_probe_wants(catalog, probe, module))
			return true;
	}
	return false;
}

static tt_pack_set set_of(const struct tt_catalog *catalog, const char *name)
{
	const struct tt_pack *pack = tt_catalog_find(catalog, name);

	return pack && pack->helper ? TT_PACK_BIT(pack - catalog->packs.items) : 0;
}

tt_pack_set tt_catalog_wanting(const struct tt_catalog *catalog,
			       const struct tt_module_name *module)
{
	tt_pack_set packs = 0;

	for (size_t i = 0; i < catalog->packs.count; i++)
		if (tt_pack_wants(catalog, &catalog->packs.items[i], module))
			packs |= TT_PACK_BIT(i);
	return packs;
}

tt_pack_set tt_catalog_also_wanting(const struct tt_catalog *catalog, tt_pack_set packs,
				    const struct tt_module_name *module)
{
	for (size_t i = 0; i < catalog->packs.count; i++)
		if (packs & TT_PACK_BIT(i) &&
		    !tt_pack_also_wants(catalog, &catalog->packs.items[i], module))
			packs &= ~TT_PACK_BIT(i);
	return packs;
}

tt_pack_set tt_catalog_runtimes(const struct tt_catalog *catalog, tt_pack_set packs)
{
	for (size_t i = 0; i < catalog->packs.count; i++)
		if (catalog->packs.items[i].helper)
			packs &= ~TT_PACK_BIT(i);
	return packs;
}

tt_pack_set tt_catalog_main_runtimes(const struct tt_catalog *catalog, tt_pack_set packs)
{
	tt_pack_set runtimes = tt_catalog_runtimes(catalog, packs), others = runtimes;

	for (size_t i = 0; i < catalog->packs.count; i++)
		if (catalog->packs.items[i].companion)
			others &= ~TT_PACK_BIT(i);
	return others ?: runtimes;
}

tt_pack_set tt_catalog_helpers(const struct tt_catalog *catalog, tt_pack_set runtimes)
{
	tt_pack_set helpers = set_of(catalog, "loader");

	for (size_t i = 0; i < catalog->packs.count; i++) {
		if (catalog->packs.items[i].labels_only)
			helpers |= TT_PACK_BIT(i);
		if (catalog->with_heap && catalog->packs.items[i].heap_only)
			helpers |= TT_PACK_BIT(i);
		else if (!(runtimes & TT_PACK_BIT(i)))
			continue;
		helpers |= set_of(catalog, "exceptions") | set_of(catalog, "reloading");
		tt_vector_each(name, &catalog->packs.items[i].uses)
			helpers |= set_of(catalog, *name);
	}
	return helpers;
}
