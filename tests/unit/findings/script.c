/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "script.h"

#include <stdio.h>

#include "base/clock.h"

#define START TT_SECOND
#define PERIOD_MS 10
#define MAX_TID 1000
#define MAX_STRETCHES 20000

struct machine machine;

static struct tt_thread_time_item totals[MAX_TID];
static struct tt_sample_item samples[MAX_STRETCHES];
static const char *ops[MAX_STRETCHES];
static size_t sample_count;
static uint32_t frames, processes;

void script_open(void)
{
	stream_open();
	machine = (struct machine){ .cpus = 64, .idle_ms = UINT32_MAX };
	processes = 1;
}

static uint32_t role_named(const char *name)
{
	static const char *const names[TT_ROLE_COUNT] = {
		[TT_ROLE_OP] = "op",
		[TT_ROLE_MODEL] = "model",
		[TT_ROLE_LOAD] = "load",
		[TT_ROLE_SYNC] = "sync",
		[TT_ROLE_POOL] = "pool",
		[TT_ROLE_SPIN] = "spin",
		[TT_ROLE_LOOP] = "loop",
		[TT_ROLE_POLL] = "poll",
		[TT_ROLE_LOCK] = "lock",
		[TT_ROLE_IMPORT] = "import",
		[TT_ROLE_COLLECTIVE] = "collective",
		[TT_ROLE_RECEIVE] = "receive",
		[TT_ROLE_RANK] = "rank",
	};

	for (uint32_t role = 0; role < TT_ROLE_COUNT; role++)
		if (names[role] && !strcmp(names[role], name))
			return role;
	cr_assert_fail("no role %s", name);
	return 0;
}

static uint32_t put_stack(const char *words)
{
	tt_autofree char *copy = strdup(words);
	char *rest = copy, *word, text[100];
	uint32_t stack = 0;

	while ((word = strsep(&rest, " ")) && *word) {
		struct tt_frame_item frame = { .number = ++frames, .caller = stack };
		char *line = strchr(word, ':');

		if (line) {
			*line = 0;
			frame.line = strtoul(line + 1, NULL, 10);
		}
		if (*word == '@')
			frame.role = role_named(word + 1);
		else
			frame.flags = TT_FRAME_OWN | (line ? TT_FRAME_PYTHON : 0);
		snprintf(text, sizeof(text), "%s\n%s", word,
			 frame.role ? "librt.so"
			 : line	    ? "app.py"
				    : "app");
		must_put(TT_ITEM_FRAME, &frame, text);
		stack = frame.number;
	}
	return stack;
}

void script_add(const struct stretch *stretch)
{
	struct tt_thread_time_item *total = &totals[stretch->tid];
	struct tt_sample_item sample = {
		.ns = PERIOD_MS * TT_MILLISECOND,
		.process = stretch->tid / 100,
		.tid = stretch->tid,
		.state = stretch->state,
		.stack = put_stack(stretch->stack),
		.flags = stretch->flags | TT_SAMPLE_WHOLE,
		.samples = 1,
		.turn = stretch->turn,
		.holder = stretch->holder,
	};

	while (processes < sample.process)
		add_process(++processes, true);
	if (!total->tid)
		*total = (struct tt_thread_time_item){ START, START, .process = sample.process,
						       .tid = sample.tid };
	if (stretch->state >= TT_STATE_GIL)
		sample.since = total->end;
	for (uint32_t ms = 0; ms < stretch->ms; ms += PERIOD_MS) {
		cr_assert_lt(sample_count, MAX_STRETCHES);
		total->ns[stretch->state] += sample.ns;
		total->end += sample.ns;
		sample.time = total->end;
		ops[sample_count] = stretch->op;
		samples[sample_count++] = sample;
	}
}

static void put_limits(uint64_t time)
{
	uint64_t scale = time > START ? TT_MILLISECOND : 0;

	for (uint32_t process = 1; process <= processes; process++)
		must_put(TT_ITEM_CPU_LIMIT,
			 (&(struct tt_cpu_limit_item){
				 .time = time,
				 .quota_ns = machine.quota_ms * TT_MILLISECOND,
				 .period_ns = machine.quota_ms ? 100 * TT_MILLISECOND : 0,
				 .periods = (time - START) / (100 * TT_MILLISECOND),
				 .throttled_periods = scale ? machine.throttled_periods : 0,
				 .throttled_ns = machine.throttled_ms * scale,
				 .idle_ns = machine.idle_ms * scale,
				 .tracer_ns = machine.tracer_ms * scale,
				 .cgroup = 7,
				 .process = process,
				 .cpus = machine.cpus,
			 }),
			 NULL);
}

const struct tt_report *script_finish(void)
{
	struct tt_sampling_item sampling = { .time = START,
					     .period_ns = PERIOD_MS * TT_MILLISECOND };
	uint64_t end = START;

	for (size_t i = 0; i < sample_count; i++)
		end = TT_MAX(end, samples[i].time);
	must_put(TT_ITEM_SAMPLING, &sampling, NULL);
	put_limits(START);
	for (uint64_t time = START; time <= end; time += sampling.period_ns)
		for (size_t i = 0; i < sample_count; i++)
			if (samples[i].time == time)
				must_put(TT_ITEM_SAMPLE, &samples[i], ops[i]);
	for (size_t tid = 0; tid < MAX_TID; tid++) {
		totals[tid].flags = machine.forked ? TT_THREAD_FORKED : 0;
		if (totals[tid].tid)
			must_put(TT_ITEM_THREAD_TIME, &totals[tid], "worker");
	}
	put_limits(end);
	must_put(TT_ITEM_SAMPLING, &(struct tt_sampling_item){ .time = end }, NULL);
	stream.time = end;
	return finish();
}

static void expect_count(const struct tt_report *report, size_t count)
{
	if (report->findings.count != count)
		tt_vector_each(finding, &report->findings)
			cr_log_warn("%s: %s", finding->kind, finding->message);
	cr_assert_eq(report->findings.count, count);
}

void expect_finding(const char *kind, uint32_t line, const char *words)
{
	const struct tt_report *report = script_finish();
	const struct tt_finding_row *finding = report->findings.items;

	expect_count(report, 1);
	cr_expect_str_eq(finding->kind, kind);
	cr_expect(strstr(finding->message, words), "%s", finding->message);
	cr_assert(finding->stack.count);
	cr_expect_eq(tt_stack_call_site(finding->stack)->line, line, "%s", finding->message);
}

void expect_healthy(void)
{
	expect_count(script_finish(), 0);
}

void expect_unchecked(const char *kind, const char *words)
{
	const struct tt_report *report = script_finish();
	const char *reason = "";

	expect_count(report, 0);
	tt_vector_each(check, &report->checks)
		reason = strcmp(check->kind, kind) ? reason : check->unseen;
	cr_expect(strstr(reason, words), "%s", reason);
}
