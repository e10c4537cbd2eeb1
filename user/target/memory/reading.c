/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "target/memory/reading.h"

#define HUGE_PAGE 512 /* pages */

/* The kernel's counters lag by a few pages for each CPU or thread. */
#define SLACK (UINT64_C(512) << 10)

/* Beside that of frames. Without frames, a page is known by its file, or by its address. */
#define SWAP_SPACE 1
#define FORKED_SPACE 2

/* The kernel has a counter for each. */
enum backing {
	ANONYMOUS,
	NOT_ANONYMOUS,
	BACKING_COUNT
};

struct sum {
	struct tt_reading_row row;
	uint64_t maybe_zero_bytes;	      /* anonymous and not exclusive, without frames */
	uint64_t unread_bytes[BACKING_COUNT]; /* of address space */
};

struct walk {
	struct tt_pages *pages;
	struct tt_page_set *counted;
	struct tt_rss before;
	struct tt_map sums; /* by name and kind */
	uint64_t found[BACKING_COUNT];
	uint64_t huge_zero_frame;
};

/* A read of untouched memory maps one, and the RSS does not count it. */
static bool is_zero_page(struct walk *walk, uint64_t frame)
{
	if (frame == walk->counted->zero_frame)
		return true;
	if (!walk->huge_zero_frame && !(frame % HUGE_PAGE) &&
	    tt_frame_is_zero(walk->counted, frame))
		walk->huge_zero_frame = frame;
	return walk->huge_zero_frame && frame - walk->huge_zero_frame < HUGE_PAGE;
}

static bool is_new(struct walk *walk, const struct tt_area *area, uint64_t address, uint64_t entry,
		   bool anonymous)
{
	uint64_t size = walk->pages->size;

	if (entry & TT_PAGE_EXCLUSIVE)
		return true;
	if (walk->counted->zero_frame)
		return tt_page_set_add(walk->counted, 0, entry & TT_PAGE_FRAME);
	if (anonymous)
		return tt_page_set_add(walk->counted, FORKED_SPACE, address / size);
	return tt_page_set_add(walk->counted, area->file,
			       (area->offset + address - area->start) / size);
}

static void count_present(struct walk *walk, const struct tt_area *area, uint64_t address,
			  uint64_t entry, struct sum *sum)
{
	bool anonymous = !area->shared &&
			 (area->kind == TT_RESIDENT_ANONYMOUS || !(entry & TT_PAGE_OF_FILE));
	bool exclusive = entry & TT_PAGE_EXCLUSIVE, has_frames = walk->counted->zero_frame;
	uint64_t size = walk->pages->size;

	if (!exclusive && has_frames && is_zero_page(walk, entry & TT_PAGE_FRAME))
		return;
	/* A device's own memory has no page of the kernel's. */
	if (area->kind == TT_RESIDENT_DEVICE && !exclusive && !(entry & TT_PAGE_OF_FILE))
		return;
	walk->found[anonymous ? ANONYMOUS : NOT_ANONYMOUS] += size;
	sum->row.sizes.resident += size;
	if (anonymous && area->file)
		sum->row.sizes.copied += size;
	if (anonymous && !exclusive && !has_frames)
		sum->maybe_zero_bytes += size;
	if (is_new(walk, area, address, entry, anonymous))
		sum->row.sizes.unique += size;
}

/* Markers and pages in migration look swapped too. */
static void count_swapped(struct walk *walk, uint64_t entry, struct sum *sum)
{
	if (!walk->before.swap_bytes || entry & (TT_PAGE_GUARD | TT_PAGE_OF_FILE))
		return;
	sum->row.sizes.swap += walk->pages->size;
	if (!walk->counted->zero_frame ||
	    tt_page_set_add(walk->counted, SWAP_SPACE, entry & TT_PAGE_FRAME))
		sum->row.unique_swap_bytes += walk->pages->size;
}

