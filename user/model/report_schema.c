/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Each table describes the struct that ROW names above it. After a change here,
 * `make report-reference` brings the manual up to date.
 */
#include "model/report_schema.h"

#include <math.h>
#include <stdio.h>

#include "model/memory/autograd.h"
#include "model/ops/collectives.h"
#include "model/ops/compilations.h"
#include "model/ops/labels.h"
#include "model/ops/layers.h"
#include "model/ops/shapes.h"
#include "model/report.h"
#include "model/schema_macros.h"
#include "model/time_spent.h"

static bool format_version(struct tt_value *value)
{
	value->number = TT_REPORT_VERSION;
	return true;
}

/* Rounded to a millionth; 0 of nothing. */
static double share_of(uint64_t part, uint64_t whole)
{
	return whole ? round(1e6 * (double)part / (double)whole) / 1e6 : 0;
}

static bool overhead_share(struct tt_value *value)
{
	value->real = share_of(value->report->quality.load_ns, value->report->quality.span_ns);
	return true;
}

static bool seen_share(struct tt_value *value)
{
	value->real = share_of(value->report->budget.seen_ns, value->report->budget.span_ns);
	return true;
}

static bool unless_killed(struct tt_value *value)
{
	return !((const struct tt_command_outcome *)value->row)->signal;
}

static bool unless_negative(struct tt_value *value)
{
	return (int64_t)value->number >= 0;
}

static bool device_of_place(struct tt_value *value)
{
	return ((const struct tt_place *)value->row)->memory != TT_MEMORY_HOST &&
	       unless_negative(value);
}

static bool call_site(struct tt_value *value)
{
	snprintf(value->text, sizeof(value->text), "%s",
		 tt_stack_text(*(const struct tt_stack *)value->row).text);
	return true;
}

static bool spent_on(struct tt_value *value)
{
	value->string = tt_spent_names[tt_spent_of(value->row)];
	return true;
}

static bool stream_name(struct tt_value *value)
{
	snprintf(value->text, sizeof(value->text), "%s", tt_stream_row_name(value->row).text);
	return true;
}

static bool age(struct tt_value *value)
{
	value->number = tt_report_age(value->report, value->number);
	return true;
}

static bool known_line(struct tt_value *value)
{
	return tt_ledger_knows(value->row, value->member);
}

static bool absolute_line(struct tt_value *value)
{
	value->number = ((const struct tt_ledger_line *)value->row)->basis == TT_LEDGER_ABSOLUTE;
	return true;
}

static bool zero_if_absolute(struct tt_value *value)
{
	if (((const struct tt_ledger_line *)value->row)->basis == TT_LEDGER_ABSOLUTE)
		value->number = 0;
	return true;
}

static bool checked(struct tt_value *value)
{
	value->number = !*((const struct tt_check_row *)value->row)->unseen;
	return true;
}

static const char *finding_kind_name(unsigned int kind)
{
	return tt_finding_kinds[kind].name;
}

/* clang-format off */
#define ROW struct tt_place
const struct tt_schema_field tt_place_fields[] = {
	{ "memory", "The kind of memory.",
	  ONE_OF(memory, NAMED_BY(tt_memory_kind_name, TT_MEMORY_KIND_COUNT)) },
	FIELD(device, "Null for host and pinned memory, and where it is not known.",
	      .compute = device_of_place, .flags = TT_OR_NULL),
	{ .name = "place" },
};
#undef ROW

#define ROW struct tt_frame
FIELDS(frame,
	FIELD(function, "The function."),
	FIELD(file, "The source file or, without a line, the module."),
	FIELD(line, "0 if it is not known."),
	{ "language", "What the frame runs.", ONE_OF(python, NAMES("native", "python")) },
	FIELD(own, "Whether this is the user's code."));
#undef ROW

#define ROW struct tt_stack
SHARED_FIELDS(stack,
	{ "site", "The frame that best names the place, as text. Absent if the stack is empty.",
	  COMPUTED(STRING, call_site), IF(count) },
	{ "stack", "The frames, innermost first. Those of probed calls need `--stacks`.",
	  .at = { 0, sizeof(ROW) }, .type = TT_TYPE_LIST, .members = frame,
	  .row_size = sizeof(struct tt_frame), .flags = TT_BORROWED });
#undef ROW

#define ROW struct tt_allocation_pairing
const struct tt_schema_field tt_pairing_fields[] = {
	COUNT(live_at_end_allocs, "Blocks from this window that were not freed before it closed, "
	      "or before their process exited or ran `exec`."),
	BYTES(live_at_end_bytes, "Their size."),
	COUNT(freed_pre_window, "Frees of blocks whose allocation was not seen."),
	COUNT(double_frees, "Double frees proved.", .metric = "double_frees_total"),
	COUNT(unattributed_allocs, "Allocations that cannot be matched, for want of an address."),
	COUNT(unattributed_frees, "The same for frees."),
	{ .name = "pairing" },
};
#undef ROW

