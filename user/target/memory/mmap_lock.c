/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* A thread that can be spared takes the lock, by a read of the pagemap. */
#include "target/memory/mmap_lock.h"

#include "base/clock.h"
#include "base/thread.h"
#include "target/memory/procfs.h"
#include "target/process.h"

#define TIMEOUT (2 * TT_SECOND)

struct attempt {
	pid_t pid;
	int pagemap;
	pthread_t thread;
	_Atomic pid_t own_id;
	struct attempt *next;
};

/* Those that were given up. They outlive any session. */
static struct attempt *_Atomic waiting;
static pthread_mutex_t list_lock = PTHREAD_MUTEX_INITIALIZER;

static void *take_lock(void *context)
{
	struct attempt *attempt = context;
	uint64_t entry;

	attempt->own_id = gettid();
	tt_pagemap_read(attempt->pagemap, 0, &entry, 1);
	return tt_thread_end();
}

static void discard(struct attempt *attempt)
{
	tt_close(&attempt->pagemap);
	free(attempt);
}

static pid_t process_of(pid_t tid)
{
	char text[32];

	return tt_process_status(tid, "Tgid", text, sizeof(text)) ? tid
								  : (pid_t)strtol(text, NULL, 10);
}

bool tt_mmap_lock_was_stuck(pid_t tid)
{
	struct attempt *kept = NULL;
	bool found = false;
	pid_t pid;

	if (!waiting)
		return false;
	pid = process_of(tid);
	pthread_mutex_lock(&list_lock);
	for (struct attempt *attempt = waiting, *next; attempt; attempt = next) {
		next = attempt->next;
		if (!pthread_tryjoin_np(attempt->thread, NULL)) {
			discard(attempt);
			continue;
		}
		found |= attempt->pid == pid;
		attempt->next = kept;
		kept = attempt;
	}
	waiting = kept;
	pthread_mutex_unlock(&list_lock);
	return found;
}

/* On a crowded host, the thread may only be waiting for a CPU. */
static bool has_ended(struct attempt *attempt)
{
	while (!tt_thread_join_within(attempt->thread, TIMEOUT))
		if (attempt->own_id && tt_process_state(attempt->own_id) != 'R')
			return !pthread_tryjoin_np(attempt->thread, NULL);
	return true;
}

bool tt_mmap_lock_is_stuck(pid_t tid)
{
	struct attempt *attempt;

	if (tt_mmap_lock_was_stuck(tid))
		return true;
	attempt = tid == getpid() ? NULL : calloc(1, sizeof(*attempt));
	if (!attempt)
		return false;
	attempt->pagemap = tt_pagemap_open(tid);
	if (attempt->pagemap < 0 || tt_thread_start(&attempt->thread, take_lock, attempt) ||
	    has_ended(attempt)) {
		discard(attempt);
		return false;
	}
	attempt->pid = process_of(tid);
	pthread_mutex_lock(&list_lock);
	attempt->next = waiting;
	waiting = attempt;
	pthread_mutex_unlock(&list_lock);
	return true;
}