static bool is_hugetlb(const struct walk *walk, const struct tt_area *area, uint64_t entry)
{
	uint64_t huge = HUGE_PAGE * walk->pages->size;

	if (!walk->before.hugetlb_bytes || !area->file || (area->start | area->end) % huge)
		return false;
	if (walk->counted->zero_frame && walk->counted->flags >= 0)
		return tt_frame_is_hugetlb(walk->counted, entry & TT_PAGE_FRAME);
	return area->kind == TT_RESIDENT_ANONYMOUS || strstr(area->name, "huge");
}

static int count_area(struct walk *walk, const struct tt_area *area)
{
	struct sum *sum = tt_map_obtain(&walk->sums,
					(uintptr_t)area->name * TT_RESIDENT_KIND_COUNT + area->kind,
					sizeof(*sum));
	struct tt_page_run run = { .address = area->start, .end = area->end };
	uint64_t size = walk->pages->size;

	if (!sum)
		return -ENOMEM;
	sum->row.kind = area->kind;
	sum->row.name = area->name;
	sum->row.deleted |= area->deleted;
	sum->row.sizes.mapped += area->accessible ? area->end - area->start : 0;
	while (tt_pages_next(walk->pages, &run)) {
		bool hugetlb = is_hugetlb(walk, area, run.entries[0]);

		for (size_t i = 0; i < run.count; i++) {
			uint64_t entry = run.entries[i];

			if (entry & TT_PAGE_PRESENT && hugetlb)
				sum->row.sizes.hugetlb += size;
			else if (entry & TT_PAGE_PRESENT)
				count_present(walk, area, run.address + i * size, entry, sum);
			else if (entry & TT_PAGE_SWAPPED)
				count_swapped(walk, entry, sum);
		}
	}
	/* What cannot be accessed seldom holds anything, so any other rest outweighs it. */
	if (run.gave_up)
		sum->unread_bytes[area->file ? NOT_ANONYMOUS : ANONYMOUS] +=
			area->accessible ? run.end - run.address : 1;
	return 0;
}

static uint64_t counter(const struct tt_rss *kernel, enum backing backing)
{
	return backing == ANONYMOUS ? kernel->anonymous_bytes
				    : kernel->bytes - kernel->anonymous_bytes;
}

/* What the kernel counts and the walk has not met lies where it gave up. Returns how much. */
static uint64_t place_unread(struct walk *walk, const struct tt_rss *after, enum backing backing)
{
	uint64_t least = TT_MIN(counter(&walk->before, backing), counter(after, backing));
	uint64_t missing = least - TT_MIN(least, walk->found[backing]);
	struct sum *most = NULL;

	tt_map_each(struct sum, sum, &walk->sums)
		if (sum->unread_bytes[backing] > (most ? most->unread_bytes[backing] : 0))
			most = sum;
	if (!most)
		return 0;
	most->row.sizes.resident += missing;
	most->row.sizes.unique += missing;
	walk->found[backing] += missing;
	return missing;
}

/* Without frames, zero pages are what the walk has met and the kernel does not count. */
static uint64_t remove_zero_pages(struct walk *walk, const struct tt_rss *after)
{
	uint64_t most = TT_MAX(walk->before.anonymous_bytes, after->anonymous_bytes);
	uint64_t surplus = walk->found[ANONYMOUS] - TT_MIN(walk->found[ANONYMOUS], most);
	uint64_t suspects = 0, removed = 0;

	tt_map_each(const struct sum, sum, &walk->sums)
		suspects += sum->maybe_zero_bytes;
	if (surplus <= SLACK || !suspects)
		return 0;
	tt_map_each(struct sum, sum, &walk->sums) {
		uint64_t part = (uint64_t)((unsigned __int128)sum->maybe_zero_bytes *
					   TT_MIN(surplus, suspects) / suspects);

		sum->row.sizes.resident -= part;
		sum->row.sizes.unique -= TT_MIN(sum->row.sizes.unique, part);
		sum->row.sizes.copied = TT_MIN(sum->row.sizes.copied, sum->row.sizes.resident);
		removed += part;
	}
	walk->found[ANONYMOUS] -= removed;
	return removed;
}