#define ROW struct tt_profile_summary
FIELDS(summary,
	TIME(total_wallclock_ns, "From the start of the first span to the end of the last.",
	     PART_OF(WALLCLOCK)),
	TIME(total_op_self_ns, "The sum of the ops' self times.", PART_OF(OP_SELF)),
	TIME(total_kernel_ns, "Time that the kernels seen ran on the device.",
	     PART_OF(KERNEL), .metric = "kernel_seconds_total"),
	TIME(total_memcpy_ns, "Time of the copies seen between host and device.",
	     PART_OF(MEMCPY), .metric = "memcpy_seconds_total"),
	COUNT(total_allocations, "Successful allocations of the request tier.",
	      PART_OF(ALLOCATIONS)),
	COUNT(total_frees, "Successful frees of the request tier.", PART_OF(FREES)),
	COUNT(total_segment_allocations, "Successful allocations of the segment tier.",
	      PART_OF(SEGMENT_ALLOCATIONS)),
	COUNT(total_segment_frees, "Successful frees of the segment tier.", PART_OF(SEGMENT_FREES)),
	COUNT(total_enqueue_begins, "Work items seen to be submitted to a device.",
	      PART_OF(ENQUEUE_BEGINS), .metric = "enqueue_begins_total"),
	COUNT(total_enqueue_ends, "Those work items that were seen to complete.",
	      PART_OF(ENQUEUE_ENDS), .metric = "enqueue_ends_total"),
	COUNT(total_host_syncs, "Times that the host was seen to wait for a device.",
	      PART_OF(HOST_SYNCS), .metric = "host_syncs_total"),
	COUNT(total_waits, "Times that a stream was seen to be ordered behind another.",
	      PART_OF(WAITS), .metric = "stream_waits_total"),
	COUNT(total_notifications, "Completion callbacks seen to fire.",
	      PART_OF(NOTIFICATIONS), .metric = "notifications_total"),
	OBJECT(request_pairing, tt_pairing_fields,
	       "What is left over when the request tier's allocations and frees are matched.",
	       PART_OF(REQUEST_PAIRING), .flags = TT_MULTILINE),
	OBJECT(segment_pairing, tt_pairing_fields, "The same for the segment tier.",
	       PART_OF(SEGMENT_PAIRING), .flags = TT_MULTILINE),
	VERDICT(alloc_free_balanced, "False only if a double free of a request was proved.",
		PART_OF(REQUEST_PAIRING)),
	VERDICT(segment_alloc_free_balanced, "The same for segments.", PART_OF(SEGMENT_PAIRING)));
#undef ROW
_Static_assert(TT_ARRAY_SIZE(summary) == TT_FIELD_COUNT + 1, "each field of the summary is there");

#define ROW struct tt_coverage
SHARED_FIELDS(coverage,
	{ "status", "How far the figures can be trusted.",
	  ONE_OF(status, NAMED_BY(tt_status_name, TT_UNAVAILABLE + 1)) },
	FIELD(reason, "Why. It may be empty."));

#define ENTRY(name, help, index)                                                           \
	{ name, help, .at = { (index) * sizeof(ROW), sizeof(ROW) }, .type = TT_TYPE_OBJECT, \
	  .members = tt_coverage_fields },
#define OF_DURATION(name, field) ENTRY(name, "Of that field of the summary.", field)
#define OF_COUNT OF_DURATION
#define OF_PAIRING OF_DURATION
#define OF_VERDICT(name, field)
#define OF_TOTAL(constant, name, type, kind) OF_##kind(#name, TT_FIELD_##constant)
#define OF_DOMAIN(constant, name, totals, help) ENTRY(#name, help, TT_DOMAIN_##constant)
static const struct tt_schema_field coverage[] = { TT_SUMMARY_FIELDS(OF_TOTAL) { 0 } };
static const struct tt_schema_field domains[] = { TT_DOMAINS(OF_DOMAIN) { 0 } };
#undef ROW

#define ROW struct tt_quality
FIELDS(quality,
	COUNT(events, "Probe hits that were read.", .metric = "events_total"),
	COUNT(lost_events, "Probe hits that were lost, as when the ring was full. "
	      "If it was, raise `--ring-size`.", .metric = "lost_events_total"),
	COUNT(unproven_frees, "Repeated frees that could not be proved double.",
	      .domains = DOMAIN(PAIRING)),
	COUNT(replaced_allocs, "Blocks whose identity was allocated again with no free seen.",
	      .domains = DOMAIN(PAIRING), .flags = TT_AT_END),
	COUNT(opaque_graphs, "Launches of graphs whose kernels and copies were not seen, for want "
	      "of device timing.", PART_OF(ENQUEUE_BEGINS)),
	TIME(estimated_overhead_ns, "The estimated time in probes, of all threads and processes."),
	{ "estimated_overhead_share", "The share of its time that the most affected process lost, "
	  "such as 0.02.", COMPUTED(REAL, overhead_share), UNIT(COUNT), .flags = TT_HIGHEST },
	VERDICT(took_stacks, "Whether the target paid for stacks."),
	VERDICT(took_heap, "Whether it paid for `--heap`."),
	VERDICT(took_shapes, "Whether it paid for `--shapes`."),
	VERDICT(ran_collector, "Whether it paid for the collector of kernel times."));
#undef ROW

#define ROW struct tt_past_limits
FIELDS(past_limits,
	COUNT(unfollowed_blocks, "Blocks that were counted, with no room to follow them."),
	COUNT(lost_arguments, "Calls whose arguments were no longer there when they returned."),
	COUNT(folded_processes, "Processes that exited, and are summed under pid 0."),
	COUNT(unlisted_blind_intervals, "Rows that `blind_intervals` lacks."),
	COUNT(unlisted_gaps, "Rows that `gaps` lacks."),
	COUNT(skipped_stacks, "Stacks that were not taken."));
#undef ROW

#define ROW struct tt_command_outcome
FIELDS(outcome,
	COUNT(signal, "The signal that killed it. Absent if none was seen to.", IF(signal),
	      .flags = TT_HIGHEST | TT_OR_ZERO),
	COUNT(exit_status, "Absent unless it was seen to exit.", IF(ended),
	      .compute = unless_killed, .flags = TT_HIGHEST));
#undef ROW

#define ROW struct tt_recorder_row
FIELDS(trigger,
	{ "kind", "Its name in `--trigger`.", OF(trigger) },
	FIELD(time_ns, "When it fired."),
	PID);
FIELDS(recorder,
	TIME(last_ns, "How much of the past was to be kept.", .flags = TT_HIGHEST),
	VERDICT(shortened, "Whether the recorder's memory held less than that."),
	{ "trigger", "What ended the recording. Null if none fired.", .type = TT_TYPE_OBJECT,
	  .members = trigger, IF(trigger), .flags = TT_OR_NULL });
#undef ROW

#define ROW struct tt_cut_row
FIELDS(cut, { "shed", "Which probes were out.", ONE_OF(paused, NAMES("ops", "all")) }, START, END);
#undef ROW

