/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "analysis/core/definitions.h"

#include <stdio.h>

#include "model/report.h"

#define MAX_HOOKS 4096 /* of one site */

uint32_t tt_fields_with_pairings(uint32_t fields)
{
	for (const struct tt_tier_fields *tier = tt_tier_fields;
	     tier < tt_tier_fields + TT_TIER_COUNT; tier++)
		if (fields & (TT_BIT(tier->allocations) | TT_BIT(tier->frees)))
			fields |= TT_BIT(tier->pairing);
	return fields;
}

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

static int number_space(struct tt_definitions *definitions, enum tt_tier tier, const char *label)
{
	char name[TT_MAX_LABEL + 8];
	int length = snprintf(name, sizeof(name), "%u %s", tier, label);

	return tt_names_add(&definitions->spaces, name, length);
}

/* Work on a device yields to whoever hands out its segments. */
static int number_owners(struct tt_definitions *definitions, struct tt_known_spec *known)
{
	const struct tt_probe_spec *spec = &known->spec;
	bool has_tier = spec->event == TT_EVENT_ALLOC || spec->event == TT_EVENT_FREE;

	for (size_t i = 0; i < TT_MAX_OWNERS && *spec->yields_to[i]; i++) {
		int owner = number_space(definitions, has_tier ? spec->tier : TT_TIER_SEGMENT,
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

int tt_definitions_add_spec(struct tt_definitions *definitions,
			    const struct tt_probe_spec_item *data)
{
	struct tt_known_spec *known;
	int space;

	if (data->number > UINT32_MAX || !is_sound_spec(&data->spec) ||
	    tt_map_find(&definitions->specs, data->number))
		return -EBADMSG;
	space = number_space(definitions, data->spec.tier, data->spec.space);
	if (space < 0)
		return -ENOMEM;
	known = tt_map_obtain(&definitions->specs, data->number, sizeof(*known));
	if (!known)
		return -ENOMEM;
	known->spec = data->spec;
	known->number = data->number;
	known->fields = tt_fields_with_pairings(tt_probe_spec_fields(&data->spec));
	known->space = space;
	definitions->with_heap |= tt_events[known->spec.event].heap;
	for (enum tt_operand operand = 0; operand < TT_OPERAND_COUNT; operand++)
		known->bare[operand] = bare_value(&known->spec, operand);
	return number_owners(definitions, known);
}

static bool is_sound_hook(const struct tt_hook *hook)
{
	for (unsigned int index = 0; index < TT_MAX_VALUES; index++)
		if (hook->slots[index] >= TT_MAX_VALUES && hook->slots[index] != TT_NO_SLOT)
			return false;
	return hook->flags & (TT_HOOK_ENTRY | TT_HOOK_EXIT);
}

int tt_definitions_add_hook(struct tt_definitions *definitions, const struct tt_hook_item *data,
			    const char *name, struct tt_names *op_names)
{
	const struct tt_known_spec *known = tt_map_find(&definitions->specs, data->hook.spec);
	struct tt_known_site *site;
	int op = 0;

	if (!known || data->site > TT_LAST_SITE || !is_sound_hook(&data->hook))
		return -EBADMSG;
	if (name && (known->spec.event == TT_EVENT_OP || known->spec.flags & TT_PROBE_NAMED))
		op = tt_names_add(op_names, name, strlen(name));
	site = op < 0 ? NULL : tt_map_obtain(&definitions->sites, data->site, sizeof(*site));
	if (!site)
		return -ENOMEM;
	site->emulated = data->emulated;
	site->beyond_ops |= known->spec.event != TT_EVENT_OP;
	if (tt_events[known->spec.event].heap) {
		site->heap = site->heap ?: calloc(1, sizeof(*site));
		site = site->heap;
		if (!site)
			return -ENOMEM;
	}
	if (site->hooks.count == MAX_HOOKS)
		return -EBADMSG;
	site->collects |= tt_event_is_collected(known->spec.event);
	site->exits |= !!(data->hook.flags & TT_HOOK_EXIT);
	if (data->hook.flags & TT_HOOK_ENTRY) {
		site->enters = true;
		site->marks |= known->spec.flags & TT_PROBE_MARKER;
		site->catches |= known->spec.event == TT_EVENT_CATCH;
	}
	return tt_vector_push(&site->hooks, (struct tt_site_hook){ known, data->hook, op });
}

const struct tt_known_site *tt_definitions_site(struct tt_definitions *definitions, uint32_t number)
{
	const struct tt_known_site **recent = &definitions->recent[number % TT_RECENT_SITES];

	if (!*recent || tt_map_key(*recent) != number)
		*recent = tt_map_find(&definitions->sites, number);
	return *recent;
}

void tt_definitions_clear(struct tt_definitions *definitions)
{
	tt_map_each(struct tt_known_site, site, &definitions->sites) {
		if (site->heap)
			tt_vector_clear(&site->heap->hooks);
		free(site->heap);
		tt_vector_clear(&site->hooks);
	}
	tt_map_clear(&definitions->sites);
	tt_map_clear(&definitions->specs);
	tt_names_clear(&definitions->spaces);
}
