// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Fibres whose stacks lie between two mappings that stand for a device's registers. One works and
// naps on the main thread. The other sleeps, on a thread whose own stack is right above them.
#include <cstdio>
#include <cstdlib>
#include <initializer_list>
#include <pthread.h>
#include <sys/mman.h>
#include <ucontext.h>
#include <unistd.h>

constexpr size_t PART = 32 << 10;

static char *lay_out()
{
	auto *all = (char *)mmap(nullptr, 4 * PART, PROT_READ | PROT_WRITE,
				 MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	for (char *part : { all, all + 2 * PART }) {
		int file = memfd_create("registers", 0);

		if (ftruncate(file, PART) ||
		    mmap(part, PART, PROT_READ, MAP_SHARED | MAP_FIXED | MAP_POPULATE, file, 0) !=
			    part)
			_exit(1);
	}
	return all;
}

extern "C" {

[[gnu::noinline]] void turn()
{
	for (volatile int i = 0; i < 1000000; i = i + 1)
		;
}

// Its frame reaches over pages, so that its caller is found only in a copy of them all.
[[gnu::noinline]] void wide(bool works)
{
	volatile char room[3 * 4096];
	static void *volatile block;

	for (room[0] = 0; works; usleep(100)) {
		for (int i = 0; i < 10; i++)
			turn();
		block = realloc(block, 8);
	}
	while (!room[0])
		pause();
}

void in_fibre(int works)
{
	wide(works);
	_exit(1);
}
}

static void enter(char *all, bool works)
{
	ucontext_t context;

	getcontext(&context);
	context.uc_stack = { all + PART, 0, PART };
	makecontext(&context, (void (*)())in_fibre, 1, works);
	setcontext(&context);
}

int main()
{
	char *first = lay_out(), *second = lay_out();
	pthread_attr_t attributes;
	pthread_t thread;

	pthread_attr_init(&attributes);
	pthread_attr_setstack(&attributes, second + 3 * PART, PART);
	pthread_create(
		&thread, &attributes,
		[](void *all) -> void * { return enter((char *)all, false), nullptr; }, second);
	puts("ready");
	fflush(stdout);
	enter(first, true);
}
