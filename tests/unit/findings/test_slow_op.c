/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The rule on processors and crowds that the tests of real runtimes cannot count on. */
#include <criterion/criterion.h>

#include "base/clock.h"
#include "findings/rule.h"

#define FLOP (2 * 64 * 256 * 256)

extern const struct tt_finding_rule tt_slow_op_rule;

static struct tt_heavy_member members[4];
static struct tt_heavy_group group;
static struct tt_heavy_process process;
static struct tt_check check;

/* @rate is in GFLOP/s. */
static struct tt_heavy_calls calls_at(double rate, uint64_t count)
{
	double flop = (double)count * FLOP;

	return (struct tt_heavy_calls){ count,
					flop,
					1 / rate,
					1 / rate,
					(uint64_t)(flop / rate),
					.samples = (uint64_t)(flop / rate / 1e7) };
}

/* A hundred steps of four nodes, which follow one another in a ring. */
static void run_at(const char *type, double a, double b, double c, double d)
{
	static const char *const names[] = { "a", "b", "c", "d" };
	const double rates[] = { a, b, c, d };

	group = (struct tt_heavy_group){ "mm", type,   type,
					 FLOP, 400000, 64,
					 256,  256,    .members = { members, 4 } };
	group.calls = calls_at(4 / (1 / a + 1 / b + 1 / c + 1 / d), 400);
	for (size_t i = 0; i < 4; i++) {
		members[i] = (struct tt_heavy_member){ calls_at(rates[i], 100), names[i], 1,
						       .key = i, .follows = (i + 3) % 4 };
		group.calls.best_pace = TT_MIN(group.calls.best_pace, 1 / rates[i]);
	}
	process = (struct tt_heavy_process){ 1,
					     { 256, 0 },
					     group.calls.computing_ns,
					     group.calls.computing_ns,
					     .groups = { &group, 1 } };
}

static const char *verdict(void)
{
	struct tt_time_row thread = { 0 };
	struct tt_report report = { .sampling = { TT_MILLISECOND, 3 * TT_SECOND },
				    .op_level = TT_OPS_COMPUTE,
				    .time = { &thread, 1 },
				    .heavy_ops = { &process, 1 } };

	tt_check_clear(&check);
	check.unchecked = "";
	cr_assert_eq(tt_slow_op_rule.find(&report, &check), 0);
	cr_assert_str_empty(check.unchecked);
	cr_assert_leq(check.found.count, 1);
	return check.found.count ? check.found.items[0].message : "";
}

#define expect_words(words) cr_expect(strstr(verdict(), words), "%s", verdict())
#define expect_silence() cr_expect_str_empty(verdict())

Test(slow_op, each_type_needs_its_own_flag)
{
	run_at("float16", 3, 3, 3, 3);
	expect_words("no float16 arithmetic");
	process.processor.types = TT_HAS_BFLOAT16;
	expect_words("no float16 arithmetic");
	process.processor.types = TT_HAS_FLOAT16;
	expect_silence();
	group.type = "bfloat16";
	expect_words("no bfloat16 arithmetic");
}

Test(slow_op, a_type_that_is_lacking_must_cost_time)
{
	run_at("float16", 25, 25, 25, 25);
	expect_silence();
	process.helping_ns = 3 * process.inference_ns;
	expect_words("no float16 arithmetic");
	process.running_ns *= 50;
	expect_silence();
}

Test(slow_op, one_long_call_is_enough_in_a_type_that_is_lacking)
{
	run_at("float16", 2, 2, 2, 2);
	group.calls.count = 1;
	expect_words("no float16 arithmetic");
	group.calls.computing_ns /= 10;
	expect_silence();
	run_at("float32", 1, 1, 1, 1);
	group.calls.count = 1;
	expect_silence();
}

Test(slow_op, an_unknown_processor_has_no_rate_to_fall_below)
{
	run_at("float16", 1, 1, 1, 1);
	process.processor.vector_bits = 0;
	expect_silence();
	group.type = "float32";
	expect_silence();
}

Test(slow_op, float32_that_crawls_unless_it_is_small_or_bound_by_memory)
{
	run_at("float32", 0.8, 0.8, 0.8, 0.8);
	expect_words("800 MFLOP/s");
	group.bytes = 4 * FLOP;
	expect_silence();
	run_at("float32", 0.8, 0.8, 0.8, 0.8);
	group.depth = 9;
	expect_silence();
}

Test(slow_op, the_first_of_the_slow_nodes_is_blamed)
{
	run_at("float32", 80, 1, 0.5, 80);
	expect_words("node b,");
	expect_words("80 times as long as the fastest of 2 others");
	expect_words("1 more as slow");
	run_at("float32", 80, 30, 80, 80);
	expect_silence();
}

Test(slow_op, calls_that_were_not_read_waste_as_much_as_the_others)
{
	run_at("float32", 80, 1, 80, 80);
	process.running_ns = process.inference_ns *= 20;
	expect_silence();
	group.unread = 19;
	expect_words("wastes 95%");
}

Test(slow_op, waiting_and_first_calls_are_no_slowness)
{
	/* Each of its calls was long, but its thread was waiting for a CPU or for its pool. */
	run_at("float32", 10, 10, 10, 10);
	members[1].calls.best_pace = members[1].calls.usual_pace = 5;
	expect_silence();

	/* Its time went into a few long calls. */
	run_at("float32", 80, 1, 80, 80);
	members[1].calls.best_pace = 1 / 80.0;
	expect_silence();

	run_at("float32", 80, 1, 80, 80);
	members[1].calls.count = 2;
	expect_silence();
}