#define ROW struct tt_budget_row
FIELDS(budget,
	{ "max_overhead", "The share of a process's time that tracing may take. It is as given, "
	  "such as 0.02.", OF(allowed), UNIT(COUNT), .flags = TT_HIGHEST,
	  .metric = "overhead_budget_ratio" },
	TIME(span_ns, "The time from start to stop, pauses included."),
	TIME(seen_ns, "The part of it outside pauses."),
	TIME(ops_seen_ns, "The part in which ops were probed too."),
	{ "seen_share", "`seen_ns` as a share of `span_ns`.", COMPUTED(REAL, seen_share),
	  UNIT(COUNT), .flags = TT_HIGHEST },
	COUNT(pauses, "How many cuts were of all probes."),
	COUNT(abandoned_blocks, "Blocks that were live when a pause began. They count neither as "
	      "freed nor as live at the end."),
	COUNT(unlisted_captures,
	      "Rows that `captures` lacks. It keeps the first and the last 999."),
	COUNT(unlisted_cuts, "Rows that `cuts` lacks."),
	LIST(cuts, cut, "The first 1,000 times in which probes were out."));
#undef ROW

#define ROW struct tt_interval
FIELDS(capture, START, END);
#undef ROW

#define ROW struct tt_mark_row
FIELDS(mark, FIELD(name, "The name that it was given."), FIELD(time_ns, "When."));
#undef ROW

#define ROW struct tt_event_row
FIELDS(last_event,
	{ "time_ns", "When an allocation returned, or anything else began.", OF(call.time_ns) },
	{ "tid", "The thread.", OF(call.tid) },
	FIELD(event, "The event, as packs name it."),
	{ "id", "Its block, if it has one.", AT(id), .type = TT_TYPE_HEX, IF(has_id) },
	FIELD(bytes, "Its size, if it has one.", IF(has_bytes)),
	{ "op", OP_HELP, OF(call.op) },
	GROUP(call.stack, tt_stack_fields));
#undef ROW

#define ROW struct tt_process_row
FIELDS(process,
	FIELD(pid, "The process. Pid 0 is a sum of processes that exited."),
	FIELD(name, "Its name."),
	STRINGS(packs, "The packs that matched."),
	FIELD(exited, "Whether it has ended."),
	GROUP(outcome, outcome, .domains = DOMAIN(PROCESSES)),
	LIST(last_events, last_event, "If it died of a signal or set off a trigger: up to 16 "
	     "events before that, oldest first.", IF(last_events.count)),
	OBJECT(summary, summary, "Its own summary.", .flags = TT_MULTILINE),
	{ "unavailable", "The fields of that summary which nothing feeds in this process.",
	  AT(unavailable), .type = TT_TYPE_CHOICES, NAMED_BY(tt_field_name, TT_FIELD_COUNT) },
	ROW_COUNT(.domains = DOMAIN(PROCESSES)));
#undef ROW

#define ROW struct tt_report
FIELDS(op_choice,
	{ "level", "The value of `--ops`.", ONE_OF(op_level, NAMES([TT_OPS_COMPUTE] = "compute",
	  [TT_OPS_NONE] = "none", [TT_OPS_ALL] = "all")) },
	{ "left_out", "The names that were left out by it, or by the packs whose ops were probed. "
	  "A `*` in one stands for any text.", AT(left_out_ops), .type = TT_TYPE_STRINGS });
#undef ROW

#define ROW struct tt_sampling_row
FIELDS(sampling,
	TIME(period_ns, "The time between two samples of a thread.", .flags = TT_HIGHEST),
	TIME(span_ns, "How long sampling went on, a budget's pauses included."),
	COUNT(samples, "Samples, on a CPU and off it. A long sleep counts once for each period."),
	COUNT(lost_samples, "Samples that were lost, as when their ring was full."),
	COUNT(whole_samples, "Samples whose stack goes back to the start of its thread."),
	TIME(cost_ns, "The estimated time that sampling took from the targets."),
	VERDICT(only, "Whether no probe was placed, as with `--sample-only`."));
#undef ROW

#define ROW struct tt_time_row
#define STATE(name, state, help) { name, help, OF(ns[TT_STATE_##state]), UNIT(TIME) }
FIELDS(thread_time,
	FIELD(pid, "The process. Pid 0 is a sum of processes that exited."),
	FIELD(tid, "The thread. Tid 0 is a sum of the threads that have no row of their own."),
	FIELD(name, "The thread's name."),
	STATE("running_ns", RUNNING, "It ran on a CPU, or spun on one."),
	STATE("runnable_ns", RUNNABLE, "It waited for a CPU."),
	STATE("throttled_ns", THROTTLED, "Its cgroup had used up its quota."),
	STATE("gil_ns", GIL, "It waited for Python's lock."),
	STATE("sync_ns", SYNC, "It slept in a wait for a device or a collective."),
	STATE("blocked_ns", BLOCKED, "Any other sleep."),
	TIME(idle_ns, "The part of `blocked_ns` in which it had nothing to do.",
	     .domains = DOMAIN(SAMPLES)),
	COUNT(threads, "How many threads the row stands for."),
	FIELD(start_ns, "When the thread was first seen."),
	FIELD(end_ns, "When it was last seen."),
	FIELD(exited, "Whether it has ended."));
#undef ROW

#define ROW struct tt_hotspot_row
#define ERROR(of) TIME(error_ns, "At least 95 times in 100, the truth is this near to `" of "`.", \
	.flags = TT_HIGHEST | TT_OR_ZERO)
FIELDS(hotspot,
	PID,
	{ "state", "What the threads did.", ONE_OF(state, .names = tt_state_names) },
	TIME(ns, "This stack's part of the time in that state."),
	COUNT(samples, "The samples that found it."),
	ERROR("ns"),
	FIELD(op, "The innermost op in the stack, or `\"\"`."),
	{ "use", "What the stack is doing: an op, a pool thread's share of one, waiting for other "
	  "threads of a pool, a model's code between ops, compiling, waiting for a request, "
	  "or other code.",
	  ONE_OF(use, .names = tt_use_names) },
	{ "spent", "Where this time counts in the answer to where the time went.",
	  COMPUTED(STRING, spent_on), .names = tt_spent_names },
	{ "thread", "Whether its threads call the model, help with its ops in a pool, or do "
	  "neither.", ONE_OF(thread, NAMES("other", "model", "pool")) },
	FIELD(folded, "True if small rows were summed in this one, whose stack then lacks frames. "
	      "Else absent.", IF(folded)),
	STACK);
