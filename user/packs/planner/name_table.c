/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "packs/planner/name_table.h"

#include <ctype.h>

#include "binary/data/strings.h"
#include "binary/elf/symbols.h"

struct filler {
	struct tt_binary *binary;
	struct tt_plan *plan;
	uint32_t probe;
	uint64_t key;
};

/* Keys are strings because a JSON number cannot hold 64 bits. */
static bool parse_key(const char *text, uint64_t *key)
{
	char *end;

	errno = 0;
	*key = strtoull(text, &end, strncmp(text, "0x", 2) ? 10 : 16);
	return isdigit((unsigned char)*text) && !*end && !errno;
}

static int read_entries(const struct tt_document *document, const cJSON *object,
			struct tt_name_table *table)
{
	const cJSON *member;

	cJSON_ArrayForEach(member, object) {
		struct tt_name_table_entry entry = { 0 };

		if (!strcmp(member->string, "comment"))
			continue;
		if (!parse_key(member->string, &entry.key))
			return tt_document_fail(document, member,
						"a table has \"indexed_by\", or numbers for keys");
		tt_vector_each(earlier, &table->entries)
			if (earlier->key == entry.key)
				return tt_document_fail(document, member,
							"the table has this key already");
		if (tt_document_string(document, object, member->string, &entry.name))
			return -EINVAL;
		if (tt_vector_push(&table->entries, entry))
			return tt_out_of_memory(document->error);
	}
	return 0;
}

int tt_name_table_read(const struct tt_document *document, const cJSON *object,
		       struct tt_probe *probe)
{
	const cJSON *table = tt_member(object, "table");

	if (!table != !tt_probe_spec_has(&probe->spec, TT_OPERAND_KEY))
		return tt_document_fail(document, object, "\"table\" and \"key\" need each other");
	if (!table)
		return 0;
	if (tt_member(object, "name"))
		return tt_document_fail(document, table,
					"a name comes from \"name\" or from \"table\", not both");
	if (!cJSON_IsObject(table))
		return tt_document_fail(document, table, "\"table\" must be an object, in braces");
	if (tt_probe_spec_is_late(&probe->spec, TT_OPERAND_KEY))
		return tt_document_fail(document, tt_member(object, "key"),
					"a key is read at the entry: it cannot use ret or after()");
	probe->spec.flags |= TT_PROBE_NAMED;
	if (!tt_member(table, "indexed_by"))
		return read_entries(document, table, &probe->table);
	return tt_document_check_keys(document, table, "this table", "indexed_by ", "")
		       ?: tt_document_string(document, table, "indexed_by", &probe->table.function);
}

static int add_name(void *context, const char *name)
{
	struct filler *filler = context;
	int number = tt_names_add(&filler->plan->names, name, strlen(name));

	if (number < 0)
		return number;
	return tt_vector_push(&filler->plan->entries,
			      (struct tt_plan_entry){ filler->key++, filler->probe, number });
}

static int add_indexed(void *context, const struct tt_symbol *symbol)
{
	struct filler *filler = context;

	filler->key = 0;
	return tt_binary_read_table(filler->binary, symbol->address, add_name, filler);
}

int tt_name_table_plan(const struct tt_name_table *table, uint32_t probe, struct tt_binary *binary,
		       struct tt_plan *plan)
{
	struct filler filler = { binary, plan, probe, 0 };

	if (table->function)
		return tt_binary_find_functions(binary, table->function, add_indexed, &filler);
	tt_vector_each(entry, &table->entries) {
		filler.key = entry->key;
		if (add_name(&filler, entry->name))
			return -ENOMEM;
	}
	return 0;
}
