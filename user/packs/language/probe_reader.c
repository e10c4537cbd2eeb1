/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "packs/language/probe_reader.h"

#include <stdio.h>

#include "packs/events.h"
#include "packs/language/expression.h"
#include "packs/planner/locator.h"
#include "packs/planner/name_table.h"

#define COMMON_REQUIRED "event "
#define COMMON_ALLOWED "modules unless when optional rare group tail_callee never_waits "

static const char *locator_key(const cJSON *object)
{
	if (tt_member(object, "usdt"))
		return "usdt";
	return tt_locator_key(object) ?: "symbol";
}

static bool is_whole_file(const cJSON *object)
{
	return tt_member(object, "unprobed") && tt_member(object, "modules") &&
	       !tt_member(object, locator_key(object));
}

static int read_event(const struct tt_document *document, const cJSON *object,
		      struct tt_probe *probe)
{
	char words[512], required[128], allowed[512], what[64] = "a probe";
	const struct tt_event_rule *rule;
	int event = -1, result;
	size_t length = 0;

	for (size_t i = 0; i < TT_EVENT_COUNT; i++)
		length += snprintf(words + length, sizeof(words) - length, "%s ", tt_event_name(i));
	if (!cJSON_IsObject(object))
		return tt_document_fail(document, object, "a probe must be an object, in braces");
	result = tt_document_choice(document, object, "event", words, &event);
	if (result)
		return result;
	if (event < 0)
		return tt_document_fail(document, object,
					"a probe needs the key \"event\", one of: %.*s",
					(int)length - 1, words);

	rule = &tt_event_rules[event];
	probe->spec.event = event;
	probe->needs_exit = rule->span;
	snprintf(what, sizeof(what), "a probe of event \"%s\"", rule->name);
	snprintf(required, sizeof(required), "%s " COMMON_REQUIRED "%s",
		 is_whole_file(object) ? "modules" : locator_key(object), rule->required);
	snprintf(allowed, sizeof(allowed), "%s" COMMON_ALLOWED "%s", rule->allowed,
		 tt_member(object, "class") ? "slot subclasses " : "");
	return tt_document_check_keys(document, object, what, required, allowed);
}

static int blame_expression(const struct tt_document *document, const cJSON *node,
			    const struct tt_error *cause)
{
	return tt_document_fail(document, node, "in \"%s\": %s", node->string, cause->message);
}

static const cJSON *defaults_of(const struct tt_document *document)
{
	return tt_member(document->root, "defaults");
}

/* The pack's test of success serves each probe that can fail and has none of its own. */
static const cJSON *source_of_ok(const struct tt_document *document, const cJSON *object,
				 const struct tt_probe *probe)
{
	if (tt_member(object, "ok") || !strstr(tt_event_rules[probe->spec.event].allowed, "ok "))
		return object;
	return defaults_of(document);
}

static int read_operands(const struct tt_document *document, const cJSON *object,
			 struct tt_probe *probe)
{
	for (size_t operand = 0; operand < TT_OPERAND_COUNT; operand++) {
		const cJSON *source =
			operand == TT_OPERAND_OK ? source_of_ok(document, object, probe) : object;
		const cJSON *node = tt_member(source, tt_operand_keys[operand]);
		struct tt_error cause;
		char number[32];
		const char *text = number;

		if (!node)
			continue;
		if (cJSON_IsNumber(node))
			snprintf(number, sizeof(number), "%.16g", node->valuedouble);
		else if (cJSON_IsBool(node))
			text = cJSON_IsTrue(node) ? "1" : "0";
		else if (tt_document_string(document, source, node->string, &text))
			return -EINVAL;
		if (tt_compile_operand(probe, operand, text, &cause))
			return blame_expression(document, node, &cause);
	}
	return 0;
}

static int read_label(const struct tt_document *document, const cJSON *object, const char *key,
		      char label[TT_MAX_LABEL])
{
	const char *text = NULL;
	int result = tt_document_string(document, object, key, &text);

	if (result || !text)
		return result;
	if (strlen(text) >= TT_MAX_LABEL)
		return tt_document_fail(document, tt_member(object, key),
					"\"%s\" may have at most %d characters", key,
					TT_MAX_LABEL - 1);
	strncpy(label, text, TT_MAX_LABEL);
	return 0;
}

