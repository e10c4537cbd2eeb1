/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "session/attach/plan_cache.h"

#include <stdio.h>

#include "base/clock.h"
#include "base/files.h"
#include "capture/scripts.h"
#include "packs/planner/attach_plan.h"
#include "packs/planner/plan_sandbox.h"
#include "packs/tensors/site_script.h"

#define MAX_PLANS 16384

/* A file can make its parser fail as a short host would, so the tries of one plan have a limit. */
#define MAX_WASTED_NS (5 * TT_SECOND)

/* Those of some forty copies of a large runtime. Each container has a copy of its own. */
#define MAX_IDLE_SITES (1 << 18)

/* The list that @site belongs to, with room for it. Sites of one kind of link stand together. */
static struct tt_site_list *list_for(struct tt_cached_plan *cached,
				     const struct tt_attach_plan *wiring,
				     const struct tt_attach_site *site, uint32_t number, bool ops)
{
	struct tt_site_list *list = cached->lists.count ? tt_vector_last(&cached->lists) : NULL;

	if (list && list->switches == site->switches && list->notifies == site->recipe.notifies &&
	    list->ops == ops)
		return list;
	list = tt_vector_add(&cached->lists);
	if (!list)
		return NULL;
	list->first_site = number;
	list->switches = site->switches;
	list->notifies = site->recipe.notifies;
	list->ops = ops;
	list->semaphores = calloc(wiring->sites.count, sizeof(*list->semaphores));
	list->offsets = calloc(wiring->sites.count, sizeof(*list->offsets));
	list->recipes = calloc(wiring->sites.count, sizeof(*list->recipes));
	return list->offsets && list->semaphores && list->recipes ? list : NULL;
}

/* A page's copy, and perhaps a page table for it, unless the site before has brought them. */
static uint64_t bytes_for(const struct tt_site_list *list, uint64_t offset)
{
	uint64_t page = getpagesize(), table = page / sizeof(uint64_t) * page;
	uint64_t last = list->count ? list->offsets[list->count - 1] : UINT64_MAX;

	return page * ((offset / page != last / page) + (offset / table != last / table));
}

static int publish_site(struct tt_plan_cache *cache, struct tt_cached_plan *cached,
			const struct tt_attach_plan *wiring, const struct tt_attach_site *site,
			bool ops)
{
	struct tt_hook_item item = { .site = cache->site_count++, .emulated = site->emulated };
	struct tt_site_list *list = list_for(cached, wiring, site, item.site, ops);
	int recipe = list ? tt_capture_add_recipe(cache->capture, &site->recipe) : -ENOMEM;
	int result = 0;

	if (recipe < 0)
		return recipe;
	/* The linker's page goes in whatever memory is left. */
	list->bytes += list->notifies ? 0 : bytes_for(list, site->offset);
	list->offsets[list->count] = site->offset;
	list->semaphores[list->count] = site->semaphore;
	list->recipes[list->count++] = recipe;
	for (size_t i = 0; !result && i < site->hook_count; i++) {
		const struct tt_attach_hook *wired = &wiring->hooks.items[site->first_hook + i];

		item.hook = wired->hook;
		result = tt_sink_put(cache->sink, TT_ITEM_HOOK, &item,
				     tt_names_text(&cached->plan.names, wired->name));
		if (!result && tt_jump_is_readable(&wired->point->jump))
			result = tt_vector_push(
				&cached->jumps,
				(struct tt_cached_jump){ item.site, item.hook.spec, wired->point });
	}
	return result;
}

static bool serves_only_ops(const struct tt_catalog *catalog, const struct tt_attach_plan *wiring,
			    const struct tt_attach_site *site)
{
	for (size_t i = 0; i < site->hook_count; i++) {
		uint32_t probe = wiring->hooks.items[site->first_hook + i].hook.spec;

		if (catalog->probes.items[probe].spec.event != TT_EVENT_OP)
			return false;
	}
	return true;
}

static int add_script(struct tt_plan_cache *cache, const struct tt_catalog *catalog,
		      const struct tt_plan *plan, const struct tt_attach_plan *wiring,
		      struct tt_attach_site *site)
{
	tt_cleanup(tt_script_clear) tt_script script = { 0 };
	bool rationed = true;
	int result = 0;

	for (size_t i = 0; !result && i < site->hook_count; i++) {
		const struct tt_attach_hook *wired = &wiring->hooks.items[site->first_hook + i];
		size_t before = script.count;

		result = tt_site_script_add(&script, catalog, plan, wired->function, wired->point);
		if (script.count > before)
			rationed &= tt_site_script_is_rationed(catalog, plan, wired->function);
	}
	if (result || !script.count)
		return result;
	/* Without room for its script, a call still counts, and its inputs are unknown. */
	result = tt_capture_add_script(cache->capture, script.items, script.count);
	site->recipe.script = TT_MAX(result, 0);
	site->recipe.rationed = rationed;
	return 0;
}

