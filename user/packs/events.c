/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "packs/events.h"

#define BLOCK "space range counted memory device stream yields_to "

const struct tt_event_rule tt_event_rules[TT_EVENT_COUNT] = {
	[TT_EVENT_OP] = { "op", "", "name name_like spelling node marker id table key unprobed ",
			  .span = true },
	[TT_EVENT_ALLOC] = { "alloc", "tier size ", "id ok same_as " BLOCK },
	[TT_EVENT_FREE] = { "free", "tier ", "id size ok refused innermost " BLOCK },
	[TT_EVENT_FAILED_ALLOC] = { "failed_alloc", "tier ", "size space memory device " },
	[TT_EVENT_CATCH] = { "catch", "", "" },
	[TT_EVENT_LIBRARY] = { "library", "", "before " },
	[TT_EVENT_RETAIN] = { "retain", "tier id ", "ok space start size " },
	[TT_EVENT_TOTALS] = { "totals", "", "allocated reserved memory device " },
	[TT_EVENT_CONTEXT] = { "context", "device ", "id ok " },
	[TT_EVENT_SWITCH] = { "switch", "", "id device push pop ok " },
	[TT_EVENT_STREAM] = { "stream", "stream ", "independent unordered device ok " },
	[TT_EVENT_ENQUEUE] = { "enqueue", "work stream ",
			       "kernel name name_like guess size direction blocking handle "
			       "waits_for ok table key yields_to ",
			       .span = true },
	[TT_EVENT_SYNC] = { "sync", "", "stream handle waits_for id ok yields_to ", .span = true },
	[TT_EVENT_QUERY] = { "query", "", "stream handle ok " },
	[TT_EVENT_RECORD] = { "record", "", "handle stream waits_for ok " },
	[TT_EVENT_WAIT] = { "wait", "stream ", "handle waits_for ok " },
	[TT_EVENT_CALLBACK] = { "callback", "handle ", "ok " },
	[TT_EVENT_NOTIFICATION] = { "notification", "", "ok " },
	[TT_EVENT_GRAPH_BEGIN] = { "graph_begin", "stream ", "ok " },
	[TT_EVENT_GRAPH_END] = { "graph_end", "stream ", "ok " },
	[TT_EVENT_KERNEL_NAME] = { "kernel_name", "", "kernel name name_like same_as guess ok " },
	[TT_EVENT_SUBMIT] = { "submit", "handle ", "" },
	[TT_EVENT_DEVICE_BEGIN] = { "device_begin", "handle ", "" },
	[TT_EVENT_DEVICE_END] = { "device_end", "handle ", "work direction name name_like " },
	[TT_EVENT_DEVICE_SPAN] = { "device_span", "work start end ",
				   "name size direction device stream enqueued stack " },
	[TT_EVENT_COLLECTOR] = { "collector", "state ", "size start end switch " },
	[TT_EVENT_STEP] = { "step", "", "ok ", .span = true },
	[TT_EVENT_PAUSE] = { "pause", "name ", "", .span = true },
	[TT_EVENT_PAUSE_BEGIN] = { "pause_begin", "name ", "" },
	[TT_EVENT_PAUSE_END] = { "pause_end", "", "" },
	[TT_EVENT_WITNESS] = { "witness", "tier ", "ok " },
};

const char *const tt_operand_keys[TT_OPERAND_COUNT] = {
	[TT_OPERAND_WHEN] = "when",
	[TT_OPERAND_OK] = "ok",
	[TT_OPERAND_REFUSED] = "refused",
	[TT_OPERAND_ID] = "id",
	[TT_OPERAND_SIZE] = "size",
	[TT_OPERAND_DEVICE] = "device",
	[TT_OPERAND_ALLOCATED] = "allocated",
	[TT_OPERAND_RESERVED] = "reserved",
	[TT_OPERAND_STREAM] = "stream",
	[TT_OPERAND_HANDLE] = "handle",
	[TT_OPERAND_KERNEL] = "kernel",
	[TT_OPERAND_SAME_AS] = "same_as",
	[TT_OPERAND_DIRECTION] = "direction",
	[TT_OPERAND_BLOCKING] = "blocking",
	[TT_OPERAND_INDEPENDENT] = "independent",
	[TT_OPERAND_UNORDERED] = "unordered",
	[TT_OPERAND_START] = "start",
	[TT_OPERAND_END] = "end",
	[TT_OPERAND_STATE] = "state",
	[TT_OPERAND_KEY] = "key",
	[TT_OPERAND_ENQUEUED] = "enqueued",
	[TT_OPERAND_STACK] = "stack",
};

const char *tt_event_name(enum tt_event event)
{
	return tt_event_rules[event].name;
}
