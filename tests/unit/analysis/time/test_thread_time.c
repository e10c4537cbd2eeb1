/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* From samples and the totals of threads to the tables of time. */
#include <math.h>

#include "../stream.h"
#include "analysis/time/slots.h"
#include "analysis/time/thread_time.h"
#include "base/clock.h"
#include "model/time_spent.h"

#define MS TT_MILLISECOND
#define PERIOD (10 * MS)
#define START TT_SECOND

static uint32_t frame_count;

static void sample_from(uint64_t time, uint64_t period)
{
	must_put(TT_ITEM_SAMPLING, (&(struct tt_sampling_item){ time, .period_ns = period }), NULL);
}

static void open_sampled(void)
{
	stream_open();
	sample_from(START, PERIOD);
	seed_random(1);
}

TestSuite(thread_time, .init = open_sampled, .fini = stream_close);

static uint32_t add_frame(const char *text, struct tt_frame_item item)
{
	item.number = ++frame_count;
	must_put(TT_ITEM_FRAME, &item, text);
	return item.number;
}

#define frame(text, ...) add_frame(text, (struct tt_frame_item){ .number = 0, __VA_ARGS__ })
#define python(text, ...) frame(text, __VA_ARGS__, .flags = TT_FRAME_PYTHON | TT_FRAME_OWN)

static void sample(uint32_t tid, enum tt_time_state state, uint32_t stack, const char *op,
		   uint32_t count)
{
	struct tt_sample_item item = { .time = 1000 * START,
				       .ns = count * PERIOD,
				       .process = stream.process,
				       .tid = tid,
				       .state = state,
				       .stack = stack,
				       .samples = count };

	must_put(TT_ITEM_SAMPLE, &item, op);
}

static void put_slice(struct tt_thread_time_item item)
{
	item.process = stream.process;
	item.start = item.end = item.start ?: START;
	for (enum tt_time_state state = 0; state < TT_STATE_COUNT; state++)
		item.end += item.ns[state];
	must_put(TT_ITEM_THREAD_TIME, &item, "worker");
}

#define slice(thread, ...) put_slice((struct tt_thread_time_item){ .tid = (thread), __VA_ARGS__ })
#define IN(state) .ns[TT_STATE_##state]

static struct tt_estimate time_in(const struct tt_report *report, enum tt_time_state state,
				  const char *function)
{
	struct tt_estimate sum = { 0 };

	tt_vector_each(row, &report->hotspots) {
		struct tt_estimate part = tt_hotspot_estimate(row);
		bool found = !function && !row->stack.count;

		for (size_t i = 0; function && i < row->stack.count; i++)
			found |= !strcmp(row->stack.frames[i].function, function);
		if (found && row->state == state)
			tt_estimate_add(&sum, &part);
	}
	return sum;
}

/* Checks what holds of every report. Returns the time of all threads. */
static uint64_t check_sums(const struct tt_report *report)
{
	uint64_t all = 0;

	tt_vector_each(row, &report->time) {
		uint64_t uses = 0;

		for (enum tt_time_state state = 0; state < TT_STATE_COUNT; state++) {
			uint64_t threads = 0, merged = 0, apart = 0, slots = 0;

			tt_vector_each(other, &report->time)
				threads += other->pid == row->pid ? other->ns[state] : 0;
			if (row == report->time.items || row[-1].pid != row->pid) {
				tt_vector_each(spot, &report->hotspots)
					merged += spot->pid == row->pid && spot->state == state
							  ? spot->ns
							  : 0;
				tt_vector_each(spot, &report->thread_hotspots)
					apart += spot->pid == row->pid && spot->state == state
							 ? spot->ns
							 : 0;
				cr_assert(merged == threads && apart == threads, "pid %u, state %d",
					  row->pid, state);
			}
			tt_vector_each(slot, &row->slots)
				slots += slot->ns[state];
			if (slots != row->ns[state])
				cr_assert_fail("the slots of %u lack time", row->tid);
			all += row->ns[state];
		}
		for (enum tt_use use = 0; use < TT_USE_COUNT; use++)
			uses += row->use_ns[use];
		if (uses != row->ns[TT_STATE_RUNNING] || row->idle_ns > row->ns[TT_STATE_BLOCKED] ||
		    row->slots.count > TT_MAX_SLOTS)
			cr_assert_fail("the row of %u does not add up", row->tid);
	}
	return all;
}

