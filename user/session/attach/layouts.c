/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "session/attach/layouts.h"

#include "capture/scripts.h"

static int apply(struct tt_tracer *tracer, const struct tt_tracee *tracee, uint32_t number)
{
	const struct tt_probe *probe = &tracer->catalog->probes.items[number];
	const tt_script *layout = &probe->tensors.layout;
	int script = tt_capture_add_script(tracer->capture, layout->items, layout->count);
	int result = 0;

	/* Without room, the tensors stay unknown. */
	if (script < 0 ||
	    tt_capture_set_layout(tracer->capture, tracee->number, probe->spec.pack, script))
		return 0;
	tt_vector_each(type, &probe->table.entries) {
		struct tt_table_entry_item item = { type->key, tracee->number, number };

		result = result
				 ?: tt_sink_put(&tracer->sink, TT_ITEM_TABLE_ENTRY, &item,
						type->name);
	}
	return result;
}

int tt_layouts_apply(struct tt_tracer *tracer, const struct tt_tracee *tracee,
		     const struct tt_plan *plan)
{
	tt_vector_each(gap, &plan->gaps)
		if (gap->kind == TT_GAP_CHOSEN && !tracer->sample_only &&
		    tracer->catalog->probes.items[gap->probe].spec.event == TT_EVENT_TENSOR)
			return apply(tracer, tracee, gap->probe);
	return 0;
}

void tt_layouts_forget(struct tt_tracer *tracer, const struct tt_tracee *tracee)
{
	for (tt_pack_set left = tracer->capture ? tracee->packs : 0; left; left &= left - 1)
		tt_capture_set_layout(tracer->capture, tracee->number, __builtin_ctzll(left), 0);
}
