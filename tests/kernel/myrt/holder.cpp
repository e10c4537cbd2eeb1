/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Holds memory of each kind. A line is "KIND KIB [PATH]", or "leak" and such a line to repeat. */
#include <fcntl.h>
#include <malloc.h>
#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/shm.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <string>
#include <thread>

static const size_t PAGE = 4096, HUGE_PAGE = 2 << 20;
static const int WRITABLE = PROT_READ | PROT_WRITE, ANONYMOUS = MAP_PRIVATE | MAP_ANONYMOUS;
static volatile char *last;
static size_t paged_in;
static char zeroed[8 << 20];

static char *map(size_t size, int protection, int flags, int fd = -1)
{
	void *memory = mmap(nullptr, size, protection, flags, fd, 0);

	if (memory == MAP_FAILED)
		abort();
	if (fd >= 0)
		close(fd);
	return static_cast<char *>(memory);
}

static char *fill(void *memory, size_t size)
{
	last = static_cast<char *>(memset(memory, 1, size));
	return static_cast<char *>(memory);
}

static void read_all(volatile char *memory, size_t size)
{
	for (size_t at = 0; at < size; at += PAGE)
		(void)memory[at];
}

static int sized(int fd, size_t size)
{
	if (ftruncate(fd, size))
		abort();
	return fd;
}

static int create(const std::string &path, size_t size)
{
	return sized(open(path.c_str(), O_RDWR | O_CREAT, 0600), size);
}

static void small_blocks(size_t size)
{
	for (size_t done = 0; done < size; done += 1024)
		fill(malloc(1024 - 8), 1024 - 8);
}

static char *huge(size_t size)
{
	char *memory = map(size + HUGE_PAGE, WRITABLE, ANONYMOUS);

	memory += -reinterpret_cast<size_t>(memory) % HUGE_PAGE;
	madvise(memory, size, MADV_HUGEPAGE);
	return memory;
}

/* With a small size the thread ends, and nobody joins it. */
static void leave_stack(size_t size)
{
	static volatile size_t wanted;
	pthread_t thread;

	wanted = size;
	pthread_create(
		&thread, nullptr,
		[](void *waits) -> void * {
			fill(alloca(wanted), wanted);
			wanted = 0;
			while (waits)
				pause();
			return nullptr;
		},
		size > 16384 ? &thread : nullptr);
	while (wanted)
		usleep(100);
}

static void churn(size_t size)
{
	for (;;) {
		munmap(fill(map(size, WRITABLE, ANONYMOUS), size), size);
		usleep(100);
	}
}

static void hold(const std::string &kind, size_t size, const std::string &path)
{
	static int serial;

	/* Where huge pages are always on, they would round every size up. */
	prctl(PR_SET_THP_DISABLE, kind != "huge" && kind != "zeros", 0, 0, 0);
	if (kind == "heap") {
		small_blocks(size);
	} else if (kind == "arena") {
		std::thread(small_blocks, size).join();
	} else if (kind == "block") {
		fill(malloc(size), size);
	} else if (kind == "aligned") { /* as NumPy does, which splits the mapping */
		madvise(fill(memalign(HUGE_PAGE, size), size), size / 2, MADV_HUGEPAGE);
	} else if (kind == "anonymous") {
		fill(map(size, WRITABLE, ANONYMOUS), size);
	} else if (kind == "static") {
		fill(zeroed, size);
	} else if (kind == "hidden") {
		mprotect(fill(map(size, WRITABLE, ANONYMOUS), size), size, PROT_NONE);
	} else if (kind == "zeros") {
		read_all(map(size, WRITABLE, ANONYMOUS), size);
		read_all(huge(size), size);
	} else if (kind == "huge") {
		fill(huge(size), size);
	} else if (kind == "hugetlb") {
		fill(map(size, WRITABLE, ANONYMOUS | MAP_HUGETLB), size);
	} else if (kind == "sparse") { /* in the middle of a terabyte, beside another */
		map(1UL << 40, PROT_NONE, ANONYMOUS | MAP_NORESERVE);
		fill(map(1UL << 40, WRITABLE, ANONYMOUS | MAP_NORESERVE) + (1UL << 39), size);
	} else if (kind == "many") {
		for (size_t i = 0; i < size / PAGE; i++)
			mprotect(fill(map(PAGE, WRITABLE, ANONYMOUS), 1), PAGE,
				 i % 2 ? PROT_READ : WRITABLE);
	} else if (kind == "code") {
		mprotect(fill(map(size, WRITABLE, ANONYMOUS), size), size, PROT_READ | PROT_EXEC);
	} else if (kind == "file") {
		read_all(map(size, PROT_READ, MAP_PRIVATE, create(path, size)), size);
	} else if (kind == "written") {
		fill(map(size, WRITABLE, MAP_PRIVATE, create(path, size)), size);
	} else if (kind == "page_in") {
		static char *weights = map(1 << 30, PROT_READ, MAP_SHARED, create(path, 1 << 30));

		madvise(weights, 1 << 30, MADV_RANDOM);
		read_all(weights + paged_in, size);
		paged_in += size;
	} else if (kind == "segment") {
		std::string name = path + std::to_string(serial++);

		fill(map(size, WRITABLE, MAP_SHARED, create(name, size)), size);
		unlink(name.c_str());
	} else if (kind == "memfd") {
		fill(map(size, WRITABLE, MAP_SHARED, sized(memfd_create("queue", 0), size)), size);
	} else if (kind == "sysv") {
		int id = shmget(IPC_PRIVATE, size, 0600);

		fill(shmat(id, nullptr, 0), size);
		shmctl(id, IPC_RMID, nullptr);
	} else if (kind == "shared") {
		fill(map(size, WRITABLE, MAP_SHARED | MAP_ANONYMOUS), size);
	} else if (kind == "stack") {
		leave_stack(size);
	} else if (kind == "churn") {
		std::thread(churn, size).detach();
	} else if (kind == "fork") { /* the child adds so much of its own */
		int ready[2];
		char byte;

		if (pipe(ready) || !fork()) {
			prctl(PR_SET_PDEATHSIG, SIGKILL);
			fill(map(size, WRITABLE, ANONYMOUS), size);
			for (ssize_t sent = write(ready[1], "", 1); sent;)
				pause();
		}
		if (read(ready[0], &byte, 1) != 1)
			abort();
	} else {
		abort();
	}
}

static void leak(std::string kind, size_t size, std::string path)
{
	for (int i = 0; i < 600; i++, usleep(50000))
		hold(kind, size, path);
}

static void *serve(void *)
{
	char line[4096], kind[32], path[4000];
	size_t kib;

	puts("ready");
	while (fgets(line, sizeof(line), stdin)) {
		bool leaks = !strncmp(line, "leak ", 5);

		*path = '\0';
		if (sscanf(line + 5 * leaks, "%31s %zu %3999[^\n]", kind, &kib, path) < 2)
			break;
		if (!strcmp(kind, "exec"))
			execl("/proc/self/exe", "holder", nullptr);
		if (leaks)
			std::thread(leak, std::string(kind), kib << 10, std::string(path)).detach();
		else
			hold(kind, kib << 10, path);
		prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
		puts("done");
	}
	_exit(0);
}

/* With an argument, the main thread exits. */
int main(int count, char **)
{
	pthread_t thread;

	setlinebuf(stdout);
	prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
	if (count == 1)
		serve(nullptr);
	pthread_create(&thread, nullptr, serve, nullptr);
	pthread_exit(nullptr);
}