static void reconcile(struct walk *walk, struct tt_reading *reading)
{
	const struct tt_rss *after = &reading->kernel;
	uint64_t tolerance = TT_MAX(after->bytes / 100, SLACK), sum;

	reading->deduced = place_unread(walk, after, ANONYMOUS) +
				   place_unread(walk, after, NOT_ANONYMOUS) +
				   remove_zero_pages(walk, after) >
			   tolerance;
	sum = walk->found[ANONYMOUS] + walk->found[NOT_ANONYMOUS];
	reading->changed = sum + tolerance < TT_MIN(walk->before.bytes, after->bytes) ||
			   sum > TT_MAX(walk->before.bytes, after->bytes) + tolerance;
}

/* A device's mapping is worth a row though none of it is in the RSS. */
static uint64_t weight(const struct tt_reading_row *row)
{
	return tt_resident_sizes_held(&row->sizes) ?: row->kind == TT_RESIDENT_DEVICE;
}

static int compare_rows(const void *left, const void *right)
{
	return TT_COMPARE(weight(right), weight(left));
}

static void add_to(struct tt_reading_row *sum, const struct tt_reading_row *row)
{
	tt_resident_sizes_add(&sum->sizes, &row->sizes);
	sum->unique_swap_bytes += row->unique_swap_bytes;
}

static int list_rows(const struct walk *walk, struct tt_reading *reading)
{
	struct tt_reading_row others[TT_RESIDENT_KIND_COUNT] = { 0 };

	/* What is mapped and still untouched tells paging in from growth later on. */
	tt_map_each(const struct sum, sum, &walk->sums)
		if ((weight(&sum->row) || sum->row.sizes.mapped) &&
		    tt_vector_push(&reading->rows, sum->row))
			return -ENOMEM;
	tt_vector_sort(&reading->rows, compare_rows);
	for (; reading->rows.count > TT_MAX_READ_ROWS; reading->rows.count--)
		add_to(&others[tt_vector_last(&reading->rows)->kind],
		       tt_vector_last(&reading->rows));
	tt_vector_each(row, &reading->rows) {
		int number = tt_names_add(&reading->names, row->name, strlen(row->name));

		if (number < 0)
			return number;
		row->name = tt_names_text(&reading->names, number);
	}
	for (enum tt_resident_kind kind = 0; kind < TT_RESIDENT_KIND_COUNT; kind++) {
		others[kind].kind = kind;
		others[kind].name = TT_OTHER_ROWS;
		if ((others[kind].sizes.resident || others[kind].sizes.mapped) &&
		    tt_vector_push(&reading->rows, others[kind]))
			return -ENOMEM;
	}
	return 0;
}

int tt_reading_take(pid_t pid, const struct tt_reading_options *options, struct tt_reading *reading)
{
	tt_cleanup(tt_pages_close) struct tt_pages *pages = NULL;
	tt_cleanup(tt_memory_map_clear) struct tt_memory_map map = { 0 };
	struct walk walk = { .counted = options->counted };
	int result = tt_process_rss(pid, &walk.before);
	pid_t tid = walk.before.tid;

	/* The pages come first: if they are still there at the end, no exec lay in between. */
	result = result ?: tt_pages_open(tid, options->may_scan, options->progress, &pages);
	result = result ?: tt_memory_map_read(tid, options->progress, &map);
	result = result ?: tt_owners_find(pages, options->page_budget, options->ownerless, &map);
	if (result)
		return result == -ENOENT ? -ESRCH : result;
	reading->libraries = map.libraries;
	walk.pages = pages;
	pages->empty_entries = 0;
	tt_vector_each(area, &map.areas)
		result = result ?: count_area(&walk, area);
	result = result ?: tt_process_rss(pid, &reading->kernel);
	if (!result && !tt_pages_are_alive(pages))
		result = -ESRCH;
	if (!result) {
		reconcile(&walk, reading);
		result = walk.counted->failed ? -ENOMEM : list_rows(&walk, reading);
	}
	tt_map_clear(&walk.sums);
	return result;
}

void tt_reading_clear(struct tt_reading *reading)
{
	tt_vector_clear(&reading->rows);
	tt_names_clear(&reading->names);
}