#undef ROW

#define ROW struct tt_sampled_op_row
FIELDS(sampled_op,
	FIELD(name, "The runtime's name for the op."),
	TIME(self_ns, "The time in which it was the innermost op of the thread that called it, "
	     "without waits for a CPU, the GIL or a device."),
	COUNT(samples, "The samples that found that."),
	ERROR("self_ns"),
	TIME(spin_ns, "The part of `self_ns` in which it waited for the threads of its pool."),
	TIME(cpu_wait_ns, "Time in the op that was lost to waiting for a CPU, or to a quota. It is "
	     "not part of `self_ns`."),
	TIME(gil_ns, "The same for waiting for the GIL."));
#undef ROW

#define ROW struct tt_cpu_row
FIELDS(cpu,
	PID,
	COUNT(cpus, "The CPUs that its threads may run on.", .flags = TT_LOWEST),
	COUNT(quota_cpus, "The quota of its cgroup, in CPUs. Null without one.", IF(quota_cpus),
	      .flags = TT_LOWEST | TT_OR_NULL),
	COUNT(periods, "The periods of that quota in which the cgroup ran.",
	      .flags = TT_HIGHEST | TT_OR_ZERO),
	COUNT(throttled_periods, "Those in which it used the quota up.",
	      .flags = TT_HIGHEST | TT_OR_ZERO),
	TIME(throttled_ns, "How long the cgroup was throttled, summed over CPUs.",
	     .flags = TT_HIGHEST | TT_OR_ZERO));
#undef ROW

#define ROW struct tt_kernel_row
FIELDS(kernel,
	FIELD(name, "The demangled name, or `(unnamed)` if it was never seen."),
	COUNT(count, "Launches.", PART_OF(ENQUEUE_BEGINS)),
	TIME(total_ns, "The time of the timed ones.", PART_OF(KERNEL), .flags = TT_TIMED),
	COUNT(timed, "Those that the device has timed.", PART_OF(KERNEL)),
	FIELD(guessed, "Whether the name was read from a driver's private structure."));
#undef ROW

#define ROW struct tt_copy_row
FIELDS(copy,
	{ "direction", "From host or device, to host or device.",
	  ONE_OF(direction, NAMED_BY(tt_direction_name, TT_DIRECTION_COUNT)) },
	COUNT(count, "Copies."),
	BYTES(bytes, "The size of all but the unsized ones.", .flags = TT_SIZED),
	COUNT(unsized, "Those whose size is not known."),
	COUNT(timed, "Those whose time is known.", PART_OF(MEMCPY)),
	TIME(total_ns, "The time of the timed ones.", PART_OF(MEMCPY), .flags = TT_TIMED));
#undef ROW

#define ROW struct tt_stream_row
FIELDS(stream,
	PID,
	{ "stream", "`default`, `thread TID`, its handle, or `(other)` for the sums of retired "
	  "streams.", COMPUTED(STRING, stream_name) },
	FIELD(device, "Null if it is not known.", .compute = unless_negative, .flags = TT_OR_NULL),
	COUNT(begins, "Work items that were submitted to it.", PART_OF(ENQUEUE_BEGINS)),
	COUNT(ends, "Those that were seen to complete.", PART_OF(ENQUEUE_ENDS)),
	COUNT(syncs, "Times that the host waited for it.", PART_OF(HOST_SYNCS)),
	COUNT(waits, "Times that it was ordered behind another.", PART_OF(WAITS)),
	TIME(device_ns, "The time of its work, where the device names the stream.",
	     PART_OF(KERNEL), .domains = DOMAIN(STREAM_TIMES)));
#undef ROW

#define ROW struct tt_live_row
FIELDS(live,
	PID, TIER, PLACE,
	COUNT(allocs, "Blocks."),
	BYTES(bytes, "Their summed sizes."),
	FIELD(op, OP_HELP),
	BYTES(least_bytes, "The size of the smallest.", .flags = TT_LOWEST),
	BYTES(most_bytes, "The size of the largest.", .flags = TT_HIGHEST),
	TIME(oldest_age_ns, "The age of the oldest. An age ends with the block's own capture or "
	     "process.", .flags = TT_HIGHEST | TT_OR_ZERO),
	TIME(newest_age_ns, "The age of the newest.", .flags = TT_LOWEST),
	STACK);
#undef ROW

#define ROW struct tt_sync_row
FIELDS(host_sync,
	PID,
	COUNT(count, "Times that the host waited for a device."),
	TIME(blocked_ns, "Time that the host spent in those waits.", .domains = DOMAIN(SYNC_TIMES),
	     .metric = "host_sync_seconds_total"),
	FIELD(op, OP_HELP),
	STACK);
#undef ROW

#define ROW struct tt_stall_row
FIELDS(stall,
	PID, TID,
	{ "kind", "A gap lies between two spans of a thread, a step took at least twice the median "
	  "of its kind so far, or more if it had more tokens, and a pause lies inside a span.",
	  ONE_OF(kind, .names = tt_stall_kind_names) },
	{ "edge", "A gap may also lie between a process's spans and the start of the watch on it, "
	  "the end of a capture, both, or its exit. Other rows have `\"\"`.",
	  ONE_OF(edge, NAMES("", "start", "end", "both", "exit")) },
	START, END,
	{ "cause", "What explains at least half of it. Throttling is sampled, and can be too high. "
	  "What is unknown may be idle time.", ONE_OF(cause, .names = tt_cause_names) },
	FIELD(name, "The name of the pause that is the cause. The stack is where that began."),
	TIME(cause_ns, "How much of it the cause explains.",
	     .unlisted = "unlisted_stalls.cause_ns"),
	STACK,
	ROW_COUNT(.unlisted = "unlisted_stalls.count"));
#undef ROW

#define ROW struct tt_unlisted_stalls
FIELDS(unlisted_stalls, COUNT(count, "Stalls."), TIME(cause_ns, "The sum of their `cause_ns`."));
#undef ROW

