/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "packs/document.h"

#include <stdarg.h>
#include <stdio.h>

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

static void blame_position(const struct tt_document *document, const char *at, const char *cause)
{
	unsigned int line = 1, column = 1;

	for (const char *c = document->text; c < at; c++) {
		if (*c == '\n') {
			line++;
			column = 1;
		} else if ((*c & 0xc0) != 0x80) {
			column++;
		}
	}
	tt_error_set(document->error, "%s:%u:%u: %s", document->origin, line, column, cause);
}

static const char *skip_string(const char *at)
{
	for (at++; *at && *at != '"'; at++)
		if (*at == '\\' && at[1])
			at++;
	return at;
}

#define TEXT_OF(number) #number
#define TOO_DEEP(limit) "brackets are nested more than " TEXT_OF(limit) " deep"

/* cJSON says only where it stopped, which may be one character late. Name the usual mistakes. */
static const char *explain(const char *text, const char **stop)
{
	char previous = '\0';
	int depth = 0;

	for (const char *at = text; *at && at <= *stop; at++) {
		const char *cause = NULL;

		if ((unsigned char)*at <= ' ')
			continue;
		depth += !!strchr("[{", *at) - !!strchr("]}", *at);
		if (depth > CJSON_NESTING_LIMIT)
			cause = TOO_DEEP(CJSON_NESTING_LIMIT);
		else if (previous == ',' && strchr("]}", *at))
			cause = "JSON allows no comma before a closing bracket";
		else if (*at == '/' || *at == '#')
			cause = "JSON has no comments; use a \"comment\" key";
		else if (*at == '\'' || !strncmp(at, "\xe2\x80", 2))
			cause = "strings need straight double quotes";
		else if (*at & 0x80)
			cause = "a character that is not ASCII, perhaps a no-break space, stands "
				"outside a string";
		else if (strchr("\"{", *at) && previous && !strchr("[{,:", previous))
			cause = "a comma or a colon is missing before this";
		if (cause) {
			*stop = at;
			return cause;
		}
		previous = *at;
		if (*at == '"' && !*(at = skip_string(at)))
			break;
	}
	if (!previous)
		return "the file is empty";
	return **stop ? "this is not valid JSON"
		      : "the file ends too early; a bracket or a quote is not closed";
}

int tt_document_parse(struct tt_document *document, size_t length)
{
	const char *stop = NULL, *cause;

	if (memchr(document->text, '\0', length))
		return tt_fail(document->error, -EINVAL,
			       "%s:1:1: this is not UTF-8 text; if it is UTF-16, save it as UTF-8",
			       document->origin);
	if (!strncmp(document->text, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)))
		document->text += strlen(BYTE_ORDER_MARK);
	errno = 0;
	document->root = cJSON_ParseWithOpts(document->text, &stop, true);
	if (document->root)
		return 0;
	/* cJSON fails in one way for every cause, but malloc has left its word. */
	if (errno == ENOMEM)
		return tt_fail(document->error, -ENOMEM, "out of memory while reading %s",
			       document->origin);
	stop = stop ?: document->text;
	cause = explain(document->text, &stop);
	blame_position(document, stop, cause);
	return -EINVAL;
}

static bool count_before(const cJSON *tree, const cJSON *node, size_t *count)
{
	const cJSON *child;

	if (tree == node)
		return true;
	++*count;
	cJSON_ArrayForEach(child, tree)
		if (count_before(child, node, count))
			return true;
	return false;
}

/* cJSON keeps no positions, but its nodes stand in the text in order, each after one of "{[,". */
static const char *position_of(const struct tt_document *document, size_t before)
{
	bool starts_node = true;
	const char *at;

	for (at = document->text; *at; at++) {
		if ((unsigned char)*at <= ' ')
			continue;
		if (starts_node && !strchr("]}", *at) && !before--)
			break;
		starts_node = strchr("{[,", *at);
		if (*at == '"' && !*(at = skip_string(at)))
			break;
	}
	return at;
}

