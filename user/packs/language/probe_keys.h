/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* How the files that read one probe look up its keys. It is private to them. */
#pragma once

#include "packs/language/reader.h"

struct probe_reader {
	struct tt_reader *reader;
	const struct tt_document *document;
	const struct tt_scope *scope;
	struct tt_probe *probe;
};

/* The object from which the probe has @key, or NULL. */
static inline const cJSON *holder(const struct probe_reader *in, const char *key)
{
	for (const struct tt_scope *scope = in->scope; scope; scope = scope->outer)
		if (tt_member(scope->object, key))
			return scope->object;
	return NULL;
}

static inline cJSON *member(const struct probe_reader *in, const char *key)
{
	return tt_member(holder(in, key), key);
}

/* Blames @key, or the probe itself if it has no such key. */
#define fail(in, key, ...) \
	tt_document_fail((in)->document, member(in, key) ?: (in)->scope->object, __VA_ARGS__)