Test(thread_time, samples_divide_the_totals_and_never_change_them)
{
	uint32_t hot = frame("hot\napp", 0), cold = frame("cold\napp", 0);
	const struct tt_report *report;

	sample(1, TT_STATE_RUNNING, hot, NULL, 3);
	sample(1, TT_STATE_RUNNING, cold, NULL, 1);
	sample(2, TT_STATE_RUNNING, cold, NULL, 50);
	sample(2, TT_STATE_GIL, cold, NULL, 1);
	slice(1, IN(RUNNING) = 1000 * MS, IN(BLOCKED) = 77);
	slice(2, IN(RUNNING) = 500 * MS);
	report = finish();
	cr_expect_eq(check_sums(report), 1500 * MS + 77);
	cr_expect_eq(time_in(report, TT_STATE_RUNNING, "hot").ns, 750 * MS);
	cr_expect_eq(time_in(report, TT_STATE_RUNNING, "cold").ns, 750 * MS);
	cr_expect_eq(time_in(report, TT_STATE_BLOCKED, NULL).ns, 77);
	cr_expect_eq(report->hotspots.count, 3);
	cr_expect_eq(report->thread_hotspots.count, 4);
	cr_expect_eq(report->domains[TT_DOMAIN_TIME].status, TT_EXACT);
	cr_expect_eq(report->domains[TT_DOMAIN_SAMPLES].status, TT_INFERRED);
}

Test(thread_time, the_error_holds_the_truth_95_times_in_100)
{
	static const struct {
		unsigned int samples, percent;
	} cases[] = { { 5, 50 }, { 20, 5 }, { 100, 1 }, { 100, 30 }, { 100, 97 } };
	uint32_t hot = frame("hot\napp", 0), cold = frame("cold\napp", 0), tid = 0;
	const unsigned int trials = 600;
	unsigned int missed[TT_ARRAY_SIZE(cases)] = { 0 };
	const struct tt_report *report;
	double widths = 0;

	for (size_t index = 0; index < TT_ARRAY_SIZE(cases); index++) {
		for (unsigned int trial = 0; trial < trials; trial++) {
			unsigned int hits = 0;

			for (unsigned int i = 0; i < cases[index].samples; i++)
				hits += random_below(100) < cases[index].percent;
			sample(++tid, TT_STATE_RUNNING, hot, NULL, hits);
			sample(tid, TT_STATE_RUNNING, cold, NULL, cases[index].samples - hits);
			slice(tid, IN(RUNNING) = TT_SECOND);
		}
	}
	report = finish();
	tt_vector_each(row, &report->thread_hotspots) {
		size_t index = (row->tid - 1) / trials;

		if (strcmp(row->stack.frames->function, "hot") != 0)
			continue;
		missed[index] +=
			fabs((double)row->ns - cases[index].percent * 1e7) > (double)row->error_ns;
		widths += index == 3 ? (double)row->error_ns : 0;
	}
	for (size_t index = 0; index < TT_ARRAY_SIZE(cases); index++)
		cr_expect_leq(missed[index], trials / 20, "case %zu missed %u", index,
			      missed[index]);
	/* Two standard deviations of that case are 92 ms. */
	cr_expect(widths / trials > 90e6 && widths / trials < 120e6, "%f", widths / trials);
}

