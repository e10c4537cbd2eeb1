/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Threads whose time is known by construction. Each line on stdin is "MILLISECONDS KIND...", and
 * starts one thread of each kind for that long. The answer is what each measured of itself, in
 * JSON.
 */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define NAMED extern "C" __attribute__((noipa))
#define MICROSECOND 1000ULL
#define MILLISECOND (1000 * MICROSECOND)
#define MAX_THREADS 600
#define LEAST_RUNNING (100 * MILLISECOND)

struct worker {
	pthread_t thread;
	const struct kind *kind;
	int tid, schedstat;
	unsigned int seed;
	uint64_t until, least_running, life, running, waiting;
	uint64_t parts[4]; /* of its time, as its kind defines them */
};

enum trait {
	BUSY = 1 << 0,
	PINNED = 1 << 1, /* to the one CPU that all such threads share */
};

struct kind {
	const char *name;
	void (*step)(struct worker *worker);
	int traits;
};

static pthread_mutex_t held = PTHREAD_MUTEX_INITIALIZER;
static char **own_arguments;
static int interruptions, there[2], back[2];

static uint64_t read_clock(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec * 1000 * MILLISECOND + now.tv_nsec;
}

static uint64_t run_delay(const struct worker *worker)
{
	char text[96] = "";

	if (pread(worker->schedstat, text, sizeof(text) - 1, 0) <= 0)
		abort();
	return strtoull(strchr(text, ' '), NULL, 10);
}

/* On a crowded machine, one that only computes goes on until it has run for some ticks. */
static bool goes_on(const struct worker *worker)
{
	return read_clock(CLOCK_MONOTONIC) < worker->until ||
	       read_clock(CLOCK_THREAD_CPUTIME_ID) < worker->least_running;
}

/* Lengths are drawn by lot, so that nothing keeps step with a timer. */
static uint64_t about(struct worker *worker, uint64_t ns)
{
	return ns / 2 + rand_r(&worker->seed) % ns;
}

static inline __attribute__((always_inline)) uint64_t burn(uint64_t ns)
{
	uint64_t start = read_clock(CLOCK_THREAD_CPUTIME_ID), spent;

	do
		for (volatile int i = 0; i < 20000; i = i + 1)
			;
	while ((spent = read_clock(CLOCK_THREAD_CPUTIME_ID) - start) < ns);
	return spent;
}

/* Returns the time asleep, which leaves out the wait for a CPU afterwards. */
static inline __attribute__((always_inline)) uint64_t nap(struct worker *worker, uint64_t ns)
{
	struct timespec length = { 0, (long)ns };
	uint64_t start = read_clock(CLOCK_MONOTONIC), delay = run_delay(worker);
	uint64_t ran = read_clock(CLOCK_THREAD_CPUTIME_ID);
	sigset_t none;

	/* Unlike nanosleep(), this is not restarted after a stop or any other wake-up. */
	sigemptyset(&none);
	if (sigtimedwait(&none, NULL, &length) != -1 || errno != EAGAIN)
		__atomic_add_fetch(&interruptions, 1, __ATOMIC_RELAXED);
	ran = read_clock(CLOCK_THREAD_CPUTIME_ID) - ran;
	delay = run_delay(worker) - delay;
	return read_clock(CLOCK_MONOTONIC) - start - delay - ran;
}

NAMED void heavy(struct worker *worker)
{
	worker->parts[0] += burn(about(worker, 3 * MILLISECOND));
}

NAMED void light(struct worker *worker)
{
	worker->parts[1] += burn(about(worker, MILLISECOND));
}

NAMED void long_nap(struct worker *worker)
{
	worker->parts[2] += nap(worker, about(worker, 20 * MILLISECOND));
}

NAMED void short_nap(struct worker *worker)
{
	worker->parts[3] += nap(worker, about(worker, 200 * MICROSECOND));
}

NAMED void wait_for_device(struct worker *worker)
{
	worker->parts[3] += nap(worker, about(worker, 30 * MILLISECOND));
}

