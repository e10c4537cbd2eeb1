/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The orders of records and checks that a real process gives only by chance. */
#include <sys/mman.h>

#include "../stream.h"

#define BEGIN 4000 /* the numbers of both a spec and its site */
#define END 4001
#define BASE (UINT64_C(1) << 32)
#define AT(page) (BASE + (page)*PAGE)

static void setup(void)
{
	stream_prepare();
	add_process(1, true);
	for (uint32_t number = BEGIN; number <= END; number++) {
		struct tt_probe_spec_item spec = { .number = number };
		struct tt_hook_item hook = { .site = number,
					     .hook = { number, TT_HOOK_ENTRY | TT_HOOK_EXIT,
						       .slots = { 0, 1, 2, 3, 4, 5 } } };
		struct tt_probe_status_item status = { 1, number, TT_PROBE_STATUS_PROBED };

		spec.spec.event = number == END ? TT_EVENT_MAPPING_END : TT_EVENT_MAPPING_BEGIN;
		must_put(TT_ITEM_PROBE_SPEC, &spec, NULL);
		must_put(TT_ITEM_HOOK, &hook, NULL);
		must_put(TT_ITEM_PROBE_STATUS, &status, "");
	}
	begin_capture();
}

TestSuite(address_space, .init = setup, .fini = stream_close);

static void put_hit(uint32_t thread, uint32_t site, const uint64_t values[6])
{
	union {
		struct tt_record record;
		char room[sizeof(struct tt_record) + 6 * sizeof(uint64_t)];
	} hit = { .record = { stream.time++, INNER, site, 1, thread, .count = 6 } };

	memcpy(hit.record.values, values, 6 * sizeof(uint64_t));
	must_put(TT_ITEM_RECORD, &hit, NULL);
}

#define begin(thread, number) put_hit(thread, BEGIN, (uint64_t[6]){ number })
#define end(thread, ...) put_hit(thread, END, (uint64_t[6]){ __VA_ARGS__ })

static void map(uint32_t thread, uint64_t page, uint64_t pages, uint64_t protection)
{
	begin(thread, SYS_mmap);
	end(thread, AT(page), 0, pages * PAGE, protection, MAP_PRIVATE | MAP_ANONYMOUS);
}

static void check(enum tt_area_change change, uint64_t page, uint64_t pages)
{
	struct tt_area_item item = { stream.time,      stream.time, AT(page),
				     AT(page + pages), 1,	    .change = change };

	stream.time++;
	must_put(TT_ITEM_AREA, &item, NULL);
}

static void expect_pages(uint64_t seen, uint64_t unseen, uint64_t older_unmapped)
{
	const struct tt_report *report = finish();
	uint64_t bytes[TT_MAPPER_COUNT] = { 0 };

	tt_vector_each(row, &report->mappings)
		bytes[row->mapper] += row->bytes;
	cr_expect_eq(bytes[TT_MAPPER_PROGRAM], seen * PAGE);
	cr_expect_eq(bytes[TT_MAPPER_UNSEEN], unseen * PAGE);
	cr_expect_eq(report->mapping_totals.items->older_unmapped_bytes[TT_MAPPER_PROGRAM],
		     older_unmapped * PAGE);
	cr_expect_eq(report->domains[TT_DOMAIN_MAPPINGS].status, unseen ? TT_PARTIAL : TT_EXACT);
}

Test(address_space, an_unmapping_spares_what_another_thread_got_meanwhile)
{
	map(1, 0, 8, PROT_READ);
	begin(1, SYS_munmap);
	map(2, 2, 3, PROT_READ);
	end(1, 0, AT(0), 8 * PAGE);
	expect_pages(3, 0, 0);
}

Test(address_space, a_move_that_a_check_caught_keeps_its_site)
{
	map(1, 0, 4, PROT_READ);
	begin(1, SYS_mremap);
	check(TT_AREA_GONE, 0, 4);
	check(TT_AREA_APPEARED, 100, 6);
	end(1, AT(100), AT(0), 4 * PAGE, 6 * PAGE, MREMAP_MAYMOVE);
	expect_pages(6, 0, 0);
}

Test(address_space, an_unmapping_that_a_check_caught_is_of_no_older_mapping)
{
	map(1, 0, 4, PROT_READ);
	check(TT_AREA_GONE, 0, 4);
	begin(1, SYS_munmap);
	end(1, 0, AT(0), 5 * PAGE);
	expect_pages(0, 0, 1);
}

