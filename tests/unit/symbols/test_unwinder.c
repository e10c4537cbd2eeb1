/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Fixtures run one instruction at a time, and are unwound at each. The true stack is kept beside
 * them, from the calls and returns that are seen to happen.
 */
#include <criterion/criterion.h>
#include <dlfcn.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <ucontext.h>

#include "symbols/unwinder.h"
#include "target/memory/peek.h"

#ifndef UNWIND_FIXTURES
#define UNWIND_FIXTURES "build/fixtures/unwind"
#endif

#define PROCESS 1
#define LONGEST_CALL 8

typedef void checker(const struct tt_snapshot *snapshot);

static struct tt_unwinder unwinder;
static struct tt_native_stack stack;
static void *library;
static checker *check;

static struct {
	uint64_t slot, address;
} calls[512];
static size_t depth;
static uint64_t last_instruction, last_stack;

static struct tally {
	int steps, whole, wrong, gaps, sought;
} tally;
static const char *sought = "";

static void load(const char *name)
{
	static const struct tt_catalog catalog;
	tt_cleanup(tt_mappings_clear) tt_mappings mappings = { 0 };
	char path[256];

	/* The fixture comes later, so the unwinder must find it by itself. */
	cr_assert_eq(tt_mappings_read(getpid(), &mappings, NULL), 0);
	tt_unwinder_learn(&unwinder, &catalog, PROCESS, getpid(), &mappings);
	snprintf(path, sizeof(path), UNWIND_FIXTURES "/%s", name);
	library = dlopen(path, RTLD_NOW);
	cr_assert_not_null(library, "%s", dlerror());
}

static void set_up(void)
{
	load("gcc-O2.so");
}

static void tear_down(void)
{
	tt_unwinder_clear(&unwinder);
}

TestSuite(unwinder, .init = set_up, .fini = tear_down);

static void *find(const char *name)
{
	void *function = dlsym(library, name);

	cr_assert_not_null(function, "%s", name);
	return function;
}

/* It lasts until the next. */
static struct tt_snapshot snapshot_of(const ucontext_t *context)
{
	static const int order[] = { REG_R15, REG_R14, REG_R13, REG_R12, REG_RBP,
				     REG_RBX, REG_R11, REG_R10, REG_R9,	 REG_R8,
				     REG_RAX, REG_RCX, REG_RDX, REG_RSI, REG_RDI };
	static uint64_t registers[TT_REGISTER_WORDS], bytes[16384];
	const greg_t *saved = context->uc_mcontext.gregs;
	struct tt_peek plain = { .tid = getpid(), .pagemap = -1 };

	for (size_t i = 0; i < TT_ARRAY_SIZE(order); i++)
		registers[i] = saved[order[i]];
	return (struct tt_snapshot){
		.time = tt_now(),
		.instruction = saved[REG_RIP],
		.stack_pointer = saved[REG_RSP],
		.registers = registers,
		.start = saved[REG_RSP],
		.bytes = bytes,
		.size = tt_peek_resident(&plain, saved[REG_RSP], bytes, sizeof(bytes)),
	};
}

static void on_step(int signal, siginfo_t *info, void *context)
{
	struct tt_snapshot snapshot = snapshot_of(context);
	uint64_t top = *(const uint64_t *)snapshot.bytes;

	(void)signal;
	(void)info;
	while (depth && calls[depth - 1].slot < snapshot.stack_pointer)
		depth--;
	if (snapshot.stack_pointer == last_stack - sizeof(top) &&
	    top - last_instruction - 1 < LONGEST_CALL && top != snapshot.instruction) {
		calls[depth].slot = snapshot.stack_pointer;
		calls[depth++].address = top;
	}
	last_instruction = snapshot.instruction;
	last_stack = snapshot.stack_pointer;
	if (depth)
		check(&snapshot);
}

/* Unwinds, and compares each frame up to the stepper's with the truth. */
static void compare(const struct tt_snapshot *snapshot)
{
	uint64_t expected = snapshot->instruction;
	size_t left = depth + 1;

	tt_unwind(&unwinder, PROCESS, snapshot, &stack);
	tally.steps++;
	tally.whole += stack.whole;
	for (size_t i = 0; i < stack.count && left; i++) {
		const struct tt_native_frame *frame = &stack.frames[i];

		tally.sought += !strcmp(frame->source->function, sought);
		tally.gaps += !strcmp(frame->source->function, "[frames may be missing]");
		if (!frame->address)
			continue;
		tally.wrong += frame->address != expected;
		if (!--left)
			break;
		expected = calls[left - 1].address - 1;
		tally.wrong += frame->stack_end != calls[left - 1].slot + sizeof(uint64_t) &&
			       frame->stack_end != UINT64_MAX &&
			       frame->stack_end != frame->stack_start;
	}
	tally.wrong += stack.whole && left;
}