NAMED void compute(struct worker *worker)
{
	heavy(worker);
	light(worker);
}

NAMED void doze(struct worker *worker)
{
	long_nap(worker);
	for (int i = 0; i < 80; i++)
		short_nap(worker);
}

NAMED void mix(struct worker *worker)
{
	for (int i = 0; i < 4; i++)
		compute(worker);
	long_nap(worker);
}

NAMED void drive(struct worker *worker)
{
	wait_for_device(worker);
	long_nap(worker);
}

NAMED void *live_briefly(void *context)
{
	struct worker *maker = (struct worker *)context;

	pthread_setname_np(pthread_self(), "brief");
	burn(2 * MILLISECOND);
	maker->parts[0] += read_clock(CLOCK_THREAD_CPUTIME_ID);
	maker->parts[1]++;
	return NULL;
}

NAMED void spawn(struct worker *worker)
{
	pthread_t thread;

	if (pthread_create(&thread, NULL, live_briefly, worker) || pthread_join(thread, NULL))
		abort();
}

NAMED void recurse(int depth)
{
	volatile char room[200];

	room[0] = 0;
	if (depth)
		recurse(depth - 1);
	else
		burn(10 * MILLISECOND);
	room[1] = room[0];
}

NAMED void descend(struct worker *)
{
	recurse(3000);
}

/* Most of its frame is never touched, so those pages are not there. */
NAMED void hollow(struct worker *worker)
{
	volatile char room[40 << 10];

	room[0] = 0;
	heavy(worker);
	room[1] = room[0];
}

NAMED void smash(struct worker *worker)
{
	volatile uintptr_t *slot = (uintptr_t *)__builtin_frame_address(0) + 1;
	uintptr_t sound = *slot;

	*slot = (uintptr_t)rand_r(&worker->seed) << 8;
	burn(3 * MILLISECOND);
	nap(worker, 3 * MILLISECOND);
	*slot = sound;
}

/* Each sleeps only under its own caller, and the two use the same part of the stack in turn. */
#define TWIN(side)                                                                  \
	NAMED void side##_inner(struct worker *worker)                              \
	{                                                                           \
		worker->parts[0] += nap(worker, about(worker, 2500 * MICROSECOND)); \
	}                                                                           \
	NAMED void side##_outer(struct worker *worker)                              \
	{                                                                           \
		side##_inner(worker);                                               \
		worker->parts[1]++;                                                 \
	}
TWIN(left)
TWIN(right)

NAMED void alternate(struct worker *worker)
{
	left_outer(worker);
	right_outer(worker);
}

/* The two switch as fast as they can. A 0 ends the game. */
NAMED void ping(struct worker *worker)
{
	char ball = 1;

	while (ball) {
		ball = ++worker->parts[0] % 256 || goes_on(worker);
		if (write(there[1], &ball, 1) != 1 || read(back[0], &ball, 1) != 1)
			abort();
	}
}

NAMED void pong(struct worker *)
{
	for (char ball = 1; ball;)
		if (read(there[0], &ball, 1) != 1 || write(back[1], &ball, 1) != 1)
			abort();
}

NAMED void beget(struct worker *worker)
{
	pid_t child = fork();

	if (!child) {
		burn(50 * MILLISECOND);
		_exit(0);
	}
	waitpid(child, NULL, 0);
	worker->parts[0] += 50 * MILLISECOND;
}

NAMED void replace(struct worker *worker)
{
	while (goes_on(worker))
		heavy(worker);
	puts("[]");
	execv(own_arguments[0], own_arguments);
}

NAMED void quit(struct worker *worker)
{
	while (goes_on(worker))
		heavy(worker);
	_exit(0);
}

/* Spends its time in a library that nothing has loaded before, and unloads it. */
NAMED void borrow(struct worker *worker)
{
	void *library = dlopen("libz.so.1", RTLD_NOW);
	auto checksum = (long (*)(long, const void *, int))dlsym(library, "adler32");
	static char bytes[1 << 16];

	while (goes_on(worker))
		checksum(0, bytes, sizeof(bytes));
	dlclose(library);
}

