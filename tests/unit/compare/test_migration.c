/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The domains that the reducers keep, and those that a report gets if it was saved without them. */
#include <criterion/criterion.h>

#include "../analysis/stream.h"
#include "compare/migration.h"
#include "output/json/report.h"
#include "reports.h"

TestSuite(migration, .init = stream_open, .fini = stream_close);

/* Also expects the migration to agree with the reducers, in every domain. */
static void expect_domain(const struct tt_report *report, enum tt_domain domain,
			  enum tt_status status, const char *words)
{
	tt_cleanup(tt_saved_report_clear) struct tt_saved_report saved = { 0 };
	struct tt_coverage migrated[TT_DOMAIN_COUNT] = { 0 };
	tt_autofree char *text = NULL;
	struct tt_error error;
	size_t length;
	FILE *out = open_memstream(&text, &length);

	tt_report_write_json(out, report);
	fclose(out);
	cr_assert_eq(tt_saved_report_parse(&saved, text, length, "test", &error), 0);
	cr_assert_not_null(tt_member(saved.root, "domains"));
	cr_expect_eq(saved.domains[domain].status, status, "%s", tt_domain_name(domain));
	cr_expect(strstr(saved.domains[domain].reason, words), "%s", saved.domains[domain].reason);
	tt_migrate_domains(saved.root, saved.coverage, migrated);
	for (enum tt_domain each = 0; each < TT_DOMAIN_COUNT; each++) {
		/* The reports of that release have no such tables. */
		if ((each >= TT_DOMAIN_RESIDENT && each <= TT_DOMAIN_MAPPINGS) ||
		    (each >= TT_DOMAIN_LAYERS && each <= TT_DOMAIN_AUTOGRAD)) {
			cr_expect_eq(migrated[each].status, TT_UNAVAILABLE);
			continue;
		}
		cr_expect_eq(migrated[each].status, saved.domains[each].status, "%s",
			     tt_domain_name(each));
		cr_expect_str_eq(migrated[each].reason, saved.domains[each].reason);
	}
}

Test(migration, an_open_capture)
{
	tt_cleanup(tt_report_free) struct tt_report *report = NULL;

	allocate(0x1000, 8);
	cr_assert_eq(tt_analysis_report(stream.analysis, &report), 0);
	expect_domain(report, TT_DOMAIN_LIVE_REQUESTS, TT_UNAVAILABLE, "during a capture");
	expect_domain(report, TT_DOMAIN_LIVE_SEGMENTS, TT_EXACT, "");
	expect_domain(report, TT_DOMAIN_THREADS, TT_UNAVAILABLE, "during a capture");
	expect_domain(report, TT_DOMAIN_STALLS, TT_PARTIAL, "during a capture");
	expect_domain(finish(), TT_DOMAIN_LIVE_REQUESTS, TT_EXACT, "");
	expect_domain(finish(), TT_DOMAIN_STALLS, TT_EXACT, "");
}

Test(migration, a_loss_may_hide_steps)
{
	stream.losses = 1;
	allocate(0x1000, 8);
	expect_domain(finish(), TT_DOMAIN_STEPS, TT_PARTIAL, "lost");
}

Test(migration, a_miss_of_one_total_hides_no_steps)
{
	note_coverage(TT_FIELD_WALLCLOCK, TT_PARTIAL, "a jump");
	expect_domain(finish(), TT_DOMAIN_STEPS, TT_EXACT, "");
	expect_domain(finish(), TT_DOMAIN_STALLS, TT_PARTIAL, "a jump");
}

Test(migration, a_blind_interval_may_hide_steps)
{
	blind(1000, 2000, TT_FIELD_ALLOCATIONS);
	expect_domain(finish(), TT_DOMAIN_STEPS, TT_PARTIAL, "");
}

#define STEPS "'steps': [{'count': 1}], 'kernels': [],"

Test(migration, damaged_domains_are_partial)
{
	EXPECT(NULL, STEPS "'domains': null,", false,
	       { "steps.count>1", TT_UNDECIDED, "coverage" });
	EXPECT(NULL, STEPS "'domains': [{'status': 'partial'}],", false,
	       { "steps.count>1", TT_UNDECIDED, "coverage" });
	EXPECT(NULL, STEPS "'domains': {'steps': 'exact'},", false,
	       { "steps.count>1", TT_UNDECIDED, "coverage" });
}

#define NEW_DOMAIN(status) \
	"'domains': {'steps': {'status': 'exact'}, 'new': {'status': '" status "'}},"

Test(migration, a_loss_in_a_later_domain_may_be_of_any_table)
{
	EXPECT(NULL, STEPS NEW_DOMAIN("partial"), false,
	       { "steps.count>1", TT_UNDECIDED, "newer tensortap" });
	EXPECT(NULL, STEPS NEW_DOMAIN("unavailable"), false, { "steps.count>1", TT_PASSED, "" });
}

Test(migration, a_check_does_not_vouch_for_an_unavailable_domain)
{
	EXPECT(NULL,
	       "'findings': [], 'checks': [{'kind': 'deadlock', 'checked': true}],"
	       "'domains': {'threads': {'status': 'unavailable', 'reason': 'not read'}},",
	       false, { "findings[deadlock].count>0", TT_UNDECIDED, "not read" });
}

Test(migration, is_not_for_a_report_that_has_domains)
{
	EXPECT(NULL,
	       STEPS "'quality': {'lost_events': 1}, 'domains': {'steps': {'status': 'exact'}},",
	       false, { "steps.count>1", TT_PASSED, "" },
	       { "kernels.count>0", TT_UNDECIDED, "does not give its coverage" });
	EXPECT(NULL, STEPS "'domains': {'steps': {'status': 'partial', 'reason': 'its own'}},",
	       false, { "steps.count>1", TT_UNDECIDED, "its own" });
}