Test(thread_time, threads_of_one_request_share_their_samples)
{
	uint32_t parse = frame("parse\napp", 0), reply = frame("reply\napp", 0);
	const struct tt_report *report;
	uint64_t threads = 0;

	for (uint32_t request = 0; request < 4000; request++) {
		if (request % 10 == 0)
			sample(7, TT_STATE_RUNNING, request % 40 ? parse : reply, NULL, 1);
		slice(7, .start = START + request * MS, IN(RUNNING) = MS,
		      .flags = TT_THREAD_EXITED);
	}
	report = finish();
	cr_expect_eq(check_sums(report), 4000 * MS);
	cr_expect_eq(time_in(report, TT_STATE_RUNNING, "parse").ns, 3000 * MS);
	cr_expect_eq(time_in(report, TT_STATE_RUNNING, NULL).ns, 0);
	cr_expect_eq(report->time.count, TT_MAX_EXITED_THREADS + 1);
	tt_vector_each(row, &report->time)
		threads += row->threads;
	cr_expect_eq(threads, 4000);
}

Test(thread_time, a_busy_thread_keeps_its_row_among_many_that_ended)
{
	for (uint32_t tid = 1; tid < 2 * TT_MAX_EXITED_THREADS; tid++)
		slice(tid, IN(RUNNING) = tid == 2000 ? 10 * TT_SECOND : MS,
		      .flags = TT_THREAD_EXITED);
	cr_expect_eq(finish()->time.items->tid, 2000);
}

Test(thread_time, threads_past_the_limit_share_a_row)
{
	const struct tt_report *report;

	for (uint32_t tid = 1; tid <= TT_MAX_LIVE_THREADS + 10; tid++)
		slice(tid, IN(RUNNING) = MS);
	report = finish();
	cr_expect_eq(report->time.count, TT_MAX_LIVE_THREADS + 1);
	cr_expect_eq(report->time.items->tid, 0);
	cr_expect_eq(report->time.items->ns[TT_STATE_RUNNING], 10 * MS);
}

Test(thread_time, processes_that_come_and_go_keep_their_time)
{
	uint32_t work = frame("work\napp", 0), count = TT_MAX_EXITED_SAMPLED + 100;
	const struct tt_report *report;

	for (stream.process = 2; stream.process < 2 + count; stream.process++) {
		add_process(stream.process, false);
		sample(1, TT_STATE_RUNNING, work, NULL, 1);
		sample(2, TT_STATE_RUNNING, work, NULL, 20);
		slice(1, IN(RUNNING) = 3 * MS, .flags = TT_THREAD_EXITED);
		slice(2, IN(RUNNING) = 200 * MS);
		must_put(TT_ITEM_HELPER_END,
			 (&(struct tt_process_item){ .process = stream.process }), NULL);
	}
	report = finish();
	cr_expect_eq(report->unlisted_processes, count);
	cr_expect_eq(check_sums(report), count * 203 * MS);
	cr_expect_eq(time_in(report, TT_STATE_RUNNING, "work").ns, count * 203 * MS);
	cr_expect_eq(report->time.count, 2 * TT_MAX_EXITED_SAMPLED + 1);
	cr_expect(!report->time.items->pid && report->time.items->threads == 200);
}

Test(thread_time, a_child_without_a_runtime_keeps_its_row_if_it_lived_long_enough_to_judge)
{
	uint32_t work = frame("work\napp", 0), rows = TT_DEFAULT_LIMITS.exited_processes / 2;
	const struct tt_report *report;

	for (stream.process = 2; stream.process < 2 + rows + 3; stream.process++) {
		add_process(stream.process, false);
		sample(1, TT_STATE_RUNNING, work, NULL, 100);
		slice(1, IN(RUNNING) = TT_SECOND, .flags = TT_THREAD_EXITED);
		must_put(TT_ITEM_HELPER_END,
			 (&(struct tt_process_item){ .process = stream.process }), NULL);
	}
	report = finish();
	cr_expect_eq(report->process_evidence.count, rows);
	cr_expect_eq(report->unlisted_processes, 3);
}

