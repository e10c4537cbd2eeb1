/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "packs/language/tensor_reader.h"

#include "packs/tensors/compiler.h"

#define MAX_RULES 64
#define MAX_WORDS 32
#define MAX_OFFSET (1 << 24)

/* The pack's defaults are for calls, and not for tensors. */
static const cJSON *holder(const struct tt_scope *scope, const char *key)
{
	while (!scope->defaults && !tt_member(scope->object, key))
		scope = scope->outer;
	return scope->defaults ? NULL : scope->object;
}

static cJSON *member(const struct tt_scope *scope, const char *key)
{
	return tt_member(holder(scope, key), key);
}

static int add(const struct tt_reader *reader, tt_script *script, enum tt_action action,
	       int32_t number)
{
	return tt_script_add(script, action, number) ? tt_out_of_memory(reader->document->error)
						     : 0;
}

/* Does nothing without a @node. */
static int compile(struct tt_reader *reader, cJSON *node, enum tt_script_place place,
		   tt_script *script)
{
	struct tt_syntax syntax;
	struct tt_error cause;
	int result = node ? tt_reader_parse(reader, node, &syntax) : 0;

	if (node && !result && tt_script_compile(script, syntax.root, place, &cause))
		return tt_reader_blame(reader, node, &cause);
	return result;
}

static int read_loop(struct tt_reader *reader, const cJSON *loop, tt_script *script)
{
	cJSON *end = tt_member(loop, "end");
	int result = tt_document_check_keys(reader->document, loop, "a list of inputs",
					    "count each ", "end ")
			     ?: compile(reader, tt_member(loop, "count"), TT_AT_ENTRY, script);
	size_t counted = script->count, start;

	result = result ?: add(reader, script, TT_DO_COUNT, 0);
	if (end)
		result = result ?: compile(reader, end, TT_AT_ENTRY, script)
				?: add(reader, script, TT_DO_UNTIL, 0);
	start = script->count;
	result = result ?: compile(reader, tt_member(loop, "each"), TT_IN_LOOP, script);
	result = result ?: add(reader, script, TT_DO_INPUT, 0);
	result = result ?: add(reader, script, TT_DO_NEXT, -(int32_t)(script->count + 1 - start));
	if (result)
		return result;
	tt_script_land(script, counted);
	tt_script_land(script, start - 1);
	return 0;
}

static int read_inputs(struct tt_reader *reader, cJSON *node, tt_script *script)
{
	cJSON *element;
	int result = 0;

	if (cJSON_IsObject(node))
		return read_loop(reader, node, script);
	if (node && !cJSON_IsArray(node))
		return compile(reader, node, TT_AT_ENTRY, script)
			       ?: add(reader, script, TT_DO_INPUT, 0);
	cJSON_ArrayForEach(element, node) {
		/* A message names the key of what it blames. */
		element->string = element->string ?: strdup("inputs");
		if (!element->string)
			return tt_out_of_memory(reader->document->error);
		result = result ?: read_inputs(reader, element, script);
	}
	return result;
}

static bool is_up_to(const cJSON *node, int most)
{
	return cJSON_IsNumber(node) && node->valuedouble == node->valueint && node->valueint >= 0 &&
	       node->valueint <= most;
}

static int read_words(const struct tt_document *document, const cJSON *node, uint8_t *words)
{
	if (node && !is_up_to(node, MAX_WORDS))
		return tt_document_fail(document, node, "\"%s\" must be a number from 0 to %d",
					node->string, MAX_WORDS);
	*words = node ? node->valueint : *words;
	return 0;
}

static int read_rule(struct tt_reader *reader, const cJSON *object, struct tt_signature *signature)
{
	const struct tt_document *document = reader->document;
	struct tt_parameter_rule *rule;

	if (signature->rules.count == MAX_RULES)
		return tt_document_fail(document, object, "a signature may have %d \"parameters\"",
					MAX_RULES);
	rule = tt_vector_add(&signature->rules);
	if (!rule)
		return tt_out_of_memory(document->error);
	rule->words = !tt_member(object, "floats");
	return tt_document_check_keys(document, object, "a parameter", "type ",
				      "words floats inputs ")
		?: tt_document_strings(document, object, "type", &rule->types)
		?: read_words(document, tt_member(object, "words"), &rule->words)
		?: read_words(document, tt_member(object, "floats"), &rule->floats)
		?: read_inputs(reader, tt_member(object, "inputs"), &rule->inputs);
}

static int read_signature(struct tt_reader *reader, const cJSON *object,
			  struct tt_signature *signature)
{
	const struct tt_document *document = reader->document;
	const cJSON *rules = tt_member(object, "parameters"), *rule;
	int result = tt_document_check_keys(document, object, "\"signature\"", "parameters ",
					    "results in_registers ");

	result = result ?: tt_document_string(document, object, "results", &signature->results);
	result = result
			 ?: tt_document_strings(document, object, "in_registers",
						&signature->in_registers);
	if (!result && (!cJSON_IsArray(rules) || !rules->child))
		return tt_document_fail(document, rules,
					"\"parameters\" must be a list of at least one object");
	cJSON_ArrayForEach(rule, rules)
		result = result ?: read_rule(reader, rule, signature);
	return result;
}

