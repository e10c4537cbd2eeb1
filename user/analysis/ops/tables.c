/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "analysis/ops/tables.h"

#include "analysis/reducers.h"

/* A map for each spec, from a key to the number of its name. */
TT_PROCESS_STATE(tables, struct tt_map, tables_of);

static int put_entry(const struct tt_input *input)
{
	const struct tt_table_entry_item *data = input->data;
	struct tt_map *table;
	uint32_t *entry;
	int name;

	if (!tt_map_find(&input->analysis->definitions.specs, data->spec))
		return -EBADMSG;
	name = tt_names_add(&input->analysis->stacks.op_names, input->text, strlen(input->text));
	table = tt_map_obtain(tables_of(input->process), data->spec, sizeof(*table));
	entry = table && name >= 0 ? tt_map_obtain(table, data->key, sizeof(*entry)) : NULL;
	if (!entry)
		return -ENOMEM;
	*entry = name;
	return 0;
}

uint32_t tt_tables_find(const struct tt_process *process, const struct tt_call *call)
{
	const struct tt_map *table = tt_map_find(tables_of(process), call->known->number);
	const uint32_t *entry;
	uint64_t key;

	if (!table || !tt_call_evaluate(call, TT_OPERAND_KEY, &key))
		return 0;
	entry = tt_map_find(table, key);
	return entry ? *entry : 0;
}

static void destroy_process(struct tt_process *process)
{
	tt_map_each(struct tt_map, table, tables_of(process))
		tt_map_clear(table);
	tt_map_clear(tables_of(process));
}

static int end(struct tt_process *process, enum tt_end why)
{
	if (why == TT_END_EXIT)
		destroy_process(process);
	return 0;
}

const struct tt_reducer tt_tables_reducer = {
	.size.process = sizeof(struct tt_map),
	.items[TT_ITEM_TABLE_ENTRY] = put_entry,
	.end = end,
	.destroy_process = destroy_process,
};