/* The handler has a stack of its own, so that it leaves the fixture's stale words alone. */
static void step_through(void *function, const char *callee, checker *checking)
{
	static char room[1 << 20];
	struct sigaction action = { .sa_sigaction = on_step, .sa_flags = SA_SIGINFO | SA_ONSTACK };
	stack_t own = { .ss_sp = room, .ss_size = sizeof(room) }, before;
	void (*stepped)(void *, void *) = find("stepped");

	tally = (struct tally){ 0 };
	check = checking;
	cr_assert(!sigaltstack(&own, &before) && !sigaction(SIGTRAP, &action, NULL));
	stepped(function, find(callee));
	sigaltstack(&before, NULL);
	cr_assert_gt(tally.steps, 0);
}

static void expect_whole(void *function, const char *name)
{
	step_through(function, "leaf", compare);
	cr_expect_eq(tally.wrong + tally.gaps, 0, "%s", name);
	cr_expect_eq(tally.whole, tally.steps, "%s: %d of %d", name, tally.whole, tally.steps);
}

static const char *const kernels[] = { "pushes",	   "aligned_by_register", "aligned_by_slot",
				       "probes_its_stack", "ends_in_a_jump",	  "may_abort",
				       "silent_table",	   "wrong_table",	  "unsized" };

Test(unwinder, assembly_is_unwound_at_every_instruction)
{
	for (size_t i = 0; i < TT_ARRAY_SIZE(kernels); i++) {
		sought = kernels[i];
		expect_whole(find(sought), sought);
		cr_expect_gt(tally.sought, 0, "%s", sought);
	}
}

Test(unwinder, compiled_code_needs_no_table)
{
	static const char *const builds[] = { "gcc-O0.so", "gcc-O2.so", "clang-O2.so",
					      "gcc-O2.so.stripped" };

	for (size_t i = 0; i < TT_ARRAY_SIZE(builds); i++) {
		load(builds[i]);
		expect_whole(find("compiled"), builds[i]);
	}
}

Test(unwinder, stubs_and_the_vdso_are_named_and_passed)
{
	sought = "[linker stub]";
	expect_whole(find("asks_the_time"), "asks_the_time");
	cr_expect_gt(tally.sought, 0);
	cr_expect_null(tt_images_next_warning(&unwinder.images));
}

Test(unwinder, a_function_without_a_symbol_has_one_name)
{
	char name[32];
	Dl_info file;

	load("gcc-O2.so.stripped");
	cr_assert(dladdr(find("unsized"), &file));
	/* The four instructions before it take 14 bytes. */
	snprintf(name, sizeof(name), "+0x%tx",
		 (char *)find("unsized") + 14 - (char *)file.dli_fbase);
	sought = name;
	expect_whole(find("unsized"), "unsized");
	cr_expect_eq(tally.sought, 4);
}

static void count_shown(const struct tt_snapshot *snapshot)
{
	compare(snapshot);
	tally.sought += stack.count && !strcmp(stack.frames->source->shown ?: "", "hidden");
}

Test(unwinder, a_piece_of_a_function_is_shown_as_the_function)
{
	step_through(find("unsized"), "leaf", count_shown);
	cr_expect_eq(tally.sought, 4);
}

static void generate_in(int flags, int fd)
{
	void *code = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, flags, fd, 0);

	cr_assert_neq(code, MAP_FAILED);
	sought = "[generated code]";
	/* Each takes the place of the one before. */
	for (size_t i = 0; i < 4; i++) {
		memcpy(code, find(kernels[i]), 256);
		expect_whole(code, kernels[i]);
		cr_expect_eq(tally.sought, tally.steps);
	}
	cr_expect_null(tt_images_next_warning(&unwinder.images));
}

Test(unwinder, generated_code_is_unwound_as_it_is_now)
{
	tt_autoclose int fd = memfd_create("code", MFD_CLOEXEC);

	generate_in(MAP_PRIVATE | MAP_ANONYMOUS, -1);
	cr_assert_eq(ftruncate(fd, 4096), 0);
	generate_in(MAP_SHARED, fd);
}

static void compare_in_callee(const struct tt_snapshot *snapshot)
{
	if (snapshot->instruction == (uint64_t)dlsym(library, "leaf"))
		compare(snapshot);
}

Test(unwinder, a_frame_pointer_bridges_a_gap_that_is_marked)
{
	step_through(find("dispatches_with_frame"), "leaf", compare_in_callee);
	cr_expect(tally.whole == 1 && tally.gaps == 1 && !tally.wrong);
}

