/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "packs/planner/attach_plan.h"

#include "base/fields.h"
#include "binary/elf/usdt.h"

struct use {
	const struct tt_plan_point *point;
	const struct tt_plan_function *function;
	const char *arguments; /* of a static probe; else NULL */
};

static int compare_uses(const void *first, const void *second)
{
	const struct use *a = first, *b = second;
	int order = TT_COMPARE(a->point->offset, b->point->offset);

	order = order ?: TT_COMPARE(a->point->condition, b->point->condition);
	order = order ?: TT_COMPARE(a->function->probe, b->function->probe);
	return order ?: TT_COMPARE(a->point->flags, b->point->flags);
}

static int compare_sites(const void *first, const void *second)
{
	const struct tt_attach_site *a = first, *b = second;
	int order = TT_COMPARE(a->switches, b->switches);

	order = order ?: TT_COMPARE(a->recipe.notifies, b->recipe.notifies);
	order = order ?: TT_COMPARE(b->offset / getpagesize(), a->offset / getpagesize());
	order = order ?: TT_COMPARE(a->enters, b->enters);
	return order ?: TT_COMPARE(a->offset, b->offset);
}

static uint8_t add_fetch(struct tt_recipe *recipe, const struct tt_fetch *fetch)
{
	for (uint8_t slot = 0; slot < recipe->count; slot++)
		if (!memcmp(&recipe->fetches[slot], fetch, sizeof(*fetch)))
			return slot;
	if (recipe->count == TT_MAX_VALUES)
		return TT_NO_SLOT;
	recipe->fetches[recipe->count] = *fetch;
	if (fetch->base == TT_BASE_PYTHON_CALL && !recipe->python_call)
		recipe->python_call = recipe->count + 1;
	recipe->keeps |= fetch->tag != 0;
	return recipe->count++;
}

static uint8_t add_value(struct tt_recipe *recipe, const struct tt_hook *hook,
			 const struct tt_plan_point *point, struct tt_fetch fetch, uint32_t tag)
{
	bool enters = hook->flags & TT_HOOK_ENTRY, exits = hook->flags & TT_HOOK_EXIT;

	if (fetch.base == TT_BASE_ARGUMENT && fetch.argument < TT_ARGUMENT_REGISTERS &&
	    point->arguments[fetch.argument]) {
		fetch.base = TT_BASE_REGISTER;
		fetch.argument = point->arguments[fetch.argument] - 1;
		return add_fetch(recipe, &fetch);
	}
	if (fetch.base == TT_BASE_ARGUMENT || fetch.base == TT_BASE_PYTHON_CALL)
		return enters ? add_fetch(recipe, &fetch) : TT_NO_SLOT;
	if (enters && !exits && fetch.base == TT_BASE_KEPT)
		add_fetch(recipe, &(struct tt_fetch){ .base = TT_BASE_ARGUMENT,
						      .argument = fetch.argument,
						      .tag = tag });
	if (enters || (hook->flags & TT_HOOK_LEAVES))
		return TT_NO_SLOT;
	if (fetch.base == TT_BASE_KEPT)
		fetch.tag = tag;
	return add_fetch(recipe, &fetch);
}

static struct tt_fetch place_result(struct tt_fetch fetch, const struct tt_plan_point *point)
{
	if (fetch.base == TT_BASE_KEPT && fetch.loads && point->stored)
		return (struct tt_fetch){ .base = TT_BASE_REGISTER, .argument = point->stored - 1 };
	if (fetch.base == TT_BASE_RETURN && point->returns_zero)
		return (struct tt_fetch){ .base = TT_BASE_CONSTANT };
	if (fetch.base == TT_BASE_RETURN && point->result) {
		fetch.base = point->narrow ? TT_BASE_HALF_REGISTER : TT_BASE_REGISTER;
		fetch.argument = point->result - 1;
	}
	return fetch;
}

static uint8_t add_usdt_value(struct tt_recipe *recipe, const char *arguments,
			      struct tt_fetch fetch)
{
	return tt_usdt_fetch(arguments, &fetch) ? add_fetch(recipe, &fetch) : TT_NO_SLOT;
}

static void add_attachment(struct tt_recipe *recipe, struct tt_hook *hook,
			   struct tt_attachment attachment)
{
	attachment.pointer = hook->slots[attachment.pointer];
	attachment.count = attachment.kind == TT_ATTACH_LIST ? hook->slots[attachment.count] : 0;
	attachment.second =
		attachment.kind == TT_ATTACH_TWO_STRINGS ? hook->slots[attachment.second] : 0;
	if (attachment.pointer == TT_NO_SLOT || attachment.count == TT_NO_SLOT)
		return;
	if (!recipe->attachment.kind)
		recipe->attachment = attachment;
	if (!memcmp(&recipe->attachment, &attachment, sizeof(attachment)))
		hook->flags |= TT_HOOK_ATTACHMENT;
}

static enum tt_stack_need stack_need(const struct tt_probe_spec *spec)
{
	if (tt_probe_spec_has(spec, TT_OPERAND_BLOCKING))
		return TT_STACK_RARE;
	return tt_events[spec->event].stack[spec->tier];
}

