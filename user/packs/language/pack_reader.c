/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "packs/language/pack_reader.h"

#include <stdio.h>

#include "base/fields.h"
#include "packs/language/formula_reader.h"
#include "packs/language/probe_reader.h"

#define MAX_PROBES 4096
#define MAX_ROLES 1024
#define STATUSES "exact inferred partial unavailable "

struct pack_reader {
	struct tt_reader reader;
	struct tt_pack pack;
	const cJSON *root;  /* of the file that is being read */
	size_t written_out; /* its size, were each shared key given with each probe */
};

static bool is_version_2(const cJSON *root)
{
	return cJSON_GetNumberValue(tt_member(root, "format_version")) >= 2;
}

/* An older release then says that it is too old, and not that it knows no such key. */
static int need_version_2(const struct tt_document *document, const cJSON *root, const cJSON *node,
			  const char *what)
{
	if (!node || is_version_2(root))
		return 0;
	return tt_document_fail(document, node,
				"%s needs \"format_version\": 2 at the top of the file", what);
}

int tt_pack_check(const struct tt_document *document)
{
	const cJSON *root = document->root, *version = tt_member(root, "format_version");
	const char *required = tt_member(root, "extends") ? ""
			       : tt_member(root, "roles") ? "name "
							  : "name modules probes ";
	double number = cJSON_GetNumberValue(version);
	char allowed[512], *end = allowed;

	if (version && number != 1 && number != TT_PACK_VERSION)
		return tt_document_fail(
			document, version,
			"this tensortap reads only packs whose \"format_version\" is the "
			"number 1 or %d; a newer pack needs a newer tensortap",
			TT_PACK_VERSION);
	for (const struct tt_key *key = tt_pack_keys; key->name; key++)
		if (!strstr(required, key->name))
			end = stpcpy(stpcpy(end, key->name), " ");
	return tt_document_check_keys(document, root, "a pack", required, allowed)
		?: need_version_2(document, root, tt_member(root, "define"), "\"define\"")
		?: need_version_2(document, root, tt_member(root, "flops"), "\"flops\"")
		?: need_version_2(document, root, tt_member(root, "roles"), "\"roles\"")
		?: need_version_2(document, root, tt_member(root, "extends"), "\"extends\"");
}

static int read_caveat(const struct tt_document *document, const cJSON *object,
		       struct tt_pack *pack)
{
	struct tt_caveat caveat = { 0 };
	int status = 0;

	while (caveat.field < TT_FIELD_COUNT &&
	       strcmp(tt_fields[caveat.field].name, object->string) != 0)
		caveat.field++;
	if (caveat.field == TT_FIELD_COUNT)
		return tt_document_fail(document, object, "\"%s\" is not a field of the summary",
					object->string);
	if (tt_document_check_keys(document, object, "a field's coverage", "status reason ", "") ||
	    tt_document_choice(document, object, "status", STATUSES, &status) ||
	    tt_document_string(document, object, "reason", &caveat.reason))
		return -EINVAL;
	caveat.status = status;
	return tt_vector_push(&pack->caveats, caveat) ? tt_out_of_memory(document->error) : 0;
}

static int read_header(struct pack_reader *in)
{
	const struct tt_document *document = in->reader.document;
	const cJSON *coverage = tt_member(in->root, "coverage"), *member;
	const cJSON *defaults = tt_member(in->root, "defaults");
	int result = 0;

	for (const struct tt_key *key = tt_pack_keys; !result && key->name; key++)
		result = tt_reader_key(&in->reader, in->root, key, &in->pack);
	if (!result && coverage && !cJSON_IsObject(coverage))
		return tt_document_fail(document, coverage,
					"\"coverage\" must be an object, in braces");
	cJSON_ArrayForEach(member, coverage)
		if (!result && strcmp(member->string, "comment") != 0)
			result = read_caveat(document, member, &in->pack);
	result = result ?: tt_formulas_read(document, in->root, &in->pack);
	if (result)
		return result;
	if (strlen(in->pack.name) >= TT_MAX_LABEL)
		return tt_document_fail(document, tt_member(in->root, "name"),
					"\"name\" may have at most %d characters",
					TT_MAX_LABEL - 1);
	tt_vector_each(module, &in->pack.modules)
		if (strchr(*module, '/'))
			return tt_document_fail(
				document, tt_member(in->root, "modules"),
				"\"%s\" has a folder; name a module by its file name alone",
				*module);
	if (!defaults)
		return 0;
	/* It is checked even if every probe has its own. */
	return tt_document_check_keys(document, defaults, "\"defaults\"", "", TT_DEFAULT_KEYS)
		       ?: tt_document_flag(document, defaults, "optional", &(bool){ false });
}

