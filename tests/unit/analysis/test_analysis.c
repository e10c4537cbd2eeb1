/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The stream itself: its windows, its bookkeeping, and items that make no sense. */
#include "stream.h"

#define refuse(type, ...) cr_assert_eq(try_put(type, (&(__VA_ARGS__)), "text"), -EBADMSG)

TestSuite(analysis, .init = stream_open, .fini = stream_close);

Test(analysis, records_outside_a_capture_count_nothing)
{
	stream.time = 500;
	release(0x1000);
	stream.time = 2000;
	end_capture();
	release(0x2000);
	expect_requests(.frees = 0);
	cr_assert_eq(finish()->quality.events, 0);
}

Test(analysis, a_capture_holds_its_stragglers)
{
	stream.time = 2000;
	release(0x1000);
	stream.time = 1990;
	cr_assert_eq(finish()->captures.items[0].start_ns, 1000);
	cr_assert_eq(finish()->captures.items[0].end_ns, 2001);
}

Test(analysis, overhead_is_hits_times_their_cost)
{
	allocate(0x1000, 10);
	catch_at(OUTER);
	cr_assert_eq(finish()->quality.events, 3);
	cr_assert_eq(finish()->quality.estimated_overhead_ns, 2 * EMULATED_NS + STEPPED_NS);
}

Test(analysis, reports_sum_all_captures_so_far)
{
	allocate(0x1000, 10);
	expect_requests(.allocs = 1, .live = 1, .bytes = 10);
	begin_capture();
	release(0x1000);
	allocate(0x1000, 20);
	expect_requests(.allocs = 2, .frees = 1, .pre_window = 1, .live = 2, .bytes = 30);
	cr_assert_eq(finish()->captures.count, 2);
}

Test(analysis, a_process_has_its_last_name_and_each_pack_once)
{
	struct tt_process_item process = { 1, PID_OF(1) };
	struct tt_command_end_item end = { .signal = 9 };
	const struct tt_report *report;

	must_put(TT_ITEM_PACK, &process, "main");
	must_put(TT_ITEM_PACK, &process, "main");
	must_put(TT_ITEM_PROCESS, &process, "worker");
	must_put(TT_ITEM_COMMAND_END, &end, NULL);
	report = finish();
	tt_analysis_free(&stream.analysis);
	cr_assert_eq(report->processes.count, 1);
	cr_assert_str_eq(report->processes.items[0].name, "worker");
	cr_assert_eq(report->processes.items[0].packs.count, 1);
	cr_assert_str_eq(report->processes.items[0].packs.items[0], "main");
	cr_assert(report->command.ended && report->command.signal == 9);
}

Test(analysis, items_that_make_no_sense_are_refused)
{
	struct tt_probe_spec_item endless = { .number = 900 };

	memset(endless.spec.space, 'x', sizeof(endless.spec.space));
	release(0x1000);
	refuse(TT_ITEM_TYPE_COUNT, (struct tt_record){ .process = 1, .site = 1 });
	refuse(TT_ITEM_RECORD, (struct tt_capture_end_item){});
	refuse(TT_ITEM_RECORD, (struct tt_record){ .process = 9, .site = 1 });
	refuse(TT_ITEM_RECORD, (struct tt_record){ .process = 1, .site = 9 });
	refuse(TT_ITEM_RECORD, (struct tt_record){ .process = 1, .site = 1, .count = 1 });
	refuse(TT_ITEM_RECORD, (struct tt_record){ .process = 1, .site = 1, .attached = 1 });
	refuse(TT_ITEM_PROBE_SPEC, (struct tt_probe_spec_item){ .number = 0 });
	refuse(TT_ITEM_PROBE_SPEC, (struct tt_probe_spec_item){ 900, { .event = TT_EVENT_COUNT } });
	refuse(TT_ITEM_PROBE_SPEC, (struct tt_probe_spec_item){ 900, { .tier = TT_TIER_COUNT } });
	refuse(TT_ITEM_PROBE_SPEC, endless);
	refuse(TT_ITEM_HOOK, (struct tt_hook_item){ .hook = { 900, TT_HOOK_ENTRY, {} } });
	refuse(TT_ITEM_HOOK, (struct tt_hook_item){ .hook = { 0, TT_HOOK_ENTRY, { 99 } } });
	refuse(TT_ITEM_PROCESS, (struct tt_process_item){ 0, 1 });
	refuse(TT_ITEM_PROCESS_END, (struct tt_process_item){ 9, 1 });
	refuse(TT_ITEM_PROBE_STATUS, (struct tt_probe_status_item){ 1, 0, 99 });
	refuse(TT_ITEM_COVERAGE_NOTE, (struct tt_coverage_note_item){ 1, 1, 99 });
	refuse(TT_ITEM_BLIND, (struct tt_blind_item){ 2, 1, 1, 1 });
	refuse(TT_ITEM_CAPTURE_BEGIN, (struct tt_capture_begin_item){ .time = 5000 });
	refuse(TT_ITEM_CAPTURE_END, (struct tt_capture_end_item){ .time = 1 });
	expect_requests(.frees = 1, .pre_window = 1);
}