/* BPF tells a second free, or a failure, by the identity, where that is one value as it stands. */
static void add_identity(struct tt_recipe *recipe, const struct tt_hook *hook,
			 const struct tt_probe_spec *spec)
{
	size_t step = spec->operands[TT_OPERAND_ID].first;
	uint8_t slot;

	if ((spec->event != TT_EVENT_ALLOC && spec->event != TT_EVENT_FREE) ||
	    spec->operands[TT_OPERAND_ID].count != 1 || spec->codes[step] != TT_CODE_VALUE)
		return;
	slot = hook->slots[spec->arguments[step]];
	if (slot == TT_NO_SLOT)
		return;
	*(spec->event == TT_EVENT_ALLOC ? &recipe->made : &recipe->freed) = slot + 1;
	recipe->tier = spec->tier;
}

/* @members are those of one of the probe's values. False if an offset is not known. */
static bool place_members(struct tt_fetch *fetch, const uint8_t *members,
			  const struct tt_plan_function *function)
{
	for (size_t load = 0; load < TT_MAX_LOADS; load++) {
		if (!members[load])
			continue;
		if (!(function->found_members & TT_BIT(members[load] - 1)) ||
		    __builtin_add_overflow(fetch->offsets[load],
					   function->members[members[load] - 1],
					   &fetch->offsets[load]))
			return false;
	}
	return true;
}

static struct tt_hook make_hook(struct tt_recipe *recipe, const struct tt_probe *probe,
				const struct use *use)
{
	struct tt_hook hook = { .spec = use->function->probe, .flags = use->point->flags };

	memset(hook.slots, TT_NO_SLOT, sizeof(hook.slots));
	for (size_t i = 0; i < probe->fetch_count; i++) {
		struct tt_fetch fetch = probe->fetches[i];
		uint32_t tag = hook.spec * TT_MAX_VALUES + i + 1;

		if (!place_members(&fetch, probe->members[i], use->function))
			continue;
		if (use->arguments)
			hook.slots[i] = add_usdt_value(recipe, use->arguments, fetch);
		else
			hook.slots[i] = add_value(recipe, &hook, use->point,
						  place_result(fetch, use->point), tag);
	}
	if (probe->attachment.kind)
		add_attachment(recipe, &hook, probe->attachment);
	add_identity(recipe, &hook, &probe->spec);
	recipe->notifies |= probe->spec.event == TT_EVENT_LIBRARY;
	recipe->before |= !!(probe->spec.flags & TT_PROBE_BEFORE);
	if (probe->spec.event == TT_EVENT_MAPPING_BEGIN && !hook.slots[0])
		recipe->stack_for = TT_MAPPING_CALLS;
	recipe->late |= tt_event_is_collected(probe->spec.event);
	/* A site that means several things is hit as often as the most frequent of them. */
	if (hook.flags & TT_HOOK_ENTRY && recipe->stack != TT_STACK_ALWAYS &&
	    (recipe->stack != TT_STACK_FREQUENT || stack_need(&probe->spec) == TT_STACK_ALWAYS))
		recipe->stack = stack_need(&probe->spec) ?: recipe->stack;
	return hook;
}

static int add_use(struct tt_attach_plan *attach, const struct tt_catalog *catalog,
		   const struct use *use)
{
	const struct tt_plan_point *point = use->point;
	struct tt_attach_site *site = attach->sites.count ? tt_vector_last(&attach->sites) : NULL;
	struct tt_attach_hook entry = {
		.name = point->flags & TT_HOOK_ENTRY ? use->function->name : 0,
		.point = point,
		.function = use->function,
	};

	if (!site || site->offset != point->offset || site->recipe.condition != point->condition) {
		site = tt_vector_add(&attach->sites);
		if (!site)
			return -ENOMEM;
		site->offset = point->offset;
		site->emulated = point->emulated;
		site->first_hook = attach->hooks.count;
		site->recipe.depth = point->depth;
		site->recipe.anchor = point->anchor;
		site->recipe.condition = point->condition;
		site->recipe.heap = true;
	}
	site->recipe.heap &=
		tt_probe_spec_fields(&catalog->probes.items[use->function->probe].spec) ==
		TT_HEAP_FIELD;
	if (tt_jump_is_readable(&point->jump))
		site->recipe.jump = point->jump.source;
	site->enters |= point->flags & TT_HOOK_ENTRY;
	site->switches |= catalog->probes.items[use->function->probe].switches;
	site->semaphore = site->semaphore ?: point->semaphore;
	site->hook_count++;
	entry.hook = make_hook(&site->recipe, &catalog->probes.items[use->function->probe], use);
	return tt_vector_push(&attach->hooks, entry);
}

int tt_attach_plan_make(const struct tt_catalog *catalog, const struct tt_plan *plan,
			struct tt_attach_plan *attach)
{
	tt_autofree struct use *uses = calloc(plan->points.count + 1, sizeof(*uses));
	size_t count = 0;

	if (!uses)
		return -ENOMEM;
	tt_vector_each(function, &plan->functions) {
		struct use use = { .function = function };

		if (function->arguments)
			use.arguments = tt_names_text(&plan->names, function->arguments);
		for (size_t i = 0; i < function->point_count; i++) {
			use.point = &plan->points.items[function->first_point + i];
			uses[count++] = use;
		}
	}
	qsort(uses, count, sizeof(*uses), compare_uses);

	/* Functions of one probe that share a tail share one hook there. */
	for (size_t i = 0; i < count; i++)
		if ((!i || compare_uses(&uses[i - 1], &uses[i])) &&
		    add_use(attach, catalog, &uses[i]))
			return -ENOMEM;
	tt_vector_sort(&attach->sites, compare_sites);
	return 0;
}

void tt_attach_plan_clear(struct tt_attach_plan *attach)
{
	tt_vector_clear(&attach->sites);
	tt_vector_clear(&attach->hooks);
}