Test(thread_time, slots_show_when_a_state_was_over_an_hour)
{
	const struct tt_time_row *row;

	for (uint64_t second = 0; second < 3600; second++)
		slice(1, .start = START + second * TT_SECOND,
		      IN(RUNNING) = second < 1800 ? TT_SECOND : 0,
		      IN(GIL) = second < 1800 ? 0 : TT_SECOND);
	row = finish()->time.items;
	cr_expect(row->slots.count > TT_MAX_SLOTS / 2 && row->slots.count <= TT_MAX_SLOTS);
	tt_vector_each(slot, &row->slots) {
		cr_assert_eq(slot->ns[TT_STATE_RUNNING] + slot->ns[TT_STATE_GIL],
			     slot->end_ns - slot->start_ns);
		cr_assert_eq(slot->start_ns, slot == row->slots.items ? START : slot[-1].end_ns);
		cr_assert(slot->end_ns > START + 1800 * TT_SECOND || !slot->ns[TT_STATE_GIL]);
	}
}

Test(thread_time, captures_add_up_and_the_time_between_them_does_not_count)
{
	const struct tt_report *report;

	slice(1, IN(RUNNING) = TT_SECOND);
	sample_from(2 * START, 0);
	end_capture();
	begin_capture();
	sample_from(10 * START, PERIOD);
	slice(1, .start = 9 * START, IN(RUNNING) = TT_SECOND, IN(BLOCKED) = TT_SECOND);
	sample_from(11 * START, 0);
	report = finish();
	cr_expect_eq(report->sampling.span_ns, 2 * TT_SECOND);
	cr_expect_eq(check_sums(report), 2 * TT_SECOND);
	cr_expect_eq(report->time.items->ns[TT_STATE_BLOCKED], TT_SECOND / 2);
}

Test(thread_time, small_rows_are_folded_into_their_lines)
{
	uint32_t root = python("main\napp.py", .line = 1), lines[2];
	const struct tt_report *report;
	size_t frames = 0;

	for (int i = 0; i < 2; i++)
		lines[i] = python(i ? "decode\napp.py" : "encode\napp.py", root, .line = 10 + i);
	for (uint32_t i = 0; i < 90000; i++)
		sample(1, TT_STATE_RUNNING, frame("leaf\nlibrt.so", lines[i % 3 == 0]),
		       i % 2 ? "mm" : NULL, 1);
	slice(1, IN(RUNNING) = 900 * TT_SECOND);
	report = finish();
	check_sums(report);
	tt_vector_each(row, &report->hotspots)
		frames += row->stack.count;
	cr_expect_lt(frames, 50000);
	cr_expect_eq(time_in(report, TT_STATE_RUNNING, "main").ns, 900 * TT_SECOND);
	cr_expect_eq(time_in(report, TT_STATE_RUNNING, "decode").ns, 300 * TT_SECOND);
	cr_expect_eq(report->sampled_ops.items->self_ns, 450 * TT_SECOND);
	cr_expect(report->hotspots.items->folded);
	cr_expect_eq(report->domains[TT_DOMAIN_SAMPLES].status, TT_INFERRED);
}

Test(thread_time, endless_paths_to_a_line_are_folded_into_it_until_the_table_is_full)
{
	const struct tt_report *report;
	uint32_t count = 2 * TT_MAX_SPOTS + 1000;

	for (uint32_t i = 0; i < count; i++)
		sample(1, TT_STATE_RUNNING,
		       python("walk\napp.py", python("start\napp.py", .line = i + 1), .line = 5),
		       NULL, 1);
	slice(1, IN(RUNNING) = count * PERIOD);
	report = finish();
	check_sums(report);
	cr_expect_lt(report->hotspots.count, 25000);
	cr_expect_eq(time_in(report, TT_STATE_RUNNING, "walk").ns, 2 * PERIOD * TT_MAX_SPOTS);
	cr_expect_eq(report->domains[TT_DOMAIN_SAMPLES].status, TT_PARTIAL);
}