static const struct kind kinds[] = {
	{ "compute", compute, BUSY | PINNED },
	{ "mix", mix, PINNED },
	{ "doze", doze, 0 },
	{ "drive", drive, 0 },
	{ "spawn", spawn, 0 },
	{ "descend", descend, BUSY },
	{ "hollow", hollow, BUSY },
	{ "smash", smash, 0 },
	{ "alternate", alternate, 0 },
	{ "ping", ping, BUSY | PINNED },
	{ "pong", pong, PINNED },
	{ "beget", beget, 0 },
	{ "replace", replace, BUSY },
	{ "quit", quit, BUSY },
	{ "borrow", borrow, BUSY },
	{ "nap", long_nap, 0 },
};

static void pin(void)
{
	cpu_set_t cpus;
	int first = 0;

	sched_getaffinity(0, sizeof(cpus), &cpus);
	while (!CPU_ISSET(first, &cpus))
		first++;
	CPU_ZERO(&cpus);
	CPU_SET(first, &cpus);
	sched_setaffinity(0, sizeof(cpus), &cpus);
}

NAMED void *work(void *context)
{
	struct worker *worker = (struct worker *)context;

	worker->tid = gettid();
	worker->schedstat = open("/proc/thread-self/schedstat", O_RDONLY | O_CLOEXEC);
	pthread_setname_np(pthread_self(), worker->kind->name);
	if (worker->kind->traits & PINNED)
		pin();
	do
		worker->kind->step(worker);
	while (goes_on(worker) && worker->kind->step != pong);
	worker->running = read_clock(CLOCK_THREAD_CPUTIME_ID);
	worker->waiting = run_delay(worker);
	worker->life = read_clock(CLOCK_MONOTONIC) - worker->life;
	close(worker->schedstat);
	return NULL;
}

static void start(struct worker *worker, const char *name, uint64_t until)
{
	*worker = {};
	for (const struct kind &kind : kinds)
		if (!strcmp(kind.name, name))
			worker->kind = &kind;
	if (!worker->kind)
		abort();
	worker->until = until;
	worker->least_running = worker->kind->traits & BUSY ? LEAST_RUNNING : 0;
	worker->seed = worker->life = read_clock(CLOCK_MONOTONIC);
	if (pthread_create(&worker->thread, NULL, work, worker))
		abort();
}

static void print(const struct worker *worker)
{
	printf("{\"name\": \"%s\", \"tid\": %d, \"life\": %lu, \"running\": %lu, \"waiting\": %lu, "
	       "\"parts\": [%lu, %lu, %lu, %lu], \"interruptions\": %d}",
	       worker->kind->name, worker->tid, worker->life, worker->running, worker->waiting,
	       worker->parts[0], worker->parts[1], worker->parts[2], worker->parts[3],
	       interruptions);
}

NAMED void *wait_for_main(void *)
{
	pthread_setname_np(pthread_self(), "stuck");
	puts("ready");
	pthread_mutex_lock(&held);
	abort();
}

int main(int, char **arguments)
{
	static struct worker workers[MAX_THREADS];
	static char line[MAX_THREADS * 16];
	pthread_t stuck;

	own_arguments = arguments;
	setlinebuf(stdout);
	pthread_mutex_lock(&held);
	if (pipe2(there, O_CLOEXEC) || pipe2(back, O_CLOEXEC) ||
	    pthread_create(&stuck, NULL, wait_for_main, NULL))
		return 1;
	while (fgets(line, sizeof(line), stdin)) {
		uint64_t until =
			read_clock(CLOCK_MONOTONIC) + atoi(strtok(line, " ")) * MILLISECOND;
		int count = 0;

		for (char *name; count < MAX_THREADS && (name = strtok(NULL, " \n"));)
			start(&workers[count++], name, until);
		for (int i = 0; i < count; i++)
			pthread_join(workers[i].thread, NULL);
		for (int i = 0; i < count; i++) {
			putchar(i ? ',' : '[');
			print(&workers[i]);
		}
		puts("]");
	}
	return 0;
}
