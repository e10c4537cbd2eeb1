/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The bytes of one row of a reading, from the kernel's pages to the analysis. */
#pragma once

#include <stdint.h>

struct tt_resident_sizes {
	uint64_t resident;
	uint64_t unique;	/* of those, what no earlier reading of the same total has */
	uint64_t copied;	/* of those, what the process has written of a file, and so owns */
	uint64_t swap, hugetlb; /* beside the resident ones */
	uint64_t mapped;	/* touched or not */
};

static inline void tt_resident_sizes_add(struct tt_resident_sizes *sum,
					 const struct tt_resident_sizes *part)
{
	sum->resident += part->resident;
	sum->unique += part->unique;
	sum->copied += part->copied;
	sum->swap += part->swap;
	sum->hugetlb += part->hugetlb;
	sum->mapped += part->mapped;
}

static inline uint64_t tt_resident_sizes_held(const struct tt_resident_sizes *sizes)
{
	return sizes->resident + sizes->swap + sizes->hugetlb;
}
