/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* JSON as people type it, with errors that point into the text. */
#pragma once

#include <cJSON.h>

#include "base/error.h"
#include "packs/pack.h"

struct tt_document {
	const char *origin;
	const char *text;
	cJSON *root;
	struct tt_error *error;
	const struct tt_document *base; /* which this one extends; its nodes can be blamed too */
};

/* Fills in the root, which the caller then owns. All failures here are -EINVAL, or -ENOMEM. */
int tt_document_parse(struct tt_document *document, size_t length);

/* Sets the error to "ORIGIN:LINE:COLUMN: " and the message. */
void tt_document_blame(const struct tt_document *document, const cJSON *node, const char *format,
		       ...) TT_PRINTF(3, 4);
#define tt_document_fail(document, node, ...) \
	(tt_document_blame(document, node, __VA_ARGS__), -EINVAL)

/* In these, a list of words has a space after each word. "comment" is a key of every object. */
int tt_document_check_keys(const struct tt_document *document, const cJSON *object,
			   const char *what, const char *required, const char *allowed);

/* These leave the result as it is if the key is absent. */
int tt_document_string(const struct tt_document *document, const cJSON *object, const char *key,
		       const char **string);
int tt_document_strings(const struct tt_document *document, const cJSON *object, const char *key,
			tt_strings *strings);
int tt_document_flag(const struct tt_document *document, const cJSON *object, const char *key,
		     bool *flag);
int tt_document_choice(const struct tt_document *document, const cJSON *object, const char *key,
		       const char *words, int *index);

#define tt_member(object, key) cJSON_GetObjectItemCaseSensitive(object, key)
