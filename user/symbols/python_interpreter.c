/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "symbols/python_interpreter.h"

#include "base/clock.h"
#include "base/sandbox.h"
#include "binary/elf/symbols.h"
#include "packs/planner/plan_sandbox.h"

#define OLDEST_MINOR 10
#define FINAL_RELEASE 0xf
#define DEBUG_COOKIE 0x7970677562656478 /* "xdebugpy" */
#define DEBUG_FREE_THREADED 16

/* From offsetof() on each version's headers, in the order of the struct. */
/* clang-format off */
static const struct tt_python_layout layouts[] = {
	/*    interpreters threads         frames          code objects                 strings  cframes       state     GIL */
	{ 10, 32, 0,  8, 176, 24, 0,  24, 32, 96,  0,  104, 112, 40, 120,  0,   0,  48, 72,  48, 264,  8,  248,   0,  352,   0 },
	{ 11, 40, 0, 16, 152,  0, 8,  48, 32, 56, 69,  112, 120, 72, 136,  0, 184,  48, 72,  56, 336, 16,  232, 304,  360,   0 },
	{ 12, 40, 0, 72, 136,  0, 0,   8,  0, 56, 70,  112, 120, 68, 136, 92, 192,  40, 56,  56, 272,  8,  216,   0,    0, 384 },
	{ 13,  0, 0,  0, 152, 72, 0,   8,  0, 56, 70,  112, 120, 68, 136, 92, 200,  40, 56,   0,   0,  0,  216,   0,    0,  16 },
	{ 14,  0, 0,  0, 152, 72, 0,   8,  0, 56, 74,  112, 120, 68, 136, 92, 208,  40, 56,   0,   0,  0,  216,   0,    0,  16 },
	{ 15,  0, 0,  0, 176, 72, 0,   8,  0, 56, 74,  112, 120, 68, 136, 92, 208,  40, 56,   0,   0,  0,  240,   0,    0,  16 },
};
/* clang-format on */

/* Where _Py_DebugOffsets, at the start of _PyRuntime, has a member, by version from 3.13. */
static const struct debug_offset {
	size_t member;
	uint16_t places[3];
	bool varies; /* between releases, so it is taken from there, and not just checked */
} debug_offsets[] = {
#define MEMBER(name) offsetof(struct tt_python_layout, name)
	{ MEMBER(first_interpreter), { 40, 40, 40 }, true },
	{ MEMBER(next_interpreter), { 64, 64, 64 }, true },
	{ MEMBER(first_thread), { 72, 72, 72 }, true },
	{ MEMBER(interpreter_gil), { 112, 120, 120 }, true },
	{ MEMBER(thread_frame), { 184, 208, 208 }, false },
	{ MEMBER(thread_id), { 192, 216, 240 }, false },
	{ MEMBER(frame_caller), { 232, 256, 320 }, false },
	{ MEMBER(frame_code), { 240, 264, 328 }, false },
	{ MEMBER(frame_instruction), { 248, 272, 336 }, false },
	{ MEMBER(frame_owner), { 264, 288, 352 }, false },
	{ MEMBER(code_file), { 280, 320, 384 }, false },
	{ MEMBER(code_name), { 288, 328, 392 }, false },
	{ MEMBER(code_lines), { 304, 344, 408 }, false },
	{ MEMBER(code_first_line), { 312, 352, 416 }, false },
	{ MEMBER(code_instructions), { 344, 384, 448 }, false },
#undef MEMBER
};

static uint64_t word_at(const struct tt_binary *binary, uint64_t address)
{
	uint64_t word;

	return tt_binary_read_word(binary, address, &word) ? word : UINT64_MAX;
}

static int read_debug_offsets(const struct tt_binary *binary, struct tt_python *python,
			      struct tt_error *error)
{
	if (word_at(binary, python->runtime) != DEBUG_COOKIE)
		return tt_fail(error, -ENOTSUP, "it does not describe its layout");
	if (word_at(binary, python->runtime + DEBUG_FREE_THREADED))
		return tt_fail(error, -ENOTSUP, "it is a free-threaded build");
	for (size_t i = 0; i < TT_ARRAY_SIZE(debug_offsets); i++) {
		const struct debug_offset *entry = &debug_offsets[i];
		__u16 *member = (__u16 *)((char *)&python->layout + entry->member);
		uint64_t told =
			word_at(binary, python->runtime + entry->places[python->layout.minor - 13]);

		if (entry->varies)
			*member = told;
		if (*member != told)
			return tt_fail(error, -ENOTSUP, "its layout is not the usual one");
	}
	return 0;
}

/* As in PY_VERSION_HEX, or 0. Py_Version came with 3.11, and PyAIter_Check() with 3.10. */
static uint32_t version_of(const struct tt_binary *binary)
{
	uint64_t address = tt_binary_find_object(binary, "Py_Version");

	if (address)
		return word_at(binary, address);
	return tt_binary_find_object(binary, "PyAIter_Check") ? 0x030a00f0 : 0;
}

static int describe(const struct tt_binary *binary, struct tt_python *python,
		    struct tt_error *error)
{
	uint32_t version, index;

	python->runtime = tt_binary_find_object(binary, "_PyRuntime");
	if (!python->runtime)
		return tt_fail(error, -ENOENT, "it holds no interpreter");
	python->code_type = tt_binary_find_object(binary, "PyCode_Type");
	version = version_of(binary);
	index = (version >> 16) - (3 << 8 | OLDEST_MINOR);
	if (!python->code_type || index >= TT_ARRAY_SIZE(layouts) ||
	    (version >> 4 & 0xf) != FINAL_RELEASE)
		return tt_fail(error, -ENOTSUP, "it is no release of CPython 3.10 to 3.15");
	python->layout = layouts[index];
	return python->layout.minor >= 13 ? read_debug_offsets(binary, python, error) : 0;
}

/* Nothing is freed: the child is about to end. */
static int examine(const void *context, int file, tt_answer *answer, struct tt_error *error)
{
	struct tt_python python = { 0 };
	struct tt_binary *binary;
	int result;

	(void)context;
	if (tt_binary_open(file, &binary, error))
		return -ENOENT;
	result = describe(binary, &python, error);
	python.runtime -= tt_binary_code_shift(binary);
	python.code_type -= tt_binary_code_shift(binary);
	return result ?: tt_answer_add(answer, &python, sizeof(python));
}

int tt_interpreter_find(int fd, struct tt_python *python, struct tt_error *error)
{
	struct tt_sandbox_stop stop = { .fd = tt_plan_stop_fd(), .grace_ns = TT_SECOND };
	struct tt_sandbox_job job = {
		.work = examine,
		.file = fd,
		.limits = { .cpu_seconds = 5,
			    .wall_ns = 20 * TT_SECOND,
			    .memory = 1 << 28,
			    .answer = 4096 },
		.stop = &stop,
	};
	tt_cleanup(tt_answer_clear) tt_answer answer = { 0 };
	int result = tt_sandbox_run(&job, &answer, error);

	if (result)
		return result;
	if (answer.count != sizeof(*python))
		return tt_fail(error, -EBADMSG, "its description is unsound");
	memcpy(python, answer.items, sizeof(*python));
	return 0;
}
