/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * A member's place in its list below is its number in the file, so the lists are append-only.
 * The structs are free to change: a member may move or widen, and an array may grow. What a file
 * does not mention is 0, which for a new member must mean what was true before there was one.
 */
#include "trace/members.h"

struct member {
	size_t offset, width; /* of the first element */
	size_t count, stride;
	uint64_t absent; /* XORed with each element, where 0 is not what stands for none */
};

struct layout {
	size_t size;
	const struct member *members; /* until one of no width */
};

#define WIDTH(type, name) sizeof(((struct type *)0)->name)

#define ELEMENTS(type, array, part, none)                                                       \
	{                                                                                       \
		offsetof(struct type, array[0] part), WIDTH(type, array[0] part),               \
			WIDTH(type, array) / WIDTH(type, array[0]), WIDTH(type, array[0]), none \
	}
#define ARRAY(type, array) ELEMENTS(type, array, , 0)
#define ONE(type, name)                                                 \
	{                                                               \
		offsetof(struct type, name), WIDTH(type, name), 1, 0, 0 \
	}

static const struct member spec[] = {
	ONE(tt_probe_spec_item, number),
	ONE(tt_probe_spec_item, spec.event),
	ONE(tt_probe_spec_item, spec.tier),
	ONE(tt_probe_spec_item, spec.pack),
	ONE(tt_probe_spec_item, spec.flags),
	ONE(tt_probe_spec_item, spec.late),
	ONE(tt_probe_spec_item, spec.memory),
	ONE(tt_probe_spec_item, spec.work),
	ARRAY(tt_probe_spec_item, spec.space),
	ARRAY(tt_probe_spec_item, spec.name_like),
	ARRAY(tt_probe_spec_item, spec.yields_to[0]),
	ARRAY(tt_probe_spec_item, spec.yields_to[1]),
	ELEMENTS(tt_probe_spec_item, spec.operands, .first, 0),
	ELEMENTS(tt_probe_spec_item, spec.operands, .count, 0),
	ARRAY(tt_probe_spec_item, spec.codes),
	ARRAY(tt_probe_spec_item, spec.arguments),
	{ 0 },
};

static const struct member hook[] = {
	ONE(tt_hook_item, site),
	ONE(tt_hook_item, emulated),
	ONE(tt_hook_item, hook.spec),
	ONE(tt_hook_item, hook.flags),
	ELEMENTS(tt_hook_item, hook.slots, , TT_NO_SLOT),
	{ 0 },
};

static const struct member hidden_op[] = {
	ONE(tt_hidden_op_item, pack),
	{ 0 },
};

static const struct member choice[] = {
	ONE(tt_op_selection_item, ops),
	{ 0 },
};

static const struct member process[] = {
	ONE(tt_process_item, process),
	ONE(tt_process_item, pid),
	{ 0 },
};

static const struct member cover[] = {
	ONE(tt_probe_status_item, process),
	ONE(tt_probe_status_item, spec),
	ONE(tt_probe_status_item, status),
	{ 0 },
};

static const struct member remark[] = {
	ONE(tt_coverage_note_item, process),
	ONE(tt_coverage_note_item, fields),
	ONE(tt_coverage_note_item, status),
	{ 0 },
};

static const struct member blind[] = {
	ONE(tt_blind_item, start),
	ONE(tt_blind_item, end),
	ONE(tt_blind_item, process),
	ONE(tt_blind_item, fields),
	{ 0 },
};

static const struct member capture_begin[] = {
	ONE(tt_capture_begin_item, time),	    ONE(tt_capture_begin_item, emulated_hit_ns),
	ONE(tt_capture_begin_item, stepped_hit_ns), ONE(tt_capture_begin_item, cold_hit_ns),
	ONE(tt_capture_begin_item, cold_after_ns),  ONE(tt_capture_begin_item, cool_hit_ns),
	ONE(tt_capture_begin_item, cool_after_ns),  { 0 },
};

static const struct member capture_end[] = {
	ONE(tt_capture_end_item, time),
	ONE(tt_capture_end_item, losses),
	ONE(tt_capture_end_item, skipped_stacks),
	{ 0 },
};

static const struct member standing[] = {
	ONE(tt_thread_dump_item, process),
	ONE(tt_thread_dump_item, tid),
	ONE(tt_thread_dump_item, state),
	ONE(tt_thread_dump_item, stack),
	ONE(tt_thread_dump_item, since),
	ONE(tt_thread_dump_item, cut),
	ONE(tt_thread_dump_item, at_lock),
	ONE(tt_thread_dump_item, holder),
	{ 0 },
};

