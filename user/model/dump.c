/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "model/dump.h"

const char *tt_dump_state_name(uint32_t state)
{
	if (state < TT_STATE_COUNT)
		return tt_state_names[state];
	return state == TT_DUMP_STOPPED ? "stopped" : "exited";
}

void tt_dump_clear(struct tt_dump *dump)
{
	tt_vector_each(process, &dump->processes)
		tt_vector_clear(&process->threads);
	tt_vector_clear(&dump->processes);
	tt_report_free(&dump->report);
}
