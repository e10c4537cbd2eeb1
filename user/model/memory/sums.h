/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The rows of memory with all processes taken together, since workers have much the same ones. */
#pragma once

#include "model/report.h"

/* In each row, the pid is 0 if it is of several processes. The rows borrow from the report. */

struct tt_resident_sum {
	struct tt_resident_row row;
	size_t rows; /* that it is the sum of */
};

typedef TT_VECTOR(struct tt_resident_sum) tt_resident_sums;
typedef TT_VECTOR(struct tt_heap_row) tt_heap_sums;
typedef TT_VECTOR(struct tt_mapping_row) tt_mapping_sums;
typedef TT_VECTOR(struct tt_python_type_row) tt_python_type_sums;

void tt_resident_sum_add(struct tt_resident_sum *sum, const struct tt_resident_row *row);

/* Of the process @pid, or with 0 of all. The largest is first, and the name is "". */
void tt_sum_resident_kinds(struct tt_resident_sum kinds[static TT_RESIDENT_KIND_COUNT],
			   const struct tt_report *report, uint32_t pid);

/* Each fills an empty vector, the largest first, and returns 0 or -ENOMEM. */
int tt_sum_resident_names(tt_resident_sums *sums, const struct tt_report *report);
int tt_sum_heap_sites(tt_heap_sums *sums, const struct tt_report *report);
int tt_sum_mapping_sites(tt_mapping_sums *sums, const struct tt_report *report);
int tt_sum_python_types(tt_python_type_sums *sums, const struct tt_report *report);

/* What memory of a row's size and change weighs with a reader. */
static inline uint64_t tt_resident_weight(const struct tt_resident_row *row)
{
	return TT_MAX(row->unique_bytes + row->swap_bytes + row->hugetlb_bytes,
		      (uint64_t)llabs((int64_t)(row->end_bytes - row->start_bytes)));
}