static const struct member throttling[] = {
	ONE(tt_throttling_item, time),
	ONE(tt_throttling_item, throttled_ns),
	ONE(tt_throttling_item, process),
	{ 0 },
};

static const struct member sync_name[] = {
	ONE(tt_sync_name_item, pack),
	{ 0 },
};

static const struct member resident[] = {
	ONE(tt_rss_item, time),
	ONE(tt_rss_item, bytes),
	ONE(tt_rss_item, anonymous_bytes),
	ONE(tt_rss_item, limit_bytes),
	ONE(tt_rss_item, process),
	ONE(tt_rss_item, mapped_bytes),
	{ 0 },
};

static const struct member command_end[] = {
	ONE(tt_command_end_item, exit_status),
	ONE(tt_command_end_item, signal),
	{ 0 },
};

static const struct member followed[] = {
	ONE(tt_probed_until_item, time),
	{ 0 },
};

static const struct member window_shut[] = {
	ONE(tt_window_shut_item, time),
	{ 0 },
};

static const struct member table_entry[] = {
	ONE(tt_table_entry_item, key),
	ONE(tt_table_entry_item, process),
	ONE(tt_table_entry_item, spec),
	{ 0 },
};

static const struct member stack_note[] = {
	ONE(tt_stack_note_item, time),
	{ 0 },
};

static const struct member mark[] = {
	ONE(tt_mark_item, time),
	{ 0 },
};

static const struct member frame[] = {
	ONE(tt_frame_item, number),
	ONE(tt_frame_item, caller),
	ONE(tt_frame_item, line),
	ONE(tt_frame_item, flags),
	{ 0 },
};

static const struct member at[] = {
	ONE(tt_record_stack_item, stack),
	{ 0 },
};

static const struct member past[] = {
	ONE(tt_flight_recording_item, length),
	ONE(tt_flight_recording_item, shortened),
	{ 0 },
};

static const struct member trigger[] = {
	ONE(tt_trigger_item, time),
	ONE(tt_trigger_item, trigger),
	ONE(tt_trigger_item, process),
	ONE(tt_trigger_item, pid),
	{ 0 },
};

static const struct member cost[] = {
	ONE(tt_cost_item, hits),
	ONE(tt_cost_item, stacks_ns),
	ONE(tt_cost_item, linking_ns),
	{ 0 },
};

static const struct member level[] = {
	ONE(tt_level_item, time),
	ONE(tt_level_item, level),
	ONE(tt_level_item, allowed),
	{ 0 },
};

static const struct member proof[] = {
	ONE(tt_double_free_item, id),
	ONE(tt_double_free_item, freed_again),
	ONE(tt_double_free_item, process),
	ONE(tt_double_free_item, tier),
	ONE(tt_double_free_item, allocated.time),
	ONE(tt_double_free_item, allocated.tid),
	ONE(tt_double_free_item, allocated.stack),
	ONE(tt_double_free_item, freed.time),
	ONE(tt_double_free_item, freed.tid),
	ONE(tt_double_free_item, freed.stack),
	{ 0 },
};

static const struct member open_wait[] = {
	ONE(tt_open_wait_item, start),
	ONE(tt_open_wait_item, process),
	ONE(tt_open_wait_item, tid),
	ONE(tt_open_wait_item, enqueue),
	ONE(tt_open_wait_item, stack),
	ONE(tt_open_wait_item, longest_ended_ns),
	{ 0 },
};

