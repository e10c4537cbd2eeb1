// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// A native server whose one op is run_op(). Its argument names what it does, until it is killed.
#include <atomic>
#include <condition_variable>
#include <csignal>
#include <cstdio>
#include <map>
#include <mutex>
#include <sched.h>
#include <string>
#include <sys/prctl.h>
#include <thread>
#include <unistd.h>

#define KEEP __attribute__((noipa))

static std::mutex first, second, nothing;
static std::condition_variable never;

KEEP static void compute(long rounds)
{
	for (volatile long round = 0; round < rounds; round = round + 1)
		;
}

static void await_nothing()
{
	std::unique_lock<std::mutex> held(nothing);

	never.wait(held, [] { return false; });
}

extern "C" KEEP void run_op(void (*kernel)())
{
	kernel();
	compute(1);
}

static void short_kernel()
{
	compute(500000);
}

static void endless_kernel()
{
	compute(1L << 62);
}

static void parallel_kernel()
{
#pragma omp parallel num_threads(2)
	compute(500000);
}

// The caller has nothing to do but to wait for the other thread.
static void lopsided_kernel()
{
	std::thread::id caller = std::this_thread::get_id();

#pragma omp parallel num_threads(2)
	if (std::this_thread::get_id() != caller)
		endless_kernel();
}

KEEP static void serve()
{
	for (;;)
		run_op(short_kernel); // serves
}

KEEP static void serve_on_first_cpu()
{
	cpu_set_t cpus;
	int cpu = 0;

	sched_getaffinity(0, sizeof(cpus), &cpus);
	while (!CPU_ISSET(cpu, &cpus))
		cpu++;
	CPU_ZERO(&cpus);
	CPU_SET(cpu, &cpus);
	sched_setaffinity(0, sizeof(cpus), &cpus);
	serve();
}

KEEP static void serve_lightly()
{
	for (;; usleep(10000))
		run_op(short_kernel);
}

KEEP static void parse_request()
{
	compute(5000000);
	compute(1);
}

KEEP static void serve_parsing()
{
	for (;;) {
		parse_request(); // parses
		run_op(short_kernel);
	}
}

KEEP static void serve_in_turn()
{
	for (;; usleep(100)) {
		std::lock_guard<std::mutex> held(first);

		run_op(short_kernel);
	}
}

KEEP static void hang_in_op()
{
	run_op(await_nothing);
	compute(1);
}

// GCC describes a lambda apart from other functions, and the line must still be found.
KEEP static void take_forgotten_lock()
{
	auto take = []() KEEP {
		std::lock_guard<std::mutex> held(first); // forgotten

		compute(1);
	};

	take();
	compute(1);
}

KEEP static void take_both(std::mutex *one, std::mutex *other)
{
	static std::atomic<int> holders;

	one->lock();
	for (holders++; holders < 2;)
		usleep(1000);
	other->lock(); // both
	compute(1);
}

template <typename... Arguments> static void start(Arguments... arguments)
{
	std::thread(arguments...).detach();
}

static void start_worker(void (*work)())
{
	if (fork())
		return;
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	work();
}

KEEP static void serve_in_parallel()
{
	for (;; usleep(10000))
		run_op(parallel_kernel); // in parallel
}

static const std::map<std::string, void (*)(int)> scenarios = {
	{ "threads",
	  [](int count) {
		  while (count--)
			  start(serve);
	  } },
	{ "pinned",
	  [](int count) {
		  while (count--)
			  start(serve_on_first_cpu);
	  } },
	{ "workers",
	  [](int count) {
		  while (count--)
			  start_worker(serve);
	  } },
	{ "parsing", [](int) { start(serve_parsing); } },
	{ "hot_spot", [](int) { start(endless_kernel); } },
	{ "long_op", [](int) { start(run_op, endless_kernel); } },
	{ "long_parallel_op", [](int) { start(run_op, lopsided_kernel); } },
	{ "contended", [](int) { start(serve_in_turn), start(serve_in_turn); } },
	{ "idle",
	  [](int) { run_op(parallel_kernel), start(await_nothing), start(await_nothing); } },
	{ "hung_op", [](int) { start(hang_in_op), start(serve_lightly); } },
	{ "forgotten_lock",
	  [](int) { first.lock(), start(take_forgotten_lock), start(serve_lightly); } },
	{ "ring",
	  [](int) {
		  start(take_both, &first, &second), start(take_both, &second, &first),
			  start(serve_lightly);
	  } },
	{ "warm_fork", [](int) { run_op(parallel_kernel), start_worker(serve_in_parallel); } },
	{ "cold_fork", [](int) { start_worker(serve_in_parallel); } },
};

int main(int argc, char **argv)
{
	scenarios.at(argv[1])(argc > 2 ? atoi(argv[2]) : 1);
	puts("ready");
	fflush(stdout);
	getchar();
	_exit(0);
}
