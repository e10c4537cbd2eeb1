/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The verdicts on servers of many shapes, sick and healthy, each in windows of several lengths. */
#include "../stream.h"
#include "base/clock.h"

#define KIB INT64_C(1024)
#define MIB (INT64_C(1) << 20)
#define BASE (500 * MIB)
#define TICK (100 * TT_MILLISECOND)
#define OLD_BLOCKS UINT64_C(0x7000000000)

TestSuite(growth_shapes, .fini = stream_close);

/* Times are in percent of the window, and periods in ticks. */
struct shape {
	int64_t leak, outside; /* bytes a tick */
	int from, until;       /* when those grow; 0 for the edges */
	int bursts;	       /* in which they come, if not evenly */
	int idle_from;
	int checks;	  /* the period of a health check, which goes on in idleness */
	int light;	  /* the period of a whole request that does */
	bool misses_less; /* each request adds less, down to a quarter when they stop */
	bool ebbs;	  /* the requests thin out as much */
	bool many_sizes, biases, no_temporaries, slows_down, untouched;
	int tooth;  /* the period of a batch that gains 4 MiB a tick */
	int fallen; /* so many ticks before the middle of its first period */
	int life;   /* of the entries of a cache that starts empty, and gains 1 MiB a tick */
	int ratio;  /* a full cache replaces each older entry with so many of 256 KiB */
	bool larger_entries; /* a full cache trades four for one, and malloc keeps the holes */
	bool one_op, segments;
	int import_at, blind_at, child_at, loss_at;
	bool budget;
};

static struct server {
	struct shape shape;
	int ticks, tick, requests;
	int64_t resident, mapped;
	uint64_t next_id, batch[1000], cache[1000];
	int batched;
	bool paused;
} server;

static uint64_t take(const char *op, int64_t bytes)
{
	uint64_t id = server.next_id += 1024 * MIB;

	server.resident += bytes;
	server.mapped += bytes;
	if (server.paused)
		return id;
	enter_op(server.shape.one_op ? "ones" : op, OUTER);
	call(server.shape.segments ? "device_map" : "alloc", bytes, 0, id);
	leave_op(OUTER);
	return id;
}

static void give(uint64_t id, int64_t bytes)
{
	server.resident -= bytes;
	server.mapped -= bytes;
	if (!server.paused)
		call(server.shape.segments ? "device_unmap" : "free", id, bytes, 0);
}

static bool is_at(int percent)
{
	return percent && server.tick == server.ticks * percent / 100;
}

static bool is_past(int percent)
{
	return percent && server.tick >= server.ticks * percent / 100;
}

static int share_left(void)
{
	return 100 - 75 * server.tick * 100 / (server.ticks * (server.shape.idle_from ?: 100));
}

static void grow(void)
{
	const struct shape *shape = &server.shape;
	int period = shape->bursts ? server.ticks / shape->bursts : 1;
	int64_t bytes = shape->leak + (shape->many_sizes ? server.tick % 3 * 4 * KIB : 0);

	if ((shape->from && !is_past(shape->from)) || is_past(shape->until) ||
	    server.tick % period != period / 3)
		return;
	if (shape->misses_less)
		bytes = bytes * share_left() / 100;
	if (shape->slows_down)
		bytes >>= 6 * server.tick / server.ticks;
	for (int block = 0; shape->leak && block < period; block++) {
		take("leak", bytes);
		if (shape->biases)
			take("leak", 4 * KIB);
		server.resident -= shape->untouched ? bytes : 0;
	}
	server.resident += period * shape->outside;
	server.mapped += period * shape->outside;
}

