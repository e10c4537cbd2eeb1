/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Random programs: threads that share a few addresses, and are preempted anywhere between a call's
 * entry, its effect and its exit. The program keeps its own counts, which are the truth.
 */
#include <stdio.h>

#include "../stream.h"

#define THREADS 4
#define ADDRESSES 6
#define STEPS 400
#define MAX_HITS (2 * STEPS + 64)

/* A function, and the one that it calls to do the work, if that is probed too. */
static const struct function {
	const char *outer, *inner;
	bool allocates, may_fail;
} functions[] = {
	{ "alloc", NULL, true, true },	      { "alloc", "raw_alloc", true, true },
	{ "raw_alloc", NULL, true, true },    { "free", NULL, false, false },
	{ "free", "raw_free", false, false }, { "try_free", NULL, false, true },
};

struct address {
	enum {
		SPARE,
		HELD,
		IN_CALL,
	} state;
	uint64_t bytes;
	bool freed;
};

struct thread {
	const struct function *function;
	int stage;
	uint64_t id, bytes, result;
};

static struct program {
	struct address addresses[ADDRESSES + 1]; /* by id */
	struct thread threads[THREADS];
	struct figures truth;
	struct played {
		uint32_t thread;
		struct hit hit;
	} hits[MAX_HITS];
	size_t count;
} program;

static void note(const struct thread *thread, const char *symbol, uint32_t flags, uint64_t depth)
{
	uint32_t tid = thread - program.threads + 1;

	if (!symbol)
		return;
	program.hits[program.count++] = (struct played){
		tid,
		{ symbol, flags, tid * OUTER - depth * 16,
		  .arguments = { thread->function->allocates ? thread->bytes : thread->id },
		  .result = thread->result },
	};
}

static void choose_call(struct thread *thread)
{
	thread->function = &functions[random_below(TT_ARRAY_SIZE(functions))];
	thread->id = 1 + random_below(ADDRESSES);
	thread->bytes = 1 + random_below(100);
	if (thread->function->allocates)
		return;
	if (program.addresses[thread->id].state == HELD)
		program.addresses[thread->id].state = IN_CALL;
	else
		thread->id = 0;
}

static void take_effect(struct thread *thread)
{
	struct address *address = &program.addresses[thread->id];
	bool fails = thread->function->may_fail && !random_below(5);

	if (thread->function->allocates) {
		fails |= address->state != SPARE;
		thread->result = fails ? 0 : thread->id;
		program.truth.failed += fails;
		program.truth.allocs += !fails;
		if (!fails)
			*address = (struct address){ IN_CALL, thread->bytes, false };
	} else if (thread->id) {
		thread->result = fails;
		program.truth.frees += !fails;
		program.truth.pre_window += !fails && !address->bytes;
		if (!fails)
			*address = (struct address){ SPARE, 0, true };
	}
}

static void step(struct thread *thread)
{
	switch (thread->stage++) {
	case 0:
		choose_call(thread);
		note(thread, thread->function->outer, TT_HOOK_ENTRY, 0);
		break;
	case 1:
		note(thread, thread->function->inner, TT_HOOK_ENTRY, 1);
		break;
	case 2:
		take_effect(thread);
		break;
	case 3:
		note(thread, thread->function->inner, TT_HOOK_EXIT, 1);
		break;
	default:
		note(thread, thread->function->outer, TT_HOOK_EXIT, 0);
		if (thread->result)
			program.addresses[thread->id].state = HELD;
		*thread = (struct thread){};
	}
}

static void finish_calls(void)
{
	for (struct thread *thread = program.threads; thread < program.threads + THREADS; thread++)
		while (thread->stage)
			step(thread);
}

static void plant_double_free(void)
{
	struct thread *thread = &program.threads[random_below(THREADS)];
	uint64_t id = 1 + random_below(ADDRESSES);

	finish_calls();
	if (!program.addresses[id].freed)
		return;
	*thread = (struct thread){ .function = &functions[3], .id = id };
	note(thread, "free", TT_HOOK_ENTRY, 0);
	note(thread, "free", TT_HOOK_EXIT, 0);
	*thread = (struct thread){};
	program.truth.frees++;
	program.truth.twice++;
}