static int publish(struct tt_plan_cache *cache, struct tt_cached_plan *cached,
		   const struct tt_catalog *catalog)
{
	tt_cleanup(tt_attach_plan_clear) struct tt_attach_plan wiring = { 0 };
	int result = tt_attach_plan_make(catalog, &cached->plan, &wiring);

	if (wiring.sites.count > TT_LAST_SITE - cache->site_count)
		return -E2BIG;
	tt_vector_each(site, &wiring.sites)
		result = result ?: add_script(cache, catalog, &cached->plan, &wiring, site);
	/* Ops get links of their own, so that they can be suspended. */
	for (int ops = false; ops <= true; ops++)
		tt_vector_each(site, &wiring.sites)
			if (!result && ops == serves_only_ops(catalog, &wiring, site))
				result = publish_site(cache, cached, &wiring, site, ops);
	return result;
}

static void clear_lists(struct tt_cached_plan *cached)
{
	tt_vector_each(list, &cached->lists) {
		free(list->offsets);
		free(list->semaphores);
		free(list->recipes);
	}
	tt_vector_clear(&cached->lists);
	tt_vector_clear(&cached->jumps);
}

static int make_linkable(struct tt_plan_cache *cache, struct tt_cached_plan *cached,
			 const struct tt_catalog *catalog)
{
	int result = cache->capture ? publish(cache, cached, catalog) : 0;

	if (!result)
		return 0;
	clear_lists(cached);
	if (result == -E2BIG)
		return tt_fail(&cached->failure, result, "the session has no room for more probes");
	return tt_fail(&cached->failure, result, "%s",
		       result == -EBADMSG ? "its plan is unsound" : strerror(-result));
}

bool tt_is_transient(int failure)
{
	switch (-failure) {
	case EAGAIN:
	case ECHILD: /* as when the kernel kills the parser for memory */
	case EINTR:
	case EIO:
	case EMFILE:
	case ENFILE:
	case ENOBUFS:
	case ENOMEM:
	case ESRCH:
	case ESTALE:
		return true;
	default:
		return false;
	}
}

static int build(struct tt_plan_cache *cache, struct tt_cached_plan *cached, int file,
		 const struct tt_plan_request *request)
{
	uint64_t start = tt_now();
	int unplanned, result;

	cached->of_destinations = request->destinations.count;
	*cached->failure.message = '\0';
	unplanned = tt_plan_in_sandbox(file, request, &cached->plan, &cached->failure);
	result = unplanned ?: make_linkable(cache, cached, request->catalog);
	cached->try_again = false;
	if (!result)
		return 0;
	cached->wasted_ns += tt_now() - start;
	cached->try_again = tt_is_transient(result) && cached->wasted_ns < MAX_WASTED_NS;
	if (unplanned || cached->try_again)
		tt_plan_clear(&cached->plan);
	return unplanned || result == -E2BIG || result == -EBADMSG ? 0 : result;
}

static int intern(struct tt_plan_cache *cache, const void *key, size_t size)
{
	if (cache->keys.by_number.count == MAX_PLANS)
		return (int)tt_names_find(&cache->keys, key, size) ?: -EDQUOT;
	return tt_names_add(&cache->keys, key, size);
}

/* A file that is rewritten in place must not inherit the sites of its old content. */
static int key_of(struct tt_plan_cache *cache, int file, const struct tt_plan_request *request)
{
	const tt_plan_destinations *wanted = &request->destinations;
	int list = wanted->count
			   ? intern(cache, wanted->items, wanted->count * sizeof(*wanted->items))
			   : 0;
	struct tt_content_key content;
	int result = list < 0 ? list : tt_content_key_of(file, &content);
	char key[1024];

	if (result)
		return result;
	snprintf(key, sizeof(key), "%s %d %s %u %d %s %s", content.text, list,
		 request->pack ? request->pack->name : "", request->probe,
		 request->module.executable, request->module.file, request->import ?: "");
	return intern(cache, key, strlen(key));
}

int tt_plan_cache_get(struct tt_plan_cache *cache, int file, const struct tt_plan_request *request,
		      const struct tt_cached_plan **out)
{
	int key = key_of(cache, file, request);
	struct tt_cached_plan *cached;

	if (key < 0)
		return key;
	*out = cached = tt_map_find(&cache->by_key, key);
	if (cached && !cached->try_again)
		return 0;
	*out = cached = tt_map_obtain(&cache->by_key, key, sizeof(*cached));
	return cached ? build(cache, cached, file, request) : -ENOMEM;
}

bool tt_plan_cache_is_bloated(const struct tt_plan_cache *cache)
{
	return cache->site_count > MAX_IDLE_SITES + cache->linked_sites ||
	       cache->keys.by_number.count >= MAX_PLANS;
}

void tt_plan_cache_clear(struct tt_plan_cache *cache)
{
	tt_map_each(struct tt_cached_plan, cached, &cache->by_key) {
		tt_plan_clear(&cached->plan);
		clear_lists(cached);
	}
	tt_map_clear(&cache->by_key);
	tt_names_clear(&cache->keys);
}
