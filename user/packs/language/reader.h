/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What reading a pack and reading its probes share: plain keys, expressions and their names. */
#pragma once

#include "packs/document.h"
#include "packs/language/keys.h"
#include "packs/language/syntax.h"

struct tt_reader {
	const struct tt_document *document; /* the pack's last file, which leads to the others */
	struct tt_catalog *catalog;
	tt_definitions definitions;
	bool knows_names; /* the file that is being read is of a version that has them */
	const cJSON *warned[16];
};

/* A probe's object, then the sections around it, then the pack's defaults. The first key counts. */
struct tt_scope {
	const cJSON *object;
	const struct tt_scope *outer;
	bool defaults;
};

/* Stores the value of @key, if @object has it and its type is a plain one, in @target. */
int tt_reader_key(const struct tt_reader *reader, const cJSON *object, const struct tt_key *key,
		  void *target);

/* Takes in and checks the names that the pack's files define. The last file's count. */
int tt_reader_define(struct tt_reader *reader);

/* Once all probes are read. A misspelt name in an extension would otherwise do nothing, unseen. */
void tt_reader_warn_of_unused(struct tt_reader *reader);

/* Parses the expression that is the value of @node. */
int tt_reader_parse(struct tt_reader *reader, cJSON *node, struct tt_syntax *syntax);

static inline int tt_reader_blame(const struct tt_reader *reader, const cJSON *node,
				  const struct tt_error *cause)
{
	return tt_document_fail(reader->document, node, "in \"%s\": %s", node->string,
				cause->message);
}
