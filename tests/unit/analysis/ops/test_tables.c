/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Names that are looked up by a key. */
#include "../stream.h"

static void set_up(void)
{
	stream_open_with("{ 'name': 'keyed', 'modules': 'libkeyed.so', 'probes': ["
			 "{ 'symbol': 'run_kind', 'event': 'op', 'key': 'arg0',"
			 "  'table': { 'indexed_by': 'kind_name' } }] }");
}

TestSuite(tables, .init = set_up, .fini = stream_close);

static int put_entry(uint32_t process, uint32_t spec, uint64_t key, const char *name)
{
	struct tt_table_entry_item item = { key, process, spec };

	return try_put(TT_ITEM_TABLE_ENTRY, &item, name);
}

Test(tables, each_process_has_the_names_of_its_own_build)
{
	cr_assert_eq(put_entry(1, spec_of("run_kind"), 7, "add"), 0);
	call("run_kind", 7, 0, 0);
	add_process(2, true);
	cr_assert_eq(put_entry(2, spec_of("run_kind"), 7, "multiply"), 0);
	call("run_kind", 7, 0, 0);
	stream.process = 1;
	call("run_kind", 7, 0, 0);
	cr_assert_eq(op_row(finish(), "add")->count, 2);
	cr_assert_eq(op_row(finish(), "multiply")->count, 1);
}

Test(tables, a_key_that_is_absent_or_unreadable_is_unknown)
{
	cr_assert_eq(put_entry(1, spec_of("run_kind"), 0, "add"), 0);
	call("run_kind", 8, 0, 0);
	call("run_kind", UNREADABLE, 0, 0);
	cr_assert_eq(op_row(finish(), "(unknown)")->count, 2);
}

Test(tables, a_damaged_entry_is_refused)
{
	cr_assert_eq(put_entry(9, spec_of("run_kind"), 0, "add"), -EBADMSG);
	cr_assert_eq(put_entry(1, UINT32_MAX, 0, "add"), -EBADMSG);
	cr_assert_eq(put_entry(1, spec_of("run_kind"), 0, NULL), -EBADMSG);
}
