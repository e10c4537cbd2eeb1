/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Calls every function of whichever allocator it has, and keeps its own books. It takes a command
 * on each line, and allocates nothing but what a command says.
 */
#include <dlfcn.h>
#include <errno.h>
#include <malloc.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <initializer_list>
#include <new>

#define OPTIONAL extern "C" __attribute__((weak))
OPTIONAL void *mallocx(size_t, int);
OPTIONAL void *rallocx(void *, size_t, int);
OPTIONAL size_t xallocx(void *, size_t, size_t, int);
OPTIONAL void dallocx(void *, int);
OPTIONAL void sdallocx(void *, size_t, int);
OPTIONAL void *tc_malloc_skip_new_handler(size_t);
OPTIONAL void tc_free_sized(void *, size_t);
OPTIONAL void *mi_zalloc(size_t);
OPTIONAL void *mi_malloc_aligned(size_t, size_t);
OPTIONAL void *mi_reallocn(void *, size_t, size_t);
OPTIONAL void mi_free_size(void *, size_t);
OPTIONAL void *mi_heap_new();
OPTIONAL void *mi_heap_malloc(void *, size_t);
OPTIONAL void *mi_heap_calloc(void *, size_t, size_t);
OPTIONAL void mi_heap_destroy(void *);

static const std::align_val_t ALIGNED{ 256 };
static volatile size_t too_large = size_t(1) << 62;
static size_t allocations, live, live_bytes;
static std::atomic<bool> busy;
static std::atomic<long> rounds, faults;

/* Keeps one block of each size, and frees two. The sizes take the fast paths and the slow ones. */
template <class Make, class Free> static void use(Make make, Free free_block, size_t calls = 1)
{
	for (size_t size : { 256, 768, 5120, 300 << 10 }) {
		for (int round = 0; round < 3; round++) {
			void *block = make(size);

			memset(block, 1, size);
			allocations += calls;
			if (round < 2)
				free_block(block, size);
		}
		live++;
		live_bytes += size;
	}
}