/* Mostly small words, since pure noise never gets past the first check. */
static int put_garbage(void)
{
	size_t size = random_below(8) ? 64 : random_below(sizeof(struct tt_probe_spec_item) + 64);
	tt_autofree uint32_t *words = calloc(1, size + 1);
	struct tt_item item = { random_below(TT_ITEM_TYPE_COUNT + 1), words, size,
				random_below(2) ? "*" : NULL };

	for (size_t index = 0; index < size / sizeof(*words); index++)
		words[index] = random_below(16) ? random_below(2) * random_below(6) : random_bits();
	return stream.sink.put(stream.sink.context, &item);
}

Test(analysis, garbage_is_taken_or_refused)
{
	for (uint64_t seed = 0; seed < 20; seed++) {
		struct tt_report *report = NULL;
		int refused = 0;

		stream_open();
		seed_random(seed);
		for (int count = 0; count < 5000; count++) {
			int result = put_garbage();

			if (result && result != -EBADMSG)
				cr_assert_fail("seed %lu gave %d", seed, result);
			refused += !!result;
		}
		cr_assert(refused > 0 && refused < 5000);
		cr_assert_eq(tt_analysis_report(stream.analysis, &report), 0);
		tt_report_free(&report);
	}
}

static uint64_t odd_value(void)
{
	static const uint64_t values[] = { 0, 0, 1, 1, PAGE, 3 * PAGE, UNREADABLE, UINT64_MAX };

	return values[random_below(TT_ARRAY_SIZE(values))];
}

Test(analysis, records_in_any_order_keep_the_counts_consistent)
{
	static const char *const symbols[] = {
		"run",	    "run_late", "catch",       "alloc", "late_alloc", "oom",   "free",
		"raw_free", "try_free", "strict_free", "note",	"map",	      "unmap", "remap",
	};
	const struct tt_allocation_pairing *pairing;
	const struct tt_profile_summary *summary;
	const struct tt_report *report;

	/* Only the request tier is paired here, so that all replaced blocks are its own. */
	add_process(2, false);
	set_status("run", TT_PROBE_STATUS_PROBED, NULL);
	set_status("alloc", TT_PROBE_STATUS_PROBED, NULL);
	set_status("free", TT_PROBE_STATUS_PROBED, NULL);
	seed_random(1);
	for (int count = 0; count < 200000; count++) {
		stream.thread = 1 + random_below(3);
		stream.losses += !random_below(500);
		stream.time += random_below(5);
		hit(symbols[random_below(TT_ARRAY_SIZE(symbols))],
		    (1 + random_below(3)) | random_below(8) << 2, 16 * random_below(6),
		    { odd_value(), odd_value(), odd_value() }, odd_value(), .name = "op");
	}
	report = finish();
	summary = &report->summary;
	cr_assert_leq(summary->total_op_self_ns, 3 * (stream.time - 1000));
	tt_vector_each(row, &report->ops)
		cr_assert_leq(row->self_ns, row->total_ns);
	pairing = &summary->request_pairing;
	cr_assert_eq(summary->total_allocations - pairing->unattributed_allocs -
			     pairing->live_at_end_allocs - report->quality.replaced_allocs,
		     summary->total_frees - pairing->unattributed_frees -
			     pairing->freed_pre_window - pairing->double_frees);
}