void tt_document_blame(const struct tt_document *document, const cJSON *node, const char *format,
		       ...)
{
	struct tt_document holder = *document;
	struct tt_error cause;
	va_list arguments;
	size_t before = 0;

	va_start(arguments, format);
	vsnprintf(cause.message, sizeof(cause.message), format, arguments);
	va_end(arguments);
	for (; !count_before(holder.root, node, &before) && holder.base; before = 0)
		holder = *holder.base;
	holder.error = document->error;
	if (holder.root != document->root)
		tt_error_prefix(&cause, "as extended by %s", document->origin);
	blame_position(&holder, position_of(&holder, before), cause.message);
}

static int find_word(const char *words, const char *word)
{
	for (int index = 0; *words; index++) {
		size_t length = strcspn(words, " ");

		if (length == strlen(word) && !memcmp(words, word, length))
			return index;
		words += length + 1;
	}
	return -1;
}

int tt_document_check_keys(const struct tt_document *document, const cJSON *object,
			   const char *what, const char *required, const char *allowed)
{
	const cJSON *member;
	char key[32];

	if (!cJSON_IsObject(object))
		return tt_document_fail(document, object, "%s must be an object, in braces", what);
	cJSON_ArrayForEach(member, object) {
		if (!strcmp(member->string, "comment"))
			continue;
		if (find_word(required, member->string) < 0 &&
		    find_word(allowed, member->string) < 0)
			return tt_document_fail(document, member,
						"unknown key \"%s\"; %s takes: %s%scomment",
						member->string, what, required, allowed);
		if (tt_member(object, member->string) != member)
			return tt_document_fail(document, member, "the key \"%s\" is given twice",
						member->string);
	}
	for (; sscanf(required, "%31s", key) == 1; required += strlen(key) + 1)
		if (!tt_member(object, key))
			return tt_document_fail(document, object, "%s needs the key \"%s\"", what,
						key);
	return 0;
}

static bool is_text(const cJSON *node)
{
	return cJSON_IsString(node) && *node->valuestring;
}

int tt_document_string(const struct tt_document *document, const cJSON *object, const char *key,
		       const char **string)
{
	const cJSON *node = tt_member(object, key);

	if (!node)
		return 0;
	if (!is_text(node))
		return tt_document_fail(document, node,
					"\"%s\" must be a string, in quotes and not empty", key);
	*string = node->valuestring;
	return 0;
}

int tt_document_strings(const struct tt_document *document, const cJSON *object, const char *key,
			tt_strings *strings)
{
	const cJSON *node = tt_member(object, key);
	bool list = cJSON_IsArray(node) && node->child;

	for (node = list ? node->child : node; node; node = list ? node->next : NULL) {
		if (!is_text(node))
			return tt_document_fail(
				document, node,
				"\"%s\" must be a string or a list of strings, none empty", key);
		if (tt_vector_push(strings, node->valuestring))
			return tt_out_of_memory(document->error);
	}
	return 0;
}

int tt_document_flag(const struct tt_document *document, const cJSON *object, const char *key,
		     bool *flag)
{
	const cJSON *node = tt_member(object, key);

	if (!node)
		return 0;
	if (!cJSON_IsBool(node))
		return tt_document_fail(document, node,
					"\"%s\" must be true or false, without quotes", key);
	*flag = cJSON_IsTrue(node);
	return 0;
}

int tt_document_choice(const struct tt_document *document, const cJSON *object, const char *key,
		       const char *words, int *index)
{
	const char *word = NULL;
	int result = tt_document_string(document, object, key, &word);

	if (result || !word)
		return result;
	*index = find_word(words, word);
	if (*index < 0)
		return tt_document_fail(document, tt_member(object, key),
					"unknown %s \"%s\"; use one of: %.*s", key, word,
					(int)strlen(words) - 1, words);
	return 0;
}
