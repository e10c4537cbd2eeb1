/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include <sys/mman.h>

#include "binary/data/references.h"
#include "binary/data/vtables.h"
#include "fixture.h"

struct found {
	size_t count, flawed;
	uint64_t addresses[16];
	char names[512], flawed_names[512];
};

static const char *const builds[] = {
	BINARY_FIXTURES "/classes-named.lib",
	BINARY_FIXTURES "/classes-clang.lib",
	BINARY_FIXTURES "/classes-packed.lib",
};

static struct fixture fixture;
static struct tt_classes *classes;
static const char *build;

/* Searches see the stripped copy, and nm the other. */
static void for_each_build(void (*check)(void))
{
	for (size_t i = 0; i < TT_ARRAY_SIZE(builds); i++) {
		char path[256];

		build = builds[i];
		snprintf(path, sizeof(path), "%s.stripped", build);
		fixture = open_fixture(path);
		cr_assert_eq(tt_classes_read(fixture.binary, &classes), 0);
		check();
		tt_classes_free(&classes);
		close_fixture(&fixture);
	}
}

static int note_method(void *context, const struct tt_method *method)
{
	struct found *found = context;
	char *names = method->flaw ? found->flawed_names : found->names;

	snprintf(names + strlen(names), sizeof(found->names) - strlen(names), "%s;",
		 method->class_name);
	if (method->flaw)
		found->flawed++;
	else
		found->addresses[found->count++] = method->address;
	return 0;
}

static struct found find(const char *name, uint32_t slot, bool subclasses)
{
	struct found found = { 0 };

	cr_assert_eq(tt_classes_find_methods(classes, name, slot, subclasses, note_method, &found),
		     0);
	return found;
}

static void expect_among(const struct found *found, const char *symbol)
{
	uint64_t address = address_by_nm(build, symbol);

	cr_expect(memmem(found->addresses, sizeof(found->addresses), &address, sizeof(address)),
		  "%s: %s is not among %s", build, symbol, found->names);
}

static void check_lengths(void)
{
	cr_expect_eq(tt_classes_count_slots(classes, "zoo::Kernel"), 4, "%s", build);
	cr_expect_eq(tt_classes_count_slots(classes, "zoo::Heir"), 5, "%s", build);
	cr_expect_eq(tt_classes_count_slots(classes, "zoo::Second"), 4, "%s", build);
	cr_expect_eq(tt_classes_count_slots(classes, "zoo::Typed<float>"), 4, "%s", build);
	cr_expect_eq(tt_classes_count_slots(classes, "Kernel"), -ENOENT, "%s", build);
}

Test(binary_classes, a_vtable_has_a_length)
{
	for_each_build(check_lengths);
}

static void check_one_class(void)
{
	struct found found = find("zoo::Plain", 2, false);

	cr_expect_eq(found.count, 1, "%s", build);
	expect_among(&found, "_ZN3zoo5Plain3runEv");
	cr_expect_eq(find("zoo::Plain", 4, false).count, 0, "a slot past the end");
	cr_expect_eq(find("zoo::Kernel", 2, false).count, 0, "a pure slot");
	found = find("zoo::Plain", 3, false);
	cr_expect(found.count == 0 && found.flawed == 1, "a base's default");
}

Test(binary_classes, one_class_gives_only_its_own_functions)
{
	for_each_build(check_one_class);
}

static void check_subclasses(void)
{
	struct found found = find("zoo::Kernel", 2, true);

	cr_expect_eq(found.count, 3, "%s: %s", build, found.names);
	expect_among(&found, "_ZN3zoo5Plain3runEv");
	expect_among(&found, "_ZN3zoo5TypedIfE3runEv");
	expect_among(&found, "_ZThn16_N3zoo6Second3runEv");
	cr_expect_eq(found.flawed, 2, "%s: %s", build, found.flawed_names);
	cr_expect(strstr(found.flawed_names, "zoo::Folded;"));
	cr_expect(strstr(found.flawed_names, "zoo::Diamond;"));
}

Test(binary_classes, subclasses_give_each_function_once)
{
	for_each_build(check_subclasses);
}

static void check_strings(void)
{
	uint64_t function;

	cr_assert_eq(tt_binary_find_user_of_string(fixture.binary, "said once", &function), 0);
	cr_expect_eq(function, address_by_nm(build, "only_user"));
	cr_expect_eq(tt_binary_find_user_of_string(fixture.binary, "said twice", &function),
		     -ENOTUNIQ);
	cr_expect_eq(tt_binary_find_user_of_string(fixture.binary, "said", &function), -ENOENT);
	cr_expect_eq(tt_binary_find_user_of_string(fixture.binary, "once", &function), -ENOENT);
}

Test(binary_classes, a_string_leads_to_its_only_user)
{
	for_each_build(check_strings);
}

static int ignore_method(void *context, const struct tt_method *method)
{
	(void)context;
	cr_assert_not_null(method->class_name);
	return 0;
}

static void search_damaged(const uint8_t *image, size_t size)
{
	tt_autoclose int fd = memfd_create("damaged", MFD_CLOEXEC);
	tt_cleanup(tt_binary_close) struct tt_binary *binary = NULL;
	struct tt_error error;
	uint64_t function;

	cr_assert_eq(write(fd, image, size), (ssize_t)size);
	if (tt_binary_open(fd, &binary, &error))
		return;
	cr_assert_eq(tt_classes_read(binary, &classes), 0);
	cr_assert_neq(tt_classes_count_slots(classes, "zoo::Second"), -ENOMEM);
	cr_assert_eq(tt_classes_find_methods(classes, "zoo::Kernel", 2, true, ignore_method, NULL),
		     0);
	cr_assert_neq(tt_binary_find_user_of_string(binary, "said once", &function), -ENOMEM);
	tt_classes_free(&classes);
}

Test(binary_classes, damage_is_survived)
{
	static uint8_t original[1 << 16], damaged[sizeof(original)];
	tt_autoclose int fd =
		open(BINARY_FIXTURES "/classes-named.lib.stripped", O_RDONLY | O_CLOEXEC);
	size_t size = read(fd, original, sizeof(original));
	unsigned int seed = 1;

	cr_assert(size > 0 && size < sizeof(original));
	for (int round = 0; round < 500; round++) {
		memcpy(damaged, original, size);
		for (int i = 0; i < 64; i++)
			damaged[rand_r(&seed) % size] = rand_r(&seed);
		search_damaged(damaged, size);
	}
}
