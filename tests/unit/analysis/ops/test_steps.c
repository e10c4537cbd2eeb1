/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "../stream.h"

#define MS UINT64_C(1000000)

/* clang-format off */
static const char model[] =
	"{ 'name': 'model', 'modules': 'libmodel.so', 'probes': ["
	"{ 'symbol': 'forward', 'event': 'step', 'ok': 'ret == 0' },"
	"{ 'symbol': 'collect', 'event': 'pause', 'name': 'gc' },"
	"{ 'symbol': 'wait', 'event': 'sync' },"
	"{ 'symbol': 'guarded', 'event': 'batch', 'when': 'arg1', 'tokens': 'arg0' },"
	"{ 'symbol': 'flat', 'event': 'batch', 'tokens': 'arg0', 'sequences': 'arg1',"
	"  'offsets': 'list(arg2, arg1)' },"
	"{ 'symbol': 'piece', 'event': 'batch', 'part': true, 'tokens': 'arg0',"
	"  'sequences': 'arg1', 'decodes': 'arg2' },"
	"{ 'symbol': 'embed', 'event': 'batch', 'tokens': 'arg0', 'sequences': 'arg1',"
	"  'decodes': 'arg2' }] }";
/* clang-format on */

static void open_steps(void)
{
	stream_open_with(model);
}

TestSuite(steps, .init = open_steps, .fini = stream_close);

#define batch(symbol, ...) \
	hit(symbol, TT_HOOK_ENTRY | TT_HOOK_EXIT, MIDDLE, .arguments = { __VA_ARGS__ })

static uint64_t began;

static void begin(void)
{
	began = stream.time;
	enter("forward", OUTER, 0);
}

static void end_after(uint64_t ns)
{
	stream.time = TT_MAX(stream.time, began + ns);
	leave("forward", OUTER, 0);
}

static void step(uint64_t tokens, uint64_t sequences, uint64_t decodes, uint64_t ns)
{
	begin();
	batch("embed", tokens, sequences, decodes);
	end_after(ns);
}

static void spend(const char *symbol, const char *name, uint64_t ns)
{
	hit(symbol, TT_HOOK_ENTRY, MIDDLE, .name = name);
	stream.time += ns - 1;
	leave(symbol, MIDDLE, 0);
}

static void flat(uint64_t tokens, uint32_t first, uint32_t second, uint32_t third, uint32_t end)
{
	const uint32_t offsets[6] = { first, second, third, end };

	begin();
	hit("flat", TT_HOOK_ENTRY | TT_HOOK_EXIT, MIDDLE, .arguments = { tokens, 3 },
	    .name = (const char *)offsets, .attached = sizeof(offsets));
	end_after(MS);
}

static struct tt_phase_row phase(const struct tt_report *report, enum tt_phase wanted)
{
	tt_vector_each(row, &report->phases)
		if (row->kind.phase == wanted)
			return *row;
	return (struct tt_phase_row){ 0 };
}

Test(steps, a_batch_of_single_tokens_is_decode_and_rates_have_two_clocks)
{
	const struct tt_report *report;

	step(800, 8, 0, 200 * MS);
	for (int i = 0; i < 10; i++) {
		stream.time += 30 * MS - 1;
		step(8, 8, 0, 50 * MS);
	}
	report = finish();
	cr_expect_eq(phase(report, TT_PHASE_PREFILL).tokens_per_s, 4000);
	cr_expect_eq(phase(report, TT_PHASE_DECODE).count, 10);
	cr_expect_eq(phase(report, TT_PHASE_DECODE).token_ns, 50 * MS / 8);
	cr_expect_eq(phase(report, TT_PHASE_DECODE).tokens_per_s, 160);
	cr_assert_eq(report->tokens.count, 1);
	cr_expect_eq(report->tokens.items->prefill_per_s, 800);
	cr_expect_eq(report->tokens.items->decode_per_s, 80);
	cr_expect_eq(report->domains[TT_DOMAIN_TOKENS].status, TT_INFERRED);
}

Test(steps, the_time_between_captures_is_no_wall_time)
{
	step(1, 1, 0, MS);
	end_capture();
	stream.time += 1000 * MS;
	begin_capture();
	step(1, 1, 0, MS);
	cr_expect_eq(finish()->tokens.items->span_ns, 2 * MS);
}

Test(steps, what_cannot_be_told_is_in_neither_phase)
{
	const struct tt_report *report;

	step(10, 3, UNREADABLE, MS);
	step(20, UNREADABLE, UNREADABLE, MS);
	step(UNREADABLE, 1, 0, MS);
	step(UINT64_C(1) << 40, 1, 0, MS);
	report = finish();
	cr_expect_eq(phase(report, TT_PHASE_MIXED).tokens, 10);
	cr_expect_eq(phase(report, TT_PHASE_UNKNOWN).tokens, 20);
	cr_expect_eq(phase(report, TT_PHASE_OTHER).count, 2);
	cr_expect_eq(report->tokens.items->undivided, 2 + 20);
	cr_expect_eq(report->tokens.items->prefill, 8);
	cr_expect_eq(report->tokens.items->decode, 0);
}

Test(steps, tokens_need_a_step_that_succeeds_and_a_guard_that_holds)
{
	const struct tt_report *report;

	batch("embed", 5, 1, 0);
	begin();
	batch("embed", 5, 1, 0);
	leave("forward", OUTER, 1);
	begin();
	batch("guarded", 5, 0);
	batch("guarded", 5, UNREADABLE);
	end_after(MS);
	report = finish();
	cr_expect_eq(report->tokens.count, 0);
	cr_expect_eq(report->domains[TT_DOMAIN_TOKENS].status, TT_UNAVAILABLE);
}

