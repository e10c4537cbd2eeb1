/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* A launched command, whose import the heap's probes draw out. A tick is a tenth of a second. */
#include "heap_stream.h"

TestSuite(heap_import, .init = open_with_heap, .fini = stream_close);

/* It imports for 12 s, and then serves for 6 s. The RSS gains 1 MiB in each tick that grows. */
static const char *verdict(bool leaks)
{
	uint64_t rss = 100 * MIB;
	const struct tt_report *report;

	exec_process();
	for (int tick = 0; tick < 180; tick++) {
		bool serves = tick >= 120;

		heap_malloc(BUSY, A, 64);
		heap_free(A);
		if (serves) {
			allocate(B, KIB);
			release(B);
		}
		rss += !serves || leaks ? MIB : 0;
		stream.time += 100 * TT_MILLISECOND;
		must_put(TT_ITEM_RSS,
			 (&(struct tt_rss_item){ stream.time, rss, rss, 0, 1, rss, 0 }), NULL);
	}
	report = finish();
	cr_assert_leq(report->ledger.items[0].settled_ns, 6100 * TT_MILLISECOND);
	return report->findings.count ? report->findings.items[0].kind : "";
}

Test(heap_import, is_no_growth)
{
	cr_assert_str_eq(verdict(false), "");
}

Test(heap_import, hides_no_growth_after_it)
{
	cr_assert_str_eq(verdict(true), "outside_growth");
}
