/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "packs/language/reader.h"

#include <stdio.h>

#define MAX_DEFINITIONS 256

int tt_reader_key(const struct tt_reader *reader, const cJSON *object, const struct tt_key *key,
		  void *target)
{
	const struct tt_document *document = reader->document;
	const char *text = "";
	bool set = false;
	int result, index = 0;

	if (!tt_member(object, key->name))
		return 0;
	switch (key->type) {
	case TT_KEY_BOOL:
		return tt_document_flag(document, object, key->name, target + key->place);
	case TT_KEY_FLAG:
		result = tt_document_flag(document, object, key->name, &set);
		((struct tt_probe *)target)->spec.flags |= set ? key->place : 0;
		return result;
	case TT_KEY_STRING:
		return tt_document_string(document, object, key->name, target + key->place);
	case TT_KEY_STRINGS:
		return tt_document_strings(document, object, key->name, target + key->place);
	case TT_KEY_LABEL:
		result = tt_document_string(document, object, key->name, &text);
		if (strlen(text) >= TT_MAX_LABEL)
			return tt_document_fail(document, tt_member(object, key->name),
						"\"%s\" may have at most %d characters", key->name,
						TT_MAX_LABEL - 1);
		strncpy(target + key->place, text, TT_MAX_LABEL);
		return result;
	case TT_KEY_CHOICE:
		result = tt_document_choice(document, object, key->name, key->choices, &index);
		*(uint8_t *)(target + key->place) = index;
		return result;
	default:
		return 0;
	}
}

/* A shared key is read for each of its probes, but is warned of once. */
static void warn(struct tt_reader *reader, const cJSON *node, const char *cause)
{
	struct tt_document document = *reader->document;
	struct tt_error message;
	size_t i = 0;

	while (i < TT_ARRAY_SIZE(reader->warned) && reader->warned[i] && reader->warned[i] != node)
		i++;
	if (!reader->catalog->warn || i == TT_ARRAY_SIZE(reader->warned) || reader->warned[i])
		return;
	reader->warned[i] = node;
	document.error = &message;
	tt_document_blame(&document, node, "in \"%s\": %s", node->string, cause);
	reader->catalog->warn(reader->catalog->context, message.message);
}

static void warn_if_unlike_c(struct tt_reader *reader, const cJSON *node,
			     const struct tt_syntax *syntax)
{
	char grouped[640] = "";
	struct tt_error cause;
	const char *at = node->valuestring;
	char *to = grouped;

	if (!syntax->unlike_c_count)
		return;
	for (; *at && to < grouped + sizeof(grouped) / 2; at++) {
		for (size_t i = 0; i < syntax->unlike_c_count; i++)
			to = stpcpy(to, syntax->unlike_c[i].start == at ? "(" : "");
		*to++ = *at;
		for (size_t i = 0; i < syntax->unlike_c_count; i++)
			to = stpcpy(to, syntax->unlike_c[i].end == at + 1 ? ")" : "");
	}
	tt_error_set(&cause,
		     "this is read as \"%s%s\", which is not how C groups it; write those "
		     "parentheses to say so",
		     grouped, *at ? "..." : "");
	warn(reader, node, cause.message);
}

/* A number or a boolean becomes the string that means the same, so that all are parsed alike. */
static int make_text(const struct tt_reader *reader, cJSON *node)
{
	if (cJSON_IsNumber(node) || cJSON_IsBool(node)) {
		char *text;

		if (asprintf(&text, "%.16g", cJSON_IsTrue(node) ? 1 : node->valuedouble) < 0)
			return tt_out_of_memory(reader->document->error);
		node->valuestring = text;
		node->type = cJSON_String;
	}
	if (cJSON_IsString(node) && *node->valuestring)
		return 0;
	return tt_document_fail(reader->document, node,
				"\"%s\" must be a string, in quotes and not empty", node->string);
}

static int parse(struct tt_reader *reader, const cJSON *node, const struct tt_definition *own,
		 bool shallow, struct tt_syntax *syntax)
{
	struct tt_error cause;

	*syntax = (struct tt_syntax){ .definitions = &reader->definitions,
				      .definition = own,
				      .shallow = shallow };
	if (tt_syntax_parse(node->valuestring, syntax, &cause))
		return tt_reader_blame(reader, node, &cause);
	if (shallow)
		warn_if_unlike_c(reader, node, syntax);
	return 0;
}

int tt_reader_parse(struct tt_reader *reader, cJSON *node, struct tt_syntax *syntax)
{
	int result = make_text(reader, node) ?: parse(reader, node, NULL, true, syntax);

	return result ?: parse(reader, node, NULL, false, syntax);
}

static int define(struct tt_reader *reader, const cJSON *names, cJSON *node)
{
	const struct tt_document *document = reader->document;
	struct tt_definition definition = { .key = node->string, .node = node }, *earlier;
	int result = make_text(reader, node);
	struct tt_error cause;

	if (result)
		return result;
	if (tt_definition_parse(node->string, &definition, &cause))
		return tt_reader_blame(reader, node, &cause);
	definition.text = node->valuestring;
	earlier = tt_definition_find(&reader->definitions, definition.name);
	if (!earlier && reader->definitions.count == MAX_DEFINITIONS)
		return tt_document_fail(document, node, "a pack may define at most %d names",
					MAX_DEFINITIONS);
	if (!earlier)
		return tt_vector_push(&reader->definitions, definition)
			       ? tt_out_of_memory(document->error)
			       : 0;
	if (tt_member(names, earlier->key) == earlier->node)
		return tt_document_fail(document, node, "\"%s\" is defined twice; remove one",
					definition.name);
	if (earlier->parameter_count != definition.parameter_count)
		return tt_document_fail(document, node,
					"this replaces \"%s\", so give it as many parameters",
					earlier->key);
	/* A name that only the old text used is no mistake, though nothing may use it now. */
	tt_vector_each(other, &reader->definitions)
		other->used |= other != earlier && strstr(earlier->text, other->name);
	*earlier = definition;
	return 0;
}

static int define_all(struct tt_reader *reader, const struct tt_document *document)
{
	const cJSON *names = tt_member(document->root, "define");
	int result = document->base ? define_all(reader, document->base) : 0;
	cJSON *node;

	if (!result && names && !cJSON_IsObject(names))
		return tt_document_fail(reader->document, names,
					"\"define\" must be an object, in braces");
	cJSON_ArrayForEach(node, names)
		if (!result && strcmp(node->string, "comment") != 0)
			result = define(reader, names, node);
	return result;
}

/* Each text is parsed by itself first, so that a mistake is blamed where it stands. */
int tt_reader_define(struct tt_reader *reader)
{
	int result = define_all(reader, reader->document);
	struct tt_syntax syntax;

	tt_vector_each(definition, &reader->definitions)
		result = result ?: parse(reader, definition->node, definition, true, &syntax);
	tt_vector_each(definition, &reader->definitions)
		result = result ?: parse(reader, definition->node, definition, false, &syntax);
	return result;
}

void tt_reader_warn_of_unused(struct tt_reader *reader)
{
	tt_vector_each(definition, &reader->definitions)
		if (!definition->used)
			warn(reader, definition->node,
			     "nothing uses this name; check its spelling");
}
