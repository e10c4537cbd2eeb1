/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "target/process_watch.h"

#include "base/clock.h"

struct entry {
	uint64_t round; /* the last in which it was listed */
	bool unchanged;
};

void tt_process_watch_open(struct tt_process_watch *watch)
{
	*watch = (struct tt_process_watch){ 0 };
	tt_sideband_open(&watch->sideband);
}

static int on_mapped(void *context, const struct tt_mapped *mapped)
{
	struct tt_process_watch *watch = context;
	struct entry *entry = tt_map_find(&watch->known, mapped->pid);

	if (entry)
		entry->unchanged = false;
	return 0;
}

void tt_process_watch_drain(struct tt_process_watch *watch)
{
	bool complete;

	tt_sideband_read(&watch->sideband, tt_now(), on_mapped, watch, &complete);
	watch->may_have_missed |= !complete;
}

/* A forked child maps nothing, so only the list of processes tells of it. */
int tt_process_watch_take(struct tt_process_watch *watch, bool all, tt_pids *pids)
{
	tt_pids listed = { 0 };
	int result;

	tt_process_watch_drain(watch);
	watch->round++;
	result = tt_process_list(&listed);
	for (size_t i = 0; !result && i < listed.count; i++) {
		struct entry *entry = tt_map_obtain(&watch->known, listed.items[i], sizeof(*entry));

		if (!entry) {
			result = -ENOMEM;
			break;
		}
		if (all || !entry->unchanged)
			result = tt_vector_push(pids, listed.items[i]);
		*entry = (struct entry){ watch->round, !result };
	}
	tt_map_each(struct entry, entry, &watch->known)
		if (entry->round != watch->round)
			tt_map_remove(&watch->known, entry);
	tt_vector_clear(&listed);
	return result;
}

void tt_process_watch_close(struct tt_process_watch *watch)
{
	tt_sideband_close(&watch->sideband);
	tt_map_clear(&watch->known);
}