#define ROW struct tt_wait_row
FIELDS(open_wait,
	PID, TID,
	{ "kind", "A sync, or an enqueue that blocks.", ONE_OF(enqueue, NAMES("sync", "enqueue")) },
	START,
	{ "blocked_ns", "How long it had lasted.", OF(start_ns), .compute = age, UNIT(TIME),
	  .flags = TT_HIGHEST | TT_OR_ZERO },
	{ "device_work", "What was seen of the work that the device was given before the wait.",
	  ONE_OF(progress, .names = tt_device_progress_names) },
	FIELD(op, OP_HELP),
	STACK, ROW_COUNT());
#undef ROW

#define ROW struct tt_thread_row
FIELDS(thread,
	PID, TID,
	FIELD(name, "The thread's name."),
	FIELD(state, "Its state, as the kernel has it."),
	{ "activity", "What it is doing.", ONE_OF(activity, NAMES("locked", "idle", "contending",
	  "blocked", "busy", "waiting", "stopped")) },
	FIELD(system_call, "The system call that it is in, or `\"\"`."),
	{ "wchan", "Where it sleeps in the kernel.", OF(channel) },
	FIELD(sync, "The sync or enqueue in its stack, or `\"\"`."),
	TIME(silent_ns, "How long its process has made no probed call.",
	     .flags = TT_HIGHEST | TT_OR_ZERO),
	STACK, ROW_COUNT());
#undef ROW

#define ROW struct tt_memory_row
FIELDS(memory,
	PID, TIER, PLACE,
	COUNT(allocations, "Allocations seen. They are this row's part of the tier's total.",
	      PART_OF(ALLOCATIONS), .metric = "allocations_total"),
	COUNT(frees, "Frees seen. A free belongs to its block's row. If the block was not seen, it "
	      "has the memory that the pack gives the free, and a device only if the call names "
	      "one.", PART_OF(FREES), .metric = "frees_total"),
	BYTES(allocated_bytes, "The size of the allocations seen.", PART_OF(ALLOCATIONS),
	      .metric = "allocated_bytes_total"),
	COUNT(live_allocs, "Those of them that were live at the end.", PART_OF(REQUEST_PAIRING)),
	BYTES(live_bytes, "The size of those.", PART_OF(REQUEST_PAIRING)),
	BYTES(peak_bytes, "The most that was live at once, of the blocks allocated in the window.",
	      PART_OF(REQUEST_PAIRING), .flags = TT_HIGHEST));
#undef ROW

#define ROW struct tt_allocator_row
FIELDS(allocator,
	PID, PLACE,
	{ "allocated_bytes", "What the allocator had handed out when last seen, by its own count.",
	  OF(allocated.bytes), IF(allocated.known), UNIT(BYTES), .flags = TT_OR_NULL,
	  .metric = "allocator_used_bytes" },
	{ "reserved_bytes", "What the allocator's pool held when last seen, by its own count.",
	  OF(reserved.bytes), IF(reserved.known), UNIT(BYTES), .flags = TT_OR_NULL,
	  .metric = "allocator_reserved_bytes" },
	{ "peak_allocated_bytes", "The highest `allocated_bytes` seen.", OF(allocated.peak_bytes),
	  IF(allocated.known), UNIT(BYTES), .flags = TT_OR_NULL | TT_HIGHEST },
	{ "peak_reserved_bytes", "The highest `reserved_bytes` seen.", OF(reserved.peak_bytes),
	  IF(reserved.known), UNIT(BYTES), .flags = TT_OR_NULL | TT_HIGHEST });
#undef ROW

#define ROW struct tt_ledger_line
FIELDS(ledger_line,
	{ "absolute", "True for RSS, and where the allocator gives totals, which start at its "
	  "first report. Other lines are relative to the attach: they start at 0, and are null "
	  "after a budget's pause.", COMPUTED(BOOL, absolute_line) },
	{ "start_bytes", "At the start.", OF(start), UNIT(BYTES), .domains = DOMAIN(GROWTH) },
	{ "peak_bytes", "The highest. For `rss`, `anonymous` and `outside`, the highest sample.",
	  OF(peak), UNIT(BYTES), .domains = DOMAIN(GROWTH), .flags = TT_HIGHEST },
	{ "end_bytes", "At the end.", OF(end), UNIT(BYTES) },
	{ "bytes_per_second", "A least-squares slope. The text leaves it out under a second.",
	  OF(slope), UNIT(BYTES), .domains = DOMAIN(GROWTH) },
	COUNT(unsized_frees, "Frees of older blocks, which a relative line cannot subtract.",
	      .compute = zero_if_absolute, .domains = DOMAIN(GROWTH)));
#undef ROW

#define ROW struct tt_ledger_row
#define LINE(line) STRUCT(lines[TT_LINE_##line], ledger_line), .compute = known_line,       \
	.flags = TT_OR_NULL
FIELDS(ledger,
	PID, PLACE,
	FIELD(start_ns, "The time of the first sample."),
	FIELD(end_ns, "The time of the last."),
	BYTES(limit_bytes, "The lowest memory limit of the process's cgroups. Those above its own "
	      "count too. It is on the row of host memory, and null if none is seen.",
	      IF(limit_bytes), .flags = TT_OR_NULL | TT_LOWEST, .metric = "memory_limit_bytes"),
	GROUP(outlook, tt_outlook_fields),
	{ "tensors", "Held by the request tier.", LINE(TENSORS), PART_OF(REQUEST_PAIRING),
	  .domains = DOMAIN(GROWTH) },
	{ "pool", "Reserved by the runtime's segments. libc's mappings are no pool, and where they "
	  "are probed, host memory has none. Nor is a pool known that neither changed nor gave its "
	  "totals.", LINE(POOL), PART_OF(SEGMENT_PAIRING), .domains = DOMAIN(GROWTH) },
	{ "rss", "All that is resident, by the kernel's count.", LINE(RSS) },
	{ "anonymous", "The part of it that no file or shared memory backs. Breakpoints copy the "
	  "pages that they are in, which makes those anonymous. That is over before the first "
	  "sample, except for libraries that are loaded later.", LINE(ANONYMOUS) },
	{ "shared", "The part of `rss` that is shared memory, or files of a tmpfs.", LINE(SHARED) },
	{ "outside", "The growth of `anonymous`, less that of the pool or the tensors, whichever "
	  "is larger. It is negative while they have pages that are shared, or were never "
	  "touched. It needs one of the two to be probed.", LINE(OUTSIDE),
	  PART_OF(REQUEST_PAIRING), .domains = DOMAIN(GROWTH) },
	{ "heap", "Live blocks from malloc and its kin, other than tensors. It needs `--heap`.",
	  LINE(HEAP), .domains = DOMAIN(GROWTH) | DOMAIN(HEAP) },
	{ "malloc", "The same with the tensors, and with malloc's headers and rounding. Older "
	  "blocks that were freed are subtracted where the allocator shows their size.",
	  LINE(MALLOC), .domains = DOMAIN(GROWTH) | DOMAIN(HEAP) });