/* No more than the node takes in the file. */
static size_t size_of(const cJSON *node)
{
	size_t size = 1 + (cJSON_IsString(node) ? strlen(node->valuestring) : 0);
	const cJSON *child;

	cJSON_ArrayForEach(child, node)
		if (!child->string ||
		    (strcmp(child->string, "probes") != 0 && strcmp(child->string, "roles") != 0))
			size += size_of(child);
	return size;
}

/* Each probe gets its own copy of what it shares, so a small file could fill the memory. */
static int charge(struct pack_reader *in, const cJSON *node, size_t size)
{
	in->written_out += size;
	if (in->written_out <= TT_MAX_PACK_BYTES)
		return 0;
	return tt_document_fail(in->reader.document, node,
				"with its shared keys written out for each probe, the pack passes "
				"1 MiB here; share shorter lists, or among fewer probes");
}

static int read_probe(struct pack_reader *in, const struct tt_scope *scope)
{
	struct tt_catalog *catalog = in->reader.catalog;
	struct tt_probe *probe;

	if (catalog->probes.count == MAX_PROBES)
		return tt_document_fail(in->reader.document, scope->object,
					"all packs together may have at most %d probes",
					MAX_PROBES);
	probe = tt_vector_add(&catalog->probes);
	if (!probe)
		return tt_out_of_memory(in->reader.document->error);
	in->pack.probe_count++;
	probe->spec.pack = catalog->packs.count;
	snprintf(probe->spec.space, sizeof(probe->spec.space), "%s", in->pack.name);
	return tt_probe_read(&in->reader, scope, probe);
}

static int read_role(struct pack_reader *in, const struct tt_scope *scope)
{
	struct tt_probe *rule;
	int result;

	if (in->pack.roles.count == MAX_ROLES)
		return tt_document_fail(in->reader.document, scope->object,
					"a pack may have at most %d roles", MAX_ROLES);
	rule = tt_vector_add(&in->pack.roles);
	if (!rule)
		return tt_out_of_memory(in->reader.document->error);
	rule->spec.pack = in->reader.catalog->packs.count;
	result = tt_role_read(&in->reader, scope, rule);
	if (!result && !rule->python_files.count && !rule->modules.count && !in->pack.modules.count)
		return tt_document_fail(in->reader.document, scope->object,
					"this role needs \"modules\" or \"python\", since its pack "
					"names no modules");
	return result;
}

struct list_kind {
	const char *key, *noun, *section;
	int (*read)(struct pack_reader *in, const struct tt_scope *scope);
};

static const struct list_kind probe_list = { "probes", "probe", "a section of probes", read_probe };
static const struct list_kind role_list = { "roles", "role", "a section of roles", read_role };

/* An element that has a list of its own is a section, whose other keys that list shares. */
static int read_list(struct pack_reader *in, const struct list_kind *kind, const cJSON *list,
		     const struct tt_scope *outer, size_t shared_size)
{
	const struct tt_document *document = in->reader.document;
	const cJSON *element;

	if (list && (!cJSON_IsArray(list) || !list->child))
		return tt_document_fail(document, list, "\"%s\" must be a list of at least one %s",
					kind->key, kind->noun);
	cJSON_ArrayForEach(element, list) {
		const struct tt_scope scope = { .object = element, .outer = outer };
		const cJSON *inner = tt_member(element, kind->key);
		size_t size = shared_size + size_of(element);
		int result;

		if (!cJSON_IsObject(element))
			return tt_document_fail(document, element,
						"a %s must be an object, in braces", kind->noun);
		if (inner)
			result = need_version_2(document, in->root, inner, kind->section)
					 ?: read_list(in, kind, inner, &scope, size);
		else
			result = charge(in, element, size) ?: kind->read(in, &scope);
		if (result)
			return result;
	}
	return 0;
}

/* An extension's modules are where the runtime also lives, whichever part of it a probe is for. */
static int add_modules_to_probes(struct pack_reader *in)
{
	const cJSON *modules = tt_member(in->root, "modules");
	int result = 0;

	for (size_t i = 0; modules && !result && i < in->pack.probe_count + in->pack.roles.count;
	     i++) {
		struct tt_probe *probe =
			i < in->pack.probe_count
				? &in->reader.catalog->probes.items[in->pack.first_probe + i]
				: &in->pack.roles.items[i - in->pack.probe_count];

		if (probe->modules.count && !probe->unprobed_file && !probe->place)
			result = charge(in, modules, size_of(modules))
					 ?: tt_document_strings(in->reader.document, in->root,
								"modules", &probe->modules);
	}
	return result;
}

