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

static const struct member thread_time[] = {
	ONE(tt_thread_time_item, start),
	ONE(tt_thread_time_item, end),
	ARRAY(tt_thread_time_item, ns),
	ONE(tt_thread_time_item, process),
	ONE(tt_thread_time_item, tid),
	ONE(tt_thread_time_item, flags),
	{ 0 },
};

static const struct member resident[] = {
	ONE(tt_resident_item, time),
	ONE(tt_resident_item, since),
	ONE(tt_resident_item, process),
	ONE(tt_resident_item, rows),
	ONE(tt_resident_item, flags),
	ONE(tt_resident_item, threads),
	ONE(tt_resident_item, rss_bytes),
	ONE(tt_resident_item, swap_bytes),
	ONE(tt_resident_item, hugetlb_bytes),
	ONE(tt_resident_item, cgroup),
	ONE(tt_resident_item, limit_bytes),
	ONE(tt_resident_item, cgroup_bytes),
	ONE(tt_resident_item, headroom_bytes),
	ONE(tt_resident_item, libraries),
	{ 0 },
};

#define ONE_EACH_0(type, name, ...) ONE(type, name), __VA_OPT__(ONE_EACH_1(type, __VA_ARGS__))
#define ONE_EACH_1(type, name, ...) ONE(type, name), __VA_OPT__(ONE_EACH_2(type, __VA_ARGS__))
#define ONE_EACH_2(type, name, ...) ONE(type, name), __VA_OPT__(ONE_EACH_3(type, __VA_ARGS__))
#define ONE_EACH_3(type, name, ...) ONE(type, name), __VA_OPT__(ONE_EACH_4(type, __VA_ARGS__))
#define ONE_EACH_4(type, name, ...) ONE(type, name), __VA_OPT__(ONE_EACH_5(type, __VA_ARGS__))
#define ONE_EACH_5(type, name, ...) ONE(type, name), __VA_OPT__(ONE_EACH_6(type, __VA_ARGS__))
#define ONE_EACH_6(type, name, ...) ONE(type, name), __VA_OPT__(ONE_EACH_7(type, __VA_ARGS__))
#define ONE_EACH_7(type, name, ...) ONE(type, name), __VA_OPT__(ONE_EACH_8(type, __VA_ARGS__))
#define ONE_EACH_8(type, name, ...) ONE(type, name), __VA_OPT__(ONE_EACH_9(type, __VA_ARGS__))
#define ONE_EACH_9(type, name, ...) ONE(type, name), __VA_OPT__(ONE_EACH_10(type, __VA_ARGS__))
#define ONE_EACH_10(type, name, ...) ONE(type, name), __VA_OPT__(ONE_EACH_11(type, __VA_ARGS__))
#define ONE_EACH_11(type, name, ...) ONE(type, name), __VA_OPT__(ONE_EACH_12(type, __VA_ARGS__))

/* The layout of a struct with no array, and with at most twelve members. */
#define MEMBER_LIST(...) ((const struct member[]){ __VA_ARGS__{ 0 } })
#define SCALARS(type, ...)                                                      \
	{                                                                       \
		sizeof(struct type), MEMBER_LIST(ONE_EACH_0(type, __VA_ARGS__)) \
	}
#define PROCESS_LAYOUT SCALARS(tt_process_item, process, pid)

