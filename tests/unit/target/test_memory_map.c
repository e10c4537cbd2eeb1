/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Lines of /proc/PID/maps that the machines of the tests cannot produce. */
#include <criterion/criterion.h>
#include <stdio.h>

#include "target/memory/memory_map.h"

static void expect(const char *rest, enum tt_resident_kind kind, const char *name)
{
	tt_cleanup(tt_memory_map_clear) struct tt_memory_map map = { 0 };
	char line[256];

	snprintf(line, sizeof(line), "7f0000000000-7f0000200000 %s\n", rest);
	cr_assert_eq(tt_memory_map_add(&map, line), 0);
	cr_assert_eq(map.areas.count, 1);
	cr_expect_eq(map.areas.items[0].kind, kind, "%s", rest);
	cr_expect_str_eq(map.areas.items[0].name, name);
}

Test(memory_map, names_that_a_program_gave)
{
	expect("rw-p 00000000 00:00 0   [anon:kv cache]", TT_RESIDENT_ANONYMOUS, "[anon:kv cache]");
	expect("rw-p 00000000 00:00 0   [anon:mimalloc]", TT_RESIDENT_HEAP, "[anon:mimalloc]");
	expect("rwxp 00000000 00:00 0   [anon:jit]", TT_RESIDENT_CODE, "[anon:jit]");
	expect("rw-s 00000000 00:01 9   [anon_shmem:ring]", TT_RESIDENT_SHARED,
	       "[anon_shmem:ring]");
	expect("rw-p 00000000 00:00 0   [anon: glibc: pthread stack: 4711]", TT_RESIDENT_STACK,
	       TT_THREAD_STACKS);
}

Test(memory_map, devices)
{
	expect("rw-s 00000000 00:05 812   /dev/nvidiactl", TT_RESIDENT_DEVICE, "/dev/nvidiactl");
	expect("rw-s 00000000 00:0e 77   anon_inode:[io_uring]", TT_RESIDENT_DEVICE,
	       "anon_inode:[io_uring]");
	expect("rw-p 00000000 00:05 4   /dev/zero", TT_RESIDENT_ANONYMOUS, TT_UNNAMED);
}

Test(memory_map, code_in_a_memfd)
{
	expect("r-xs 00000000 00:01 5   /memfd:jit (deleted)", TT_RESIDENT_CODE, "/memfd:jit");
}
