/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "packs/language/probe_reader.h"

#include <ctype.h>
#include <stdio.h>

#include "packs/language/expression.h"
#include "packs/language/locator_reader.h"
#include "packs/language/python_call.h"
#include "packs/language/tensor_reader.h"

static bool names_no_function(const struct probe_reader *in)
{
	enum tt_event event = in->probe->spec.event;

	return tt_event_is_of_mapping(event) || event == TT_EVENT_TENSOR;
}

static const char *locator_key(const struct probe_reader *in)
{
	static const char *const keys[] = { "usdt",	 "class",    "refers_to",
					    "listed_as", "contains", "symbol" };

	if (names_no_function(in))
		return NULL;
	for (size_t i = 0; i < TT_ARRAY_SIZE(keys); i++)
		if (member(in, keys[i]))
			return keys[i];
	return member(in, "unprobed") && member(in, "modules") ? NULL : "symbol";
}

static int read_event(const struct probe_reader *in)
{
	char words[1024];
	size_t length = 0;
	int event = -1;

	for (size_t i = 0; i < TT_EVENT_COUNT; i++)
		length += snprintf(words + length, sizeof(words) - length, "%s ", tt_event_name(i));
	if (tt_document_choice(in->document, holder(in, "event"), "event", words, &event))
		return -EINVAL;
	if (event < 0)
		return fail(in, "event", "a probe needs the key \"event\", one of: %.*s",
			    (int)length - 1, words);
	in->probe->spec.event = event;
	in->probe->needs_exit = tt_events[event].span;
	return 0;
}

static const char *keys_of_locator(const struct probe_reader *in)
{
	if (member(in, "class"))
		return TT_CLASS_KEYS;
	return member(in, "listed_as") ? "slot " : "";
}

static int check_keys(const struct probe_reader *in)
{
	const struct tt_event_info *event = &tt_events[in->probe->spec.event];
	char required[128], allowed[512], what[64], key[32];

	snprintf(what, sizeof(what), "a probe of event \"%s\"", event->name);
	snprintf(required, sizeof(required), "%s event %s", locator_key(in) ?: "modules",
		 event->required);
	if (names_no_function(in))
		snprintf(required, sizeof(required), "event %s", event->required);
	for (const struct tt_scope *scope = in->scope; !scope->defaults; scope = scope->outer) {
		snprintf(allowed, sizeof(allowed), "%s%s" TT_COMMON_KEYS "%s%s", required,
			 event->allowed, keys_of_locator(in), scope == in->scope ? "" : "probes ");
		if (tt_document_check_keys(in->document, scope->object, what, "", allowed))
			return -EINVAL;
	}
	for (const char *rest = required; sscanf(rest, "%31s", key) == 1; rest += strlen(key) + 1)
		if (!member(in, key))
			return fail(in, key, "%s needs the key \"%s\"", what, key);
	return 0;
}

static int read_operand(const struct probe_reader *in, enum tt_operand operand)
{
	cJSON *node = member(in, tt_probe_keys[operand].name);
	struct tt_syntax syntax;
	struct tt_error cause;
	int result;

	/* Those of a tensor are run by BPF. */
	if (in->probe->spec.event == TT_EVENT_TENSOR)
		return 0;
	/* The pack's default test of success serves only the events that can fail. */
	if (!node ||
	    (operand == TT_OPERAND_OK && !strstr(tt_events[in->probe->spec.event].allowed, "ok ")))
		return 0;
	result = tt_reader_parse(in->reader, node, &syntax);
	if (!result && tt_compile_operand(in->probe, operand, syntax.root, &cause))
		return tt_reader_blame(in->reader, node, &cause);
	return result;
}

static int read_keys(const struct probe_reader *in)
{
	int result = 0;

	for (const struct tt_key *key = tt_probe_keys; !result && key->name; key++)
		result = key->type == TT_KEY_OPERAND
				 ? read_operand(in, key - tt_probe_keys)
				 : tt_reader_key(in->reader, holder(in, key->name), key, in->probe);
	return result;
}

static int read_attachment(const struct probe_reader *in, const char *key,
			   typeof(tt_compile_attachment) *compile)
{
	cJSON *node = member(in, key);
	struct tt_syntax syntax;
	struct tt_error cause;
	int result = node ? tt_reader_parse(in->reader, node, &syntax) : 0;

	if (node && !result && compile(in->probe, syntax.root, &cause))
		return tt_reader_blame(in->reader, node, &cause);
	return result;
}

