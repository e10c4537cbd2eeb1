/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "packs/language/loader.h"

#include <stdio.h>

#include "base/files.h"
#include "packs/language/pack_reader.h"

static const struct builtin {
	const char *name;
	const char *text;
} builtins[] = {
#include "builtin_packs.inc"
};

/* All files are parsed before a pack is read, since a later one may change what its names mean. */
struct loader {
	struct tt_catalog *catalog;
	struct tt_error *error;
	struct file {
		struct tt_document document;
		const char *name; /* of its pack; NULL once a later file extends it */
	} files[TT_MAX_PACK_FILES];
	size_t count;
};

static const struct builtin *find_builtin(const char *name)
{
	for (size_t i = 0; i < TT_ARRAY_SIZE(builtins); i++)
		if (!strcmp(builtins[i].name, name))
			return &builtins[i];
	return NULL;
}

static struct file *find_file(struct loader *loader, const char *name)
{
	for (size_t i = 0; i < loader->count; i++)
		if (loader->files[i].name && !strcmp(loader->files[i].name, name))
			return &loader->files[i];
	return NULL;
}

static bool is_given(struct loader *loader, const char *name)
{
	return find_file(loader, name) || tt_catalog_find(loader->catalog, name);
}

/* @key names other packs. */
static int check_known(struct loader *loader, const struct tt_document *document, const char *key,
		       const char *example)
{
	tt_strings names = { 0 };
	int result = tt_document_strings(document, document->root, key, &names);

	tt_vector_each(name, &names)
		if (!result && !find_builtin(*name) && !is_given(loader, *name))
			result = tt_document_fail(
				document, tt_member(document->root, key),
				"\"%s\" names \"%s\", which is neither a built-in pack, such as "
				"\"%s\", nor one given before this; give that pack's file first, "
				"and its name here",
				key, *name, example);
	tt_vector_clear(&names);
	return result;
}

static int add_text(struct loader *loader, const char *origin, const char *text, size_t length);

static int add_builtin(struct loader *loader, const struct builtin *builtin)
{
	if (!builtin || is_given(loader, builtin->name))
		return 0;
	return add_text(loader, builtin->name, builtin->text, strlen(builtin->text));
}

static int add_text(struct loader *loader, const char *origin, const char *text, size_t length)
{
	struct tt_document document = { .origin = origin, .text = text, .error = loader->error };
	int result = tt_document_parse(&document, length);
	const char *name = NULL, *extended = NULL;
	struct file *base;

	if (!result && tt_vector_push(&loader->catalog->documents, document.root)) {
		cJSON_Delete(document.root);
		return tt_out_of_memory(loader->error);
	}
	result = result ?: tt_pack_check(&document);
	result = result ?: tt_document_string(&document, document.root, "name", &name);
	result = result ?: tt_document_string(&document, document.root, "extends", &extended);
	result = result ?: check_known(loader, &document, "uses", "os");
	result = result ?: check_known(loader, &document, "extends", "pytorch");
	result = result ?: add_builtin(loader, extended ? find_builtin(extended) : NULL);
	if (result)
		return result;
	if (name && extended && strcmp(name, extended) != 0)
		return tt_document_fail(
			&document, tt_member(document.root, "name"),
			"a file that extends \"%s\" keeps that name; remove \"name\"", extended);
	name = extended ?: name;
	base = extended ? find_file(loader, name) : NULL;
	if (base) {
		document.base = &base->document;
		base->name = NULL;
	}
	if (is_given(loader, name))
		return tt_document_fail(&document,
					tt_member(document.root, extended ? "extends" : "name"),
					"a pack named \"%s\" is loaded already", name);
	if (loader->count == TT_MAX_PACK_FILES)
		return tt_fail(loader->error, -EINVAL,
			       "%s: at most %d files of packs can be loaded", origin,
			       TT_MAX_PACK_FILES);
	loader->files[loader->count++] = (struct file){ document, name };
	return 0;
}

/* The caller frees @text, which errors quote, once the packs are read. */
static int add_file(struct loader *loader, const char *path, char **text)
{
	tt_autofclose FILE *file = NULL;
	size_t length;

	*text = malloc(TT_MAX_PACK_BYTES + 1);
	if (!*text)
		return tt_out_of_memory(loader->error);
	file = fopen(path, "re");
	length = file ? fread(*text, 1, TT_MAX_PACK_BYTES + 1, file) : 0;
	if (!file || ferror(file))
		return tt_fail(loader->error, -EINVAL, "cannot read the pack %s: %m", path);
	if (length > TT_MAX_PACK_BYTES)
		return tt_fail(loader->error, -EINVAL, "%s: a pack is a JSON file of at most 1 MiB",
			       path);
	(*text)[length] = '\0';
	return add_text(loader, path, *text, length);
}

static int read_packs(const struct loader *loader)
{
	int result = 0;

	for (const struct file *file = loader->files;
	     !result && file < loader->files + loader->count; file++) {
		if (loader->catalog->packs.count == TT_MAX_PACKS)
			return tt_fail(loader->error, -EINVAL, "%s: at most %d packs can be loaded",
				       file->document.origin, TT_MAX_PACKS);
		if (file->name)
			result = tt_pack_read(loader->catalog, &file->document);
	}
	return result;
}

int tt_catalog_load(struct tt_catalog *catalog, const char *const *paths, size_t count,
		    struct tt_error *error)
{
	struct loader loader = { .catalog = catalog, .error = error };
	char *texts[TT_MAX_PACK_FILES + 1] = { 0 }; /* the one beyond the limit fails */
	int result = 0;

	for (size_t i = 0; !result && i < count; i++)
		result = add_file(&loader, paths[i], &texts[i]);
	for (size_t i = 0; !result && i < TT_ARRAY_SIZE(builtins); i++)
		result = add_builtin(&loader, &builtins[i]);
	result = result ?: read_packs(&loader);
	for (size_t i = 0; i < TT_ARRAY_SIZE(texts); i++)
		free(texts[i]);
	return result;
}

int tt_catalog_add(struct tt_catalog *catalog, const char *origin, const char *text, size_t length,
		   struct tt_error *error)
{
	struct loader loader = { .catalog = catalog, .error = error };

	return add_text(&loader, origin, text, length) ?: read_packs(&loader);
}