static void work(void)
{
	const struct shape *shape = &server.shape;
	int tick = server.requests++;

	for (int block = 0; !shape->no_temporaries && block < 8; block++)
		give(take("temporary", MIB), MIB);
	grow();
	if (shape->tooth && (tick + shape->fallen) % shape->tooth == shape->tooth / 2)
		while (server.batched)
			give(server.batch[--server.batched], 4 * MIB);
	if (shape->tooth)
		server.batch[server.batched++] = take("batch", 4 * MIB);
	if (shape->life && tick >= shape->life)
		give(server.cache[tick - shape->life], MIB);
	if (shape->life)
		server.cache[tick] = take("cache", MIB);
	for (int entry = 8 * tick; shape->ratio && entry < 8 * tick + 8; entry++) {
		if (entry % shape->ratio == 0)
			give(OLD_BLOCKS + entry * 256 * KIB, shape->ratio * 256 * KIB);
		take("cache", 256 * KIB);
	}
	for (int entry = 4 * tick; shape->larger_entries && entry < 4 * tick + 4; entry++)
		give(OLD_BLOCKS + entry * 256 * KIB, 0);
	if (shape->larger_entries)
		take("cache", MIB);
}

static void sample(void)
{
	struct tt_rss_item item = { stream.time,
				    2 * BASE + server.resident,
				    BASE + server.resident,
				    0,
				    1,
				    3 * BASE + server.mapped,
				    0 };

	must_put(TT_ITEM_RSS, &item, NULL);
}

static void set_level(enum tt_level level)
{
	must_put(TT_ITEM_LEVEL, (&(struct tt_level_item){ stream.time, level, 20000000 }), NULL);
}

/* One tick in ten is seen. */
static void hold_budget(void)
{
	if (server.tick % 10 > 1)
		return;
	server.paused = server.tick % 10;
	set_level(server.paused ? TT_LEVEL_PAUSED : TT_LEVEL_FULL);
	if (server.paused)
		end_capture();
	else if (server.tick)
		begin_capture();
}

static void disturb(void)
{
	const struct shape *shape = &server.shape;

	if (is_at(shape->import_at)) {
		load_code();
		server.resident += 100 * MIB;
		server.mapped += 100 * MIB;
	}
	if (is_at(shape->blind_at))
		blind(stream.time - TICK / 2, stream.time, TT_FIELD_FREES);
	if (is_at(shape->child_at)) {
		add_process(2, true);
		blind(stream.time - TICK / 2, stream.time, TT_FIELD_FREES);
		set_status("free", TT_PROBE_STATUS_FLAWED, "it is stripped");
		end_process();
		stream.process = 1;
	}
	stream.losses += is_past(shape->loss_at);
	if (shape->budget)
		hold_budget();
}

static const struct tt_report *serve(struct shape shape, int ticks)
{
	stream_open();
	server = (struct server){ .shape = shape, .ticks = ticks };
	for (int block = 0; shape.tooth && block < shape.tooth / 2 + shape.fallen; block++)
		server.batch[server.batched++] = OLD_BLOCKS + block * 4 * MIB;
	sample();
	for (; server.tick < ticks; server.tick++) {
		stream.time += TICK;
		disturb();
		if (!is_past(shape.idle_from) || (shape.light && server.tick % shape.light == 0))
			work();
		for (int more = 1; shape.ebbs && more < share_left() / 10; more++)
			work();
		if (shape.checks && server.tick % shape.checks == 0)
			give(take("check", KIB), KIB);
		sample();
	}
	if (shape.budget)
		set_level(TT_LEVEL_OVER);
	return finish();
}

static void expect(const char *kind, struct shape shape)
{
	static const int windows[] = { 60, 85, 120, 300, 900 };

	for (size_t index = 0; index < TT_ARRAY_SIZE(windows); index++) {
		const struct tt_report *report = serve(shape, windows[index]);
		const struct tt_finding_row *found = report->findings.items;

		cr_assert_eq(report->findings.count, *kind ? 1 : 0, "%d ticks: %s", windows[index],
			     report->findings.count ? found->message : "nothing");
		if (!*kind)
			continue;
		cr_assert_str_eq(found->kind, kind, "%d ticks: %s", windows[index], found->message);
		cr_assert_eq(found->pid, PID_OF(1));
		if (!strcmp(kind, "site_growth") && !shape.one_op)
			cr_assert(strstr(found->message, "from leak"), "%s", found->message);
	}
}

