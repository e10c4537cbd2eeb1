/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "model/memory/sums.h"

static void share_pid(uint32_t *sum, uint32_t pid)
{
	*sum = *sum == pid ? pid : 0;
}

void tt_resident_sum_add(struct tt_resident_sum *sum, const struct tt_resident_row *row)
{
	if (!sum->rows++)
		sum->row.pid = row->pid;
	share_pid(&sum->row.pid, row->pid);
	sum->row.start_bytes += row->start_bytes;
	sum->row.end_bytes += row->end_bytes;
	sum->row.unique_bytes += row->unique_bytes;
	sum->row.copied_bytes += row->copied_bytes;
	sum->row.swap_bytes += row->swap_bytes;
	sum->row.hugetlb_bytes += row->hugetlb_bytes;
	sum->row.mapped_bytes += row->mapped_bytes;
	sum->row.rise += row->rise;
}

static int compare_names(const void *left, const void *right)
{
	const struct tt_resident_sum *a = left, *b = right;

	return TT_COMPARE(a->row.kind, b->row.kind)
		       ?: strcmp(a->row.name, b->row.name)
				  ?: TT_COMPARE(a->row.deleted, b->row.deleted);
}

static int heaviest_first(const void *left, const void *right)
{
	const struct tt_resident_sum *a = left, *b = right;

	return TT_COMPARE(tt_resident_weight(&b->row), tt_resident_weight(&a->row))
		       ?: compare_names(a, b);
}

void tt_sum_resident_kinds(struct tt_resident_sum kinds[static TT_RESIDENT_KIND_COUNT],
			   const struct tt_report *report, uint32_t pid)
{
	for (enum tt_resident_kind kind = 0; kind < TT_RESIDENT_KIND_COUNT; kind++)
		kinds[kind] = (struct tt_resident_sum){ .row = { .kind = kind, .name = "" } };
	tt_vector_each(row, &report->resident)
		if (!pid || row->pid == pid)
			tt_resident_sum_add(&kinds[row->kind], row);
	for (enum tt_resident_kind kind = 0; pid && kind < TT_RESIDENT_KIND_COUNT; kind++)
		kinds[kind].row.unique_bytes = kinds[kind].row.end_bytes;
	qsort(kinds, TT_RESIDENT_KIND_COUNT, sizeof(*kinds), heaviest_first);
}

static void add_name(struct tt_resident_sum *sum, const struct tt_resident_sum *part)
{
	tt_resident_sum_add(sum, &part->row);
}

int tt_sum_resident_names(tt_resident_sums *sums, const struct tt_report *report)
{
	tt_vector_each(row, &report->resident)
		if (tt_vector_push(sums, (struct tt_resident_sum){ *row, 1 }))
			return -ENOMEM;
	tt_vector_sort(sums, compare_names);
	tt_vector_merge(sums, compare_names, add_name);
	tt_vector_sort(sums, heaviest_first);
	return 0;
}

static struct tt_stack native_site(struct tt_stack stack)
{
	const struct tt_frame *frame = tt_heap_native_site(stack);

	return (struct tt_stack){ frame, !!frame };
}

static int compare_heap_sites(const void *left, const void *right)
{
	const struct tt_heap_row *a = left, *b = right;

	return tt_stack_compare_call_sites(a->stack, b->stack)
		       ?: tt_stack_compare_call_sites(native_site(a->stack), native_site(b->stack));
}

static void add_heap_site(struct tt_heap_row *sum, const struct tt_heap_row *part)
{
	share_pid(&sum->pid, part->pid);
	sum->first_ns = TT_MIN(sum->first_ns, part->first_ns);
	sum->allocs += part->allocs;
	sum->bytes += part->bytes;
	sum->unsure_bytes += part->unsure_bytes;
}

static int most_heap_first(const void *left, const void *right)
{
	const struct tt_heap_row *a = left, *b = right;

	return TT_COMPARE(b->bytes, a->bytes) ?: compare_heap_sites(a, b);
}

int tt_sum_heap_sites(tt_heap_sums *sums, const struct tt_report *report)
{
	tt_vector_each(row, &report->heap)
		if (row->allocs && tt_vector_push(sums, *row))
			return -ENOMEM;
	tt_vector_sort(sums, compare_heap_sites);
	tt_vector_merge(sums, compare_heap_sites, add_heap_site);
	tt_vector_sort(sums, most_heap_first);
	return 0;
}

static int compare_mapping_sites(const void *left, const void *right)
{
	const struct tt_mapping_row *a = left, *b = right;
	int order = TT_COMPARE(a->kind, b->kind) ?: TT_COMPARE(a->mapper, b->mapper);

	return order ?: tt_stack_compare_call_sites(a->stack, b->stack);
}

static void add_mapping_site(struct tt_mapping_row *sum, const struct tt_mapping_row *part)
{
	share_pid(&sum->pid, part->pid);
	sum->count += part->count;
	sum->bytes += part->bytes;
	sum->resident_bytes += part->resident_bytes;
	sum->measured &= part->measured;
}

static int most_mapped_first(const void *left, const void *right)
{
	const struct tt_mapping_row *a = left, *b = right;

	return TT_COMPARE(b->bytes, a->bytes) ?: compare_mapping_sites(a, b);
}

int tt_sum_mapping_sites(tt_mapping_sums *sums, const struct tt_report *report)
{
	tt_vector_each(row, &report->mappings)
		if (row->bytes && tt_vector_push(sums, *row))
			return -ENOMEM;
	tt_vector_sort(sums, compare_mapping_sites);
	tt_vector_merge(sums, compare_mapping_sites, add_mapping_site);
	tt_vector_sort(sums, most_mapped_first);
	return 0;
}

static int compare_types(const void *left, const void *right)
{
	const struct tt_python_type_row *a = left, *b = right;

	return strcmp(a->name, b->name);
}

static void add_type(struct tt_python_type_row *sum, const struct tt_python_type_row *part)
{
	share_pid(&sum->pid, part->pid);
	sum->count += part->count;
	sum->bytes += part->bytes;
}

static int largest_type_first(const void *left, const void *right)
{
	const struct tt_python_type_row *a = left, *b = right;

	return TT_COMPARE(b->bytes, a->bytes) ?: compare_types(a, b);
}

int tt_sum_python_types(tt_python_type_sums *sums, const struct tt_report *report)
{
	tt_vector_each(row, &report->python_types)
		if (tt_vector_push(sums, *row))
			return -ENOMEM;
	tt_vector_sort(sums, compare_types);
	tt_vector_merge(sums, compare_types, add_type);
	tt_vector_sort(sums, largest_type_first);
	return 0;
}
