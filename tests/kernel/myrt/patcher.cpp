// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Changes its own code, as the memory hooks of MPI do, and servers that run from huge pages.
#include <dlfcn.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <iostream>
#include <string>

// munmap() as a C library with branch protection has it, in a page of its own.
extern "C" int own_munmap(void *address, size_t size);
asm(".pushsection .text\n"
    ".balign 4096\n"
    ".type own_munmap, @function\n"
    "own_munmap: .cfi_startproc\n"
    "endbr64\n"
    "mov $11, %eax\n"
    "syscall\n"
    "cmp $-4095, %rax\n"
    "jae 1f\n"
    "ret\n"
    "1: or $-1, %eax\n"
    "ret\n"
    ".cfi_endproc\n"
    ".size own_munmap, . - own_munmap\n"
    ".balign 4096\n"
    ".popsection");

extern "C" char etext[], _init[];

constexpr uintptr_t PAGE = 4096;

static long hooked_mmap(void *address, size_t size, int protection, int flags, int fd, off_t offset)
{
	return syscall(SYS_mmap, address, size, protection, flags, fd, offset);
}

static long hooked_munmap(void *address, size_t size)
{
	return syscall(SYS_munmap, address, size);
}

static char *page_of(const void *address)
{
	return (char *)((uintptr_t)address & -PAGE);
}

// movabs $hook, %r11; jmp *%r11
static void hook(void *function, uintptr_t hook)
{
	unsigned char jump[] = { 0x49, 0xbb, 0, 0, 0, 0, 0, 0, 0, 0, 0x41, 0xff, 0xe3 };

	memcpy(jump + 2, &hook, sizeof(hook));
	mprotect(page_of(function), PAGE, PROT_READ | PROT_WRITE | PROT_EXEC);
	memcpy(function, jump, sizeof(jump));
	mprotect(page_of(function), PAGE, PROT_READ | PROT_EXEC);
}

static void move_code(char *start, char *end)
{
	void *copy = mmap(nullptr, end - start, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS,
			  -1, 0);

	memcpy(copy, start, end - start);
	mprotect(copy, end - start, PROT_READ | PROT_EXEC);
	if (mremap(copy, end - start, end - start, MREMAP_MAYMOVE | MREMAP_FIXED, start) != start)
		abort();
}

static void work()
{
	for (int i = 0; i < 10; i++) {
		void *volatile block = malloc(1000);

		if (!block ||
		    munmap(mmap(nullptr, PAGE, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0),
			   PAGE))
			abort();
	}
}

int main()
{
	char *own = (char *)own_munmap;

	std::cout << "ready" << std::endl;
	for (std::string line; std::getline(std::cin, line); std::cout << "done" << std::endl) {
		if (line == "hook") {
			hook(dlsym(RTLD_NEXT, "mmap"), (uintptr_t)hooked_mmap);
			hook(dlsym(RTLD_NEXT, "munmap"), (uintptr_t)hooked_munmap);
		} else if (line == "hook own") {
			// Any byte of an address may be that of a breakpoint.
			hook(own, UINT64_C(0xcccccccccccccccc));
		} else if (line == "check own") {
			if (memcmp(own + 2, "\xcc\xcc\xcc\xcc\xcc\xcc\xcc\xcc", 8))
				abort();
		} else if (line == "load") {
			if (!dlopen("libresolv.so.2", RTLD_NOW))
				abort();
		} else if (line == "move some") {
			move_code(own, own + PAGE);
		} else if (line == "move all") {
			move_code(page_of(_init), page_of(etext + PAGE - 1));
		} else {
			work();
		}
	}
}