#define SHAPE(name, kind, ...)                               \
	Test(growth_shapes, name)                            \
	{                                                    \
		expect(kind, (struct shape){ __VA_ARGS__ }); \
	}
#define LEAK(name, ...) SHAPE(name, "site_growth", .leak = MIB, __VA_ARGS__)
#define HEALTHY(name, ...) SHAPE(name, "", __VA_ARGS__)

LEAK(three_bursts, .bursts = 3)
LEAK(of_many_sizes, .many_sizes = true, .no_temporaries = true)
LEAK(five_bursts, .bursts = 5)
LEAK(bursts_with_no_other_work, .bursts = 4, .no_temporaries = true)
LEAK(then_idleness, .idle_from = 45)
LEAK(then_idleness_with_no_other_work, .idle_from = 50, .no_temporaries = true)
LEAK(bursts_then_idleness, .bursts = 6, .idle_from = 60)
LEAK(then_health_checks, .idle_from = 45, .checks = 10)
LEAK(then_frequent_health_checks, .idle_from = 60, .checks = 2)
LEAK(beside_a_sawtooth, .tooth = 20)
LEAK(beside_a_slow_sawtooth, .tooth = 70)
SHAPE(small_beside_a_sawtooth, "site_growth", .leak = MIB / 5, .tooth = 45)
LEAK(beside_a_sawtooth_of_its_op, .tooth = 20, .one_op = true)
LEAK(beside_a_cache_that_filled, .life = 40)
LEAK(beside_a_full_cache, .ratio = 5)
LEAK(beside_a_full_cache_then_idleness, .ratio = 5, .idle_from = 50)
LEAK(beside_a_full_cache_then_health_checks, .ratio = 5, .idle_from = 45, .checks = 10)
LEAK(beside_a_full_cache_then_frequent_health_checks, .ratio = 5, .idle_from = 70, .checks = 2)
LEAK(beside_a_full_cache_then_few_requests, .ratio = 5, .idle_from = 60, .light = 10)
LEAK(beside_a_cache_that_filled_then_health_checks, .life = 30, .idle_from = 60, .checks = 10)
LEAK(while_the_requests_thin_out, .ebbs = true)
LEAK(across_an_import, .import_at = 70)
LEAK(after_an_import, .import_at = 55, .from = 55)
LEAK(untouched_after_an_import, .import_at = 20, .blind_at = 21, .untouched = true)
LEAK(with_a_blind_moment, .blind_at = 50)
LEAK(with_a_blind_child, .child_at = 50)
LEAK(while_events_are_lost, .loss_at = 30)
LEAK(of_segments, .segments = true, .bursts = 4)

SHAPE(outside_in_bursts, "outside_growth", .outside = MIB, .bursts = 4)
SHAPE(outside_then_idleness, "outside_growth", .outside = 2 * MIB, .idle_from = 50)
SHAPE(outside_then_health_checks, "outside_growth", .outside = 2 * MIB, .idle_from = 50,
      .checks = 10)
SHAPE(outside_after_an_import, "outside_growth", .outside = MIB, .import_at = 20)
SHAPE(outside_with_a_blind_child, "outside_growth", .outside = MIB, .child_at = 50)
SHAPE(outside_beside_a_full_cache, "process_growth", .outside = MIB, .ratio = 5)
SHAPE(a_leak_at_the_op_of_a_full_cache, "process_growth", .leak = MIB, .ratio = 5, .one_op = true)
SHAPE(a_full_cache_that_leaves_holes, "process_growth", .larger_entries = true)
SHAPE(under_a_budget, "process_growth", .leak = MIB, .budget = true)
SHAPE(bursts_under_a_budget, "process_growth", .leak = MIB, .bursts = 4, .budget = true)
SHAPE(a_sawtooth_and_a_leak_under_a_budget, "process_growth", .leak = MIB, .tooth = 15,
      .budget = true)