Test(thread_time, a_call_site_lies_in_the_package_that_a_script_only_starts)
{
	uint32_t script = python("<module>\nserve", .line = 8);
	uint32_t run = frame("run\nengine.py", script, .line = 3,
			     .flags = TT_FRAME_PYTHON | TT_FRAME_PACKAGE);

	sample(1, TT_STATE_RUNNING,
	       frame("step\nengine.py", run, .line = 40,
		     .flags = TT_FRAME_PYTHON | TT_FRAME_PACKAGE),
	       NULL, 1);
	slice(1, IN(RUNNING) = TT_SECOND);
	cr_expect_str_eq(tt_stack_text(finish()->hotspots.items->stack).text,
			 "engine.py:40 (step)");
}

Test(thread_time, a_frame_keeps_its_file_and_address)
{
	const struct tt_frame *frames;

	must_put(TT_ITEM_MODULE, (&(struct tt_module_item){ 2 }), "beef\n/lib/librt.so");
	sample(1, TT_STATE_RUNNING,
	       frame("f\nlibrt.so", frame("g\n", .module = 1), .module = 2, .address = 0x40), NULL,
	       1);
	slice(1, IN(RUNNING) = TT_SECOND);
	frames = finish()->hotspots.items->stack.frames;
	cr_expect_str_eq(frames->module->path, "/lib/librt.so");
	cr_expect_str_eq(frames->module->build_id, "beef");
	cr_expect(frames->address == 0x40 && !frames[1].module);
}

Test(thread_time, idle_threads_are_set_apart_from_waits_that_matter)
{
	uint32_t poll = frame("accept\napp", .role = TT_ROLE_POLL), read = frame("read\napp", 0);
	uint32_t op = frame("mm\nrt", .role = TT_ROLE_OP),
		 pool = frame("pool\nrt", .role = TT_ROLE_POOL);
	struct tt_time_spent spent;

	sample(1, TT_STATE_RUNNING, op, "mm", 20);
	sample(1, TT_STATE_BLOCKED, poll, NULL, 50);
	sample(1, TT_STATE_BLOCKED, read, NULL, 30);
	slice(1, IN(RUNNING) = 200 * MS, IN(BLOCKED) = 800 * MS);
	sample(2, TT_STATE_BLOCKED, read, NULL, 100);
	slice(2, IN(BLOCKED) = 1000 * MS);
	sample(3, TT_STATE_RUNNING, pool, NULL, 10);
	sample(3, TT_STATE_BLOCKED, frame("barrier\nrt", pool, .role = TT_ROLE_SPIN), NULL, 90);
	slice(3, IN(RUNNING) = 100 * MS, IN(BLOCKED) = 900 * MS);
	/* However little it runs, a thread that is stuck in an op is not idle. */
	sample(4, TT_STATE_BLOCKED, op, "mm", 100);
	slice(4, IN(BLOCKED) = 1000 * MS);
	spent = tt_time_spent(finish(), TT_ALL_PROCESSES);
	cr_expect_eq(spent.ns[TT_SPENT_OPS], 200 * MS);
	cr_expect_eq(spent.ns[TT_SPENT_POOL], 100 * MS);
	cr_expect_eq(spent.ns[TT_SPENT_BLOCKED], 1300 * MS);
	cr_expect_eq(spent.ns[TT_SPENT_IDLE], 2400 * MS);
	cr_expect_eq(spent.active_ns, 1600 * MS);
	cr_expect_eq(tt_time_spent(finish(), 5).active_ns, 0);
}

static void run_op(const char *name, uint64_t ns)
{
	enter_op(name, OUTER);
	stream.time += ns - 1;
	leave_op(OUTER);
}

