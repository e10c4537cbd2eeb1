/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "capture/pages.h"

#include "base/vector.h"
#include "capture/capture.h"

struct site {
	uint64_t offset, semaphore;
};

static int compare_sites(const void *first, const void *second)
{
	const struct site *a = first, *b = second;

	return TT_COMPARE(a->offset, b->offset);
}

int tt_pages_sort(const struct tt_site_list *sites, struct tt_pages *pages)
{
	tt_autofree struct site *sorted = calloc(sites->count, sizeof(*sorted));

	pages->offsets = calloc(sites->count, sizeof(*pages->offsets));
	pages->semaphores = calloc(sites->count, sizeof(*pages->semaphores));
	if (!sorted || !pages->offsets || !pages->semaphores)
		return -ENOMEM;
	for (size_t i = 0; i < sites->count; i++)
		sorted[i] = (struct site){ sites->offsets[i], sites->semaphores[i] };
	qsort(sorted, sites->count, sizeof(*sorted), compare_sites);
	for (pages->count = 0; pages->count < sites->count; pages->count++) {
		pages->offsets[pages->count] = sorted[pages->count].offset;
		pages->semaphores[pages->count] = sorted[pages->count].semaphore;
	}
	return 0;
}

static bool is_first_in(const struct tt_pages *pages, size_t site, uint64_t unit)
{
	return !site || pages->offsets[site] / unit != pages->offsets[site - 1] / unit;
}

uint64_t tt_pages_bytes(const struct tt_pages *pages)
{
	uint64_t page = getpagesize(), table = page / sizeof(uint64_t) * page, bytes = 0;

	for (size_t i = 0; i < pages->count; i++)
		bytes += page * (is_first_in(pages, i, page) + is_first_in(pages, i, table));
	return bytes;
}

void tt_pages_cache(const struct tt_pages *pages, int file)
{
	char byte;

	for (size_t i = 0; i < pages->count; i++)
		if (is_first_in(pages, i, getpagesize()) &&
		    pread(file, &byte, 1, (off_t)pages->offsets[i]) < 0)
			return;
}

void tt_pages_clear(struct tt_pages *pages)
{
	tt_free(&pages->offsets);
	tt_free(&pages->semaphores);
}
