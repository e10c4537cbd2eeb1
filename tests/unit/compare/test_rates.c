/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include <criterion/criterion.h>
#include <math.h>

#include "base/clock.h"
#include "compare/rates/rates.h"
#include "model/ops/collectives.h"
#include "model/ops/labels.h"

#define HOST ((struct tt_place){ TT_MEMORY_HOST, -1 })
#define ADD(list, type, ...) cr_assert_eq(tt_vector_push(list, (struct type){ __VA_ARGS__ }), 0)
#define expect_value(row, measure, wanted) \
	cr_expect_float_eq((row)->values[TT_MEASURE_##measure], wanted, 1e-6)
#define expect_unknown(row, measure) cr_expect(isnan((row)->values[TT_MEASURE_##measure]))

static struct tt_report *before, *after;
static struct tt_rates rates;

static struct tt_report *report_at(uint64_t time)
{
	struct tt_report *report = calloc(1, sizeof(*report));

	cr_assert(report);
	report->taken_ns = time;
	report->capturing = true;
	ADD(&report->processes, tt_process_row, .pid = 1);
	ADD(&report->processes, tt_process_row, .pid = 2);
	return report;
}

/* Two seconds apart. */
static void open_reports(void)
{
	before = report_at(10 * TT_SECOND);
	after = report_at(12 * TT_SECOND);
}

static void close_reports(void)
{
	tt_rates_clear(&rates);
	tt_report_free(&before);
	tt_report_free(&after);
}

TestSuite(rates, .init = open_reports, .fini = close_reports);

static const struct tt_rate_row *rows_of(enum tt_rate_list list, enum tt_measure order,
					 size_t count)
{
	cr_assert_eq(tt_rates_make(&rates, before, after), 0);
	cr_assert_eq(rates.lists[list].count, count);
	tt_rates_sort(&rates.lists[list], order);
	return rates.lists[list].items;
}

static void add_op(struct tt_report *report, const char *name, uint64_t count, uint64_t self_ns)
{
	ADD(&report->ops, tt_op_row, .name = name, .count = count, .self_ns = self_ns);
	report->summary.total_op_self_ns += self_ns;
}

/* Blocks of 100 bytes. */
static void add_blocks(struct tt_report *report, uint32_t pid, uint64_t made, uint64_t held)
{
	ADD(&report->memory, tt_memory_row, .pid = pid, .tier = TT_TIER_REQUEST, .place = HOST,
	    .allocations = made, .frees = made - held, .allocated_bytes = 100 * made);
	if (!report->processes.items[pid - 1].exited)
		ADD(&report->holders, tt_holder_row, pid, TT_TIER_REQUEST, HOST, "add",
		    { "forward", "model.py", .line = 12 }, 1, made, 100 * made, held, 100 * held,
		    false);
}

static void set_budget(uint64_t seen_ns, uint64_t ops_seen_ns)
{
	before->budget.allowed = 0.02;
	before->budget.span_ns = 5 * TT_SECOND;
	before->budget.seen_ns = before->budget.ops_seen_ns = TT_SECOND;
	after->budget = before->budget;
	after->budget.span_ns += 2 * TT_SECOND;
	after->budget.seen_ns += seen_ns;
	after->budget.ops_seen_ns += ops_seen_ns;
}

Test(rates, are_of_the_interval_and_not_of_the_session)
{
	const struct tt_rate_row *rows;

	add_op(before, "old", 1000, 9000000);
	add_op(before, "steady", 10, 1000);
	add_op(after, "old", 1000, 9000000);
	add_op(after, "steady", 30, 9000);
	add_op(after, "new", 100, 2000);
	before->quality = (struct tt_quality){ .events = 100, .lost_events = 5, .load_ns = 1000 };
	after->quality =
		(struct tt_quality){ .events = 700, .lost_events = 8, .load_ns = 20001000 };

	rows = rows_of(TT_RATES_OPS, TT_MEASURE_AMOUNT, 3);
	cr_expect_str_eq(rows[0].name, "steady");
	expect_value(&rows[0], COUNT, 10);
	expect_value(&rows[0], AMOUNT, 4000);
	expect_value(&rows[0], EACH, 400);
	expect_value(&rows[0], TOTAL, 30);
	expect_value(&rows[2], COUNT, 0);
	expect_unknown(&rows[2], EACH);
	cr_expect(rates.ops == 60 && rates.events == 300 && rates.lost_events == 3);
	cr_expect_float_eq(rates.fields[TT_FIELD_OP_SELF], 5000, 1e-6);
	cr_expect_float_eq(rates.overhead, 0.01, 1e-9);

	cr_expect_str_eq(rows_of(TT_RATES_OPS, TT_MEASURE_COUNT, 3)->name, "new");
	cr_expect_str_eq(rows_of(TT_RATES_OPS, TT_MEASURE_TOTAL, 3)->name, "old");
	cr_expect_str_eq(rows_of(TT_RATES_OPS, TT_MEASURE_EACH, 3)[2].name, "old");
	cr_expect_str_eq(rows_of(TT_RATES_OPS, TT_MEASURE_NAME, 3)[1].name, "old");
}

Test(rates, processes_share_the_row_of_a_site)
{
	const struct tt_rate_row *row;

	add_blocks(before, 1, 10, 4);
	add_blocks(after, 1, 30, 8);
	add_blocks(after, 2, 6, 2);
	row = rows_of(TT_RATES_SITES, TT_MEASURE_LIVE, 1);
	expect_value(row, COUNT, 13);
	expect_value(row, LIVE, 1000);
	expect_value(row, BLOCKS, 10);
	expect_value(row, GROWTH, 300);
	row = rows_of(TT_RATES_MEMORY, TT_MEASURE_NAME, 2);
	expect_value(row, AMOUNT, 1300);
	expect_value(row, FREES, 10);
	expect_value(row, LIVE, 1000);
	expect_unknown(row, ALLOCATOR);
}

Test(rates, a_site_that_moves_takes_its_past_along)
{
	const struct tt_rate_row *row;

	add_blocks(before, 1, 10, 10);
	add_blocks(after, 1, 12, 12);
	before->holders.items[0].site = (struct tt_frame){ "main", "main.py", .line = 3 };
	row = rows_of(TT_RATES_SITES, TT_MEASURE_LIVE, 1);
	cr_expect_str_eq(row->site.file, "model.py");
	expect_value(row, GROWTH, 100);
}

Test(rates, a_process_that_exits_takes_its_memory_along_and_no_rate)
{
	const struct tt_rate_row *row;

	after->processes.items[1].exited = true;
	add_blocks(before, 1, 10, 1);
	add_blocks(before, 2, 500, 50);
	add_blocks(after, 1, 30, 1);
	add_blocks(after, 2, 500, 50);
	for (uint32_t pid = 1; pid <= 2; pid++) {
		ADD(&after->allocators, tt_allocator_row, pid, HOST,
		    .allocated = { true, .bytes = 7 });
		ADD(&after->ledger, tt_ledger_row, pid,
		    .lines[TT_LINE_RSS] = { TT_LEDGER_ABSOLUTE, .end = 4096 });
	}
	expect_value(rows_of(TT_RATES_SITES, TT_MEASURE_LIVE, 1), COUNT, 10);
	row = rows_of(TT_RATES_MEMORY, TT_MEASURE_NAME, 2);
	expect_value(row, COUNT, 10);
	expect_value(row, LIVE, 100);
	expect_value(row, GROWTH, -2500);
	expect_value(row, ALLOCATOR, 7);
	cr_expect_eq(rates.resident_bytes, 4096);
}

Test(rates, under_a_budget_are_of_the_time_that_was_seen)
{
	const struct tt_rate_row *row;

	set_budget(100 * TT_MILLISECOND, 20 * TT_MILLISECOND);
	add_op(after, "add", 4, 400);
	add_blocks(after, 1, 30, 3);
	after->quality.load_ns = 40 * TT_MILLISECOND;
	expect_value(rows_of(TT_RATES_OPS, TT_MEASURE_COUNT, 1), COUNT, 200);
	row = rows_of(TT_RATES_MEMORY, TT_MEASURE_NAME, 2);
	expect_value(row, COUNT, 300);
	expect_value(row, LIVE, 300);
	expect_unknown(row, GROWTH);
	cr_expect_eq(rates.seen_ns * 20, rates.span_ns);
	cr_expect_float_eq(rates.overhead, 0.02, 1e-9);
	cr_expect(tt_rates_saw_any(before, after));
}

Test(rates, a_pause_shows_nothing_rather_than_zero)
{
	const struct tt_rate_row *row;

	set_budget(0, 0);
	after->capturing = false;
	add_op(before, "add", 4, 400);
	add_op(after, "add", 4, 400);
	expect_unknown(rows_of(TT_RATES_OPS, TT_MEASURE_COUNT, 1), COUNT);
	row = rows_of(TT_RATES_MEMORY, TT_MEASURE_NAME, 2);
	expect_unknown(row, COUNT);
	expect_unknown(row, LIVE);
	cr_expect(isnan(rates.ops) && isnan(rates.events));
	cr_expect_not(tt_rates_saw_any(before, after));
}

Test(rates, what_is_unavailable_is_unknown_and_what_is_idle_is_zero)
{
	static const enum tt_field unavailable[] = { TT_FIELD_OP_SELF, TT_FIELD_HOST_SYNCS,
						     TT_FIELD_SEGMENT_FREES,
						     TT_FIELD_SEGMENT_PAIRING };
	const struct tt_rate_row *rows;

	for (size_t index = 0; index < TT_ARRAY_SIZE(unavailable); index++)
		after->coverage[unavailable[index]].status = TT_UNAVAILABLE;
	ADD(&after->kernels, tt_kernel_row, "gemm", .count = 8);
	rows = rows_of(TT_RATES_MEMORY, TT_MEASURE_NAME, 2);
	expect_value(&rows[0], LIVE, 0);
	expect_value(&rows[1], COUNT, 0);
	expect_unknown(&rows[1], FREES);
	expect_unknown(&rows[1], LIVE);
	cr_expect(isnan(rates.ops) && isnan(rates.steps) && isnan(rates.resident_bytes));
	cr_expect(isnan(rates.fields[TT_FIELD_HOST_SYNCS]));
	cr_expect_eq(rates.fields[TT_FIELD_ENQUEUE_BEGINS], 0);
	rows = rows_of(TT_RATES_KERNELS, TT_MEASURE_AMOUNT, 1);
	expect_value(rows, COUNT, 4);
	expect_unknown(rows, AMOUNT);
}

Test(rates, a_wait_for_a_cpu_is_not_an_ops_own)
{
	const struct tt_rate_row *row;

	add_op(after, "mm", 10, 1000);
	after->ops.items[0].cpu_wait_ns = 600;
	row = rows_of(TT_RATES_OPS, TT_MEASURE_NAME, 1);
	expect_value(row, AMOUNT, 200);
	expect_value(row, WAIT, 300);
	cr_expect_float_eq(rates.op_waits, 300, 1e-6);
}

Test(rates, waits_that_a_later_report_gives_to_another_op_change_nothing)
{
	const struct tt_rate_row *rows;

	add_op(before, "add", 10, 1000);
	add_op(before, "mm", 10, 9000);
	add_op(after, "add", 11, 1100);
	add_op(after, "mm", 11, 9900);
	before->ops.items[1].cpu_wait_ns = after->ops.items[0].cpu_wait_ns = 400;
	rows = rows_of(TT_RATES_OPS, TT_MEASURE_NAME, 2);
	expect_value(&rows[0], AMOUNT, 50);
	expect_value(&rows[1], AMOUNT, 450);
}

static void add_spot(struct tt_report *report, const struct tt_frame *frame, uint64_t ns,
		     enum tt_time_state state, bool idle)
{
	ADD(&report->hotspots, tt_hotspot_row, .pid = 1, .state = state, .use = TT_USE_OTHER,
	    .ns = ns, .op = "", .stack = { frame, 1 }, .idle = idle);
}

Test(rates, samples_are_of_the_time_between_the_reports)
{
	static const struct tt_frame old = { .function = "old", .file = "a" };
	static const struct tt_frame new = { .function = "new", .file = "a" };
	const tt_rate_rows *sites = &rates.lists[TT_RATES_HOT_SITES];

	before->sampling.span_ns = 10 * TT_SECOND;
	after->sampling.span_ns = 14 * TT_SECOND;
	add_spot(before, &old, 9000, TT_STATE_RUNNING, false);
	add_spot(after, &old, 9000, TT_STATE_RUNNING, false);
	add_spot(after, &new, 2000, TT_STATE_RUNNING, false);
	/* Its thread no longer passes for idle. */
	add_spot(before, &old, 5000, TT_STATE_BLOCKED, true);
	add_spot(after, &old, 5400, TT_STATE_BLOCKED, false);
	ADD(&before->sampled_ops, tt_sampled_op_row, .name = "mm", .self_ns = 100, .samples = 1);
	ADD(&after->sampled_ops, tt_sampled_op_row, .name = "mm", .self_ns = 900, .samples = 9);
	cr_assert_eq(tt_rates_add_samples(&rates, before, after), 0);
	cr_expect_float_eq(rates.spent[TT_SPENT_OTHER], 500, 1e-6);
	cr_expect_float_eq(rates.spent[TT_SPENT_BLOCKED], 100, 1e-6);
	cr_assert_eq(sites->count, 2);
	cr_expect_str_eq(sites->items[0].site.function, "new");
	expect_value(&sites->items[0], AMOUNT, 500);
	expect_value(&sites->items[1], AMOUNT, 100);
	expect_value(rates.lists[TT_RATES_SAMPLED_OPS].items, AMOUNT, 200);
}

Test(rates, steps_are_summed_over_processes_and_kept_apart_by_phase)
{
	const struct tt_rate_row *rows;

	ADD(&before->phases, tt_phase_row, { 1, "p", "Model", TT_PHASE_DECODE }, 10, .tokens = 40);
	ADD(&after->phases, tt_phase_row, { 1, "p", "Model", TT_PHASE_DECODE }, 30, .tokens = 120);
	ADD(&after->phases, tt_phase_row, { 2, "p", "Model", TT_PHASE_DECODE }, 20, .tokens = 20);
	ADD(&after->phases, tt_phase_row, { 2, "p", "Model", TT_PHASE_OTHER }, .count = 2);
	ADD(&before->tokens, tt_token_row, 1, "p", .decode = 40);
	ADD(&after->tokens, tt_token_row, 1, "p", .decode = 120);
	ADD(&after->tokens, tt_token_row, 2, "p", .decode = 20);
	rows = rows_of(TT_RATES_STEPS, TT_MEASURE_COUNT, 2);
	expect_value(&rows[0], COUNT, 20);
	expect_value(&rows[0], FLOW, 50);
	expect_unknown(&rows[1], FLOW);
	cr_expect_float_eq(rates.decode, 50, 1e-6);
}

Test(rates, what_was_not_timed_has_no_time)
{
	const struct tt_rate_row *row;

	ADD(&before->labels, tt_label_row, "request", .count = 4);
	ADD(&after->labels, tt_label_row, "request", .count = 6, .timed = 2, .total_ns = 100);
	expect_value(rows_of(TT_RATES_LABELS, TT_MEASURE_COUNT, 1), EACH, 50);
	ADD(&after->collectives, tt_collective_row, 1, "all_reduce", 4, 800, .total_ns = 100);
	row = rows_of(TT_RATES_COLLECTIVES, TT_MEASURE_COUNT, 1);
	expect_unknown(row, AMOUNT);
	expect_value(row, FLOW, 400);
}
