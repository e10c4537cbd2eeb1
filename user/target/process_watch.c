/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "target/process_watch.h"

#include "base/clock.h"

struct entry {
	uint64_t round; /* the last in which it was listed */
	bool unchanged;
};

void tt_process_watch_open(struct tt_process_watch *census)
{
	*census = (struct tt_process_watch){ 0 };
	tt_sideband_open(&census->sideband);
}

static int on_mapped(void *context, const struct tt_mapped *mapped)
{
	struct tt_process_watch *census = context;
	struct entry *entry = tt_map_find(&census->known, mapped->pid);

	if (entry)
		entry->unchanged = false;
	return 0;
}

void tt_process_watch_heed(struct tt_process_watch *census)
{
	bool complete;

	tt_sideband_read(&census->sideband, tt_now(), on_mapped, census, &complete);
	census->in_doubt |= !complete;
}

/* A forked child maps nothing, so only the listing tells of it. */
int tt_process_watch_take(struct tt_process_watch *census, bool all, tt_pids *pids)
{
	tt_pids listed = { 0 };
	int result;

	tt_process_watch_heed(census);
	census->round++;
	result = tt_process_list(&listed);
	for (size_t i = 0; !result && i < listed.count; i++) {
		struct entry *entry =
			tt_map_obtain(&census->known, listed.items[i], sizeof(*entry));

		if (!entry) {
			result = -ENOMEM;
			break;
		}
		if (all || !entry->unchanged)
			result = tt_vector_push(pids, listed.items[i]);
		*entry = (struct entry){ census->round, !result };
	}
	tt_map_each(struct entry, entry, &census->known)
		if (entry->round != census->round)
			tt_map_remove(&census->known, entry);
	tt_vector_clear(&listed);
	return result;
}

void tt_process_watch_close(struct tt_process_watch *census)
{
	tt_sideband_close(&census->sideband);
	tt_map_clear(&census->known);
}
