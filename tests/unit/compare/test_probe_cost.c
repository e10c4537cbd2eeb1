/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Rules on the change between two captures that were not made alike. */
#include <criterion/criterion.h>

#include "reports.h"

#define SLOWER "steps.total_ns/call>+10%"
#define BUDGET(seen, ops) "'budget': {'span_ns': 100, 'seen_ns': " seen ", 'ops_seen_ns': " ops "},"

Test(probe_cost, no_rule_matches_on_it)
{
	EXPECT(PLAIN, WITH_STACKS, true,
	       { SLOWER, TT_UNDECIDED,
		 "only AFTER took --stacks; probes cost about 10.0 ms (1.0% of the time seen, "
		 "1.00 us an event) in BEFORE, and 210 ms (21.0% of" },
	       { "total_op_self_ns/step>+10%", TT_UNDECIDED, "not comparable" },
	       { "ops[gelu].self_ns/call>+1ms", TT_UNDECIDED, "not comparable" },
	       { "steps.count<-10%", TT_UNDECIDED, "not comparable" });
	EXPECT(WITH_STACKS, PLAIN, true, { "total_allocations>+10%", TT_UNDECIDED, "only BEFORE" });
}

Test(probe_cost, nor_does_one_pass_on_it)
{
	EXPECT(WITH_STACKS, DEAR(""), true, { SLOWER, TT_UNDECIDED, "not comparable" },
	       { "steps.p50_ns>+10%", TT_UNDECIDED, "not comparable" });
}

Test(probe_cost, what_it_cannot_have_changed_is_judged)
{
	EXPECT(PLAIN, WITH_STACKS, false, { "total_allocations/step>+1%", TT_PASSED, "" },
	       { "total_kernel_ns/step>+1%", TT_PASSED, "" },
	       { "steps.total_ns/call>+50%", TT_PASSED, "" },
	       { "steps.total_ns/call>12ms", TT_MATCHED, "" },
	       { "quality.estimated_overhead_ns>+10%", TT_MATCHED, "" });
	EXPECT(PLAIN, WITH_STACKS_AND_SLOWER, false, { SLOWER, TT_MATCHED, "" },
	       { "steps.count<-10%", TT_MATCHED, "" });
	EXPECT(WITH_STACKS "'captures': [{'start_ns': 0, 'end_ns': 2e9}],",
	       PLAIN "'captures': [{'start_ns': 0, 'end_ns': 1e9}],", false,
	       { "total_allocations>+10%", TT_MATCHED, "" });
	EXPECT(WITH_STACKS "'command': {},", PLAIN "'command': {},", false,
	       { "total_allocations>+10%", TT_MATCHED, "" });
}

Test(probe_cost, more_of_the_same_probes_is_a_change_of_the_target)
{
	EXPECT(PLAIN, DEAR(""), false, { SLOWER, TT_MATCHED, "" });
	EXPECT(PLAIN BUDGET("100", "100"), DEAR(""), false, { SLOWER, TT_MATCHED, "" });
}

Test(probe_cost, every_choice_of_probes_counts)
{
	EXPECT(PLAIN "'op_choice': {'level': 'compute'},",
	       DEAR("") "'op_choice': {'level': 'all'},", true,
	       { SLOWER, TT_UNDECIDED, "differ in --ops" },
	       { "ops.count/step<+10%", TT_UNDECIDED, "--ops was not" });
	EXPECT(PLAIN "'processes': [{'packs': ['a']}],",
	       DEAR("") "'processes': [{'packs': ['a']}, {'packs': ['b']}],", true,
	       { SLOWER, TT_UNDECIDED, "different packs" });
	EXPECT(PLAIN, DEAR("") "'live': [{'stack': [{}]}],", true,
	       { SLOWER, TT_UNDECIDED, "--stacks" });
	EXPECT(PLAIN, PROBED("20", "9e8", "1e8", "0", "0", "'ran_collector': true,"), true,
	       { SLOWER, TT_UNDECIDED, "collector" },
	       { "total_kernel_ns/step>+1%", TT_PASSED, "" });
	EXPECT(PLAIN BUDGET("100", "5"), DEAR(""), true, { SLOWER, TT_UNDECIDED, "--max-overhead" },
	       { "ops[gelu].self_ns/call>+10%", TT_MATCHED, "" });
}

Test(probe_cost, the_totals_of_a_cut_trace_do_not_compare)
{
	EXPECT(FAST_WORK CUT, SLOW_WORK, true,
	       { "total_host_syncs>+10", TT_UNDECIDED, "cut short" },
	       { "ops[mm].self_ns/call>+10%", TT_MATCHED, "" });
}