#define USE(make, release, ...)                      \
	use([](size_t n) -> void * { return make; }, \
	    [](void *p, [[maybe_unused]] size_t n) { release; }, ##__VA_ARGS__)

static void *by_posix_memalign(size_t size)
{
	void *block;

	return posix_memalign(&block, 128, size) ? nullptr : block;
}

static void *shrunk_in_place(size_t size)
{
	void *block = mallocx(size, 0);

	xallocx(block, size, 0, 0);
	return block;
}

static void use_standard_functions()
{
	USE(malloc(n), free(p));
	USE(calloc(n / 8, 8), free(p));
	USE(realloc(nullptr, n), free(p));
	USE(realloc(malloc(16), n), free(p), 2);
	USE(reallocarray(malloc(2 * n), n / 4, 4), free(p), 2);
	USE(memalign(8, n), free(p));
	USE(memalign(512, n), free(p));
	USE(aligned_alloc(256, n), free(p));
	USE(by_posix_memalign(n), free(p));
	USE(valloc(n), free(p));
	USE(operator new(n), operator delete(p));
	USE(operator new(n), operator delete(p, n));
	USE(operator new[](n), operator delete[](p, n));
	USE(operator new(n, std::nothrow), operator delete(p, std::nothrow));
	USE(operator new[](n, std::nothrow), operator delete[](p));
	USE(operator new(n, ALIGNED), operator delete(p, n, ALIGNED));
	USE(operator new[](n, ALIGNED, std::nothrow), operator delete[](p, ALIGNED));
	free(nullptr);
}

static void use_own_functions()
{
	if (mallocx) {
		USE(mallocx(n, 0), dallocx(p, 0));
		USE(rallocx(mallocx(8, 0), n, 0), sdallocx(p, n, 0), 2);
		USE(shrunk_in_place(n), free(p), 2);
	} else {
		/* With jemalloc 5.3, the C library's would hand out a block that free rejects. */
		free(pvalloc(4096));
		allocations++;
	}
	if (tc_free_sized)
		USE(tc_malloc_skip_new_handler(n), tc_free_sized(p, n));
	if (!mi_zalloc)
		return;
	USE(mi_zalloc(n), mi_free_size(p, n));
	USE(mi_malloc_aligned(n, 4096), free(p));
	USE(mi_reallocn(malloc(8), n / 2, 2), free(p), 2);
}

/* Its blocks have no free of their own. */
static void destroy_heap(void *heap)
{
	for (int i = 0; i < 10; i++) {
		mi_heap_malloc(heap, 100);
		mi_heap_calloc(heap, 10, 500);
	}
	mi_heap_destroy(heap);
}

static int count_throws()
{
	int thrown = 0;

	for (int i = 0; i < 10; i++) {
		try {
			operator delete(operator new(too_large));
		} catch (const std::bad_alloc &) {
			thrown++;
		}
	}
	return thrown;
}

static void *check_blocks(void *)
{
	for (size_t size = 1; size < 100000; size = size * 3 + 1) {
		char *block = (char *)calloc(size, 1);

		faults += block[size - 1] != 0;
		memset(block, 7, size);
		block = (char *)realloc(block, 2 * size);
		faults += block[0] != 7 || block[size - 1] != 7;
		free(block);
	}
	return nullptr;
}

static void await(pid_t child)
{
	int status = -1;

	while (waitpid(child, &status, 0) < 0 && errno == EINTR)
		;
	faults += status != 0;
}

static pid_t spawn()
{
	pid_t child = vfork();

	if (!child) {
		execl("/bin/true", "true", nullptr);
		_exit(1);
	}
	return child;
}

/* All that can happen to a thread in or around malloc. */
static void *churn(void *)
{
	for (; busy; rounds++) {
		pthread_t thread;
		pid_t child;

		faults += pthread_create(&thread, nullptr, check_blocks, nullptr) != 0;
		child = fork();
		if (!child) {
			check_blocks(nullptr);
			_exit(faults != 0);
		}
		await(child);
		await(spawn());
		faults += count_throws() != 10;
		pthread_join(thread, nullptr);
		usleep(10000);
	}
	return nullptr;
}

static void *flood(void *)
{
	for (; busy; rounds++)
		free(malloc(64));
	return nullptr;
}

static void interrupt_often()
{
	struct sigaction action = {};
	struct itimerval period = { { 0, 500 }, { 0, 500 } };

	action.sa_handler = [](int) {};
	action.sa_flags = SA_RESTART;
	sigaction(SIGALRM, &action, nullptr);
	setitimer(ITIMER_REAL, &period, nullptr);
}

static void *use_library(const char *path)
{
	return dlsym(dlopen(path, RTLD_NOW), "keep");
}

int main()
{
	static char input[4096], output[4096], line[4096];
	void *heap = mi_heap_new ? mi_heap_new() : nullptr, *keep = nullptr;
	pthread_t thread = {};

	setvbuf(stdin, input, _IOLBF, sizeof(input));
	setvbuf(stdout, output, _IOLBF, sizeof(output));
	check_blocks(nullptr);
	puts("ready");
	while (fgets(line, sizeof(line), stdin)) {
		long count = atol(line + strcspn(line, " "));

		line[strcspn(line, "\n")] = '\0';
		if (!strcmp(line, "calls")) {
			use_standard_functions();
			use_own_functions();
			printf("%zu %zu %zu\n", allocations, live, live_bytes);
		} else if (!strcmp(line, "destroy")) {
			destroy_heap(heap);
			puts("done");
		} else if (!strcmp(line, "throw")) {
			printf("%d\n", count_throws());
		} else if (!strcmp(line, "churn") || !strcmp(line, "flood")) {
			busy = true;
			if (*line == 'c')
				interrupt_often();
			pthread_create(&thread, nullptr, *line == 'c' ? churn : flood, nullptr);
			puts("started");
		} else if (!strncmp(line, "rounds ", 7)) {
			for (count += rounds; rounds < count;)
				usleep(1000);
			printf("%ld\n", rounds.load());
		} else if (!strcmp(line, "stop")) {
			busy = false;
			pthread_join(thread, nullptr);
			printf("%ld faults\n", faults.load());
		} else if (!strncmp(line, "load ", 5)) {
			keep = use_library(line + 5);
			puts("loaded");
		} else if (!strncmp(line, "keep ", 5)) {
			((void (*)(size_t))keep)(count);
			puts("kept");
		}
	}
}
