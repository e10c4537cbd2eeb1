/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "analysis/core/stacks.h"

#define HAS_STACK TT_BIT(31)

struct tt_known_frame {
	uint32_t caller, line, flags;
	uint32_t function, file;
	uint32_t role, module;
	uint64_t address;
};

int tt_stacks_add_frame(struct tt_stacks *stacks, const struct tt_frame_item *data,
			const char *text)
{
	const char *end = strchrnul(text, '\n');
	const char *path = *end ? end + 1 : end;
	int function, file;

	/* A caller comes before its callee, so the tree has no cycle. */
	if (data->caller >= data->number || data->number >= TT_MAX_FRAMES ||
	    data->role >= TT_ROLE_COUNT)
		return -EBADMSG;
	/* Past the limit, a frame is known but nameless. */
	function = tt_names_add_within(&stacks->texts, text, end - text, TT_MAX_ORIGINS);
	file = tt_names_add_within(&stacks->texts, path, strlen(path), TT_MAX_ORIGINS);
	if (function < 0 || file < 0 || tt_vector_extend(&stacks->frames, data->number + 1))
		return -ENOMEM;
	stacks->frames.items[data->number] =
		(struct tt_known_frame){ data->caller, data->line, data->flags,	 function,
					 file,	       data->role, data->module, data->address };
	return 0;
}

int tt_stacks_add_module(struct tt_stacks *stacks, uint32_t number, const char *text)
{
	const char *end = strchr(text, '\n');
	int build_id, path;

	if (!number || !end)
		return -EBADMSG;
	if (number >= TT_MAX_MODULES)
		return 0;
	build_id = tt_names_add_within(&stacks->texts, text, end - text, TT_MAX_ORIGINS);
	path = tt_names_add_within(&stacks->texts, end + 1, strlen(end + 1), TT_MAX_ORIGINS);
	if (build_id < 0 || path < 0 || tt_vector_extend(&stacks->modules, number + 1))
		return -ENOMEM;
	stacks->modules.items[number] =
		(struct tt_code_file){ tt_names_text(&stacks->texts, path),
				       tt_names_text(&stacks->texts, build_id) };
	return 0;
}

int tt_stacks_add_note(struct tt_stacks *stacks, const char *text)
{
	return tt_names_add_within(&stacks->notes, text, strlen(text), TT_MAX_ROWS) < 0 ? -ENOMEM
											: 0;
}

uint32_t tt_stacks_origin(struct tt_stacks *stacks, uint32_t op, uint32_t stack)
{
	uint64_t key = (uint64_t)op << 32 | stack;
	uint32_t *number = stack ? tt_map_find(&stacks->origin_numbers, key) : &op;

	if (number)
		return *number;
	stacks->out_of_origins = stacks->origins.count == TT_MAX_ORIGINS;
	if (stacks->out_of_origins || tt_vector_push(&stacks->origins, key))
		return op;
	number = tt_map_obtain(&stacks->origin_numbers, key, sizeof(*number));
	return number ? (*number = HAS_STACK | (stacks->origins.count - 1)) : op;
}

uint32_t tt_stacks_named_origin(struct tt_stacks *stacks, const char *op, size_t length,
				uint32_t stack)
{
	int number =
		tt_names_add_within(&stacks->op_names, op, length, length ? TT_MAX_OP_NAMES : 0);

	return tt_stacks_origin(stacks, TT_MAX(number, 0), stack);
}

static const struct tt_code_file *module_of(const struct tt_stacks *stacks, uint32_t number)
{
	return number < stacks->modules.count && stacks->modules.items[number].path
		       ? &stacks->modules.items[number]
		       : NULL;
}

struct tt_stack tt_stacks_view(const struct tt_stacks *stacks, uint32_t stack,
			       struct tt_frame frames[TT_MAX_STACK_DEPTH])
{
	size_t count = 0;

	while (stack && stack < stacks->frames.count && count < TT_MAX_STACK_DEPTH) {
		const struct tt_known_frame *known = &stacks->frames.items[stack];

		frames[count++] = (struct tt_frame){
			.function = tt_names_text(&stacks->texts, known->function),
			.file = tt_names_text(&stacks->texts, known->file),
			.line = known->line,
			.role = known->role,
			.module = module_of(stacks, known->module),
			.address = known->address,
			.python = known->flags & TT_FRAME_PYTHON,
			.own = known->flags & TT_FRAME_OWN,
			.package = known->flags & TT_FRAME_PACKAGE,
		};
		stack = known->caller;
	}
	return (struct tt_stack){ frames, count };
}

uint32_t tt_stacks_caller(const struct tt_stacks *stacks, uint32_t stack, size_t count)
{
	while (count-- && stack && stack < stacks->frames.count)
		stack = stacks->frames.items[stack].caller;
	return stack;
}

/* The same few texts are in thousands of frames, and those of C++ take long to hash. */
static const char *report_text(const char *text, struct tt_report *report)
{
	const char **copy = tt_map_obtain(&report->frame_texts, (uintptr_t)text, sizeof(*copy));

	if (copy && !*copy)
		*copy = tt_report_string(report, text);
	return copy ? *copy : tt_report_string(report, text);
}