#undef ROW

#define ROW struct tt_call_row
FIELDS(call, FIELD(time_ns, "When."), TID, FIELD(op, OP_HELP), STACK);
#undef ROW

#define ROW struct tt_double_free_row
#define CALL(member, help) OBJECT(member, call, help, IF(member.time_ns), .flags = TT_OR_NULL)
FIELDS(double_free,
	PID, TIER, PLACE,
	{ "id", "The block's address or handle.", AT(id), .type = TT_TYPE_HEX },
	CALL(allocated, "The allocation. Null if it was not seen."),
	CALL(freed, "The first free."),
	CALL(freed_again, "The second."));
#undef ROW

#define ROW struct tt_failed_row
FIELDS(failure,
	PID, TIER, PLACE,
	COUNT(count, "Allocations seen to fail.", .metric = "failed_allocations_total"),
	BYTES(largest_bytes, "The size of the largest, or 0 if that is not known.",
	      .flags = TT_HIGHEST | TT_ZERO_UNKNOWN),
	FIELD(op, "The op in which the largest failed. The stack is that of the largest too."),
	STACK);
#undef ROW

#define ROW struct tt_blind_row
FIELDS(blind_interval, PID, START, END, FIELD(reason, "What was not probed."),
	ROW_COUNT(.unlisted = "past_limits.unlisted_blind_intervals"));
#undef ROW

#define ROW struct tt_gap_row
FIELDS(gap,
	PID,
	FIELD(reason, "Which function, and what stood in the way."),
	{ "events", "The events that it stands for, as packs name them.", AT(events),
	  .type = TT_TYPE_CHOICES, NAMED_BY(tt_event_name, TT_EVENT_COUNT) },
	ROW_COUNT(.unlisted = "past_limits.unlisted_gaps"));
#undef ROW

const struct tt_finding_kind tt_finding_kinds[] = {
	{ .name = "double_free" },
	{ .name = "failed_allocation" },
	{ "stuck_wait", DOMAIN(SYNC_TIMES) | DOMAIN(THREADS), .needs_device = true },
	{ "deadlock", .domains = DOMAIN(THREADS) },
	{ "skipped_collective", .domains = DOMAIN(SAMPLES) },
	{ "hung_thread", .domains = DOMAIN(SAMPLES) },
	{ "autograd_graph", .domains = DOMAIN(GROWTH) },
	{ "site_growth", .domains = DOMAIN(GROWTH) },
	{ "pool_growth", .domains = DOMAIN(GROWTH) },
	{ "heap_growth", DOMAIN(GROWTH) | DOMAIN(HEAP), .needs_heap = true },
	{ "python_growth", DOMAIN(GROWTH) | DOMAIN(HEAP) | DOMAIN(MAPPINGS), .needs_heap = true },
	{ "mapping_growth", DOMAIN(GROWTH) | DOMAIN(MAPPINGS), .needs_heap = true },
	{ "heap_retention", DOMAIN(GROWTH) | DOMAIN(HEAP), .needs_heap = true },
	{ "outside_growth", .domains = DOMAIN(GROWTH) },
	{ .name = "process_growth" },
	{ "throttled", .domains = DOMAIN(TIME) },
	{ "oversubscribed", .domains = DOMAIN(TIME) },
	{ "cpu_starved", .domains = DOMAIN(TIME) },
	{ "recompilation", .domains = DOMAIN(COMPILATIONS) },
	{ "stalls", .domains = DOMAIN(STALL_CAUSES) },
	{ "gil_contention", .domains = DOMAIN(SAMPLES) },
	{ "blocked_event_loop", .domains = DOMAIN(SAMPLES) },
	{ "slow_op", .domains = DOMAIN(SAMPLES) },
	{ "outside_model", .domains = DOMAIN(SAMPLES) },
	{ "blocking_syncs", DOMAIN(SYNC_TIMES), .needs_device = true },
	{ 0 },
};

#define ROW struct tt_finding_row
FIELDS(finding,
	FIELD(kind, "The kind of trouble.",
	      NAMED_BY(finding_kind_name, TT_ARRAY_SIZE(tt_finding_kinds) - 1)),
	FIELD(message, "What was found, with its evidence."),
	PID,
	FIELD(advice, "What to do next."),
	FIELD(command, "The command that the advice ends with. Absent if there is none.", IF(command)),
	STACK, ROW_COUNT());
#undef ROW

#define ROW struct tt_check_row
FIELDS(check,
	FIELD(kind, "The kind of finding."),
	{ "checked", "Whether it was looked for.", COMPUTED(BOOL, checked) },
	{ "reason", "Why not, or `\"\"`.", OF(unseen) });
#undef ROW

FIELDS(only_count, ROW_COUNT());

