/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include <criterion/criterion.h>

#include "session/process/process_table.h"

Test(process_table, process_numbers_end_where_the_cookie_does)
{
	struct tt_process_table table = { .last_number = TT_LAST_PROCESS };
	struct tt_error error;

	cr_assert_eq(TT_COOKIE_PROCESS(TT_COOKIE(TT_LAST_PROCESS, 0, 0)), TT_LAST_PROCESS);
	cr_assert_eq(tt_process_table_add(&table, getppid(), true, &error), -EOVERFLOW);
	cr_assert(strstr(error.message, "too many processes"), "%s", error.message);
	cr_assert_eq(tt_map_count(&table.tracees), 0);
}