Test(thread_time, waits_for_a_cpu_and_the_gil_stand_beside_an_op)
{
	uint32_t op = frame("mm\nrt", .role = TT_ROLE_OP);
	const struct tt_report *report;
	const struct tt_op_row *rare;

	run_op("mm", 10 * TT_SECOND);
	run_op("rare", 10 * MS);
	sample(1, TT_STATE_RUNNING, op, "mm", 300);
	sample(1, TT_STATE_RUNNABLE, op, "mm", 600);
	sample(1, TT_STATE_GIL, op, "mm", 100);
	slice(1, IN(RUNNING) = 3000 * MS, IN(RUNNABLE) = 1000 * MS, IN(THROTTLED) = 5000 * MS,
	      IN(GIL) = 1000 * MS);
	report = finish();
	check_sums(report);
	cr_expect_eq(report->sampled_ops.items->self_ns, 3000 * MS);
	cr_expect_eq(report->sampled_ops.items->cpu_wait_ns, 6000 * MS);
	cr_expect_eq(report->sampled_ops.items->gil_ns, 1000 * MS);
	cr_expect_eq(op_row(report, "mm")->self_ns, 10 * TT_SECOND);
	cr_expect_float_eq((double)tt_op_net_ns(op_row(report, "mm")), 3e9, 10);
	rare = op_row(report, "rare");
	cr_expect_float_eq((double)rare->cpu_wait_ns, 6e6, 10);
}

Test(thread_time, one_sample_of_a_wait_does_not_take_all_of_an_op)
{
	run_op("brief", MS);
	sample(1, TT_STATE_RUNNABLE, frame("mm\nrt", .role = TT_ROLE_OP), "mm", 1);
	slice(1, IN(RUNNABLE) = 10 * MS);
	cr_expect_gt(tt_op_net_ns(op_row(finish(), "brief")), MS / 2);
}

Test(thread_time, an_op_counts_once_and_not_for_the_time_that_its_helper_had_no_cpu)
{
	uint32_t op = frame("mm\nrt", .role = TT_ROLE_OP);
	uint32_t helping =
		frame("mm\nrt", frame("pool\nrt", .role = TT_ROLE_POOL), .role = TT_ROLE_OP);
	const struct tt_sampled_op_row *row;

	sample(1, TT_STATE_RUNNING, op, "mm", 100);
	sample(1, TT_STATE_RUNNING, frame("barrier\nrt", op, .role = TT_ROLE_SPIN), "mm", 100);
	slice(1, IN(RUNNING) = 2000 * MS);
	sample(2, TT_STATE_RUNNING, helping, "mm", 120);
	sample(2, TT_STATE_RUNNABLE, helping, "mm", 80);
	slice(2, IN(RUNNING) = 1200 * MS, IN(RUNNABLE) = 800 * MS);
	row = finish()->sampled_ops.items;
	cr_expect(row->self_ns == 1200 * MS && row->spin_ns == 200 * MS &&
		  row->cpu_wait_ns == 800 * MS);
}

Test(thread_time, a_quota_counts_only_while_it_is_sampled)
{
	struct tt_cpu_limit_item item = { START,       50 * MS,	     100 * MS,
					  .cgroup = 9, .process = 1, .cpus = 4 };
	const struct tt_cpu_row *row;

	for (int reading = 0; reading < 4; reading++) {
		item.periods += 10;
		item.throttled_periods += 7;
		must_put(TT_ITEM_CPU_LIMIT, &item, NULL);
		if (reading == 1)
			sample_from(2 * START, 0);
	}
	row = finish()->cpus.items;
	cr_expect(row->cpus == 4 && row->quota_cpus == 0.5);
	cr_expect(row->periods == 20 && row->throttled_periods == 14);
}

static void expect_domains(enum tt_status time, enum tt_status samples, const char *reason)
{
	const struct tt_report *report = finish();

	cr_expect_eq(report->domains[TT_DOMAIN_TIME].status, time);
	cr_expect_eq(report->domains[TT_DOMAIN_SAMPLES].status, samples);
	cr_expect(strstr(report->domains[TT_DOMAIN_SAMPLES].reason, reason), "%s",
		  report->domains[TT_DOMAIN_SAMPLES].reason);
}

