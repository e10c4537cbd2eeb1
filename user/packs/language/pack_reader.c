/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Reads one pack into the catalog. */
#include "packs/pack.h"

#include <stdio.h>

#include "base/fields.h"
#include "packs/language/probe_reader.h"

#define FORMAT_VERSION 1

#define MAX_PROBES 4096
#define REQUIRED_KEYS "name modules probes "
#define OTHER_KEYS                                                                               \
	"format_version detect uses complete helper metadata_ops ignored_ops coverage defaults " \
	"python_packages thread_stream_symbols ends_at_jumps never_throws "
#define STATUSES "exact inferred partial unavailable "

static int read_version(const struct tt_document *document)
{
	const cJSON *version = tt_member(document->root, "format_version");

	if (!version || (cJSON_IsNumber(version) && version->valuedouble == FORMAT_VERSION))
		return 0;
	return tt_document_fail(document, version,
				"this tensortap reads only packs whose \"format_version\" is the "
				"number %d; a newer pack needs a newer tensortap",
				FORMAT_VERSION);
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

static int read_caveats(const struct tt_document *document, struct tt_pack *pack)
{
	const cJSON *coverage = tt_member(document->root, "coverage"), *member;

	if (coverage && !cJSON_IsObject(coverage))
		return tt_document_fail(document, coverage,
					"\"coverage\" must be an object, in braces");
	cJSON_ArrayForEach(member, coverage) {
		int result =
			strcmp(member->string, "comment") ? read_caveat(document, member, pack) : 0;

		if (result)
			return result;
	}
	return 0;
}

static int read_lists(const struct tt_document *document, struct tt_pack *pack)
{
	const struct {
		const char *key;
		tt_strings *strings;
	} lists[] = {
		{ "modules", &pack->modules },
		{ "uses", &pack->uses },
		{ "detect", &pack->detect },
		{ "metadata_ops", &pack->metadata_ops },
		{ "ignored_ops", &pack->ignored_ops },
		{ "thread_stream_symbols", &pack->thread_stream_symbols },
		{ "python_packages", &pack->python_packages },
	};
	int result = 0;

	for (size_t i = 0; !result && i < TT_ARRAY_SIZE(lists); i++)
		result = tt_document_strings(document, document->root, lists[i].key,
					     lists[i].strings);
	return result;
}

static int read_header(const struct tt_document *document, const struct tt_catalog *catalog,
		       struct tt_pack *pack, bool *complete)
{
	const cJSON *root = document->root;
	const char *name = "";
	int result;

	if (read_version(document) ||
	    tt_document_check_keys(document, root, "a pack", REQUIRED_KEYS, OTHER_KEYS) ||
	    tt_document_string(document, root, "name", &name))
		return -EINVAL;
	result = read_lists(document, pack);
	if (result)
		return result;
	if (tt_document_flag(document, root, "ends_at_jumps", &pack->ends_at_jumps) ||
	    tt_document_flag(document, root, "helper", &pack->helper) ||
	    tt_document_flag(document, root, "complete", complete))
		return -EINVAL;
	result = read_caveats(document, pack);
	if (result)
		return result;
	if (strlen(name) >= TT_MAX_LABEL)
		return tt_document_fail(document, tt_member(root, "name"),
					"\"name\" may have at most %d characters",
					TT_MAX_LABEL - 1);
	if (tt_catalog_find(catalog, name) && pack->builtin)
		return -EEXIST;
	if (tt_catalog_find(catalog, name))
		return tt_document_fail(document, tt_member(root, "name"),
					"a pack named \"%s\" is loaded already", name);
	tt_vector_each(module, &pack->modules)
		if (strchr(*module, '/'))
			return tt_document_fail(
				document, tt_member(root, "modules"),
				"\"%s\" has a folder; name a module by its file name alone",
				*module);
	tt_vector_each(used, &pack->uses)
		if (!tt_is_builtin_pack(*used) && !tt_catalog_find(catalog, *used))
			return tt_document_fail(
				document, tt_member(root, "uses"),
				"\"uses\" names \"%s\", which is neither a built-in pack, such as "
				"\"os\", nor one given before this",
				*used);
	pack->name = name;
	return 0;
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
static void ask_exits_of_layers(struct tt_probe *probes, size_t count)
{
	for (size_t i = 0; i < count; i++)
		for (size_t j = 0; probes[i].spec.event == TT_EVENT_FREE && j < count; j++)
			if (!probes[i].innermost && may_nest(&probes[i], &probes[j]))
				probes[i].needs_exit = true;
}

static int read_probes(const struct tt_document *document, struct tt_catalog *catalog,
		       struct tt_pack *pack, bool complete)
{
	const cJSON *list = tt_member(document->root, "probes"), *element;
	const cJSON *defaults = tt_member(document->root, "defaults");

	if (defaults &&
	    tt_document_check_keys(document, defaults, "\"defaults\"", "", "ok optional "))
		return -EINVAL;
	if (!cJSON_IsArray(list) || !list->child)
		return tt_document_fail(document, list,
					"\"probes\" must be a list of at least one probe");
	cJSON_ArrayForEach(element, list) {
		struct tt_probe *probe;
		int result;

		if (catalog->probes.count == MAX_PROBES)
			return tt_document_fail(document, element,
						"all packs together may have at most %d probes",
						MAX_PROBES);
		probe = tt_vector_add(&catalog->probes);
		if (!probe)
			return tt_out_of_memory(document->error);
		pack->probe_count++;
		probe->spec.pack = catalog->packs.count;
		probe->spec.flags = complete ? 0 : TT_PROBE_UNPROVABLE;
		probe->spec.flags |= pack->helper ? TT_PROBE_HELPER : 0;
		snprintf(probe->spec.space, sizeof(probe->spec.space), "%s", pack->name);
		result = tt_probe_read(document, element, probe);
		if (result)
			return result;
	}
	ask_exits_of_layers(&catalog->probes.items[pack->first_probe], pack->probe_count);
	return 0;
}

/* Takes away the catalog's last probes, which are this pack's. */
static void unload(struct tt_catalog *catalog, struct tt_pack *pack)
{
	while (catalog->probes.count > pack->first_probe)
		tt_probe_clear(&catalog->probes.items[--catalog->probes.count]);
	tt_vector_clear(&pack->modules);
	tt_vector_clear(&pack->uses);
	tt_vector_clear(&pack->detect);
	tt_vector_clear(&pack->metadata_ops);
	tt_vector_clear(&pack->ignored_ops);
	tt_vector_clear(&pack->thread_stream_symbols);
	tt_vector_clear(&pack->python_packages);
	tt_vector_clear(&pack->caveats);
	cJSON_Delete(pack->document);
}

int tt_catalog_add(struct tt_catalog *catalog, const char *origin, const char *text, size_t length,
		   bool builtin, struct tt_error *error)
{
	struct tt_document document = { .origin = origin, .text = text, .error = error };
	struct tt_pack pack = { .builtin = builtin, .first_probe = catalog->probes.count };
	bool complete = true;
	int result;

	if (catalog->packs.count == TT_MAX_PACKS)
		return tt_fail(error, -EINVAL, "%s: at most %d packs can be loaded", origin,
			       TT_MAX_PACKS);
	result = tt_document_parse(&document, length);
	result = result ?: read_header(&document, catalog, &pack, &complete);
	result = result ?: read_probes(&document, catalog, &pack, complete);
	pack.document = document.root;
	if (!result && tt_vector_push(&catalog->packs, pack))
		result = tt_out_of_memory(error);
	if (result)
		unload(catalog, &pack);
	/* A user's pack has taken the name of this built-in one, and so its place. */
	return result == -EEXIST ? 0 : result;
}

void tt_catalog_clear(struct tt_catalog *catalog)
{
	while (catalog->packs.count)
		unload(catalog, &catalog->packs.items[--catalog->packs.count]);
	tt_vector_clear(&catalog->packs);
	tt_vector_clear(&catalog->probes);
}
