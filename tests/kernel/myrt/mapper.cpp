// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Maps memory in many ways, one for each line of its input. A comment names each line that a test
// expects to be blamed.
#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/shm.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <iostream>
#include <string>

constexpr long KIB = 1 << 10, MIB = 1 << 20;
constexpr long RW = PROT_READ | PROT_WRITE, PRIVATE = MAP_PRIVATE | MAP_ANONYMOUS;

static char *older, *older_code, *older_reservation, *doomed;
static void *volatile kept;

// A macro, so that the line of its use is the line of the call.
#define MAP(bytes, protection, flags) (char *)mmap(nullptr, bytes, protection, flags, -1, 0)

#define INLINE_CALL(number, a, b, c, d)                                                \
	({                                                                             \
		register long r10 asm("r10") = d, r8 asm("r8") = -1, r9 asm("r9") = 0; \
		long result_ = number;                                                 \
		asm volatile("syscall"                                                 \
			     : "+a"(result_)                                           \
			     : "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8), "r"(r9)      \
			     : "rcx", "r11", "memory");                                \
		(char *)result_;                                                       \
	})

// The same in generated code, where no probe can stand.
static char *hidden_call(long number, void *a, long b, long c, long d)
{
	return ((char *(*)(void *, long, long, long, long))older_code)(a, b, c, d, number);
}

static void prepare()
{
	// mov rax, r8; mov r10, rcx; or r8, -1; xor r9d, r9d; syscall; ret
	static const char code[] =
		"\x4c\x89\xc0\x49\x89\xca\x49\x83\xc8\xff\x45\x31\xc9\x0f\x05\xc3";

	older = MAP(4 * MIB, RW, PRIVATE);
	older_reservation = MAP(64 * MIB, PROT_NONE, PRIVATE);
	older_code = MAP(4 * KIB, RW | PROT_EXEC, PRIVATE);
	memcpy(older_code, code, sizeof(code));
}

static void plain()
{
	for (int i = 0; i < 10; i++) {
		memset(MAP(MIB, RW, PRIVATE), 1, MIB); // touched
		kept = MAP(2 * MIB, RW, PRIVATE);      // untouched
		munmap(MAP(MIB, RW, PRIVATE), MIB);
		kept = MAP(1L << 50, RW, PRIVATE);
	}
	kept = MAP(1, RW, PRIVATE); // one byte
	kept = MAP(256 * MIB, PROT_NONE, PRIVATE);

	char *cut = MAP(8 * MIB, RW, PRIVATE);				 // cut
	kept = mmap(cut + 4 * MIB, MIB, RW, PRIVATE | MAP_FIXED, -1, 0); // laid over
	kept = mmap(cut + 7 * MIB, MIB, RW, PRIVATE | MAP_FIXED, -1, 0);
	munmap(cut + MIB, MIB);
	munmap(cut + 6 * MIB, 2 * MIB);
	munmap(older + 3 * MIB, MIB);
}

static void growing()
{
	char *grown = MAP(MIB, RW, PRIVATE);	  // first of the grown
	char *shrunk = MAP(3 * MIB, RW, PRIVATE); // shrunk

	for (long i = 1; i <= 500; i++) {
		long bytes = MIB + i * 64 * KIB;

		grown = (char *)mremap(grown, bytes - 64 * KIB, bytes, MREMAP_MAYMOVE); // grows
	}
	kept = mremap(shrunk, 3 * MIB, 2 * MIB, 0);
	kept = mremap(older, 3 * MIB, 8 * MIB, MREMAP_MAYMOVE); // older grows
}

static void shared(const char *path)
{
	int memory = memfd_create("ring", 0), file = open(path, O_RDONLY);

	if (ftruncate(memory, MIB))
		abort();
	kept = mmap(nullptr, MIB, RW, MAP_SHARED, memory, 0);		// memfd
	kept = mmap(nullptr, 8 * KIB, PROT_READ, MAP_PRIVATE, file, 0); // file
	for (int i = 0; i < 4; i++) {
		int segment = shmget(IPC_PRIVATE, 3 * MIB, 0600);
		void *attached = shmat(segment, nullptr, 0); // segment

		shmctl(segment, IPC_RMID, nullptr);
		if (i == 0)
			shmdt(attached);
	}
}

static void code()
{
	char *reservation = MAP(64 * MIB, PROT_NONE, PRIVATE);

	for (long i = 0; i < 6; i++) {
		char *later = MAP(64 * KIB, RW, PRIVATE); // code later

		kept = MAP(32 * KIB, RW | PROT_EXEC, PRIVATE); // code at once
		mprotect(later, 64 * KIB, PROT_READ | PROT_EXEC);
		mprotect(reservation + i * MIB, MIB, RW);		    // committed
		mprotect(older_reservation + i * MIB, MIB, RW | PROT_EXEC); // older committed
		mprotect(older_code, 4 * KIB, i % 2 ? RW | PROT_EXEC : RW);
	}
	mprotect(reservation, MIB, PROT_NONE);
}

static void *rest(void *)
{
	for (;;)
		pause();
}

static void threads()
{
	pthread_attr_t attributes;
	pthread_t thread;

	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, MIB);
	for (int i = 0; i < 5; i++)
		pthread_create(&thread, &attributes, rest, nullptr); // thread
}

static void raw()
{
	for (int i = 0; i < 3; i++) {
		kept = (void *)syscall(SYS_mmap, 0, MIB, RW, PRIVATE, -1, 0); // by syscall()
		kept = INLINE_CALL(SYS_mmap, 0, 2 * MIB, RW, PRIVATE);	      // by an instruction
		syscall(SYS_getpid);
		syscall(SYS_munmap, MAP(MIB, RW, PRIVATE), MIB);
		char *brief = MAP(MIB, RW, PRIVATE);
		INLINE_CALL(SYS_munmap, brief, MIB, 0, 0);
	}
}

static void hidden()
{
	doomed = MAP(5 * MIB, RW, PRIVATE);
	kept = hidden_call(SYS_mmap, nullptr, 7 * MIB, RW, PRIVATE);
	hidden_call(SYS_munmap, doomed, 5 * MIB, 0, 0);
}

// The kernel hands each thread the addresses that another has just given back.
static void *churn(void *)
{
	for (int i = 0; i < 2000; i++) {
		munmap(MAP(64 * KIB, RW, PRIVATE), 64 * KIB);
		if (i % 10 == 0)
			kept = MAP(64 * KIB, RW, PRIVATE); // amid churn
	}
	return nullptr;
}

static void racing()
{
	pthread_t threads[4];

	for (pthread_t &thread : threads)
		pthread_create(&thread, nullptr, churn, nullptr);
	for (pthread_t thread : threads)
		pthread_join(thread, nullptr);
}

// The first call of the heap that a thread makes gives it an arena, even if that is a free.
static void *release(void *block)
{
	free(block);
	return nullptr;
}

static void on_the_heap()
{
	pthread_t thread;

	kept = malloc(100 * MIB); // malloc's
	pthread_create(&thread, nullptr, release, malloc(100));
	pthread_join(thread, nullptr);
}

int main(int, char **arguments)
{
	prepare();
	std::cout << "ready" << std::endl;
	for (std::string line; std::getline(std::cin, line); std::cout << "done" << std::endl) {
		if (line == "plain")
			plain();
		else if (line == "growing")
			growing();
		else if (line == "shared")
			shared(arguments[0]);
		else if (line == "code")
			code();
		else if (line == "threads")
			threads();
		else if (line == "raw")
			raw();
		else if (line == "hidden")
			hidden();
		else if (line == "racing")
			racing();
		else if (line == "malloc")
			on_the_heap();
		else if (!(kept = dlopen(line.c_str(), RTLD_NOW))) // library
			abort();
	}
}
