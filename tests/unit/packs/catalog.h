/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#pragma once

#include <criterion/criterion.h>
#include <stdio.h>

#include "packs/language/loader.h"

/* Packs are written here with ' for ", and ` for ', to spare the reader the backslashes. */
#define PACK_WITH(keys, probes) \
	"{'name': 'rt', 'modules': 'librt.so', " keys "'probes': [" probes "]}"
#define PACK_OF(probes) PACK_WITH("", probes)

static inline char *requote(const char *text)
{
	char *copy = strdup(text);

	cr_assert_not_null(copy);
	for (char *c = copy; *c; c++)
		if (*c == '\'' || *c == '`')
			*c = *c == '`' ? '\'' : '"';
	return copy;
}

static inline int try_pack(struct tt_catalog *catalog, const char *text, struct tt_error *error)
{
	tt_autofree char *json = requote(text);

	return tt_catalog_add(catalog, "rt.json", json, strlen(json), error);
}

static inline void add_pack(struct tt_catalog *catalog, const char *text)
{
	struct tt_error error;

	cr_assert_eq(try_pack(catalog, text, &error), 0, "%s", error.message);
}

static inline void expect_message(const char *text, const char *position, const char *cause)
{
	tt_cleanup(tt_catalog_clear) struct tt_catalog catalog = { 0 };
	tt_autofree char *wanted = requote(cause);
	struct tt_error error;

	cr_assert_eq(try_pack(&catalog, text, &error), -EINVAL, "%s was accepted", text);
	cr_expect_eq(strncmp(error.message, position, strlen(position)), 0, "%s is not at %s",
		     error.message, position);
	cr_expect_not_null(strstr(error.message, wanted), "%s lacks %s", error.message, wanted);
	cr_expect_eq(catalog.packs.count + catalog.probes.count, 0);
}

/* @marked is one line of ASCII, with a ^ before the character that is to be blamed. */
static inline void expect_fault(const char *marked, const char *cause)
{
	int before = (int)strcspn(marked, "^");
	char text[512], position[32];

	cr_assert(marked[before]);
	snprintf(text, sizeof(text), "%.*s%s", before, marked, marked + before + 1);
	snprintf(position, sizeof(position), "rt.json:1:%d: ", before + 1);
	expect_message(text, position, cause);
}