Test(thread_time, what_was_refused_or_lost_lowers_its_domain)
{
	expect_domains(TT_UNAVAILABLE, TT_UNAVAILABLE, "no thread");
	slice(1, IN(RUNNING) = TT_SECOND);
	expect_domains(TT_EXACT, TT_UNAVAILABLE, "no sample");
	sample(1, TT_STATE_RUNNING, 0, NULL, 50);
	expect_domains(TT_EXACT, TT_INFERRED, "error_ns");
	must_put(TT_ITEM_SAMPLING,
		 (&(struct tt_sampling_item){ START, PERIOD, .lost_samples = 50 }), NULL);
	expect_domains(TT_EXACT, TT_PARTIAL, "lost");
	add_process(2, false);
	must_put(TT_ITEM_SAMPLING_NOTE, (&(struct tt_process_item){ .process = 2 }), "refused");
	must_put(TT_ITEM_HELPER_END, (&(struct tt_process_item){ .process = 2 }), NULL);
	expect_domains(TT_PARTIAL, TT_PARTIAL, "refused");
}

Test(thread_time, waits_for_the_gil_that_were_not_timed_are_not_exact)
{
	slice(1, IN(RUNNING) = TT_SECOND, IN(GIL) = TT_SECOND);
	slice(2, IN(BLOCKED) = TT_SECOND, IN(GIL) = MS, .flags = TT_THREAD_INFERRED);
	cr_expect_eq(finish()->domains[TT_DOMAIN_TIME].status, TT_EXACT);
	slice(3, IN(GIL) = 100 * MS, .flags = TT_THREAD_INFERRED);
	cr_expect_eq(finish()->domains[TT_DOMAIN_TIME].status, TT_INFERRED);
}

Test(thread_time, damage_is_refused_or_does_no_harm)
{
	struct tt_thread_time_item item = {
		.start = START, .end = START + 5, .process = 1, .tid = 1
	};

	cr_expect_eq(try_put(TT_ITEM_THREAD_TIME, &item, ""), -EBADMSG);
	item.ns[0] = UINT64_MAX;
	item.ns[1] = 6;
	cr_expect_eq(try_put(TT_ITEM_THREAD_TIME, &item, ""), -EBADMSG);
	cr_expect_eq(try_put(TT_ITEM_MODULE, (&(struct tt_module_item){ 1 }), "no newline"),
		     -EBADMSG);
	run_op("mm", MS);
	frame("f\nrt", .role = TT_ROLE_SPIN);
	for (int round = 0; round < 2000; round++) {
		struct tt_sample_item wild = { UINT64_MAX,
					       random_bits() >> random_below(64),
					       .process = 1,
					       .tid = random_below(4),
					       .state = random_below(TT_STATE_COUNT),
					       .stack = random_below(2),
					       .samples = random_bits() >> random_below(64) };

		item = (struct tt_thread_time_item){ random_bits() >> 1, .process = 1,
						     .tid = wild.tid, .flags = random_below(2) };
		item.end = item.start +
			   (item.ns[wild.state] = random_bits() >> (1 + random_below(63)));
		if (try_put(TT_ITEM_SAMPLE, &wild, round % 2 ? "mm" : NULL) ||
		    try_put(TT_ITEM_THREAD_TIME, &item, "x"))
			cr_assert_fail("round %d", round);
	}
	cr_expect_leq(tt_op_net_ns(op_row(finish(), "mm")), MS);
}

Test(thread_time, the_brief_waits_of_a_thread_that_called_the_model_are_still_a_callers)
{
	uint32_t stack = python("handle\napp.py", .line = 3);
	const struct tt_report *report;

	sample(1, TT_STATE_RUNNING, stack, "mm", 15);
	sample(1, TT_STATE_RUNNABLE, stack, "", 9);
	slice(1, IN(RUNNING) = 150 * MS, IN(RUNNABLE) = 90 * MS, .flags = TT_THREAD_EXITED);
	report = finish();
	cr_assert_eq(report->hotspots.count, 2);
	tt_vector_each(row, &report->hotspots)
		cr_expect_eq(row->thread, TT_THREAD_CALLER);
}
