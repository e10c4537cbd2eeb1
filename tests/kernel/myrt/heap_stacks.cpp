// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Leaks from places whose stacks are hard to tell apart, or hard to unwind. A line of input is a
// command and a count. Each site is a function that keeps blocks of a size of its own.
#include <alloca.h>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <dlfcn.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#define SITE extern "C" [[gnu::noipa]] void

static void *volatile kept;

// Like a container's layers, these are no sites, and are the same for all that call them.
extern "C" [[gnu::noipa]] void *xmalloc(size_t size)
{
	return kept = new char[size];
}

extern "C" [[gnu::noipa]] void *xcalloc(size_t size)
{
	return kept = memset(xmalloc(size), 0, 1);
}

// The frames of these are all alike. Each keeps one block in a hundred, and "busy" keeps none.
#define ALIKE(name, size, one_in)               \
	SITE name(long turn)                    \
	{                                       \
		void *block = xcalloc(size);    \
		if (turn % (one_in) != 0)       \
			delete[](char *) block; \
	}
#define FOUR(tens)                          \
	ALIKE(site_##tens##0, tens##0, 100) \
	ALIKE(site_##tens##1, tens##1, 100) \
	ALIKE(site_##tens##2, tens##2, 100) \
	ALIKE(site_##tens##3, tens##3, 100)
FOUR(1)
FOUR(2)
ALIKE(busy, 64, 1L << 60)
ALIKE(rare, 777, 1)

static void *churn(void *count)
{
	static void (*const sites[])(long) = { site_10, site_11, site_12, site_13,
					       site_20, site_21, site_22, site_23 };

	for (long turn = 0; turn < (long)count; turn++) {
		for (auto site : sites)
			site(turn);
		busy(1);
		if (turn == (long)count / 2)
			rare(0);
	}
	return nullptr;
}

// Hardly two of its stacks are the same.
SITE branch(unsigned long path, int depth)
{
	if (!depth)
		busy(1);
	else if (path & 1)
		branch(path >> 1, depth - 1), kept = nullptr;
	else
		branch(path >> 1, depth - 1), kept = &path;
}

SITE with_alloca(long turn)
{
	kept = alloca(16 + turn % 7 * 160);
	kept = xcalloc(101);
}

SITE realigned(long turn)
{
	alignas(64) char room[64];

	kept = room;
	kept = alloca(16 + turn % 3 * 16);
	kept = xcalloc(102);
}

SITE wide(long)
{
	char room[20000];

	kept = room;
	kept = xcalloc(103);
}

SITE in_handler(int)
{
	kept = xcalloc(104);
}

SITE interrupted(long)
{
	raise(SIGUSR1);
	kept = nullptr;
}

SITE in_fibre()
{
	kept = xcalloc(105);
}

SITE under_generated()
{
	kept = xcalloc(106);
}

SITE unusual(long count)
{
	constexpr size_t PAGE = 4096;
	// sub $24, %rsp; call *%rdi; add $24, %rsp; ret
	static const char code[] = "\x48\x83\xec\x18\xff\xd7\x48\x83\xc4\x18\xc3";
	auto *pages = (char *)mmap(nullptr, 10 * PAGE, PROT_READ | PROT_WRITE,
				   MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	ucontext_t fibre, back;

	memcpy(pages, code, sizeof(code));
	mprotect(pages, PAGE, PROT_READ | PROT_EXEC);
	munmap(pages + 9 * PAGE, PAGE);
	signal(SIGUSR1, in_handler);
	for (volatile long turn = 0; turn < count; turn = turn + 1) {
		with_alloca(turn);
		realigned(turn);
		wide(turn);
		interrupted(turn);
		((void (*)(void (*)()))pages)(under_generated);
		getcontext(&fibre);
		fibre.uc_stack = { pages + PAGE, 0, 8 * PAGE };
		fibre.uc_link = &back;
		makecontext(&fibre, in_fibre, 0);
		swapcontext(&back, &fibre);
	}
}

int main()
{
	static char input[4096], output[64], command[4096];
	void *library = nullptr;
	void (*enter)(long) = nullptr;
	long count;

	setvbuf(stdin, input, _IOFBF, sizeof(input));
	setvbuf(stdout, output, _IOLBF, sizeof(output));
	puts("ready");
	while (scanf("%4095s %ld", command, &count) == 2) {
		pthread_t thread;

		if (!strcmp(command, "churn")) {
			pthread_create(&thread, nullptr, churn, (void *)count);
			churn((void *)count);
			pthread_join(thread, nullptr);
		} else if (!strcmp(command, "branch")) {
			for (long turn = 0; turn < count; turn++)
				branch(turn * 0x9e3779b97f4a7c15UL >> 8, 40);
		} else if (!strcmp(command, "unusual")) {
			unusual(count);
		} else if (!strcmp(command, "fork")) {
			if (fork())
				return wait(nullptr) < 0;
			prctl(PR_SET_PDEATHSIG, SIGKILL);
		} else if (!strcmp(command, "again")) {
			enter(count);
		} else {
			if (library)
				dlclose(library);
			library = dlopen(command, RTLD_NOW);
			enter = (void (*)(long))dlsym(library, "enter");
			printf("%p ", (void *)enter);
			enter(count);
		}
		puts("done");
	}
}
