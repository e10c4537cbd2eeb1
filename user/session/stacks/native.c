/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "session/stacks/native.h"

#include "session/attach/cover.h"

static int pass_on_troubles(struct tt_tracer *tracer)
{
	const char *trouble;
	int result = 0;

	while (!result && (trouble = tt_images_next_trouble(&tracer->unwinder.images)))
		result = tt_stacker_note(&tracer->stacker, trouble);
	return result;
}

/* Under Python frames, the interpreter's own and those beyond them would only repeat the story. */
int tt_native_intern(struct tt_tracer *tracer, const struct tt_native_stack *native,
		     uint32_t *stack)
{
	struct tt_named_frame frames[TT_MAX_NATIVE_FRAMES];
	size_t count = 0;

	for (; count < native->count && !(*stack && native->frames[count].interpreter); count++) {
		const struct tt_native_frame *frame = &native->frames[count];

		frames[count] = (struct tt_named_frame){ frame->source->function,
							 frame->source->file, frame->source->line,
							 frame->own ? TT_FRAME_OWN : 0 };
	}
	return pass_on_troubles(tracer)
		       ?: tt_stacker_intern(&tracer->stacker, frames, count, stack);
}

int tt_native_add_frames(struct tt_tracer *tracer, const struct tt_record *record, uint32_t *stack)
{
	struct tt_snapshot snapshot = {
		.time = record->time,
		.instruction = record->values[TT_NATIVE_INSTRUCTION],
		.stack_pointer = record->values[TT_NATIVE_STACK_POINTER],
		.frame_pointer = record->values[TT_NATIVE_FRAME_POINTER],
		.start = record->values[TT_NATIVE_START],
		.bytes = record->values + TT_NATIVE_VALUES,
		.size = record->attached,
	};
	struct tt_native_stack native;

	tt_unwind(&tracer->unwinder, record->process, &snapshot, &native);
	return tt_native_intern(tracer, &native, stack);
}

void tt_native_confess(struct tt_tracer *tracer)
{
	if (tt_capture_skipped_stacks(tracer->capture))
		tt_cover_warn(tracer, "events came too fast for each to get a native stack; "
				      "the rest are counted in rows without a site");
}