#define ROW struct tt_report
const struct tt_schema_field tt_report_sections[] = {
	{ "format_version", "It is 1.", COMPUTED(UNSIGNED, format_version) },
	FIELD(incomplete, "Why and where the trace file ends early. Absent if it is whole.",
	      IF(incomplete)),
	OBJECT(summary, summary, "The totals of all traced processes.", .flags = TT_MULTILINE),
	OBJECT(coverage, coverage, "How far the summary can be trusted. Each of its fields is a key "
	       "here, but for the two verdicts, which have the coverage of their pairing.",
	       .flags = TT_MULTILINE),
	OBJECT(domains, domains, "What the tables may have missed beyond their totals. A report "
	       "that was saved without it gets it from its other keys when it is read.",
	       IF(domains), .flags = TT_MULTILINE),
	OBJECT(quality, quality, "How well the tracing went, and what it cost.",
	       .flags = TT_MULTILINE),
	OBJECT(past_limits, past_limits, "Counts of what went past a limit. Absent if all are 0.",
	       IF(past_limits), .flags = TT_MULTILINE | TT_OPTIONAL),
	OBJECT(command, outcome, "How the launched command ended. Absent with `-p`, or if it still "
	       "runs.", IF(command.ended)),
	OBJECT(recorder, recorder, "The flight recorder. Absent without `--last`.",
	       IF(recorder.last_ns), .flags = TT_MULTILINE),
	OBJECT(budget, budget, "What the overhead budget left unseen. Absent without "
	       "`--max-overhead`.", IF(budget.allowed), .flags = TT_MULTILINE),
	LIST(captures, capture, "The windows. Under a budget, each slice between pauses is one."),
	FIELD(capturing, "True if a capture was still open, as at a session's `save`, and else "
	      "absent. `live`, `open_waits` and `threads` lack that capture.", IF(capturing)),
	LIST(marks, mark, "The moments that a session has named."),
	LIST(processes, process, "The traced processes.", .keys = { "name" },
	     .flags = TT_MULTILINE | TT_EXPECTED),
	FIELD(unlisted_processes, "How many descendants exited unprobed: too soon, or with no "
	      "runtime. They have no row in `processes`. Absent if none did.",
	      IF(unlisted_processes), .members = only_count, .flags = TT_OPTIONAL),
	LIST(steps, tt_step_fields, "Whole runs of a model that succeeded, by process and pack.",
	     .keys = { "pack" }, .domains = DOMAIN(STEPS), .flags = TT_UNRATED | TT_EXPECTED),
	LIST(phases, tt_phase_fields, "The same by the module that was called and by phase, most "
	     "time first.", .keys = { "phase", "name" }, .domains = DOMAIN(STEPS),
	     .flags = TT_UNRATED | TT_EXPECTED),
	LIST(tokens, tt_token_fields, "Tokens by process and pack, and their rates by wall time.",
	     .keys = { "pack" }, .domains = DOMAIN(TOKENS), .flags = TT_UNRATED | TT_EXPECTED),
	LIST(slow_steps, tt_slow_step_fields, "Up to 5 of the slowest steps of each row of "
	     "`phases`, by most time over a usual one.", .keys = { "phase", "name" },
	     .domains = DOMAIN(STEPS), .flags = TT_UNRATED),
	LIST(graphs, tt_graph_fields, "Graphs by backend.", .keys = { "backend" }, PART_OF(ENQUEUE_BEGINS),
	     .flags = TT_UNRATED),
	{ "op_choice", "Which ops were probed.", .type = TT_TYPE_OBJECT, .members = op_choice },
	LIST(ops, tt_op_fields, "Ops by name, most self time first.", .keys = { "name" }, PART_OF(OP_SELF),
	     .flags = TT_OF_OPS),
	LIST(nodes, tt_node_fields, "Ops by their node, where the runtime has one.", .keys = { "name" },
	     PART_OF(OP_SELF), .domains = DOMAIN(NODES), .flags = TT_UNRATED | TT_OF_NODES),
	LIST(layers, tt_layer_fields, "Layers by class, most self time first.", .keys = { "name" },
	     .domains = DOMAIN(LAYERS), .flags = TT_UNRATED),
	LIST(layer_ops, tt_layer_op_fields, "Ops by the innermost layer around them, most self time "
	     "first.", .keys = { "layer", "op" }, PART_OF(OP_SELF), .domains = DOMAIN(LAYERS),
	     .flags = TT_UNRATED),
	LIST(op_lines, tt_op_line_fields, "Ops by the Python line that called them, most self time "
	     "first.", .keys = { "op", "line" }, .domains = DOMAIN(OP_LINES), .flags = TT_UNRATED),
	LIST(labels, tt_label_fields, "The program's own ranges by name, most time first.",
	     .keys = { "name" }, .domains = DOMAIN(LABELS)),
	LIST(shapes, tt_shape_fields, "Ops by their inputs, most self time first. It needs "
	     "`--shapes`.", .keys = { "op" }, PART_OF(OP_SELF), .domains = DOMAIN(SHAPES)),
	LIST(compilations, tt_compilation_fields, "The time spent compiling, by process and function.",
	     .keys = { "function" }, .domains = DOMAIN(COMPILATIONS)),
	LIST(collectives, tt_collective_fields, "Collectives by process and name.",
	     .keys = { "name" }, .domains = DOMAIN(COLLECTIVES)),
	LIST(ranks, tt_rank_fields, "Which rank the others wait for, by process and group.",
	     .keys = { "group" }, .domains = DOMAIN(RANKS)),
	LIST(open_collectives, tt_open_collective_fields, "Collectives that had not ended when the "
	     "last capture did.", .keys = { "name" }, .domains = DOMAIN(COLLECTIVES)),
	OBJECT(sampling, sampling, "How the samples were taken. Absent if none were to be.",
	       IF(sampling.period_ns), .flags = TT_MULTILINE | TT_SAMPLED),
	LIST(time, thread_time, "Where the time of each thread went, by process and then the "
	     "busiest first. The six states add up to the part of the window in which it lived.",
	     .keys = { "name" }, .domains = DOMAIN(TIME), .flags = TT_SAMPLED),
	LIST(hotspots, hotspot, "The same time by stack, most first. The rows of a process and a "
	     "state add up to the time of its threads in that state. Time that no sample fell in "
	     "has an empty stack.", .keys = { "state", "op" }, .domains = DOMAIN(SAMPLES),
	     .flags = TT_SAMPLED),
	LIST(sampled_ops, sampled_op, "Ops as samples found them, most self time first.",
	     .keys = { "name" }, .domains = DOMAIN(SAMPLES), .flags = TT_SAMPLED | TT_UNRATED),
	LIST(cpus, cpu, "The CPUs that each process may use, and what its cgroup counted while it "
	     "was sampled.", .domains = DOMAIN(TIME), .flags = TT_SAMPLED | TT_UNRATED),
	LIST(kernels, kernel, "Kernels by name, most time first.", .keys = { "name" },
	     .domains = DOMAIN(KERNELS), .flags = TT_IN_GRAPHS),
	LIST(copies, copy, "Copies by direction.", .keys = { "direction" }, PART_OF(ENQUEUE_BEGINS),
	     .domains = DOMAIN(COPIES)),
	LIST(streams, stream, "The streams of devices.", .keys = { "stream" },
	     .domains = DOMAIN(PROCESSES)),
	LIST(live, live, "Blocks that were live at the end, most bytes first. They are grouped by "
	     "process, tier, memory and device, and by the op and site that allocated them.",
	     .keys = { "tier", "op" }, PART_OF(REQUEST_PAIRING), .domains = DOMAIN(LIVE_REQUESTS)),
	LIST(autograd, tt_autograd_fields, "Of the live tensors, those that graphs for a backward "
	     "pass hold, by process and place. The stack is that of the call that built most.",
	     .keys = { "memory" }, .domains = DOMAIN(AUTOGRAD)),
	LIST(syncs, host_sync, "Host syncs by process, and by the op and site around them.",
	     .keys = { "op" }, PART_OF(HOST_SYNCS)),
	LIST(stalls, stall, "Gaps, slow steps and pauses of 20 ms or more, longest first.",
	     PART_OF(WALLCLOCK), .domains = DOMAIN(STALLS)),
	OBJECT(unlisted_stalls, unlisted_stalls, "The stalls past the limit. Absent if none are.",
	       IF(unlisted_stalls.count), .flags = TT_OPTIONAL),
	LIST(open_waits, open_wait, "Syncs and blocking enqueues that were open when the last "
	     "capture ended, oldest first.", PART_OF(HOST_SYNCS),
	     .domains = DOMAIN(SYNC_TIMES) | DOMAIN(OPEN_WAITS)),
	LIST(threads, thread, "Where each thread of a silent process stood, read without stopping "
	     "it. A process is silent if it has a runtime, and made no probed call in the last "
	     "capture or in its last second.", .domains = DOMAIN(THREADS)),
	LIST(memory, memory, "Allocations by process, tier, memory and device, in that order. "
	     "Where the tier's pairing is unavailable, the last three figures are 0.",
	     .keys = { "tier", "memory" }),
	LIST(allocators, allocator, "What allocators say of themselves, blocks from before the "
	     "window included. A figure that was never given is null.", .keys = { "memory" },
	     PART_OF(ALLOCATIONS), .domains = DOMAIN(PROCESSES), .flags = TT_UNRATED,
	     .no_row = "no allocator gave its totals for this memory"),
	LIST(ledger, ledger, "Where a process's memory is, by process, memory and device. It "
	     "covers the last capture since the last `exec`, or under a budget all slices and "
	     "pauses. It is sampled about five times a second. An unknown line is null.",
	     .keys = { "memory" }, .domains = DOMAIN(LEDGER), .flags = TT_MULTILINE | TT_UNRATED,
	     .no_row = "the ledger has no row for this memory"),
	LIST(resident, tt_resident_fields, "What each process held in memory, by kind and name, "
	     "most bytes first. It needs no probe.", .keys = { "kind", "name" },
	     .domains = DOMAIN(RESIDENT), .flags = TT_SAMPLED | TT_UNRATED),
	LIST(resident_readings, tt_resident_reading_fields, "When the rows of `resident` were read, "
	     "by process, and what the kernel and the cgroup counted then.",
	     .domains = DOMAIN(RESIDENT), .flags = TT_MULTILINE | TT_SAMPLED | TT_UNRATED),
	OBJECT(resident_total, tt_resident_total_fields, "The same for all processes together. "
	       "Absent if none was read.", IF(resident_total.end_bytes),
	       .domains = DOMAIN(RESIDENT), .flags = TT_MULTILINE | TT_SAMPLED),
	LIST(heaps, tt_heap_totals_fields, "The heap of each process. It needs `--heap`.",
	     .keys = { "allocator" }, .domains = DOMAIN(HEAP), .flags = TT_UNRATED),
	LIST(heap, tt_heap_fields, "Blocks from malloc and its kin that were live at the end, "
	     "other than tensors, by process and site, most bytes first. It needs `--heap`.",
	     .domains = DOMAIN(HEAP)),
	LIST(mappings, tt_mapping_fields, "Memory that was mapped in the window and still is at "
	     "its end, by process and site, most bytes first. It needs `--heap`.",
	     .keys = { "kind", "mapper" }, .domains = DOMAIN(MAPPINGS)),
	LIST(mapping_totals, tt_mapping_totals_fields, "The processes whose mappings were followed.",
	     .domains = DOMAIN(MAPPINGS)),
	LIST(python_types, tt_python_type_fields, "The objects in the arenas that Python mapped in "
	     "the window, by type, most bytes first. They are estimated from a sample.",
	     .keys = { "name" }, .domains = DOMAIN(MAPPINGS), .flags = TT_UNRATED),
	LIST(python_holders, tt_python_holder_fields, "The sites whose heap blocks, such as a list's "
	     "array, point into those arenas. They are estimated likewise.",
	     .domains = DOMAIN(MAPPINGS), .flags = TT_UNRATED),
	LIST(double_frees, double_free, "Blocks that were proved to be freed twice.",
	     .flags = TT_MULTILINE),
	LIST(failed_allocations, failure, "Allocations that failed.", .keys = { "tier", "memory" },
	     PART_OF(ALLOCATIONS)),
	LIST(blind_intervals, blind_interval,
	     "Times when a process ran code that was not probed yet."),
	LIST(gaps, gap, "Functions that a pack names, and that were missing or could not be probed "
	     "in full."),
	STRINGS(stack_notes, "What limited the stacks, a sentence each. It may be an interpreter "
		"that is not known, a file that could not be read, or a limit.",
		.members = only_count),
	LIST(findings, finding, "What looks wrong, worst first.", .keys = { "kind" }),
	LIST(checks, check, "Whether each kind of finding was looked for."),
	{ 0 },
};
#undef ROW
/* clang-format on */