Test(steps, the_first_batch_stands_and_only_its_like_completes_it)
{
	begin();
	batch("embed", 6, UNREADABLE, UNREADABLE);
	batch("embed", 36, 6, 0);
	batch("embed", 6, 6, UNREADABLE);
	end_after(MS);
	cr_expect_eq(phase(finish(), TT_PHASE_DECODE).tokens, 6);
}

Test(steps, parts_add_up_and_the_tail_of_a_prompt_is_no_decode)
{
	const struct tt_report *report;

	begin();
	batch("piece", 512, 1, 0);
	batch("piece", 1, 1, 1);
	end_after(MS);
	begin();
	batch("piece", 2, 2, UNREADABLE);
	batch("piece", 1, 1, UNREADABLE);
	end_after(MS);
	report = finish();
	cr_expect_eq(phase(report, TT_PHASE_PREFILL).tokens, 513);
	cr_expect_eq(phase(report, TT_PHASE_DECODE).tokens, 3);
}

Test(steps, offsets_divide_a_mixed_step_if_they_are_sound)
{
	const struct tt_report *report;

	flat(12, 0, 1, 11, 12);
	flat(6, 0, 2, 4, 6);
	flat(100, 0, 1, 2, 99);
	flat(100, 0, 50, 2, 100);
	flat(100, 1, 2, 3, 100);
	report = finish();
	cr_expect_eq(phase(report, TT_PHASE_MIXED).count, 4);
	cr_expect_eq(report->tokens.items->decode, 2);
	cr_expect_eq(report->tokens.items->prefill, 16 + 3 * 98);
	cr_expect_eq(report->tokens.items->undivided, 3 * 2);
}

static size_t stalled_steps(void)
{
	const struct tt_report *report = finish();
	size_t count = 0;

	tt_vector_each(row, &report->stalls)
		count += row->kind == TT_STALL_STEP;
	return count;
}

Test(steps, a_long_prompt_is_no_stall_but_a_slow_one_is)
{
	for (int i = 0; i < 10; i++) {
		step(10, 1, 0, 30 * MS);
		step(1, 1, 0, 5 * MS);
		step(1, 1, 0, 5 * MS);
	}
	step(500, 1, 0, 1500 * MS);
	step(10, 1, 0, 100 * MS);
	cr_expect_eq(stalled_steps(), 1);
}

static void usual_steps(int count)
{
	while (count--) {
		begin();
		spend("run", "mul", 4 * MS);
		spend("run", "add", MS);
		end_after(10 * MS);
	}
}

static void wait_for_cpu(uint32_t tid, uint64_t until, uint64_t ns)
{
	struct tt_sample_item item = {
		until, ns, .process = 1, tid, TT_STATE_RUNNABLE, .samples = 1
	};

	must_put(TT_ITEM_SAMPLE, &item, NULL);
}

Test(steps, the_slowest_step_says_what_took_its_extra_time)
{
	static const struct tt_difference_row expected[] = {
		{ TT_PART_PAUSE, "collect", 50 * MS, 0, 1, 0 },
		{ TT_PART_OP, "mul", 24 * MS, 4 * MS, 3, 1 },
		{ TT_PART_SYNC, "", 9 * MS, 0, 1, 0 },
		{ TT_PART_OUTSIDE, "", 6 * MS, 5 * MS, 0, 0 },
	};
	const struct tt_slow_step_row *row;
	uint64_t start;

	usual_steps(500);
	begin();
	start = began;
	for (int i = 0; i < 3; i++)
		spend("run", "mul", 8 * MS);
	spend("run", "add", MS);
	spend("collect", NULL, 50 * MS);
	spend("wait", NULL, 9 * MS);
	wait_for_cpu(1, start + 2 * MS, 5 * MS);
	end_after(90 * MS);
	usual_steps(500);
	wait_for_cpu(1, start + 20 * MS, 3 * MS);
	wait_for_cpu(2, start + 20 * MS, 3 * MS);
	/* An exit frees all of the drawn steps but the usual one. */
	end_process();

	cr_assert_eq(finish()->slow_steps.count, 1);
	row = finish()->slow_steps.items;
	cr_expect_eq(row->start_ns, start);
	cr_expect_eq(row->usual.duration_ns, 10 * MS);
	cr_expect_eq(row->own.cpu_wait_ns, 5 * MS);
	cr_assert_eq(row->differences.count, TT_ARRAY_SIZE(expected));
	for (size_t i = 0; i < TT_ARRAY_SIZE(expected); i++) {
		const struct tt_difference_row *got = &row->differences.items[i];

		cr_expect_eq(got->part, expected[i].part);
		cr_expect_str_eq(got->name, expected[i].name);
		cr_expect(got->ns == expected[i].ns && got->usual_ns == expected[i].usual_ns);
		cr_expect(got->count == expected[i].count &&
			  got->usual_count == expected[i].usual_count);
	}
}

Test(steps, a_step_of_very_many_ops_keeps_their_time)
{
	const struct tt_difference_row *first;

	begin();
	for (int i = 0; i < 1000; i++)
		spend("run", tt_format_count(i).text, MS);
	end_after(0);
	first = finish()->slow_steps.items->differences.items;
	cr_expect_str_eq(first->name, "(other)");
	cr_expect_eq(first->ns, (1000 - 256) * MS);
}