static int read_places(struct tt_reader *reader, const struct tt_scope *scope,
		       struct tt_probe *probe)
{
	struct tt_tensor_scripts *scripts = &probe->tensors;
	const cJSON *signature = member(scope, "signature");
	cJSON *inputs = member(scope, "inputs"), *output = member(scope, "output");
	int result;

	if (signature && inputs)
		return tt_document_fail(
			reader->document, signature,
			"inputs come from \"inputs\" or from \"signature\", not both");
	if (!signature && !inputs) {
		const cJSON *stray = output ?: member(scope, "heavy") ?: member(scope, "inputs_when");

		return stray ? tt_document_fail(reader->document, stray,
						"\"%s\" needs \"inputs\" or \"signature\"",
						stray->string)
			     : 0;
	}
	if (probe->usdt)
		return tt_document_fail(reader->document, inputs ?: signature,
					"a static probe has no inputs");
	scripts->has_inputs = true;
	scripts->output_at_exit = output && !(probe->spec.flags & TT_PROBE_MARKER);
	result = signature ? read_signature(reader, signature, &scripts->signature)
			   : read_inputs(reader, inputs, &scripts->inputs);
	return result ?: compile(reader, member(scope, "inputs_when"), TT_AT_ENTRY, &scripts->when)
		      ?: compile(reader, member(scope, "heavy"), TT_AT_ENTRY, &scripts->heavy)
		      ?: compile(reader, output, scripts->output_at_exit ? TT_AT_EXIT : TT_AT_ENTRY,
				 &scripts->output);
}

static int read_accessors(const struct tt_document *document, const cJSON *object,
			  struct tt_probe *probe)
{
	const char *advice = "\"accessors\" gives an offset, or a list of them, for each function";
	const cJSON *function;

	if (object && !cJSON_IsObject(object))
		return tt_document_fail(document, object, "%s", advice);
	cJSON_ArrayForEach(function, object) {
		bool many = cJSON_IsArray(function);

		if (!strcmp(function->string, "comment"))
			continue;
		for (const cJSON *offset = many ? function->child : function; offset;
		     offset = many ? offset->next : NULL) {
			struct tt_accessor accessor = { function->string, offset->valueint };

			if (!is_up_to(offset, MAX_OFFSET))
				return tt_document_fail(document, offset, "%s", advice);
			if (tt_vector_push(&probe->tensors.accessors, accessor))
				return tt_out_of_memory(document->error);
		}
	}
	return 0;
}

/* One read of all that the layout loads from the tensor itself costs less than a read of each. */
static int add_window(const struct tt_reader *reader, const tt_script *body, tt_script *script)
{
	int64_t start = INT32_MAX, end = INT32_MIN;

	tt_vector_each(load, body) {
		if (load->action != TT_DO_MEMBER)
			continue;
		start = TT_MIN(start, load->number);
		end = TT_MAX(end, (int64_t)load->number + load->bits / 8);
	}
	if (start > end)
		return 0;
	return add(reader, script, TT_DO_TENSOR, (int32_t)start)
		       ?: add(reader, script, TT_DO_WINDOW, TT_MIN(end - start, TT_TENSOR_WINDOW));
}

static int read_layout(struct tt_reader *reader, const struct tt_scope *scope,
		       struct tt_probe *probe)
{
	static const struct {
		const char *key;
		enum tt_action action;
	} parts[] = { { "when", TT_DO_PRESENT },      { "ok", TT_DO_CHECK },
		      { "key", TT_DO_TYPE },	      { "rank", TT_DO_RANK },
		      { "elements", TT_DO_ELEMENTS }, { "data", TT_DO_DATA },
		      { "on_host", TT_DO_ON_HOST },   { "sizes", TT_DO_SIZES } };
	tt_cleanup(tt_script_clear) tt_script body = { 0 };
	tt_script *script = &probe->tensors.layout;
	bool reversed = false;
	int result = tt_document_flag(reader->document, holder(scope, "reversed"), "reversed",
				      &reversed);

	for (size_t i = 0; !result && i < TT_ARRAY_SIZE(parts); i++) {
		cJSON *node = member(scope, parts[i].key);

		if (node)
			result = compile(reader, node, TT_IN_LAYOUT, &body)
					 ?: add(reader, &body, parts[i].action, 0);
	}
	if (result)
		return result;
	tt_vector_last(&body)->number = reversed ? TT_TENSOR_IS_REVERSED : 0;
	probe->optional = true;
	if (add(reader, script, TT_DO_LAYOUT, (int32_t)(probe - reader->catalog->probes.items)) ||
	    add_window(reader, &body, script) || tt_script_append(script, &body, 0) ||
	    tt_vector_push(&probe->symbols, "the layout of tensors"))
		return tt_out_of_memory(reader->document->error);
	return read_accessors(reader->document, member(scope, "accessors"), probe);
}

int tt_tensor_keys_read(struct tt_reader *reader, const struct tt_scope *scope,
			struct tt_probe *probe)
{
	return probe->spec.event == TT_EVENT_TENSOR ? read_layout(reader, scope, probe)
						    : read_places(reader, scope, probe);
}
