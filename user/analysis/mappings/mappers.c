/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "analysis/mappings/mappers.h"

#include "analysis/core/reducer.h"
#include "base/pattern.h"

struct mapper_names {
	struct tt_names interpreters; /* patterns for their files */
	struct tt_names heap_functions;
};

TT_ANALYSIS_STATE(mappers, struct mapper_names, names_of);

bool tt_is_interpreter_call(const struct tt_analysis *analysis, uint32_t stack, bool unsure)
{
	const struct tt_names *patterns = &names_of(analysis)->interpreters;
	struct tt_frame frames[TT_MAX_STACK_DEPTH];
	struct tt_stack view = tt_stacks_view(&analysis->stacks, stack, frames);
	const struct tt_code_file *module = NULL;

	/* The first module after that of the call, unless the C library is linked into it. */
	for (size_t i = 0; i < view.count && !frames[i].python; i++)
		if (frames[i].module && (!module || module == frames->module))
			module = frames[i].module;
	if (!module)
		return unsure;
	for (uint32_t i = 1; i <= patterns->by_number.count; i++)
		if (tt_pattern_match(tt_names_text(patterns, i), basename(module->path), NULL))
			return true;
	return unsure && module == frames->module;
}

static bool is_inside(const struct tt_thread *thread, enum tt_event event, uint64_t frame)
{
	for (size_t depth = thread ? thread->calls.count : 0; depth--;) {
		const struct tt_call *call = &thread->calls.items[depth];
		const struct tt_probe_spec *spec = &call->known->spec;

		if (spec->event == event && call->frame > frame && !call->lingering &&
		    !call->transparent &&
		    (event == TT_EVENT_HEAP_ALLOC || !(spec->flags & TT_PROBE_HELPER)))
			return true;
	}
	return false;
}

/* A free has no exit probe, so it is never an open call. Its first in a thread maps an arena. */
static bool shows_heap_function(const struct tt_analysis *analysis, uint32_t stack)
{
	struct tt_frame frames[TT_MAX_STACK_DEPTH];
	struct tt_stack view = tt_stacks_view(&analysis->stacks, stack, frames);

	for (size_t i = 0; i < view.count && !frames[i].python; i++)
		if (tt_names_find(&names_of(analysis)->heap_functions, frames[i].function,
				  strlen(frames[i].function)))
			return true;
	return false;
}

enum tt_mapper tt_mapper_of(const struct tt_hit *hit, uint32_t stack)
{
	const struct tt_thread *thread = tt_map_find(&hit->process->threads, hit->record->thread);
	uint64_t frame = hit->record->frame;

	if (is_inside(thread, TT_EVENT_ALLOC, frame) || is_inside(thread, TT_EVENT_FREE, frame))
		return TT_MAPPER_RUNTIME;
	if (is_inside(hit->thread, TT_EVENT_HEAP_ALLOC, frame) ||
	    shows_heap_function(hit->analysis, stack))
		return TT_MAPPER_MALLOC;
	return TT_MAPPER_PROGRAM;
}

static int put_name(const struct tt_input *input)
{
	const struct tt_mapper_name_item *item = input->data;
	struct mapper_names *names = names_of(input->analysis);
	int number =
		tt_names_add_within(item->of_heap ? &names->heap_functions : &names->interpreters,
				    input->text, strlen(input->text), TT_MAX_RECIPES);

	return TT_MIN(number, 0);
}

static void destroy(struct tt_analysis *analysis)
{
	tt_names_clear(&names_of(analysis)->interpreters);
	tt_names_clear(&names_of(analysis)->heap_functions);
}

const struct tt_reducer tt_mappers_reducer = {
	.items[TT_ITEM_MAPPER_NAME] = put_name,
	.destroy = destroy,
};
