/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Any file that opens gives, for any offset, a description that the privileged process accepts. */
#include <elfutils/libdw.h>
#include <sanitizer/lsan_interface.h>
#include <sys/mman.h>

#include "binary/describe.h"
#include "in_place.h"

#define OFFSETS 64

static int file = -1;

__typeof__(dwarf_getscopes) __real_dwarf_getscopes, __wrap_dwarf_getscopes;

/* On damaged entries, libdw can lose its list without ever handing it out. */
int __wrap_dwarf_getscopes(Dwarf_Die *unit, Dwarf_Addr address, Dwarf_Die **scopes)
{
	int count;

	__lsan_disable();
	count = __real_dwarf_getscopes(unit, address, scopes);
	__lsan_enable();
	return count;
}

int LLVMFuzzerInitialize(int *count, char ***arguments)
{
	(void)count;
	(void)arguments;
	file = memfd_create("input", MFD_CLOEXEC);
	return 0;
}

#define IS_TERMINATED(text) memchr(text, '\0', sizeof(text))

static void describe(struct tt_describer *describer, uint64_t offset, unsigned int question)
{
	struct tt_description description;

	tt_describe(describer, offset, question, &description);
	require(description.start <= offset);
	require(description.count && description.count <= TT_MAX_INLINED);
	require(IS_TERMINATED(description.callee));
	for (uint32_t i = 0; i < description.count; i++)
		require(IS_TERMINATED(description.lines[i].function) &&
			IS_TERMINATED(description.lines[i].file));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	tt_cleanup(tt_describer_close) struct tt_describer *describer = NULL;
	const uint8_t *call = data;

	require(!ftruncate(file, size) && pwrite(file, data, size, 0) == (ssize_t)size);
	if (tt_describer_open(file, true, &describer))
		return 0;
	/* A stack holds the ends of calls, and whatever a bad rule has led to. */
	for (int i = 0; i < OFFSETS && (call = memchr(call, 0xe8, data + size - call)); i++)
		describe(describer, ++call - data + 3, TT_OF_CALL);
	for (size_t i = 0; i <= OFFSETS; i++)
		describe(describer, size * i / OFFSETS, i % TT_QUESTION_KINDS);
	return 0;
}
