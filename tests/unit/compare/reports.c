/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "reports.h"

#include <criterion/criterion.h>
#include <stdio.h>
#include <string.h>

#include "base/fields.h"

struct tt_saved_report report_of(const char *parts)
{
	tt_autofree char *text = NULL;
	struct tt_saved_report report;
	struct tt_error error;
	size_t length;
	FILE *stream = open_memstream(&text, &length);

	/* Of two equal keys, the first counts. */
	fprintf(stream, "{%s 'format_version': 1, 'summary': {}, 'coverage': {", parts);
	for (enum tt_field field = 0; field < TT_FIELD_COUNT; field++)
		fprintf(stream, "%s'%s': {'status': 'exact'}", field ? "," : "",
			tt_fields[field].name);
	fputs("}}", stream);
	fclose(stream);
	for (char *quote = text; (quote = strchr(quote, '\''));)
		*quote = '"';
	cr_assert_eq(tt_saved_report_parse(&report, text, length, "test", &error), 0, "%s",
		     error.message);
	return report;
}

void expect_outcomes(const char *before_text, const char *after_text, bool allow_partial,
		     const struct expected *cases)
{
	tt_cleanup(tt_saved_report_clear) struct tt_saved_report before =
		report_of(before_text ?: "");
	tt_cleanup(tt_saved_report_clear) struct tt_saved_report after = report_of(after_text);

	for (const struct expected *expected = cases; expected->rule; expected++) {
		tt_cleanup(tt_rule_clear) struct tt_rule rule = { 0 };
		struct tt_rule_result result;
		struct tt_error error;

		cr_assert_eq(tt_rule_parse(&rule, expected->rule, before_text, &error), 0, "%s: %s",
			     expected->rule, error.message);
		result = tt_rule_evaluate(&rule, before_text ? &before : NULL, &after,
					  allow_partial);
		cr_expect_eq(result.outcome, expected->outcome, "%s: %s", expected->rule,
			     result.explanation);
		cr_expect(strstr(result.explanation, expected->explanation), "%s: %s",
			  expected->rule, result.explanation);
	}
}
