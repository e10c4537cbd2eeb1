/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "analysis/labels/ranges.h"

static struct tt_label_list *obtain(struct tt_map *lists, uint64_t key)
{
	struct tt_label_list *list = tt_map_obtain(lists, key, sizeof(*list));

	if (list && TAILQ_EMPTY(&list->ranges))
		TAILQ_INIT(&list->ranges);
	return list;
}

static void remove_if_empty(struct tt_map *lists, struct tt_label_list *list)
{
	if (TAILQ_EMPTY(&list->ranges))
		tt_map_remove(lists, list);
}

int tt_label_lists_add(struct tt_label_lists *lists, uint64_t key, struct tt_label_range *range)
{
	const struct tt_label_range *newest = tt_label_newest(&lists->peers, key);
	bool nests = !range->anonymous && !range->silent;

	range->lists = lists;
	range->peers = obtain(&lists->peers, key);
	if (!range->peers)
		return -ENOMEM;
	range->thread = nests ? obtain(&lists->threads, range->tid) : NULL;
	if (nests && !range->thread) {
		remove_if_empty(&lists->peers, range->peers);
		return -ENOMEM;
	}
	range->peers->mixed |= newest && newest->name != range->name;
	TAILQ_INSERT_TAIL(&range->peers->ranges, range, among_peers);
	if (range->thread)
		TAILQ_INSERT_TAIL(&range->thread->ranges, range, in_thread);
	return 0;
}

void tt_label_lists_remove(struct tt_label_range *range)
{
	TAILQ_REMOVE(&range->peers->ranges, range, among_peers);
	remove_if_empty(&range->lists->peers, range->peers);
	if (!range->thread)
		return;
	TAILQ_REMOVE(&range->thread->ranges, range, in_thread);
	remove_if_empty(&range->lists->threads, range->thread);
}

struct tt_label_range *tt_label_newest(const struct tt_map *lists, uint64_t key)
{
	struct tt_label_list *list = tt_map_find(lists, key);

	return list ? TAILQ_LAST(&list->ranges, tt_label_head) : NULL;
}

struct tt_label_range *tt_label_outer(const struct tt_label_range *range)
{
	return range->thread ? TAILQ_PREV(range, tt_label_head, in_thread) : NULL;
}