/* Whatever looks like an expression counts as one, so that no mistake passes for plain text. */
static bool is_expression(const struct probe_reader *in, const char *name)
{
	return strpbrk(name, "([") ||
	       (!strncmp(name, "arg", 3) && isdigit((unsigned char)name[3])) ||
	       (in->reader->knows_names && tt_definition_find(&in->reader->definitions, name));
}

static int read_name(const struct probe_reader *in)
{
	struct tt_probe *probe = in->probe;
	int result;

	if (probe->name)
		probe->spec.flags |= TT_PROBE_NAMED;
	if (!probe->name || !is_expression(in, probe->name))
		return 0;
	probe->name = NULL;
	probe->spec.flags |= TT_PROBE_READS_NAME;
	result = read_attachment(in, "name", tt_compile_attachment);
	if (!result && probe->attachment.kind == TT_ATTACH_LIST)
		return fail(in, "name", "a name cannot be a list");
	return result;
}

static int read_group_name(const struct probe_reader *in)
{
	int result;

	if (in->probe->spec.event != TT_EVENT_COLLECTIVE)
		return 0;
	if (!in->probe->name)
		return fail(in, "name", "the \"name\" of a collective must be text");
	result = read_attachment(in, "group_name", tt_compile_attachment);
	if (!result && in->probe->attachment.kind > TT_ATTACH_SHORT_STRING)
		return fail(in, "group_name", "\"group_name\" must be str(...)");
	return result;
}

static int read_list(const struct probe_reader *in, const char *key)
{
	int result = read_attachment(in, key, tt_compile_attachment);

	if (result || !member(in, key))
		return result;
	if (in->probe->attachment.kind != TT_ATTACH_LIST)
		return fail(in, key, "\"%s\" must be list(POINTER, COUNT)", key);
	if (!strcmp(key, "waits_for"))
		in->probe->spec.flags |= TT_PROBE_READS_HANDLES;
	return 0;
}

static int read_unprobed(const struct probe_reader *in)
{
	struct tt_probe *probe = in->probe;
	const char *reason = NULL;
	int result = tt_document_string(in->document, holder(in, "unprobed"), "unprobed", &reason);

	if (!result && member(in, "expects") && !(reason && locator_key(in)))
		return fail(in, "expects", "\"expects\" needs \"unprobed\" and a function");
	if (result || !reason)
		return result;
	if (member(in, "name") || member(in, "table") || member(in, "marker"))
		return fail(in, "unprobed",
			    "with \"unprobed\" a call is no op, so it cannot have a "
			    "\"name\", \"table\" or \"marker\"");
	if (!locator_key(in)) {
		probe->unprobed_file = reason;
		return tt_vector_push(&probe->symbols, probe->spec.event ? "blocks" : "ops")
			       ? tt_out_of_memory(in->document->error)
			       : 0;
	}
	probe->name = reason;
	probe->spec.flags |= TT_PROBE_UNPROBED;
	probe->needs_exit = member(in, "expects");
	return 0;
}

/* Keys are strings because a JSON number cannot hold 64 bits. */
static bool parse_key(const char *text, uint64_t *key)
{
	char *end;

	errno = 0;
	*key = strtoull(text, &end, strncmp(text, "0x", 2) ? 10 : 16);
	return isdigit((unsigned char)*text) && !*end && !errno;
}

static int read_entries(const struct tt_document *document, const cJSON *object,
			struct tt_name_table *table)
{
	const cJSON *node;

	cJSON_ArrayForEach(node, object) {
		struct tt_name_table_entry entry = { 0 };

		if (!strcmp(node->string, "comment"))
			continue;
		if (!parse_key(node->string, &entry.key))
			return tt_document_fail(document, node,
						"a table has \"indexed_by\", or numbers for keys");
		tt_vector_each(earlier, &table->entries)
			if (earlier->key == entry.key)
				return tt_document_fail(document, node,
							"the table has this key already");
		if (tt_document_string(document, object, node->string, &entry.name))
			return -EINVAL;
		if (tt_vector_push(&table->entries, entry))
			return tt_out_of_memory(document->error);
	}
	return 0;
}