static const struct layout layouts[TT_ITEM_TYPE_COUNT] = {
	[TT_ITEM_PROBE_SPEC] = { sizeof(struct tt_probe_spec_item), spec },
	[TT_ITEM_HOOK] = { sizeof(struct tt_hook_item), hook },
	[TT_ITEM_HIDDEN_OP] = SCALARS(tt_hidden_op_item, pack),
	[TT_ITEM_FORMULA] = SCALARS(tt_formula_item, pack, formula.kind, formula.transposed,
				    formula.quantized, formula.operands[0], formula.operands[1],
				    formula.operands[2], formula.without),
	[TT_ITEM_PROCESSOR] = SCALARS(tt_arithmetic, vector_bits, types),
	[TT_ITEM_PROCESS] = PROCESS_LAYOUT,
	[TT_ITEM_PROCESS_END] = PROCESS_LAYOUT,
	[TT_ITEM_PACK] = PROCESS_LAYOUT,
	[TT_ITEM_PROBE_STATUS] = SCALARS(tt_probe_status_item, process, spec, status),
	[TT_ITEM_COVERAGE_NOTE] = SCALARS(tt_coverage_note_item, process, fields, status),
	[TT_ITEM_BLIND] = SCALARS(tt_blind_item, start, end, process, fields),
	[TT_ITEM_CAPTURE_BEGIN] =
		SCALARS(tt_capture_begin_item, time, emulated_hit_ns, stepped_hit_ns, cold_hit_ns,
			cold_after_ns, cool_hit_ns, cool_after_ns),
	[TT_ITEM_CAPTURE_END] = SCALARS(tt_capture_end_item, time, losses, skipped_stacks),
	[TT_ITEM_COMMAND_END] = SCALARS(tt_command_end_item, exit_status, signal),
	[TT_ITEM_PROBED_UNTIL] = SCALARS(tt_probed_until_item, time),
	[TT_ITEM_HELPER_END] = PROCESS_LAYOUT,
	[TT_ITEM_WINDOW_SHUT] = SCALARS(tt_window_shut_item, time),
	[TT_ITEM_SILENT_COLLECTOR] = PROCESS_LAYOUT,
	[TT_ITEM_TABLE_ENTRY] = SCALARS(tt_table_entry_item, key, process, spec),
	[TT_ITEM_MARK] = SCALARS(tt_mark_item, time),
	[TT_ITEM_FRAME] =
		SCALARS(tt_frame_item, number, caller, line, flags, role, module, address),
	[TT_ITEM_RECORD_STACK] = SCALARS(tt_record_stack_item, stack),
	[TT_ITEM_THREAD_DUMP] = SCALARS(tt_thread_dump_item, process, tid, state, stack, since, cut,
					at_lock, holder),
	[TT_ITEM_PEER] = SCALARS(tt_peer_item, process, peer),
	[TT_ITEM_SYNC_NAME] = SCALARS(tt_sync_name_item, pack),
	[TT_ITEM_RSS] = SCALARS(tt_rss_item, time, bytes, anonymous_bytes, limit_bytes, process,
				mapped_bytes, shared_bytes),
	[TT_ITEM_THROTTLING] = SCALARS(tt_throttling_item, time, throttled_ns, process),
	[TT_ITEM_FLIGHT_RECORDING] = SCALARS(tt_flight_recording_item, length, shortened),
	[TT_ITEM_TRIGGER] = SCALARS(tt_trigger_item, time, trigger, process, pid),
	[TT_ITEM_COST] = SCALARS(tt_cost_item, hits, stacks_ns, linking_ns),
	[TT_ITEM_LEVEL] = SCALARS(tt_level_item, time, level, allowed),
	[TT_ITEM_STACK_NOTE] = SCALARS(tt_stack_note_item, time),
	[TT_ITEM_DOUBLE_FREE] =
		SCALARS(tt_double_free_item, id, freed_again, process, tier, allocated.time,
			allocated.tid, allocated.stack, freed.time, freed.tid, freed.stack),
	[TT_ITEM_OPEN_WAIT] =
		SCALARS(tt_open_wait_item, start, process, tid, enqueue, stack, longest_ended_ns),
	[TT_ITEM_OP_SELECTION] = SCALARS(tt_op_selection_item, ops, shapes),
	[TT_ITEM_SAMPLING] =
		SCALARS(tt_sampling_item, time, period_ns, lost_samples, cost_ns, only),
	[TT_ITEM_SAMPLING_NOTE] = PROCESS_LAYOUT,
	[TT_ITEM_SAMPLE] = SCALARS(tt_sample_item, time, ns, since, process, tid, state, stack,
				   flags, samples, turn, holder),
	[TT_ITEM_THREAD_TIME] = { sizeof(struct tt_thread_time_item), thread_time },
	[TT_ITEM_CPU_LIMIT] =
		SCALARS(tt_cpu_limit_item, time, quota_ns, period_ns, periods, throttled_periods,
			throttled_ns, cgroup, cpu_set, process, cpus, idle_ns, tracer_ns),
	[TT_ITEM_RESIDENT] = { sizeof(struct tt_resident_item), resident },
	[TT_ITEM_RESIDENT_ROW] =
		SCALARS(tt_resident_row_item, process, kind, deleted, sizes.resident, sizes.unique,
			sizes.copied, sizes.swap, sizes.hugetlb, sizes.mapped),
	[TT_ITEM_RESIDENT_TOTAL] =
		SCALARS(tt_resident_total_item, time, bytes, swap_bytes, without_frames),
	[TT_ITEM_MODULE] = SCALARS(tt_module_item, number),
	[TT_ITEM_MAPPER_NAME] = SCALARS(tt_mapper_name_item, of_heap),
	[TT_ITEM_AREA] = SCALARS(tt_area_item, since, time, start, end, process, change, kind),
	[TT_ITEM_MAPPING_SAMPLE] = SCALARS(tt_mapping_sample_item, process, site, pages,
					   resident_pages, arenas, sound_arenas, device),
	[TT_ITEM_PYTHON_OBJECTS] =
		SCALARS(tt_python_objects_item, time, count, bytes, process, holder),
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

void tt_members_encode(enum tt_item_type type, const void *data, tt_buffer *out)
{
	const struct member *members = layouts[type].members;

	for (const struct member *member = members; member->width; member++) {
		for (size_t index = 0; index < member->count; index++) {
			uint64_t value = load(data, member, index);

			if (!value)
				continue;
			tt_buffer_put(out, member - members + 1);
			tt_buffer_put(out, index);
			tt_buffer_put(out, value);
		}
	}
	tt_buffer_put(out, 0);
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