/* Makes what @frame points to the report's. */
static void report_frame(const struct tt_stacks *stacks, struct tt_frame *frame,
			 struct tt_report *report)
{
	size_t module = frame->module ? (size_t)(frame->module - stacks->modules.items) : SIZE_MAX;

	frame->function = report_text(frame->function, report);
	frame->file = report_text(frame->file, report);
	frame->module = module < report->modules.count ? &report->modules.items[module] : NULL;
}

struct tt_stack tt_stacks_report_view(const struct tt_stacks *stacks, struct tt_stack view,
				      struct tt_report *report)
{
	tt_autofree struct tt_frame *copy = view.count ? malloc(view.count * sizeof(*copy)) : NULL;

	if (!copy || tt_vector_push(&report->frames, copy)) {
		report->out_of_memory |= view.count > 0;
		return (struct tt_stack){ 0 };
	}
	memcpy(copy, view.frames, view.count * sizeof(*copy));
	for (size_t i = 0; i < view.count; i++)
		report_frame(stacks, &copy[i], report);
	return (struct tt_stack){ TT_TAKE(copy), view.count };
}

struct tt_stack tt_stacks_report(const struct tt_stacks *stacks, uint32_t stack,
				 struct tt_report *report)
{
	struct tt_frame frames[TT_MAX_STACK_DEPTH];
	struct tt_stack view = tt_stacks_view(stacks, stack, frames);

	tt_launchers_mark(&report->launchers, frames, view.count);
	return tt_stacks_report_view(stacks, view, report);
}

uint32_t tt_stacks_split_origin(const struct tt_stacks *stacks, uint32_t origin, const char **op)
{
	uint64_t key = origin & HAS_STACK ? stacks->origins.items[origin & ~HAS_STACK]
					  : (uint64_t)origin << 32;

	*op = tt_names_text(&stacks->op_names, key >> 32);
	return (uint32_t)key;
}

struct tt_stack tt_stacks_view_origin(const struct tt_stacks *stacks, uint32_t origin,
				      struct tt_frame frames[TT_MAX_STACK_DEPTH], const char **op)
{
	return tt_stacks_view(stacks, tt_stacks_split_origin(stacks, origin, op), frames);
}

void tt_stacks_weigh_origin(const struct tt_stacks *stacks, uint32_t origin, uint64_t blocks,
			    struct tt_report *report)
{
	struct tt_frame frames[TT_MAX_STACK_DEPTH];
	const char *op;
	struct tt_stack stack = tt_stacks_view_origin(stacks, origin, frames, &op);

	report->out_of_memory |= !!tt_launchers_learn(&report->launchers, stack, blocks);
}

void tt_stacks_begin_report(const struct tt_stacks *stacks, struct tt_report *report)
{
	tt_vector_each(module, &stacks->modules) {
		struct tt_code_file copy = { 0 };

		if (module->path)
			copy = (struct tt_code_file){ tt_report_string(report, module->path),
						      tt_report_string(report, module->build_id) };
		tt_report_add(report, modules, copy);
	}
	for (uint32_t index = 0; index < stacks->origins.count; index++)
		tt_stacks_weigh_origin(stacks, HAS_STACK | index, 0, report);
}

void tt_stacks_report_origin(const struct tt_stacks *stacks, uint32_t origin,
			     struct tt_report *report, const char **op, struct tt_stack *stack)
{
	*stack = tt_stacks_report(stacks, tt_stacks_split_origin(stacks, origin, op), report);
	*op = tt_report_string(report, *op);
}

void tt_stacks_report_call_site(const struct tt_stacks *stacks, uint32_t origin,
				struct tt_report *report, const char **op, struct tt_frame *site)
{
	struct tt_frame frames[TT_MAX_STACK_DEPTH];
	struct tt_stack stack = tt_stacks_view_origin(stacks, origin, frames, op);

	*op = tt_report_string(report, *op);
	if (!stack.count)
		return;
	tt_launchers_mark(&report->launchers, frames, stack.count);
	*site = *tt_stack_call_site(stack);
	report_frame(stacks, site, report);
}

void tt_stacks_report_notes(const struct tt_stacks *stacks, struct tt_report *report)
{
	static const char *const crowded =
		"too many different pairs of an op and a stack; new ones have no stack";

	for (uint32_t number = 1; number <= stacks->notes.by_number.count; number++)
		tt_report_add(report, stack_notes,
			      tt_report_string(report, tt_names_text(&stacks->notes, number)));
	if (stacks->out_of_origins)
		tt_report_add(report, stack_notes, crowded);
}

void tt_stacks_clear(struct tt_stacks *stacks)
{
	tt_names_clear(&stacks->notes);
	tt_vector_clear(&stacks->frames);
	tt_vector_clear(&stacks->modules);
	tt_names_clear(&stacks->texts);
	tt_names_clear(&stacks->op_names);
	tt_map_clear(&stacks->origin_numbers);
	tt_vector_clear(&stacks->origins);
}