Test(address_space, a_call_that_the_window_cut_off_is_not_unseen)
{
	check(TT_AREA_APPEARED, 50, 2);
	begin(1, SYS_mmap);
	check(TT_AREA_APPEARED, 0, 4);
	expect_pages(0, 2, 0);
}

Test(address_space, an_end_without_its_begin_means_nothing)
{
	begin(1, SYS_futex);
	end(1, AT(0), 0, PAGE, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS);
	end(1, AT(0), 0, PAGE, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS);
	expect_pages(0, 0, 0);
}

Test(address_space, a_site_that_gives_back_is_not_blamed_across_a_pause)
{
	struct tt_level_item level = { stream.time, TT_LEVEL_FULL, 1 };

	must_put(TT_ITEM_LEVEL, &level, NULL);
	map(1, 0, 4, PROT_READ);
	begin(1, SYS_munmap);
	end(1, 0, AT(0), PAGE);
	level = (struct tt_level_item){ stream.time, TT_LEVEL_PAUSED, 1 };
	must_put(TT_ITEM_LEVEL, &level, NULL);
	expect_pages(0, 3, 0);
}

Test(address_space, a_site_that_gives_back_is_not_blamed_across_a_flood)
{
	struct tt_blind_item blind = { .process = 1,
				       .fields = TT_HEAP_FIELD | TT_HEAP_FREES_FIELD };

	map(1, 0, 4, PROT_READ);
	begin(1, SYS_munmap);
	end(1, 0, AT(0), PAGE);
	blind.start = stream.time++;
	blind.end = stream.time++;
	must_put(TT_ITEM_BLIND, &blind, "too fast");
	map(1, 10, 2, PROT_READ);
	expect_pages(2, 3, 0);
}

Test(address_space, an_exec_takes_all_along)
{
	map(1, 0, 4, PROT_READ);
	exec_process();
	map(1, 10, 1, PROT_READ);
	expect_pages(1, 0, 0);
}

Test(address_space, random_calls_agree_with_a_table_of_pages)
{
	enum {
		OLDER,
		FREE,
		RESERVED,
		MAPPED
	} pages[256] = { 0 };
	uint64_t mapped = 0, older = 0;

	seed_random(1);
	for (int round = 0; round < 400; round++) {
		uint64_t first = random_below(248), count = 1 + random_below(8);
		uint64_t call = random_below(3), protection = random_below(2) * PROT_READ;

		if (call == 0) {
			map(1, first, count, protection);
		} else {
			begin(1, call == 1 ? SYS_munmap : SYS_mprotect);
			end(1, 0, AT(first), count * PAGE, protection);
		}
		for (uint64_t page = first; page < first + count; page++) {
			older += call == 1 && pages[page] < RESERVED;
			if (call == 1)
				pages[page] = FREE;
			else if (call == 0 || pages[page] >= RESERVED)
				pages[page] = protection ? MAPPED : RESERVED;
		}
	}
	for (size_t page = 0; page < TT_ARRAY_SIZE(pages); page++)
		mapped += pages[page] == MAPPED;
	expect_pages(mapped, 0, older);
}

Test(address_space, damaged_values_do_no_harm)
{
	static const uint64_t numbers[] = { SYS_mmap,	  SYS_munmap, SYS_mremap,
					    SYS_mprotect, SYS_shmat,  SYS_shmdt };
	static const uint64_t odd[] = { 0,     1,     3,	  PAGE,	      PAGE + 1,
					AT(0), AT(1), 1ULL << 59, 1ULL << 60, UINT64_MAX };
	struct tt_area_item backwards = { .start = 2, .end = 1, .process = 1 };
	const struct tt_report *report;

	seed_random(2);
	for (int round = 0; round < 20000; round++) {
		uint64_t values[6];

		for (size_t i = 0; i < TT_ARRAY_SIZE(values); i++)
			values[i] = odd[random_below(TT_ARRAY_SIZE(odd))];
		begin(1, numbers[random_below(TT_ARRAY_SIZE(numbers))]);
		put_hit(1, END, values);
	}
	cr_expect_eq(try_put(TT_ITEM_AREA, &backwards, NULL), -EBADMSG);
	report = finish();
	tt_vector_each(row, &report->mappings)
		cr_expect(row->bytes && row->count);
}