static int read_table(const struct probe_reader *in)
{
	const cJSON *table = member(in, "table");
	struct tt_probe *probe = in->probe;

	if (!table != !member(in, "key"))
		return fail(in, "", "\"table\" and \"key\" need each other");
	if (!table)
		return 0;
	if (member(in, "name"))
		return fail(in, "table", "a name comes from \"name\" or from \"table\", not both");
	if (!cJSON_IsObject(table))
		return fail(in, "table", "\"table\" must be an object, in braces");
	if (tt_probe_spec_is_late(&probe->spec, TT_OPERAND_KEY))
		return fail(in, "key", "a key is read at the entry: it cannot use ret or after()");
	probe->spec.flags |= TT_PROBE_NAMED;
	if (!tt_member(table, "indexed_by"))
		return read_entries(in->document, table, &probe->table);
	return tt_document_check_keys(in->document, table, "this table", "indexed_by ", "")
		       ?: tt_document_string(in->document, table, "indexed_by",
					     &probe->table.function);
}

static int read_owners(const struct probe_reader *in)
{
	tt_strings owners = { 0 };
	int result =
		tt_document_strings(in->document, holder(in, "yields_to"), "yields_to", &owners);

	for (size_t i = 0; !result && i < owners.count; i++) {
		if (i < TT_MAX_OWNERS && strlen(owners.items[i]) < TT_MAX_LABEL)
			snprintf(in->probe->spec.yields_to[i], TT_MAX_LABEL, "%s", owners.items[i]);
		else
			result = fail(in, "yields_to",
				      "\"yields_to\" may name %d spaces, of at most %d characters",
				      TT_MAX_OWNERS, TT_MAX_LABEL - 1);
	}
	tt_vector_clear(&owners);
	return result;
}

static int read_python_call(const struct probe_reader *in)
{
	struct tt_error cause;

	if (!in->probe->instance_of)
		return member(in, "inner_under")
			       ? fail(in, "inner_under", "\"inner_under\" needs \"instance_of\"")
			       : 0;
	return tt_compile_python_call(in->probe, &cause)
		       ? fail(in, "instance_of", "%s", cause.message)
		       : 0;
}

/* A copy between two places of the host waits for nothing, and a driver's own call says more. */
static bool may_wait_for_device(const struct probe_reader *in)
{
	const struct tt_probe_spec *spec = &in->probe->spec;
	const struct tt_values none = { 0 };
	uint64_t value;

	return spec->work == TT_WORK_COPY && member(in, "blocking") && !member(in, "yields_to") &&
	       (!tt_probe_spec_evaluate(spec, TT_OPERAND_BLOCKING, &none, &value) || value) &&
	       (!tt_probe_spec_evaluate(spec, TT_OPERAND_DIRECTION, &none, &value) ||
		value != TT_HOST_TO_HOST);
}

static enum tt_role role_of_probe(const struct probe_reader *in)
{
	switch (in->probe->spec.event) {
	case TT_EVENT_OP:
		/* These only tell of ops that run in other functions. */
		return in->probe->spec.flags & TT_PROBE_MARKER || member(in, "unprobed")
			       ? TT_ROLE_NONE
			       : TT_ROLE_OP;
	case TT_EVENT_STEP:
		/* A sample cannot tell which class of object the function is calling. */
		return in->probe->instance_of ? TT_ROLE_NONE : TT_ROLE_MODEL;
	case TT_EVENT_COMPILE:
		return TT_ROLE_COMPILE;
	case TT_EVENT_SYNC:
		return TT_ROLE_SYNC;
	case TT_EVENT_ENQUEUE:
		return may_wait_for_device(in) ? TT_ROLE_SYNC : TT_ROLE_NONE;
	default:
		return TT_ROLE_NONE;
	}
}

/* Decides whether the probe needs exits, and refuses keys that do not go together. */
static int finish(const struct probe_reader *in)
{
	struct tt_probe *probe = in->probe;
	const struct tt_probe_spec *spec = &probe->spec;
	bool marker = spec->flags & TT_PROBE_MARKER;

	probe->role = role_of_probe(in);
	probe->needs_exit = (probe->needs_exit && !marker) || spec->late;
	if (spec->flags & TT_PROBE_RANGE && !(member(in, "id") && member(in, "size")))
		return fail(in, "", "a range needs both \"id\" and \"size\"");
	if (spec->event == TT_EVENT_HEAP_FREE && (!member(in, "id") == !member(in, "arena")))
		return fail(in, "", "a \"heap_free\" needs either \"id\" or \"arena\"");
	if ((spec->event == TT_EVENT_HEAP_FREE && spec->late) ||
	    tt_probe_spec_is_late(spec, TT_OPERAND_OLD) ||
	    tt_probe_spec_is_late(spec, TT_OPERAND_OLD_SIZE))
		return fail(in, "old",
			    "what a call gives back to the heap must be known at its entry: it "
			    "cannot use ret or after()");
	if (spec->event == TT_EVENT_FREE && tt_probe_spec_is_late(spec, TT_OPERAND_ID))
		return fail(
			in, "id",
			"a free's \"id\" must be known at the entry: it cannot use ret or after()");
	if (marker && spec->late)
		return fail(in, "", "a marker has no exit: it cannot use ret or after()");
	if (probe->usdt && probe->needs_exit)
		return fail(
			in, "",
			"a static probe is an instant: it cannot be a span, or use ret or after()");
	return 0;
}

