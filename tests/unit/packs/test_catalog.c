/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include <stdio.h>
#include <sys/mman.h>

#include "catalog.h"

#define OP "{'symbol': 'run', 'event': 'op'}"

static struct tt_catalog catalog;
static struct tt_error error;

static void clear(void)
{
	tt_catalog_clear(&catalog);
}

TestSuite(catalog, .fini = clear);

static int load_file(const char *text)
{
	tt_autoclose int fd = memfd_create("pack", MFD_CLOEXEC);
	tt_autofree char *json = requote(text);
	char path[32];

	cr_assert_eq(write(fd, json, strlen(json)), (ssize_t)strlen(json));
	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	return tt_catalog_load(&catalog, (const char *[]){ path }, 1, &error);
}

static tt_pack_set bit_of(const char *name)
{
	const struct tt_pack *pack = tt_catalog_find(&catalog, name);

	cr_assert_not_null(pack, "no pack is named %s", name);
	return TT_PACK_BIT(pack - catalog.packs.items);
}

Test(catalog, built_in_packs_load_and_use_only_helpers)
{
	cr_assert_eq(tt_catalog_load(&catalog, NULL, 0, &error), 0, "%s", error.message);
	cr_expect_eq(tt_catalog_helpers(&catalog, 0), bit_of("loader") | bit_of("nvtx"));
	cr_expect_eq(tt_catalog_helpers(&catalog, bit_of("pytorch")),
		     bit_of("loader") | bit_of("exceptions") | bit_of("reloading") | bit_of("os") |
			     bit_of("cpython") | bit_of("inductor") | bit_of("nvtx"));
	tt_vector_each(pack, &catalog.packs) {
		tt_vector_each(name, &pack->uses) {
			const struct tt_pack *used = tt_catalog_find(&catalog, *name);

			cr_expect(used && used->helper, "%s uses %s", pack->name, *name);
		}
	}
}

Test(catalog, a_users_pack_replaces_the_built_in_one_of_its_name)
{
	const struct tt_pack *pack;
	size_t namesakes = 0, probes = 0;

	cr_assert_eq(load_file("{'name': 'pytorch', 'modules': 'a', 'probes': [" OP "]}"), 0);
	pack = tt_catalog_find(&catalog, "pytorch");
	cr_expect_str_eq(pack->modules.items[0], "a");
	cr_expect_eq(pack->probe_count, 1);
	tt_vector_each(each, &catalog.packs) {
		namesakes += !strcmp(each->name, "pytorch");
		probes += each->probe_count;
	}
	cr_expect_eq(namesakes, 1);
	cr_expect_eq(probes, catalog.probes.count);
	cr_expect_eq(tt_catalog_helpers(&catalog, bit_of("pytorch")),
		     bit_of("loader") | bit_of("exceptions") | bit_of("reloading") |
			     bit_of("nvtx"));
}

Test(catalog, two_packs_of_the_user_cannot_share_a_name)
{
	add_pack(&catalog, PACK_OF(OP));
	cr_assert_eq(try_pack(&catalog, PACK_OF(OP), &error), -EINVAL);
	cr_expect_str_eq(error.message, "rt.json:1:2: a pack named \"rt\" is loaded already");
	cr_expect_eq(catalog.probes.count, 1);
}

Test(catalog, a_pack_can_use_a_built_in_one_or_one_given_before_it)
{
	const char *user = PACK_WITH("'uses': ['os', 'pool'], ", OP);

	cr_assert_eq(try_pack(&catalog, user, &error), -EINVAL);
	cr_expect_not_null(strstr(error.message, "rt.json:1:39: \"uses\" names \"pool\""));
	add_pack(&catalog, "{'name': 'pool', 'helper': true, 'modules': 'a', 'probes': [" OP "]}");
	cr_assert_eq(load_file(user), 0, "%s", error.message);
	cr_expect_eq(tt_catalog_helpers(&catalog, bit_of("rt")),
		     bit_of("loader") | bit_of("exceptions") | bit_of("reloading") | bit_of("os") |
			     bit_of("pool") | bit_of("nvtx"));
}

Test(catalog, a_file_that_is_no_pack_is_named_with_the_cause)
{
	cr_assert_eq(tt_catalog_load(&catalog, (const char *[]){ "/" }, 1, &error), -EINVAL);
	cr_expect_str_eq(error.message, "cannot read the pack /: Is a directory");
	cr_assert_eq(tt_catalog_load(&catalog, (const char *[]){ "/dev/zero" }, 1, &error),
		     -EINVAL);
	cr_expect_not_null(strstr(error.message, "at most 1 MiB"));
}

Test(catalog, a_probes_modules_take_the_place_of_its_packs)
{
	const struct tt_module_name library = { .file = "librt.so" },
				    program = { .file = "server", .executable = true },
				    stranger = { .file = "server" };

	add_pack(&catalog, PACK_OF(OP ", {'symbol': 'run', 'event': 'op', 'modules': '$exe'}"));
	cr_expect(tt_probe_wants(&catalog, &catalog.probes.items[0], &library));
	cr_expect_not(tt_probe_wants(&catalog, &catalog.probes.items[0], &program));
	cr_expect_not(tt_probe_wants(&catalog, &catalog.probes.items[1], &library));
	cr_expect(tt_pack_wants(&catalog, catalog.packs.items, &program));
	cr_expect_not(tt_pack_wants(&catalog, catalog.packs.items, &stranger));
}

static bool wants(const char *file)
{
	return tt_pack_wants(&catalog, catalog.packs.items,
			     &(struct tt_module_name){ .file = file });
}

Test(catalog, a_library_that_a_wheel_has_renamed_is_wanted)
{
	add_pack(&catalog, PACK_OF(OP));
	cr_expect(wants("librt-a5a9c2e2.so"));
	cr_expect(wants("librt-a5a9c2e2-0352e75f.so"));
	cr_expect_not(wants("librt-a5a9c2e.so"));
	cr_expect_not(wants("librt-a5a9c2e2f.so"));
	cr_expect_not(wants("librt-profiler.so"));
	cr_expect_not(wants("-a5a9c2e2.so"));
}
