/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include <elf.h>
#include <sys/mman.h>

#include "binary/data/strings.h"
#include "fixture.h"

#define ROUNDS 300
#define BYTES_GARBLED 24

struct image {
	uint8_t bytes[1 << 17];
	size_t size;
	struct tt_binary *binary;
	size_t planned;
};

static struct image original, damaged;

static void set_up(void)
{
	tt_autoclose int fd = open(BINARY_FIXTURES "/gcc-O2-hardened.so", O_RDONLY | O_CLOEXEC);

	original.size = read(fd, original.bytes, sizeof(original.bytes));
	cr_assert_lt(original.size, sizeof(original.bytes));
	damaged = original;
}

TestSuite(binary_damage, .init = set_up);

static int plan(void *context, const struct tt_symbol *symbol)
{
	struct tt_site_needs needs = { .exits = true };
	struct tt_function_sites sites;
	struct image *image = context;
	int result = tt_find_sites(image->binary, symbol->address, &needs, &sites, NULL);
	bool sound;

	if (result)
		return result == -ENOTSUP ? 0 : result;
	sound = sites.entry.offset < image->size &&
		!sites.exits.count != !sites.no_exits.message[0];
	tt_vector_each(exit, &sites.exits)
		sound &= exit->site.offset < image->size;
	tt_function_sites_clear(&sites);
	image->planned++;
	return sound ? 0 : -ERANGE;
}

static int ignore(void *context, const char *string)
{
	(void)context;
	(void)string;
	return 0;
}

static int examine(struct image *image)
{
	tt_autoclose int fd = memfd_create("damaged", MFD_CLOEXEC);
	struct tt_error error = { 0 };
	int result;

	cr_assert_eq(write(fd, image->bytes, image->size), (ssize_t)image->size);
	result = tt_binary_open(fd, &image->binary, &error);
	if (result) {
		cr_assert_str_not_empty(error.message);
		return result;
	}
	result = tt_binary_find_functions(image->binary, "*", plan, image)
			 ?: tt_binary_find_strings(image->binary, "*", ignore, NULL);
	tt_binary_close(&image->binary);
	return result;
}

Test(binary_damage, a_file_cut_short_is_refused)
{
	cr_assert_eq(examine(&damaged), 0);
	for (damaged.size = 0; damaged.size < original.size; damaged.size += 1 + damaged.size / 8)
		cr_assert_eq(examine(&damaged), -ENOEXEC, "at %zu bytes", damaged.size);
}

Test(binary_damage, a_file_of_another_machine_is_refused)
{
	damaged.bytes[offsetof(Elf64_Ehdr, e_machine)] = EM_AARCH64;
	cr_assert_eq(examine(&damaged), -ENOEXEC);
}

Test(binary_damage, garbled_files_give_answers_within_the_file_or_errors)
{
	size_t planned = 0;

	for (unsigned int round = 0; round < ROUNDS; round++) {
		unsigned int seed = round;
		int result;

		damaged = original;
		for (int garbled = 0; garbled < BYTES_GARBLED;) {
			size_t offset = rand_r(&seed) % damaged.size;

			/* Most zeros are padding. */
			if (damaged.bytes[offset] || rand_r(&seed) % 8 == 0) {
				damaged.bytes[offset] = rand_r(&seed);
				garbled++;
			}
		}
		result = examine(&damaged);
		cr_assert(!result || result == -ENOEXEC, "seed %u: %d", round, result);
		planned += damaged.planned;
	}
	cr_assert_gt(planned, ROUNDS);
}