int tt_probe_read(struct tt_reader *reader, const struct tt_scope *scope, struct tt_probe *probe)
{
	const struct probe_reader in = { reader, reader->document, scope, probe };
	int result = read_event(&in) ?: check_keys(&in) ?: read_keys(&in) ?: tt_locator_read(&in);

	result = result ?: tt_spelling_read(&in) ?: read_name(&in);
	result = result ?: read_attachment(&in, "node", tt_compile_second_string);
	result = result ?: read_group_name(&in);
	result = result ?: read_unprobed(&in) ?: read_table(&in);
	result = result ?: read_list(&in, "waits_for") ?: read_list(&in, "offsets");
	result = result ?: tt_tensor_keys_read(reader, scope, probe);
	return result ?: read_owners(&in) ?: read_python_call(&in) ?: finish(&in);
}

static int check_role_keys(const struct probe_reader *in)
{
	static const char *const finders[] = { "symbol", "class", "refers_to", "pauses" };
	const struct tt_scope *scope = in->scope;
	char allowed[256], *end = allowed;
	size_t found = 0;

	for (const struct tt_key *key = tt_role_keys; key->name; key++)
		end = stpcpy(stpcpy(end, key->name), " ");
	stpcpy(end, "roles ");
	do {
		if (tt_document_check_keys(in->document, scope->object, "a role", "", allowed))
			return -EINVAL;
	} while ((scope = scope->outer));
	if (!member(in, "role"))
		return fail(in, "", "a role needs the key \"role\", one of: %.*s",
			    (int)strlen(tt_role_keys->choices) - 1, tt_role_keys->choices);
	for (size_t i = 0; i < TT_ARRAY_SIZE(finders); i++)
		found += !!member(in, finders[i]);
	if (found != 1)
		return fail(in, "",
			    "a role needs exactly one of \"symbol\", \"class\", \"refers_to\" and "
			    "\"pauses\"");
	if (!member(in, "class") && (member(in, "slot") || member(in, "subclasses")))
		return fail(in, "", "\"slot\" and \"subclasses\" need a \"class\"");
	return 0;
}

static int read_pauses(const struct probe_reader *in)
{
	if (!member(in, "pauses"))
		return 0;
	if (!cJSON_IsTrue(member(in, "pauses")))
		return fail(in, "pauses", "\"pauses\" must be true, without quotes, or left out");
	in->probe->locator.kind = TT_LOCATOR_PAUSE;
	return tt_vector_push(&in->probe->symbols, "*") ? tt_out_of_memory(in->document->error) : 0;
}

static int finish_role(const struct probe_reader *in)
{
	struct tt_probe *rule = in->probe;

	if (rule->python_files.count &&
	    (!member(in, "symbol") || member(in, "modules") || rule->role == TT_ROLE_OP ||
	     rule->place == TT_PLACE_OUTERMOST))
		return fail(
			in, "python",
			"a Python function is named by \"symbol\"; it has no \"modules\", is no "
			"\"op\", and its place cannot be \"outermost\"");
	if (rule->role != TT_ROLE_OP && (rule->name || rule->spelling.strings))
		return fail(in, "name", "only the role \"op\" has a \"name\" or a \"spelling\"");
	if (rule->name && is_expression(in, rule->name))
		return fail(in, "name",
			    "a sample has no arguments to read a name from; give it as text");
	rule->is_rule = true;
	return 0;
}

int tt_role_read(struct tt_reader *reader, const struct tt_scope *scope, struct tt_probe *rule)
{
	const struct probe_reader in = { reader, reader->document, scope, rule };
	int result = check_role_keys(&in);

	for (const struct tt_key *key = tt_role_keys; !result && key->name; key++)
		result = tt_reader_key(reader, holder(&in, key->name), key, rule);
	result = result ?: tt_locator_read(&in) ?: read_pauses(&in) ?: tt_spelling_read(&in);
	return result ?: finish_role(&in);
}