Test(unwinder, a_frame_pointer_that_loops_over_stale_words_gives_a_short_stack)
{
	step_through(find("dispatches_without_frame"), "leaf", compare_in_callee);
	cr_expect(!tally.whole && !tally.gaps && !tally.wrong);
	cr_expect_eq(stack.count, 2);
	cr_expect_eq(stack.frames[1].stack_end, UINT64_MAX);
}

static void compare_each_part(const struct tt_snapshot *snapshot)
{
	struct tt_snapshot part = *snapshot;

	for (part.size = 0; part.start + part.size < calls[0].slot + 64; part.size += 12)
		compare_in_callee(&part);
}

Test(unwinder, a_short_copy_keeps_the_inner_frames)
{
	sought = "leaf";
	step_through(find("compiled"), "leaf", compare_each_part);
	cr_expect(!tally.wrong && !tally.whole);
	cr_expect_eq(tally.sought, tally.steps);
	cr_expect_geq(stack.count, 7);
}

Test(unwinder, a_deep_stack_keeps_the_inner_frames)
{
	step_through(find("deep"), "leaf", compare_in_callee);
	cr_expect(!tally.wrong && !tally.whole);
	cr_expect_eq(stack.count, TT_MAX_NATIVE_FRAMES);
}

/* Each word in turn becomes rubbish, an address in the stack, and code that follows no call. */
static void compare_damaged(const struct tt_snapshot *snapshot)
{
	uint64_t *word = (uint64_t *)snapshot->bytes;

	for (uint64_t at = snapshot->start; at <= calls[0].slot; at += sizeof(*word), word++) {
		uint64_t kept = *word, values[] = { 0, UINT64_MAX, snapshot->start,
						    (uint64_t)dlsym(library, "pushes") + 2 };

		for (size_t i = 0; i < TT_ARRAY_SIZE(values); i++) {
			*word = values[i];
			compare(snapshot);
		}
		*word = kept;
	}
}

Test(unwinder, a_damaged_stack_is_short)
{
	step_through(find("pushes"), "leaf", compare_damaged);
	cr_expect_eq(tally.wrong, 0);
	cr_expect(tally.whole && tally.whole < tally.steps);
}

static void unwind_from_handler(int signal, siginfo_t *info, void *interrupted)
{
	struct tt_snapshot snapshot;
	ucontext_t context;

	(void)signal;
	(void)info;
	getcontext(&context);
	snapshot = snapshot_of(&context);
	tt_unwind(&unwinder, PROCESS, &snapshot, &stack);
	last_instruction = ((ucontext_t *)interrupted)->uc_mcontext.gregs[REG_RIP];
}

static void raise_signal(void)
{
	raise(SIGUSR1);
}

Test(unwinder, a_signal_handler_leads_to_what_it_interrupted)
{
	struct sigaction action = { .sa_sigaction = unwind_from_handler, .sa_flags = SA_SIGINFO };
	void (*kernel)(void (*)(void)) = find("aligned_by_register");
	int found = 0;

	cr_assert_eq(sigaction(SIGUSR1, &action, NULL), 0);
	kernel(raise_signal);
	cr_expect(stack.whole);
	for (size_t i = 0; i < stack.count; i++)
		found += found ? !strcmp(stack.frames[i].symbol, "aligned_by_register")
			       : stack.frames[i].address == last_instruction;
	cr_expect_eq(found, 2);
}

static void compare_and_fill_memory(const struct tt_snapshot *snapshot)
{
	compare(snapshot);
	tally.wrong += unwinder.images.remembered_bytes > 1 << 20;
	unwinder.images.remembered_bytes = 16 << 20;
}

Test(unwinder, names_go_on_when_the_memory_for_them_is_full)
{
	sought = "unsized";
	step_through(find("unsized"), "leaf", compare_and_fill_memory);
	cr_expect(!tally.wrong && tally.whole == tally.steps && tally.sought == tally.steps);
}

Test(unwinder, names_come_back_after_the_time_for_them_was_spent)
{
	unwinder.images.ration.paid_at = tt_now() + 3600 * TT_SECOND;
	step_through(find("pushes"), "leaf", compare);
	cr_expect(!tally.whole && !tally.wrong);
	cr_expect(strstr(tt_images_next_warning(&unwinder.images) ?: "", "time for reading files"));
	cr_expect_null(tt_images_next_warning(&unwinder.images));
	/* As if a quarter of an hour had passed. */
	unwinder.images.ration.paid_at -= 900 * TT_SECOND;
	expect_whole(find("pushes"), "pushes");
}
