/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Any file gives a message, or a plan that the privileged process accepts. */
#include <sys/mman.h>

#include "binary/data/references.h"
#include "in_place.h"
#include "packs/planner/planner.h"

static struct tt_catalog catalog;
static struct tt_plan_request request;
static void *mapped;
static int file = -1;

__typeof__(mmap) __real_mmap, __wrap_mmap;
__typeof__(munmap) __real_munmap, __wrap_munmap;

/* On the heap, the sanitizer sees a read of even one byte past the file's end. */
void *__wrap_mmap(void *address, size_t size, int protection, int flags, int fd, off_t offset)
{
	if (fd < 0 || fd != file)
		return __real_mmap(address, size, protection, flags, fd, offset);
	mapped = malloc(size);
	require(pread(fd, mapped, size, offset) == (ssize_t)size);
	return mapped;
}

int __wrap_munmap(void *address, size_t size)
{
	if (address != mapped)
		return __real_munmap(address, size);
	tt_free(&mapped);
	return 0;
}

int LLVMFuzzerInitialize(int *count, char ***arguments)
{
	(void)count;
	(void)arguments;
	request = request_for_fixtures(&catalog);
	file = memfd_create("input", MFD_CLOEXEC);
	return 0;
}

static int ignore(void *context, const struct tt_symbol *symbol)
{
	(void)context;
	(void)symbol;
	return 0;
}

static void plan_for_frames(size_t size)
{
	tt_cleanup(tt_plan_clear) struct tt_plan made = { 0 };
	tt_cleanup(tt_plan_clear) struct tt_plan received = { 0 };
	tt_cleanup(tt_answer_clear) tt_answer answer = { 0 };
	tt_cleanup(tt_binary_close) struct tt_binary *binary = NULL;
	struct tt_plan_request for_frames = request;
	struct tt_error error;

	for_frames.for_frames = true;
	if (tt_plan_make(file, &for_frames, &made, &error))
		return;
	require(!tt_plan_write(&made, &answer));
	require(!tt_plan_read(answer.items, answer.count, &for_frames, size, &received));
	require(!tt_binary_open(file, &binary, &error));
	tt_binary_find_spinners(binary, ignore, NULL);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	tt_cleanup(tt_plan_clear) struct tt_plan made = { 0 };
	tt_cleanup(tt_plan_clear) struct tt_plan received = { 0 };
	tt_cleanup(tt_answer_clear) tt_answer answer = { 0 };
	struct tt_error error = { 0 };

	require(!ftruncate(file, size) && pwrite(file, data, size, 0) == (ssize_t)size);
	if (tt_plan_make(file, &request, &made, &error)) {
		require(*error.message);
		return 0;
	}
	require(!tt_plan_write(&made, &answer));
	require(!tt_plan_read(answer.items, answer.count, &request, size, &received));
	wire(&catalog, &received);
	plan_for_frames(size);
	return 0;
}
