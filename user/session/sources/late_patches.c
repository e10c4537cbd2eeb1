/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "session/sources/late_patches.h"

#include "session/attach/patches.h"

static int look(struct tt_tracer *tracer, struct tt_tracee *tracee)
{
	tt_cleanup(tt_mappings_clear) tt_mappings mappings = { 0 };

	if (!tracee->links.count || tt_mappings_read(tracee->pid, &mappings, NULL))
		return 0;
	return tt_note_later_patches(tracer, tracee, &mappings);
}

static int look_at_all(struct tt_source_state *state)
{
	int result = 0;

	tt_map_each(struct tt_tracee, tracee, state->tracer->tracees)
		result = result ?: look(state->tracer, tracee);
	return result;
}

const struct tt_source_type tt_late_patches_source = {
	.poll[TT_POLL_WITHDRAWAL] = look_at_all,
	.poll[TT_POLL_SHUT] = look_at_all,
};