static const struct layout layouts[TT_ITEM_TYPE_COUNT] = {
	[TT_ITEM_PROBE_SPEC] = { sizeof(struct tt_probe_spec_item), spec },
	[TT_ITEM_HOOK] = { sizeof(struct tt_hook_item), hook },
	[TT_ITEM_HIDDEN_OP] = { sizeof(struct tt_hidden_op_item), hidden_op },
	[TT_ITEM_OP_SELECTION] = { sizeof(struct tt_op_selection_item), choice },
	[TT_ITEM_PROCESS] = { sizeof(struct tt_process_item), process },
	[TT_ITEM_PROCESS_END] = { sizeof(struct tt_process_item), process },
	[TT_ITEM_PACK] = { sizeof(struct tt_process_item), process },
	[TT_ITEM_FLIGHT_RECORDING] = { sizeof(struct tt_flight_recording_item), past },
	[TT_ITEM_TRIGGER] = { sizeof(struct tt_trigger_item), trigger },
	[TT_ITEM_PROBE_STATUS] = { sizeof(struct tt_probe_status_item), cover },
	[TT_ITEM_COVERAGE_NOTE] = { sizeof(struct tt_coverage_note_item), remark },
	[TT_ITEM_BLIND] = { sizeof(struct tt_blind_item), blind },
	[TT_ITEM_CAPTURE_BEGIN] = { sizeof(struct tt_capture_begin_item), capture_begin },
	[TT_ITEM_CAPTURE_END] = { sizeof(struct tt_capture_end_item), capture_end },
	[TT_ITEM_THREAD_DUMP] = { sizeof(struct tt_thread_dump_item), standing },
	[TT_ITEM_THROTTLING] = { sizeof(struct tt_throttling_item), throttling },
	[TT_ITEM_SYNC_NAME] = { sizeof(struct tt_sync_name_item), sync_name },
	[TT_ITEM_COMMAND_END] = { sizeof(struct tt_command_end_item), command_end },
	[TT_ITEM_RSS] = { sizeof(struct tt_rss_item), resident },
	[TT_ITEM_PROBED_UNTIL] = { sizeof(struct tt_probed_until_item), followed },
	[TT_ITEM_HELPER_END] = { sizeof(struct tt_process_item), process },
	[TT_ITEM_WINDOW_SHUT] = { sizeof(struct tt_window_shut_item), window_shut },
	[TT_ITEM_SILENT_COLLECTOR] = { sizeof(struct tt_process_item), process },
	[TT_ITEM_FRAME] = { sizeof(struct tt_frame_item), frame },
	[TT_ITEM_RECORD_STACK] = { sizeof(struct tt_record_stack_item), at },
	[TT_ITEM_TABLE_ENTRY] = { sizeof(struct tt_table_entry_item), table_entry },
	[TT_ITEM_STACK_NOTE] = { sizeof(struct tt_stack_note_item), stack_note },
	[TT_ITEM_MARK] = { sizeof(struct tt_mark_item), mark },
	[TT_ITEM_COST] = { sizeof(struct tt_cost_item), cost },
	[TT_ITEM_LEVEL] = { sizeof(struct tt_level_item), level },
	[TT_ITEM_DOUBLE_FREE] = { sizeof(struct tt_double_free_item), proof },
	[TT_ITEM_OPEN_WAIT] = { sizeof(struct tt_open_wait_item), open_wait },
};

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "load() and store() copy the low bytes");

static uint64_t load(const void *data, const struct member *member, size_t index)
{
	uint64_t value = 0;

	memcpy(&value, (const char *)data + member->offset + index * member->stride, member->width);
	return value ^ member->absent;
}

static void store(void *data, const struct member *member, size_t index, uint64_t value)
{
	value ^= member->absent;
	memcpy((char *)data + member->offset + index * member->stride, &value, member->width);
}

size_t tt_members_size(enum tt_item_type type)
{
	return (unsigned int)type < TT_ITEM_TYPE_COUNT ? layouts[type].size : 0;
}

void tt_members_encode(enum tt_item_type type, const void *data, tt_bytes *out)
{
	const struct member *members = layouts[type].members;

	for (const struct member *member = members; member->width; member++) {
		for (size_t index = 0; index < member->count; index++) {
			uint64_t value = load(data, member, index);

			if (!value)
				continue;
			tt_bytes_put(out, member - members + 1);
			tt_bytes_put(out, index);
			tt_bytes_put(out, value);
		}
	}
	tt_bytes_put(out, 0);
}

int tt_members_decode(enum tt_item_type type, struct tt_cursor *in, union tt_item_room *room)
{
	const struct member *members;
	size_t count, number;

	if (!tt_members_size(type) || tt_members_size(type) > sizeof(*room))
		return -EBADMSG;
	members = layouts[type].members;
	memset(room, 0, layouts[type].size);
	for (count = 0; members[count].width; count++)
		for (size_t index = 0; members[count].absent && index < members[count].count;
		     index++)
			store(room, &members[count], index, 0);
	while ((number = tt_cursor_get(in, count))) {
		const struct member *member = &members[number - 1];
		size_t index = tt_cursor_get(in, member->count - 1);

		store(room, member, index,
		      tt_cursor_get(in, UINT64_MAX >> (64 - 8 * member->width)));
	}
	return in->failed ? -EBADMSG : 0;
}