HEALTHY(a_warm_up, .leak = 4 * MIB, .outside = 4 * MIB, .until = 40)
HEALTHY(a_cache_that_stops, .leak = MIB, .until = 75)
HEALTHY(a_cache_that_stops_before_idleness, .leak = 2 * MIB, .until = 40, .idle_from = 70)
HEALTHY(a_cache_that_stops_before_health_checks, .leak = 2 * MIB, .until = 40, .idle_from = 70,
	.checks = 10)
HEALTHY(a_sawtooth_then_health_checks, .tooth = 35, .idle_from = 60, .checks = 10)
HEALTHY(a_model_then_health_checks, .leak = 4 * MIB, .many_sizes = true, .no_temporaries = true,
	.idle_from = 60, .checks = 10)
HEALTHY(a_model_amid_health_checks, .leak = 4 * MIB, .biases = true, .no_temporaries = true,
	.idle_from = 40, .checks = 2)
HEALTHY(a_full_cache_then_health_checks, .ratio = 5, .idle_from = 50, .checks = 10)
HEALTHY(a_cache_that_fills_ever_slower, .leak = 8 * MIB, .slows_down = true)
HEALTHY(a_cache_that_fills_and_turns_over, .life = 40)
HEALTHY(a_cache_that_turns_over_then_health_checks, .life = 30, .idle_from = 60, .checks = 10)
HEALTHY(a_full_cache_then_few_requests, .ratio = 5, .idle_from = 60, .light = 10)
HEALTHY(a_cache_that_misses_less, .leak = 2 * MIB, .misses_less = true)
HEALTHY(a_cache_that_misses_less_until_the_requests_stop, .leak = 2 * MIB, .misses_less = true,
	.idle_from = 60, .checks = 10)
HEALTHY(two_steps, .leak = MIB, .outside = MIB, .bursts = 2)
HEALTHY(a_late_start, .leak = MIB, .from = 70)
HEALTHY(a_sawtooth, .tooth = 20)
HEALTHY(a_slow_sawtooth, .tooth = 55)
HEALTHY(a_sawtooth_as_long_as_the_window, .tooth = 70)
HEALTHY(a_sawtooth_that_falls_early, .tooth = 100, .fallen = 40)
HEALTHY(a_sawtooth_then_idleness, .tooth = 35, .idle_from = 60)
HEALTHY(an_import, .import_at = 30)
HEALTHY(a_model, .leak = 4 * MIB, .many_sizes = true, .no_temporaries = true, .idle_from = 60)
HEALTHY(a_model_to_the_end, .leak = 4 * MIB, .biases = true, .no_temporaries = true)
HEALTHY(a_fast_model, .leak = 32 * MIB, .no_temporaries = true, .idle_from = 60)
HEALTHY(a_full_cache, .ratio = 5)
HEALTHY(a_full_cache_of_huge_entries, .ratio = 100)
HEALTHY(a_full_cache_of_segments, .ratio = 5, .segments = true)
HEALTHY(a_full_cache_while_events_are_lost, .ratio = 5, .loss_at = 30)
HEALTHY(a_sawtooth_under_a_budget, .tooth = 35, .budget = true)
HEALTHY(a_warm_up_under_a_budget, .leak = 4 * MIB, .until = 60, .budget = true)
HEALTHY(an_import_under_a_budget, .import_at = 35, .budget = true)

/* Its events are those of a leak, one for one. */
Test(growth_shapes, a_cache_that_fills_until_the_requests_stop_is_not_declared_a_leak)
{
	const struct tt_report *report = serve((struct shape){ .life = 900, .idle_from = 50 }, 120);
	const struct tt_finding_row *found = report->findings.items;

	cr_assert_eq(report->findings.count, 1);
	cr_expect(strstr(found->message, "stopped when the requests did"), "%s", found->message);
	cr_expect(strstr(found->message, "so does a cache that is not yet full"));
	cr_expect(strstr(found->advice, "a cache levels off"));
}

