/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Which failures of a plan are kept for the session. */
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "../../packs/catalog.h"
#include "session/attach/plan_cache.h"

static struct tt_catalog catalog;
static struct tt_plan_cache cache;

static void prepare(void)
{
	add_pack(&catalog, PACK_OF("{'symbol': 'in_no_file', 'event': 'op'}"));
}

static void clear(void)
{
	tt_plan_cache_clear(&cache);
	tt_catalog_clear(&catalog);
}

TestSuite(plan_cache, .init = prepare, .fini = clear);

static const char *failure_of(int file)
{
	struct tt_plan_request request = { .catalog = &catalog,
					   .pack = catalog.packs.items,
					   .module.file = "librt.so" };
	const struct tt_cached_plan *cached;

	cr_assert_eq(tt_plan_cache_get(&cache, file, &request, &cached), 0);
	return cached->failure.message;
}

static const char *failure_without_descriptors(int file)
{
	struct rlimit usual;
	const char *failure;

	cr_assert_eq(getrlimit(RLIMIT_NOFILE, &usual), 0);
	cr_assert_eq(setrlimit(RLIMIT_NOFILE, &(struct rlimit){ 0, usual.rlim_max }), 0);
	failure = failure_of(file);
	cr_assert_eq(setrlimit(RLIMIT_NOFILE, &usual), 0);
	return failure;
}

Test(plan_cache, a_plan_is_made_once_a_shortage_has_passed_and_then_kept)
{
	tt_autoclose int file = open("/proc/self/exe", O_RDONLY | O_CLOEXEC);

	cr_expect(strstr(failure_without_descriptors(file), strerror(EMFILE)));
	cr_expect_str_empty(failure_of(file));
	cr_expect_str_empty(failure_without_descriptors(file));
}

Test(plan_cache, a_file_that_is_at_fault_is_not_parsed_again)
{
	tt_autoclose int file = memfd_create("text", MFD_CLOEXEC);

	cr_assert_eq(write(file, "no ELF", 6), 6);
	cr_expect(strstr(failure_of(file), "ELF"), "%s", failure_of(file));
	cr_expect(strstr(failure_without_descriptors(file), "ELF"));
}
