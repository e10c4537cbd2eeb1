/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "analysis/core/definitions.h"

#include <stdio.h>

#include "analysis/core/stream.h"

#define MAX_HOOKS 4096 /* of one site */

static bool is_sound_spec(const struct tt_probe_spec *spec)
{
	if (spec->event >= TT_EVENT_COUNT || spec->tier >= TT_TIER_COUNT ||
	    spec->memory >= TT_MEMORY_KIND_COUNT || spec->work >= TT_WORK_COUNT ||
	    !memchr(spec->space, 0, TT_MAX_LABEL) || !memchr(spec->name_like, 0, TT_MAX_LABEL))
		return false;
	for (size_t i = 0; i < TT_MAX_OWNERS; i++)
		if (!memchr(spec->yields_to[i], 0, TT_MAX_LABEL))
			return false;
	for (enum tt_operand operand = 0; operand < TT_OPERAND_COUNT; operand++)
		if (spec->operands[operand].first + spec->operands[operand].count > TT_MAX_STEPS)
			return false;
	return true;
}

static int number_space(struct tt_analysis *analysis, enum tt_tier tier, const char *label)
{
	char name[TT_MAX_LABEL + 8];
	int length = snprintf(name, sizeof(name), "%u %s", tier, label);

	return tt_names_add(&analysis->spaces, name, length);
}

/* Work on a device yields to whoever hands out its segments. */
static int number_owners(struct tt_analysis *analysis, struct tt_known_spec *known)
{
	const struct tt_probe_spec *spec = &known->spec;
	bool has_tier = spec->event == TT_EVENT_ALLOC || spec->event == TT_EVENT_FREE;

	for (size_t i = 0; i < TT_MAX_OWNERS && *spec->yields_to[i]; i++) {
		int owner = number_space(analysis, has_tier ? spec->tier : TT_TIER_SEGMENT,
					 spec->yields_to[i]);

		if (owner < 0)
			return owner;
		known->owners[i] = owner;
	}
	return 0;
}

static uint8_t bare_value(const struct tt_probe_spec *spec, enum tt_operand operand)
{
	size_t step = spec->operands[operand].first;

	if (spec->operands[operand].count != 1 || spec->codes[step] != TT_CODE_VALUE ||
	    (uint64_t)spec->arguments[step] >= TT_MAX_VALUES)
		return TT_NOT_BARE;
	return spec->arguments[step];
}

int tt_definitions_put_spec(struct tt_analysis *analysis, const struct tt_item *item)
{
	const struct tt_probe_spec_item *data = item->data;
	struct tt_known_spec *known;
	int space;

	if (data->number > UINT32_MAX || !is_sound_spec(&data->spec) ||
	    tt_map_find(&analysis->specs, data->number))
		return -EBADMSG;
	space = number_space(analysis, data->spec.tier, data->spec.space);
	if (space < 0)
		return -ENOMEM;
	known = tt_map_obtain(&analysis->specs, data->number, sizeof(*known));
	if (!known)
		return -ENOMEM;
	known->spec = data->spec;
	known->number = data->number;
	known->fields = tt_coverage_with_pairings(tt_probe_spec_fields(&data->spec));
	known->space = space;
	for (enum tt_operand operand = 0; operand < TT_OPERAND_COUNT; operand++)
		known->bare[operand] = bare_value(&known->spec, operand);
	return number_owners(analysis, known);
}

static bool is_sound_hook(const struct tt_hook *hook)
{
	for (unsigned int index = 0; index < TT_MAX_VALUES; index++)
		if (hook->slots[index] >= TT_MAX_VALUES && hook->slots[index] != TT_NO_SLOT)
			return false;
	return hook->flags & (TT_HOOK_ENTRY | TT_HOOK_EXIT);
}

int tt_definitions_put_hook(struct tt_analysis *analysis, const struct tt_item *item)
{
	const struct tt_hook_item *data = item->data;
	const struct tt_known_spec *known = tt_map_find(&analysis->specs, data->hook.spec);
	struct tt_known_site *site;
	int op = 0;

	if (!known || data->site > TT_LAST_SITE || !is_sound_hook(&data->hook))
		return -EBADMSG;
	if (item->text && (known->spec.event == TT_EVENT_OP || known->spec.flags & TT_PROBE_NAMED))
		op = tt_names_add(&analysis->ops.names, item->text, strlen(item->text));
	site = op < 0 ? NULL : tt_map_obtain(&analysis->sites, data->site, sizeof(*site));
	if (!site)
		return -ENOMEM;
	if (site->hooks.count == MAX_HOOKS)
		return -EBADMSG;
	site->emulated = data->emulated;
	site->beyond_ops |= known->spec.event != TT_EVENT_OP;
	site->collects |= tt_event_is_collected(known->spec.event);
	if (data->hook.flags & TT_HOOK_ENTRY) {
		site->enters = true;
		site->marks |= known->spec.flags & TT_PROBE_MARKER;
		site->catches |= known->spec.event == TT_EVENT_CATCH;
	}
	return tt_vector_push(&site->hooks, (struct tt_site_hook){ known, data->hook, op });
}
