/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Counts references. A retain takes effect at its exit: until then its caller holds one anyway. */
#include "analysis/core/reducer.h"
#include "analysis/memory/memory.h"

static bool is_inner_layer(const struct tt_thread *thread, const struct tt_call *call, uint64_t id)
{
	const struct tt_call *outer = call;
	uint64_t outer_id;

	while ((outer = tt_call_outer(thread, outer, TT_EVENT_RETAIN)))
		if (outer->known->space == call->known->space &&
		    (!tt_call_evaluate(outer, TT_OPERAND_ID, &outer_id) || outer_id == id))
			return true;
	return false;
}

/* As with any view, a block from before the window gets no reference: its count is unknown. */
static int map_view(const struct tt_hit *hit, const struct tt_call *call, struct tt_space *space,
		    uint64_t id)
{
	uint64_t start, length = tt_call_value(call, TT_OPERAND_SIZE);
	int result;

	if (!tt_call_evaluate(call, TT_OPERAND_START, &start) || !length ||
	    !tt_pairing_live_block(&space->pairing, id))
		return 0;
	result = tt_ranges_add_view(&space->ranges, start, length, id)
			 ?: tt_pairing_retain(&space->pairing, id);
	tt_memory_recount(hit->process, space);
	return result;
}

static int exit_retain(const struct tt_hit *hit, struct tt_call *call)
{
	struct tt_space *space = tt_memory_space(hit->process, call->known);
	uint64_t id;

	if (!space)
		return -ENOMEM;
	if (!tt_call_succeeded(call))
		return 0;
	if (!tt_call_evaluate(call, TT_OPERAND_ID, &id)) {
		tt_pairing_void(&space->pairing);
		tt_memory_infer_frees(hit->process, space->tier,
				      "some retains did not show their object, which is then taken "
				      "to be freed too early");
		return 0;
	}
	if (!id || is_inner_layer(hit->thread, call, id))
		return 0;
	if (tt_probe_spec_has(&call->known->spec, TT_OPERAND_START))
		return map_view(hit, call, space, id);
	return tt_pairing_retain(&space->pairing, id);
}

const struct tt_reducer tt_retains_reducer = {
	.calls = { { TT_ON(RETAIN), .exit = exit_retain } },
};
