/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * The caller of sem_wait() needs the object afterwards, so its address is in a register or near the
 * top of the stack. It is the one whose handle is the address that the thread sleeps on.
 */
#include "symbols/python_semaphore.h"

#include <linux/futex.h>
#include <sys/syscall.h>

#include "arch/architecture.h"
#include "arch/system_calls.h"
#include "target/memory/peek.h"

#define SEARCHED_WORDS 64
#define OBJECT_ALIGNMENT 16

/* SemLockObject, from CPython 3.10 to 3.15. */
struct semlock {
	uint64_t references, type, handle, last_thread;
	int32_t count, most;
};

/* A semaphore that processes share is a mapping of its own. 0 if the thread sleeps on none. */
static uint64_t shared_semaphore(const uint64_t *registers)
{
	struct tt_system_call call = tt_system_call_in(registers);

	if (call.number != SYS_futex || call.arguments[1] & FUTEX_PRIVATE_FLAG ||
	    call.arguments[0] % getpagesize())
		return 0;
	return call.arguments[0];
}

static enum tt_role search(pid_t pid, const struct tt_snapshot *snapshot, uint64_t semaphore)
{
	tt_cleanup(tt_peek_close) struct tt_peek peek = tt_peek_open(pid);
	uint64_t words[TT_REGISTER_WORDS + SEARCHED_WORDS] = { 0 };
	size_t below = TT_MIN(snapshot->stack_pointer - snapshot->start, snapshot->size);
	struct semlock found;

	memcpy(words, snapshot->registers, TT_REGISTER_WORDS * sizeof(*words));
	memcpy(words + TT_REGISTER_WORDS, (const char *)snapshot->bytes + below,
	       TT_MIN(snapshot->size - below, SEARCHED_WORDS * sizeof(*words)));
	for (size_t i = 0; i < TT_ARRAY_SIZE(words); i++)
		if (words[i] && !(words[i] % OBJECT_ALIGNMENT) &&
		    words[i] - snapshot->start >= snapshot->size &&
		    tt_peek_resident(&peek, words[i], &found, sizeof(found)) == sizeof(found) &&
		    found.handle == semaphore && found.type && found.most > 0)
			return found.most == 1 ? TT_ROLE_LOCK : TT_ROLE_POLL;
	return TT_ROLE_NONE;
}

enum tt_role tt_python_semaphore_role(pid_t pid, const struct tt_snapshot *snapshot)
{
	uint64_t semaphore = snapshot->registers ? shared_semaphore(snapshot->registers) : 0;

	return semaphore ? search(pid, snapshot, semaphore) : TT_ROLE_NONE;
}
