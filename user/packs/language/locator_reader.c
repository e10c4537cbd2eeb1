/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "packs/language/locator_reader.h"

#include "arch/system_calls.h"

#define MAX_SLOTS 4096

static bool is_below(const cJSON *node, unsigned long limit)
{
	return cJSON_IsNumber(node) && node->valuedouble == node->valueint && node->valueint >= 0 &&
	       (unsigned long)node->valueint < limit;
}

static int read_layout(const struct tt_document *document, const cJSON *node,
		       struct tt_locator *locator)
{
	char *end;
	unsigned long length = strtoul(node->string, &end, 10);

	if (*end || length > MAX_SLOTS || !is_below(node, length))
		return tt_document_fail(
			document, node,
			"a layout is a vtable's length and a slot below it, as in \"8\": 5");
	tt_vector_each(layout, &locator->layouts)
		if (layout->length == length)
			return tt_document_fail(document, node, "this length is given twice");
	return tt_vector_push(&locator->layouts, (struct tt_layout){ length, node->valueint });
}

/* Such a probe names no function, and what it reads is fixed. */
static int read_system_calls(const struct probe_reader *in)
{
	struct tt_probe *probe = in->probe;

	if (member(in, "when") || member(in, "tail_callee"))
		return fail(in, "when",
			    "a probe of system calls has no \"when\" or \"tail_callee\"");
	probe->fetch_count = probe->spec.event == TT_EVENT_MAPPING_END ? TT_SYSTEM_CALL_VALUES : 1;
	for (uint8_t i = 0; i < probe->fetch_count; i++)
		probe->fetches[i] = (struct tt_fetch){ .base = TT_BASE_ARGUMENT, .argument = i };
	probe->usdt = true;
	return tt_vector_push(&probe->symbols, "the system calls that map memory");
}

int tt_locator_read(const struct probe_reader *in)
{
	struct tt_locator *locator = &in->probe->locator;
	const cJSON *slot = member(in, "slot");
	int result = 0;

	if (tt_event_is_of_mapping(in->probe->spec.event))
		return read_system_calls(in);
	in->probe->usdt = member(in, "usdt");
	if (member(in, "refers_to"))
		locator->kind = TT_LOCATOR_STRING;
	if (member(in, "contains") && in->probe->spec.event != TT_EVENT_OTHER_HEAP)
		return fail(in, "contains",
			    "\"contains\" finds no function, so it serves only an \"other_heap\"");
	if (member(in, "contains"))
		locator->kind = TT_LOCATOR_TEXT;
	if (!member(in, "class") && !member(in, "listed_as"))
		return 0;
	locator->kind = member(in, "class") ? TT_LOCATOR_CLASS : TT_LOCATOR_TABLE;
	if (is_below(slot, MAX_SLOTS))
		return tt_vector_push(&locator->layouts, (struct tt_layout){ 0, slot->valueint });
	if (locator->kind == TT_LOCATOR_TABLE)
		return fail(in, "slot", "\"listed_as\" needs a \"slot\", which is a number");
	for (const cJSON *node = cJSON_IsObject(slot) ? slot->child : NULL; node && !result;
	     node = node->next)
		if (strcmp(node->string, "comment") != 0)
			result = read_layout(in->document, node, locator);
	if (result || locator->layouts.count)
		return result;
	return fail(in, "slot",
		    "a \"class\" needs a \"slot\": a number, or one for each length of its vtable");
}

int tt_spelling_read(const struct probe_reader *in)
{
	struct tt_spelling *spelling = &in->probe->spelling;
	const cJSON *object = member(in, "spelling");

	if (!object)
		return 0;
	return tt_document_check_keys(in->document, object, "\"spelling\"", "strings from to ", "")
		?: tt_document_string(in->document, object, "strings", &spelling->strings)
		?: tt_document_string(in->document, object, "from", &spelling->from)
		?: tt_document_string(in->document, object, "to", &spelling->to);
}
