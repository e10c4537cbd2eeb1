/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "session/sources/sources.h"

#include "session/sources/cpu_limits.h"
#include "session/sources/late_patches.h"
#include "session/sources/mappings.h"
#include "session/sources/peers.h"
#include "session/sources/resident.h"
#include "session/sources/rss.h"
#include "session/sources/thread_dump.h"

/* In the order of polling. */
static const struct tt_source_type *const all[] = {
	&tt_thread_dump_source, &tt_rss_source,		 &tt_cpu_limits_source, &tt_mappings_source,
	&tt_resident_source,	&tt_late_patches_source, &tt_peers_source,
};

struct tt_sources {
	struct tt_source_state states[TT_ARRAY_SIZE(all)];
};

struct tt_sources *tt_sources_new(struct tt_tracer *tracer, const struct tt_analysis *analysis)
{
	struct tt_sources *sources = calloc(1, sizeof(*sources));

	for (size_t i = 0; sources && i < TT_ARRAY_SIZE(all); i++) {
		struct tt_source_state *state = &sources->states[i];

		*state = (struct tt_source_state){ .tracer = tracer, .analysis = analysis };
		if (all[i]->own_size && !(state->own = calloc(1, all[i]->own_size)))
			tt_sources_free(&sources);
	}
	return sources;
}

void tt_sources_free(struct tt_sources **sources)
{
	for (size_t i = 0; *sources && i < TT_ARRAY_SIZE(all); i++) {
		void *own = (*sources)->states[i].own;

		if (own && all[i]->clear)
			all[i]->clear(own);
		free(own);
	}
	tt_free(sources);
}

int tt_sources_poll(struct tt_sources *sources, enum tt_poll moment)
{
	bool is_of_window = moment == TT_POLL_EDGE || moment == TT_POLL_ROUND;
	int result = 0;

	for (size_t i = 0; !result && i < TT_ARRAY_SIZE(all); i++) {
		struct tt_source_state *state = &sources->states[i];

		if (all[i]->poll[moment] && !(is_of_window && state->tracer->ended_at))
			result = all[i]->poll[moment](state);
	}
	return result;
}

void tt_sources_forget(struct tt_sources *sources, uint32_t process)
{
	for (size_t i = 0; i < TT_ARRAY_SIZE(all); i++) {
		void *kept = tt_map_find(&sources->states[i].processes, process);

		if (kept && all[i]->clear_process)
			all[i]->clear_process(kept);
		if (kept)
			tt_map_remove(&sources->states[i].processes, kept);
	}
}