static int read_spelling(const struct tt_document *document, const cJSON *object,
			 struct tt_spelling *spelling)
{
	if (!object)
		return 0;
	return tt_document_check_keys(document, object, "\"spelling\"", "strings from to ", "")
		?: tt_document_string(document, object, "strings", &spelling->strings)
		?: tt_document_string(document, object, "from", &spelling->from)
		?: tt_document_string(document, object, "to", &spelling->to);
}

/* Whatever looks like an expression counts as one, so that a slip is not taken for plain text. */
static bool is_expression(const char *name)
{
	return strpbrk(name, "([") ||
	       (!strncmp(name, "arg", 3) && name[3] >= '0' && name[3] <= '9');
}

static int read_name(const struct tt_document *document, const cJSON *object,
		     struct tt_probe *probe)
{
	struct tt_error cause;
	int result = tt_document_string(document, object, "name", &probe->name)
		?: read_label(document, object, "name_like", probe->spec.name_like)
		?: read_spelling(document, tt_member(object, "spelling"), &probe->spelling);

	if (probe->name)
		probe->spec.flags |= TT_PROBE_NAMED;
	if (result || !probe->name || !is_expression(probe->name))
		return result;
	if (tt_compile_attachment(probe, TT_TAKE(probe->name), &cause))
		return blame_expression(document, tt_member(object, "name"), &cause);
	if (probe->attachment.kind == TT_ATTACH_LIST)
		return tt_document_fail(document, tt_member(object, "name"),
					"a name cannot be a list");
	probe->spec.flags |= TT_PROBE_READS_NAME;
	return 0;
}

static int read_unprobed(const struct tt_document *document, const cJSON *object,
			 struct tt_probe *probe)
{
	const char *reason = NULL;
	int result = tt_document_string(document, object, "unprobed", &reason);

	if (result || !reason)
		return result;
	if (tt_member(object, "name") || tt_member(object, "table") || tt_member(object, "marker"))
		return tt_document_fail(document, tt_member(object, "unprobed"),
					"with \"unprobed\" a call is no op, so it cannot have a "
					"\"name\", \"table\" or \"marker\"");
	if (is_whole_file(object)) {
		probe->unprobed_file = reason;
		return tt_vector_push(&probe->symbols, "ops") ? tt_out_of_memory(document->error)
							      : 0;
	}
	probe->name = reason;
	probe->spec.flags |= TT_PROBE_UNPROBED;
	probe->needs_exit = false;
	return 0;
}

static int read_node(const struct tt_document *document, const cJSON *object,
		     struct tt_probe *probe)
{
	const char *node = NULL;
	struct tt_error cause;
	int result = tt_document_string(document, object, "node", &node);

	if (!result && node && tt_compile_second_string(probe, node, &cause))
		return blame_expression(document, tt_member(object, "node"), &cause);
	return result;
}

static int read_owners(const struct tt_document *document, const cJSON *object,
		       struct tt_probe_spec *spec)
{
	tt_strings owners = { 0 };
	int result = tt_document_strings(document, object, "yields_to", &owners);

	for (size_t i = 0; !result && i < owners.count; i++) {
		if (i < TT_MAX_OWNERS && strlen(owners.items[i]) < TT_MAX_LABEL)
			snprintf(spec->yields_to[i], TT_MAX_LABEL, "%s", owners.items[i]);
		else
			result = tt_document_fail(
				document, tt_member(object, "yields_to"),
				"\"yields_to\" may name %d spaces, of at most %d characters",
				TT_MAX_OWNERS, TT_MAX_LABEL - 1);
	}
	tt_vector_clear(&owners);
	return result;
}

static int read_memory(const struct tt_document *document, const cJSON *object,
		       struct tt_probe_spec *spec)
{
	int tier = 0, memory = 0;
	bool range = spec->flags & TT_PROBE_RANGE;
	int result = tt_document_choice(document, object, "tier", "request segment ", &tier)
		?: read_label(document, object, "space", spec->space)
		?: read_owners(document, object, spec)
 ?: tt_document_choice(document, object, "memory", "host pinned device managed ", &memory);