Test(growth_shapes, the_ledger_goes_on_through_pauses)
{
	const struct tt_report *report = serve((struct shape){ .leak = MIB, .budget = true }, 95);
	const struct tt_ledger_row *row = report->ledger.items;

	cr_assert(row->paused);
	cr_assert_geq(row->end_ns - row->start_ns, 95 * TICK);
	cr_assert_eq(row->lines[TT_LINE_RSS].end - row->lines[TT_LINE_RSS].start, 95 * MIB);
}

Test(growth_shapes, a_window_that_ends_in_a_pause_is_not_part_of_the_next)
{
	uint64_t start;

	serve((struct shape){ .leak = MIB, .budget = true }, 95);
	start = stream.time += TICK;
	set_level(TT_LEVEL_FULL);
	begin_capture();
	sample();
	cr_assert_eq(finish()->ledger.items[0].start_ns, start);
	cr_assert_not(finish()->ledger.items[0].paused);
}

Test(growth_shapes, a_blind_child_leaves_its_healthy_parent_checked)
{
	const struct tt_report *report = serve((struct shape){ .child_at = 50 }, 60);

	tt_vector_each(check, &report->checks)
		if (strstr(check->kind, "_growth") && !check->unasked)
			cr_assert_str_empty(check->unseen, "%s: %s", check->kind, check->unseen);
}

Test(growth_shapes, two_bursts_leave_sites_unchecked)
{
	const struct tt_report *report = serve((struct shape){ .leak = MIB, .bursts = 2 }, 80);

	tt_vector_each(check, &report->checks)
		if (!strcmp(check->kind, "site_growth"))
			cr_assert(strstr(check->unseen, "take a longer window"));
}

Test(growth_shapes, the_gaps_that_a_leak_of_tensors_leaves_are_no_second_finding)
{
	const struct tt_report *report =
		serve((struct shape){ .leak = 2 * MIB, .outside = MIB }, 80);

	cr_assert_eq(report->findings.count, 1);
	tt_vector_each(check, &report->checks)
		if (!strcmp(check->kind, "outside_growth"))
			cr_assert(strstr(check->unseen, "mend that first"));
}

Test(growth_shapes, far_more_growth_beside_a_leak_of_tensors_is_found_too)
{
	const struct tt_report *report =
		serve((struct shape){ .leak = 2 * MIB, .outside = 5 * MIB }, 80);

	cr_assert_eq(report->findings.count, 2);
	cr_assert_str_eq(tt_vector_last(&report->findings)->kind, "outside_growth");
}

Test(growth_shapes, wild_noise_seldom_passes_for_growth)
{
	size_t findings = 0;

	for (int seed = 0; seed < 400; seed++) {
		stream_open();
		seed_random(seed);
		for (int tick = 0; tick < 30 + seed % 60; tick++, stream.time += 2 * TICK) {
			server.mapped = server.resident = (int64_t)random_below(400 * MIB);
			sample();
		}
		findings += finish()->findings.count;
	}
	cr_assert_leq(findings, 2);
}

Test(growth_shapes, a_slow_import_between_two_requests_is_no_growth)
{
	stream_open();
	for (int tick = 0; tick < 80; tick++, stream.time += TICK) {
		if (tick == 1 || tick == 45)
			work();
		server.mapped = server.resident = TT_MIN(tick, 45) * 3 * MIB;
		sample();
	}
	cr_assert_eq(finish()->findings.count, 0);
}

Test(growth_shapes, a_heap_that_creeps_after_a_warm_up_is_no_growth)
{
	stream_open();
	for (int tick = 0; tick < 80; tick++, stream.time += TICK) {
		server.resident += tick < 48 || tick == 61 || tick == 75 ? 2 * MIB : 0;
		server.mapped = server.resident;
		sample();
	}
	cr_assert_eq(finish()->findings.count, 0);
}
