/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include <criterion/criterion.h>

#include "base/text.h"
#include "output/writer/shorten.h"
#include "output/writer/table.h"
#include "sample.h"

#define SITE "gpu_model_runner.py:1234 (_prepare_inputs_for_decoding)"
#define OP "aten::_scaled_dot_product_flash_attention_for_cpu"
#define KERNEL                                                                                   \
	"void at::native::(anonymous namespace)::elementwise_kernel<4, at::native::Add<float>, " \
	"std::array<char*, 3ul> >(int, at::native::Add<float>, void (*)(int))"

static void expect_shortened(const char *text, size_t columns, const char *wanted)
{
	tt_autofree char *copy = strdup(text);

	tt_shorten(copy, columns);
	cr_expect_str_eq(copy, wanted);
}

Test(shorten, a_site_gives_up_its_function_first_and_its_line_last)
{
	expect_shortened(SITE, 55, SITE);
	expect_shortened(SITE, 45, "gpu_model_runner.py:1234 (_prepare_i...oding)");
	expect_shortened(SITE, 30, "gpu_model_runner.py:1234");
	expect_shortened(SITE, 20, "gpu_mode...r.py:1234");
	expect_shortened("rt::detail::Pool::take(unsigned long) (librt.so)", 24,
			 "Pool::take (librt.so)");
}

Test(shorten, a_name_keeps_what_tells_it_apart)
{
	expect_shortened(KERNEL, 60, "elementwise_kernel<4, Add<float>, std::array<char*, 3ul> >");
	expect_shortened(KERNEL, 36, "elementwise_kernel<4, Add<float>,...");
	expect_shortened(OP, 45, "_scaled_dot_product_flash_attention_for_cpu");
	expect_shortened("/encoder/layer.11/output/MatMul", 26, ".../layer.11/output/MatMul");
	expect_shortened("aten::convolution(float32 2x3x64x64, float32 8x3x3x3)", 50,
			 "convolution(float32 2x3x64x64, float32 8x3x3x3)");
}

Test(shorten, any_text_fits_any_room)
{
	static const char *const texts[] = {
		SITE,
		OP,
		(KERNEL),
		"",
		")))",
		" ()",
		":1 ()",
		"::::<",
		"(((",
		"\u6f22\u6f22\u6f22\u6f22\u6f22.py:7 (\u6f22\u6f22\u6f22\u6f22\u6f22\u6f22\u6f22)"
	};

	for (size_t index = 0; index < TT_ARRAY_SIZE(texts); index++) {
		for (size_t columns = 0; columns < 160; columns++) {
			tt_autofree char *copy = strdup(texts[index]);

			tt_shorten(copy, columns);
			cr_expect_leq(tt_text_width(copy), TT_MAX(columns, strlen(":1234")), "%s",
				      copy);
		}
	}
}

Test(shorten, a_table_breaks_a_row_rather_than_cut_a_cell)
{
	tt_autofree char *text = NULL;
	size_t size;
	struct tt_page page = { .stream = open_memstream(&text, &size) };
	struct tt_table table = { .page = &page };

	for (int row = 0; row < 2; row++) {
		tt_table_begin_row(&table);
		tt_table_name(&table, "op", row ? OP : "aten::add");
		tt_table_cell(&table, TT_COLUMN_WORD, "words", "%050d", row);
		tt_table_name(&table, "site", row ? SITE : "a.py:1 (f)");
		tt_table_cell(&table, TT_COLUMN_NUMBER, "pid", "%d", 700 + row);
	}
	tt_table_print(&table);
	fclose(page.stream);
	expect_tidy(text);
	expect_line(text, "^  aten::add +0+ +a.py:1 \\(f\\) +700$");
	expect_line(text, "^  " OP "$");
	cr_expect(strstr(text, " " SITE "\n"), "%s", text);
	expect_line(text, "^ +701$");
}