	if (result)
		return result;
	spec->tier = tier;
	spec->memory = memory;
	if (range &&
	    !(tt_probe_spec_has(spec, TT_OPERAND_ID) && tt_probe_spec_has(spec, TT_OPERAND_SIZE)))
		return tt_document_fail(document, object, "a range needs both \"id\" and \"size\"");
	if (spec->event == TT_EVENT_FREE && tt_probe_spec_is_late(spec, TT_OPERAND_ID))
		return tt_document_fail(
			document, tt_member(object, "id"),
			"a free's \"id\" must be known at the entry: it cannot use ret or after()");
	return 0;
}

static int read_flags(const struct tt_document *document, const cJSON *object,
		      struct tt_probe_spec *spec)
{
	static const struct {
		const char *key;
		enum tt_probe_spec_flag flag;
	} flags[] = {
		{ "range", TT_PROBE_RANGE },   { "counted", TT_PROBE_COUNTED },
		{ "guess", TT_PROBE_GUESS },   { "push", TT_PROBE_PUSH },
		{ "pop", TT_PROBE_POP },       { "marker", TT_PROBE_MARKER },
		{ "before", TT_PROBE_BEFORE },
	};

	for (size_t i = 0; i < TT_ARRAY_SIZE(flags); i++) {
		bool set = false;

		if (tt_document_flag(document, object, flags[i].key, &set))
			return -EINVAL;
		spec->flags |= set ? flags[i].flag : 0;
	}
	return 0;
}

static int read_work(const struct tt_document *document, const cJSON *object,
		     struct tt_probe *probe)
{
	const char *handles = NULL;
	struct tt_error cause;
	int work = 0;
	int result = tt_document_choice(document, object, "work",
					"other kernel copy fill graph host ", &work)
			     ?: tt_document_string(document, object, "waits_for", &handles);

	probe->spec.work = work;
	if (result || !handles)
		return result;
	if (tt_compile_attachment(probe, handles, &cause))
		return blame_expression(document, tt_member(object, "waits_for"), &cause);
	if (probe->attachment.kind != TT_ATTACH_LIST)
		return tt_document_fail(document, tt_member(object, "waits_for"),
					"\"waits_for\" must be list(POINTER, COUNT)");
	probe->spec.flags |= TT_PROBE_READS_HANDLES;
	return 0;
}

int tt_probe_read(const struct tt_document *document, const cJSON *object, struct tt_probe *probe)
{
	int result = read_event(document, object, probe)
		?: tt_document_strings(document, object, locator_key(object), &probe->symbols)
		?: tt_locator_read(document, object, &probe->locator)
		?: tt_document_flag(document, object, "switch", &probe->switches)
		?: tt_document_strings(document, object, "modules", &probe->modules)
		?: tt_document_strings(document, object, "unless", &probe->unless)
		?: tt_document_string(document, object, "group", &probe->group)
		?: tt_document_flag(document, defaults_of(document), "optional", &probe->optional)
?: tt_document_flag(document, object, "optional", &probe->optional)
?: read_flags(document, object, &probe->spec)
		?: tt_document_flag(document, object, "tail_callee", &probe->tail_callee)
		?: tt_document_flag(document, object, "innermost", &probe->innermost)
		?: read_operands(document, object, probe)
		?: read_name(document, object, probe) ?: read_node(document, object, probe)
		?: read_unprobed(document, object, probe)
		?: tt_name_table_read(document, object, probe)
		?: read_work(document, object, probe)
?: read_memory(document, object, &probe->spec);

	if (!result && probe->spec.flags & TT_PROBE_MARKER) {
		probe->needs_exit = false;
		if (probe->spec.late)
			return tt_document_fail(
				document, object,
				"a marker has no exit: it cannot use ret or after()");
	}
	if (probe->spec.late)
		probe->needs_exit = true;
	probe->usdt = tt_member(object, "usdt");
	if (!result && probe->usdt && probe->needs_exit)
		return tt_document_fail(
			document, object,
			"a static probe is an instant: it cannot be a span, or use ret or after()");
	return result;
}

void tt_probe_clear(struct tt_probe *probe)
{
	tt_vector_clear(&probe->symbols);
	tt_vector_clear(&probe->modules);
	tt_vector_clear(&probe->unless);
	tt_vector_clear(&probe->locator.layouts);
	tt_vector_clear(&probe->table.entries);
}