/* Reads the files that @file extends first. @defaults is one scope for each, @file's first. */
static int read_file(struct pack_reader *in, const struct tt_document *file,
		     struct tt_scope *defaults)
{
	const cJSON *probes = tt_member(file->root, "probes");
	int result = file->base ? read_file(in, file->base, defaults + 1) : 0;

	*defaults = (struct tt_scope){ tt_member(file->root, "defaults"),
				       file->base ? defaults + 1 : NULL, .defaults = true };
	in->root = file->root;
	in->reader.knows_names = is_version_2(file->root);
	in->written_out = 0;
	result = result ?: read_header(in) ?: add_modules_to_probes(in);
	if (!result && probes && !in->pack.modules.count)
		return tt_document_fail(in->reader.document, file->root,
					"a pack needs the key \"modules\"");
	result = result ?: read_list(in, &probe_list, probes, defaults, 0);
	return result ?: read_list(in, &role_list, tt_member(file->root, "roles"), NULL, 0);
}

static bool may_nest(const struct tt_probe *a, const struct tt_probe *b)
{
	if (a->spec.event != b->spec.event || a->spec.tier != b->spec.tier)
		return false;
	return a->symbols.count > 1 || strchr(a->symbols.items[0], '*') ||
	       strcmp(a->symbols.items[0], b->symbols.items[0]) != 0;
}

/*
 * A free is known in full at its entry. But where one free function may call another, only the
 * exit tells the inner call from a second free.
 */
static void need_exits_of_nested_frees(struct tt_probe *probes, size_t count)
{
	for (size_t i = 0; i < count; i++)
		for (size_t j = 0; probes[i].spec.event == TT_EVENT_FREE && j < count; j++)
			if (!probes[i].innermost && may_nest(&probes[i], &probes[j]))
				probes[i].needs_exit = true;
}

static void note_heap_probes(const struct tt_catalog *catalog, struct tt_pack *pack)
{
	size_t count = 0;

	for (size_t i = 0; i < pack->probe_count; i++)
		count += tt_events[catalog->probes.items[pack->first_probe + i].spec.event].heap;
	pack->has_heap = count;
	pack->heap_only = count && count == pack->probe_count;
	pack->helper |= pack->heap_only;
}

static void note_sole_subject(const struct tt_catalog *catalog, struct tt_pack *pack)
{
	pack->labels_only = pack->helper && pack->probe_count;
	pack->companion = !pack->helper && pack->probe_count;
	for (size_t i = 0; i < pack->probe_count; i++) {
		enum tt_event event = catalog->probes.items[pack->first_probe + i].spec.event;

		pack->labels_only &= tt_event_is_of_label(event);
		pack->companion &= event == TT_EVENT_COLLECTIVE;
	}
}

int tt_pack_read(struct tt_catalog *catalog, const struct tt_document *document)
{
	struct pack_reader in = { .reader = { .document = document, .catalog = catalog },
				  .pack = { .complete = true,
					    .first_probe = catalog->probes.count } };
	struct tt_scope defaults[TT_MAX_PACK_FILES];
	int result = tt_reader_define(&in.reader) ?: read_file(&in, document, defaults);

	note_heap_probes(catalog, &in.pack);
	note_sole_subject(catalog, &in.pack);
	if (!result && tt_vector_push(&catalog->packs, in.pack))
		result = tt_out_of_memory(document->error);
	if (result) {
		tt_catalog_drop(catalog, &in.pack);
	} else if (in.pack.probe_count) {
		struct tt_probe *probes = &catalog->probes.items[in.pack.first_probe];

		for (size_t i = 0; i < in.pack.probe_count; i++)
			probes[i].spec.flags |= (in.pack.complete ? 0 : TT_PROBE_UNPROVABLE) |
						(in.pack.helper ? TT_PROBE_HELPER : 0) |
						(in.pack.companion ? TT_PROBE_COMPANION : 0);
		need_exits_of_nested_frees(probes, in.pack.probe_count);
		tt_reader_warn_of_unused(&in.reader);
	}
	tt_vector_clear(&in.reader.definitions);
	return result;
}
