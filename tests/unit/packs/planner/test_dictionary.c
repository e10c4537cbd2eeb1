/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include <criterion/criterion.h>
#include <fcntl.h>

#include "packs/planner/dictionary.h"

/* The dictionary reads these from the test program's own file. The first two give the same word. */
__attribute__((used)) static const char schemas[] = "\0schema<add.Tensor_out>"
						    "\0schema<add_Tensor.out>"
						    "\0schema<mul_.Scalar>"
						    "\0log_softmax.int is a schema";

static void expect_name(const struct tt_spelling *spelling, const char *symbol,
			const char *expected)
{
	tt_autoclose int fd = open("/proc/self/exe", O_RDONLY | O_CLOEXEC);
	tt_cleanup(tt_binary_close) struct tt_binary *binary = NULL;
	tt_cleanup(tt_dictionary_clear) struct tt_dictionary dictionary = { 0 };
	struct tt_match match = { 0 };
	char name[64];

	cr_assert_eq(tt_binary_open(fd, &binary, NULL), 0);
	cr_assert_eq(tt_dictionary_build(&dictionary, binary, spelling), 0);
	cr_assert(tt_pattern_match("*::*::call", symbol, &match));
	tt_dictionary_apply(&dictionary, &match);
	tt_pattern_expand("$1/$2", &match, name, sizeof(name));
	cr_expect_str_eq(name, expected);
}

static const struct tt_spelling overloads = { "schema<*.*>", "$1_$2", "$1" };

Test(dictionary, each_star_that_the_files_strings_explain_is_respelt)
{
	expect_name(&overloads, "ops::mul__Scalar::call", "ops/mul_");
	expect_name(&overloads, "mul__Scalar::mul__Tensor::call", "mul_/mul__Tensor");
}

Test(dictionary, the_first_string_for_a_word_holds)
{
	expect_name(&overloads, "ops::add_Tensor_out::call", "ops/add");
}

Test(dictionary, a_string_that_the_linker_merged_into_another_is_found)
{
	const struct tt_spelling spelling = { "*.* is a schema", "$1_$2", "$1" };

	expect_name(&spelling, "log_softmax_int::softmax_int::call", "log_softmax/softmax");
}

Test(dictionary, no_spelling_changes_nothing)
{
	expect_name(&(struct tt_spelling){ 0 }, "ops::mul__Scalar::call", "ops/mul__Scalar");
}
