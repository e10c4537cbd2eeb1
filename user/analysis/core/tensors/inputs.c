/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "analysis/core/tensors/inputs.h"

#include <inttypes.h>

#include "analysis/core/reducer.h"
#include "base/text.h"

#define MAX_TYPES 4096 /* of one process */

struct types {
	struct tt_map names; /* by spec and key: a number among the names of ops */
	bool has_layout;
};

TT_PROCESS_STATE(inputs, struct types, types_of);

static int put_type(const struct tt_input *input)
{
	const struct tt_table_entry_item *data = input->data;
	const struct tt_known_spec *known =
		tt_map_find(&input->analysis->definitions.specs, data->spec);
	struct types *types = types_of(input->process);
	uint32_t *entry;
	int name;

	if (!known || known->spec.event != TT_EVENT_TENSOR || data->key > UINT32_MAX ||
	    tt_map_count(&types->names) >= MAX_TYPES)
		return 0;
	name = tt_names_add(&input->analysis->stacks.op_names, input->text, strlen(input->text));
	entry = tt_map_obtain(&types->names, (uint64_t)data->spec << 32 | data->key,
			      sizeof(*entry));
	if (name < 0 || !entry)
		return -ENOMEM;
	*entry = name;
	types->has_layout = true;
	return 0;
}

bool tt_inputs_have_layout(const struct tt_process *process)
{
	return types_of(process)->has_layout;
}

static const char *why_unknown(enum tt_tensor_outcome outcome)
{
	switch (outcome) {
	case TT_TENSOR_WAS_READ:
		return "some tensors have a type that their pack does not name";
	case TT_TENSOR_WAS_REFUSED:
		return "some tensors have no plain sizes, as when they are nested or symbolic";
	case TT_TENSOR_WAS_UNSOUND:
		return "the sizes of some tensors contradict their pack's layout";
	case TT_TENSOR_HAD_NO_LAYOUT:
		return "no layout of tensors was confirmed for a build of the runtime";
	default:
		return "some tensors could not be read";
	}
}

static void decode_tensor(const struct tt_process *process, uint64_t layout,
			  const struct tt_tensor_head *head, struct tt_tensor *tensor)
{
	const int64_t *sizes = (const int64_t *)(head + 1);
	const uint32_t *name = tt_map_find(&types_of(process)->names, layout << 32 | head->type);

	memset(tensor, 0, offsetof(struct tt_tensor, sizes));
	if (head->outcome == TT_TENSOR_WAS_NONE) {
		tensor->state = TT_TENSOR_ABSENT;
		return;
	}
	if (head->outcome != TT_TENSOR_WAS_READ || !name) {
		tensor->state = TT_TENSOR_UNKNOWN;
		tensor->why_unknown = why_unknown(head->outcome);
		return;
	}
	tensor->type = *name;
	tensor->dtype = tt_op_name(process->analysis, *name);
	tensor->data = head->data;
	tensor->on_host = !(head->flags & TT_TENSOR_IS_OFF_HOST);
	tensor->rank = head->rank;
	for (size_t i = 0; i < head->rank; i++)
		tensor->sizes[i] =
			sizes[head->flags & TT_TENSOR_IS_REVERSED ? head->rank - 1 - i : i];
}

static void decode(const struct tt_process *process, const struct tt_record *record,
		   struct tt_inputs *inputs)
{
	const char *next = (const char *)&record->values[record->count];
	size_t left = record->attached;

	inputs->more |= record->values[TT_TENSORS_MORE] != 0;
	while (left >= sizeof(struct tt_tensor_head)) {
		const struct tt_tensor_head *head = (const struct tt_tensor_head *)next;
		size_t size = sizeof(*head) + head->rank * sizeof(int64_t);
		bool is_output = head->flags & TT_TENSOR_IS_OUTPUT;

		if (head->rank > TT_MAX_RANK || size > left ||
		    (!is_output && inputs->count == TT_MAX_INPUTS))
			break;
		decode_tensor(process, record->values[TT_TENSORS_LAYOUT], head,
			      is_output ? &inputs->output : &inputs->tensors[inputs->count++]);
		next += size;
		left -= size;
	}
	inputs->more |= left > 0;
}

bool tt_inputs_read(const struct tt_hit *hit, const struct tt_call *call, struct tt_inputs *inputs)
{
	if (!call->inputs)
		return false;
	inputs->count = 0;
	inputs->more = false;
	memset(&inputs->output, 0, offsetof(struct tt_tensor, sizes));
	inputs->output.state = TT_TENSOR_ABSENT;
	decode(hit->process, call->inputs, inputs);
	if (call->output)
		decode(hit->process, call->output, inputs);
	return true;
}

uint64_t tt_tensor_elements(const struct tt_tensor *tensor)
{
	uint64_t elements = tensor->state == TT_TENSOR_KNOWN;

	for (size_t i = 0; i < tensor->rank; i++)
		elements *= tensor->sizes[i];
	return elements;
}

void tt_tensors_text_add(struct tt_tensors_text *text, const char *dtype, const int64_t *sizes,
			 size_t rank)
{
	tt_text_append(text->text, "%s%s%s", *text->text ? ", " : "", dtype ?: "unknown",
		       dtype && !rank ? " scalar" : "");
	for (size_t i = 0; i < rank; i++)
		tt_text_append(text->text, "%c%" PRId64, i ? 'x' : ' ', sizes[i]);
}

struct tt_tensors_text tt_inputs_text(const struct tt_inputs *inputs)
{
	struct tt_tensors_text text = { "" };

	for (const struct tt_tensor *each = inputs->tensors; each < inputs->tensors + inputs->count;
	     each++)
		if (each->state != TT_TENSOR_ABSENT)
			tt_tensors_text_add(&text, each->dtype, each->sizes, each->rank);
	if (inputs->more)
		tt_tensors_text_add(&text, NULL, NULL, 0);
	return text;
}

static void destroy_process(struct tt_process *process)
{
	tt_map_clear(&types_of(process)->names);
}

static int end(struct tt_process *process, enum tt_end why)
{
	if (why == TT_END_EXIT)
		destroy_process(process);
	return 0;
}

const struct tt_reducer tt_inputs_reducer = {
	.items[TT_ITEM_TABLE_ENTRY] = put_type,
	.end = end,
	.destroy_process = destroy_process,
};