static void write_program(uint64_t seed, bool faulty)
{
	seed_random(seed);
	memset(&program, 0, sizeof(program));
	for (size_t id = 1; id <= ADDRESSES; id++)
		program.addresses[id].state = random_below(2) ? HELD : SPARE;
	for (int count = 1; count <= STEPS; count++) {
		step(&program.threads[random_below(THREADS)]);
		if (faulty && count % 50 == 0)
			plant_double_free();
	}
	finish_calls();
	for (size_t id = 1; id <= ADDRESSES; id++) {
		program.truth.live += !!program.addresses[id].bytes;
		program.truth.bytes += program.addresses[id].bytes;
	}
}

static void play_hit(size_t index)
{
	stream.thread = program.hits[index].thread;
	play(&program.hits[index].hit);
}

static void check_whole_program(uint64_t seed, bool faulty)
{
	char where[32];

	write_program(seed, faulty);
	stream_open();
	for (size_t index = 0; index < program.count; index++)
		play_hit(index);
	snprintf(where, sizeof(where), "seed %lu", seed);
	check_figures(TT_TIER_REQUEST, &program.truth, where);
}

TestSuite(programs, .fini = stream_close);

Test(programs, every_figure_equals_the_programs_own)
{
	for (uint64_t seed = 0; seed < 60; seed++)
		check_whole_program(seed, false);
}

Test(programs, planted_double_frees_are_all_found)
{
	uint64_t planted = 0;

	for (uint64_t seed = 0; seed < 60; seed++) {
		check_whole_program(seed, true);
		planted += program.truth.twice;
	}
	cr_assert_gt(planted, 60);
}

/* Each replay is a new process, as that costs less than a new analysis. */
static void replay_in_new_process(void)
{
	add_process(stream.process + 1, false);
	set_status("alloc", TT_PROBE_STATUS_PROBED, NULL);
	set_status("free", TT_PROBE_STATUS_PROBED, NULL);
}

static void check_sound(uint64_t seed, bool exact)
{
	const struct tt_report *report = finish();
	const struct tt_profile_summary *summary = &report->summary;
	const struct tt_allocation_pairing *pairing = &summary->request_pairing;

	cr_assert_gt(summary->total_frees, 0);
	cr_assert_eq(pairing->double_frees, 0, "seed %lu", seed);
	cr_assert_eq(summary->total_allocations - pairing->unattributed_allocs -
			     pairing->live_at_end_allocs - report->quality.replaced_allocs,
		     summary->total_frees - pairing->unattributed_frees - pairing->freed_pre_window,
		     "seed %lu", seed);
	if (!exact)
		return;
	cr_assert_eq(report->quality.unproven_frees, 0, "seed %lu", seed);
	cr_assert_eq(report->quality.replaced_allocs, 0, "seed %lu", seed);
}

Test(programs, no_opening_of_the_window_shows_a_double_free)
{
	for (uint64_t seed = 0; seed < 20; seed++) {
		write_program(seed, false);
		stream_open();
		for (size_t first = 0; first < program.count; first++) {
			replay_in_new_process();
			for (size_t index = first; index < program.count; index++)
				play_hit(index);
		}
		check_sound(seed, true);
	}
}

Test(programs, no_gap_between_captures_shows_a_double_free)
{
	for (uint64_t seed = 0; seed < 100; seed++) {
		write_program(seed, false);
		stream_open();
		for (size_t index = 0; index < program.count; index++) {
			play_hit(index);
			if (random_below(20))
				continue;
			end_capture();
			index += random_below(10);
			begin_capture();
		}
		check_sound(seed, false);
	}
}

Test(programs, no_loss_shows_a_double_free)
{
	for (uint64_t seed = 0; seed < 20; seed++) {
		write_program(seed, false);
		stream_open();
		for (size_t lost = 0; lost < program.count; lost++) {
			uint64_t odds = lost % 2 ? 2 + random_below(30) : UINT64_MAX;

			replay_in_new_process();
			for (size_t index = 0; index < program.count; index++) {
				if (index == lost || !random_below(odds))
					stream.losses++;
				else
					play_hit(index);
			}
		}
		check_sound(seed, false);
	}
}
