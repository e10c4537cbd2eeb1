/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Each table has its largest rows, summed over the processes, and how many it has in all. */
#include "output/html/memory_tables.h"

#include "model/memory/sums.h"
#include "output/captions.h"

#define SHOWN_ROWS 200

#define each_shown(row, vector)     \
	tt_vector_each(row, vector) \
		if (row - (vector)->items < SHOWN_ROWS)

static void begin_table(struct tt_json *json, const char *key, size_t count)
{
	tt_json_object(json, key);
	tt_json_number(json, "count", count);
	tt_json_array(json, "rows");
}

static void end_table(struct tt_json *json)
{
	tt_json_end_array(json);
	tt_json_end_object(json);
}

static void write_resident_row(struct tt_json *json, const struct tt_resident_row *row)
{
	tt_json_object(json, NULL);
	tt_json_string(json, "kind", tt_resident_kind_names[row->kind]);
	tt_json_string(json, "name", row->name);
	tt_json_bool(json, "deleted", row->deleted);
	tt_json_number(json, "start", row->start_bytes);
	tt_json_number(json, "end", row->end_bytes);
	tt_json_number(json, "unique", row->unique_bytes);
	tt_json_number(json, "swap", row->swap_bytes);
	tt_json_number(json, "hugetlb", row->hugetlb_bytes);
	tt_json_end_object(json);
}

static int write_resident(struct tt_json *json, const struct tt_report *report)
{
	struct tt_resident_sum kinds[TT_RESIDENT_KIND_COUNT];
	tt_resident_sums names = { 0 };
	int result = tt_sum_resident_names(&names, report);

	tt_sum_resident_kinds(kinds, report, 0);
	tt_json_array(json, "kinds");
	for (size_t index = 0; index < TT_RESIDENT_KIND_COUNT; index++)
		if (kinds[index].rows)
			write_resident_row(json, &kinds[index].row);
	tt_json_end_array(json);
	begin_table(json, "names", names.count);
	each_shown(name, &names) write_resident_row(json, &name->row);
	end_table(json);
	tt_vector_clear(&names);
	return result;
}

static void begin_row(struct tt_json *json, const char *name, uint32_t pid, uint64_t count,
		      uint64_t bytes)
{
	tt_json_object(json, NULL);
	tt_json_string(json, "name", name);
	tt_json_number(json, "pid", pid);
	tt_json_number(json, "count", count);
	tt_json_number(json, "bytes", bytes);
}

static int write_heap(struct tt_json *json, const struct tt_report *report)
{
	tt_heap_sums sites = { 0 };
	int result = tt_sum_heap_sites(&sites, report);

	begin_table(json, "heap", sites.count);
	each_shown(row, &sites)
	{
		begin_row(json, tt_caption_site(row->stack).text, row->pid, row->allocs,
			  row->bytes);
		tt_json_string(json, "native", tt_caption_native_site(row->stack).text);
		tt_json_number(json, "unsure", row->unsure_bytes);
		tt_json_end_object(json);
	}
	end_table(json);
	tt_vector_clear(&sites);
	return result;
}

static int write_mappings(struct tt_json *json, const struct tt_report *report)
{
	tt_mapping_sums sites = { 0 };
	int result = tt_sum_mapping_sites(&sites, report);

	begin_table(json, "mappings", sites.count);
	each_shown(row, &sites)
	{
		begin_row(json, tt_caption_mapping_site(row).text, row->pid, row->count,
			  row->bytes);
		tt_json_string(json, "kind", tt_resident_kind_names[row->kind]);
		tt_json_string(json, "mapper", tt_caption_mapper(row->mapper));
		tt_json_string(json, "file", basename(row->name));
		if (row->measured)
			tt_json_number(json, "touched", row->resident_bytes);
		tt_json_end_object(json);
	}
	end_table(json);
	tt_vector_clear(&sites);
	return result;
}

static int write_types(struct tt_json *json, const struct tt_report *report)
{
	tt_python_type_sums types = { 0 };
	int result = tt_sum_python_types(&types, report);

	begin_table(json, "types", types.count);
	each_shown(row, &types)
	{
		begin_row(json, tt_caption_python_type(row), row->pid, row->count, row->bytes);
		tt_json_end_object(json);
	}
	end_table(json);
	tt_vector_clear(&types);
	return result;
}

int tt_html_write_memory_tables(struct tt_json *json, const char *key,
				const struct tt_report *report)
{
	int result;

	tt_json_object(json, key);
	result = write_resident(json, report) ?: write_heap(json, report);
	result = result ?: write_mappings(json, report) ?: write_types(json, report);
	tt_json_end_object(json);
	return result;
}
