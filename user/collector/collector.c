/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * The library that CUDA_INJECTION64_PATH names. It holds CUPTI for as long as tensortap holds a
 * probe on "tensortap:run". The kernel keeps that probe's semaphore, so tensortap cannot die
 * without lowering it. Nothing announces a change of it, so one thread looks now and then.
 */
#include <dlfcn.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>

#include "base/clock.h"
#include "base/common.h"
#include "base/thread.h"
#include "collector/activity.h"
#include "collector/probes.h"

#define IDLE_POLL (100 * TT_MILLISECOND)
#define FAST_POLL (20 * TT_MILLISECOND)
#define FLUSH_PERIOD (250 * TT_MILLISECOND)
#define EXIT_TIMEOUT (2 * TT_SECOND)

#define SEMAPHORE __attribute__((section(".probes"), used)) volatile uint16_t
SEMAPHORE tt_run_semaphore;
SEMAPHORE tt_data_semaphore;

__attribute__((visibility("default"))) int InitializeInjection(void);

static _Atomic pid_t owner; /* 0 once the thread has been told to end */
static sem_t exiting, finished;

/* The thread's own, once it exists. */
static struct tt_attempt outcome;
static uint64_t loaded_at, started_at, flushed_at;

static bool await(sem_t *semaphore, uint64_t timeout)
{
	uint64_t deadline = tt_now() + timeout;
	struct timespec until = { (time_t)(deadline / TT_SECOND), (long)(deadline % TT_SECOND) };

	return !TEMP_FAILURE_RETRY(sem_clockwait(semaphore, CLOCK_MONOTONIC, &until));
}

/* A forked child has neither the thread nor a usable CUDA. */
static void finish(void)
{
	pid_t self = getpid();

	if (!atomic_compare_exchange_strong(&owner, &self, 0))
		return;
	sem_post(&exiting);
	await(&finished, EXIT_TIMEOUT);
}

static void start(void)
{
	static bool ahead_of_cupti;

	outcome = tt_activity_start();
	started_at = tt_now();
	flushed_at = 0;
	/* Exit handlers run last first, and CUPTI has only just registered its own. */
	if (outcome.state == TT_COLLECTOR_RUNNING && !ahead_of_cupti)
		ahead_of_cupti = !atexit(finish);
}

static void stop(void)
{
	if (outcome.state == TT_COLLECTOR_RUNNING)
		tt_activity_stop();
	outcome.state = TT_COLLECTOR_IDLE;
}

/* Again and again, for a tensortap that finds the semaphore up already, or has lost a record. */
static void announce(void)
{
	uint64_t size = outcome.state == TT_COLLECTOR_RUNNING ? tt_now() : outcome.detail;

	TT_PROBE(run, tt_run_semaphore, outcome.state, size, loaded_at, started_at, 0, 0);
}

/* The cuInit() that loaded us may still run, and must not race with CUPTI. A second one waits. */
static void await_driver(void)
{
	void *driver = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
	__typeof__(cuInit) *initialize = driver ? dlsym(driver, "cuInit") : NULL;

	if (initialize)
		initialize(0);
}

static void follow_semaphore(void)
{
	static pthread_once_t driver_ready = PTHREAD_ONCE_INIT;

	if (tt_run_semaphore || outcome.state == TT_COLLECTOR_RUNNING)
		pthread_once(&driver_ready, await_driver);
	if (!tt_run_semaphore) {
		stop();
		return;
	}
	if (outcome.state == TT_COLLECTOR_IDLE ||
	    (outcome.state == TT_COLLECTOR_NO_LIBRARY && tt_cupti_is_in_process()))
		start();
	if (tt_now() - flushed_at < FLUSH_PERIOD)
		return;
	if (outcome.state == TT_COLLECTOR_RUNNING)
		tt_activity_flush();
	flushed_at = tt_now();
	announce();
}

static void *watch(void *unused)
{
	pthread_setname_np(pthread_self(), TT_COLLECTOR_THREAD);
	/* The first wait is short, since the probes of a new child are about to come. */
	for (uint64_t poll = FAST_POLL; !await(&exiting, poll);) {
		follow_semaphore();
		poll = tt_run_semaphore ? FAST_POLL : IDLE_POLL;
	}
	stop();
	sem_post(&finished);
	return unused;
}

static int start_thread(void)
{
	pthread_t thread;

	return tt_thread_start(&thread, watch, NULL) ?: -pthread_detach(thread);
}

/* The driver calls this from cuInit(). It always succeeds: the program must run either way. */
int InitializeInjection(void)
{
	static atomic_flag called = ATOMIC_FLAG_INIT;

	if (atomic_flag_test_and_set(&called))
		return 1;
	sem_init(&exiting, 0, 0);
	sem_init(&finished, 0, 0);
	atexit(finish);
	loaded_at = tt_now();
	if (tt_run_semaphore) {
		start();
		started_at = loaded_at; /* no work can have come before */
		announce();
	}
	if (start_thread())
		stop();
	else
		owner = getpid();
	return 1;
}
