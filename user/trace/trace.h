/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * A trace is a stream of items: the kernel's records, and before them whatever explains them.
 * Each item is a plain struct, some with text. Trace files hold these enums' numbers, so they are
 * append-only; a new item or member also needs its line in members.c.
 */
#pragma once

#include "arch/arithmetic.h"
#include "packs/formula.h"
#include "packs/probe_spec.h"
#include "tensortap.h"
#include "trace/mapping_items.h"
#include "trace/resident_items.h"
#include "trace/sample_items.h"

enum tt_item_type {
	TT_ITEM_RECORD, /* struct tt_record */
	TT_ITEM_PROBE_SPEC,
	TT_ITEM_HOOK,	   /* text: the op's name, where the plan knows it */
	TT_ITEM_HIDDEN_OP, /* text: a pattern for names that do not count as ops */
	TT_ITEM_PROCESS,   /* text: its name; may come again, with a new name */
	TT_ITEM_PROCESS_END,
	TT_ITEM_PACK,	       /* text: the name of a pack that traces this process */
	TT_ITEM_PROBE_STATUS,  /* text: the reason */
	TT_ITEM_COVERAGE_NOTE, /* text: the reason */
	TT_ITEM_BLIND,	       /* text: the reason */
	TT_ITEM_CAPTURE_BEGIN,
	TT_ITEM_CAPTURE_END,
	TT_ITEM_COMMAND_END,
	TT_ITEM_PROBED_UNTIL,
	TT_ITEM_HELPER_END, /* TT_ITEM_PROCESS_END, of a descendant that may go unlisted */
	TT_ITEM_WINDOW_SHUT,
	TT_ITEM_SILENT_COLLECTOR, /* struct tt_process_item: it never answered in this capture */
	TT_ITEM_TABLE_ENTRY,	  /* text: the name */
	TT_ITEM_MARK,		  /* text: its name */
	TT_ITEM_FRAME,		  /* text: its function, a newline, its file */
	TT_ITEM_RECORD_STACK,
	/* text, a line each: its name, system call, place in the kernel, and who started it */
	TT_ITEM_THREAD_DUMP,
	TT_ITEM_SYNC_NAME, /* text: a pattern for functions that may wait for a device */
	TT_ITEM_RSS,
	TT_ITEM_THROTTLING,
	TT_ITEM_FLIGHT_RECORDING,
	TT_ITEM_TRIGGER,
	TT_ITEM_COST,
	TT_ITEM_LEVEL,
	TT_ITEM_STACK_NOTE,  /* text: what limits the stacks */
	TT_ITEM_DOUBLE_FREE, /* text: the allocation's op, a newline, the first free's */
	TT_ITEM_OPEN_WAIT,   /* text: its op */
	TT_ITEM_OP_SELECTION,
	TT_ITEM_SAMPLING,
	TT_ITEM_SAMPLING_NOTE, /* text: why some or all samples of this process are missing */
	TT_ITEM_SAMPLE,	       /* text: the innermost op in its stack, if any */
	TT_ITEM_THREAD_TIME,   /* text: the thread's name */
	TT_ITEM_CPU_LIMIT,
	TT_ITEM_MODULE, /* text: its build id in hex, a newline, its path */
	TT_ITEM_RESIDENT,
	TT_ITEM_RESIDENT_ROW, /* text: its name */
	TT_ITEM_RESIDENT_TOTAL,
	TT_ITEM_MAPPER_NAME, /* text: that name */
	TT_ITEM_AREA,
	TT_ITEM_MAPPING_SAMPLE, /* text: the file of one of the mappings */
	TT_ITEM_PYTHON_OBJECTS, /* text: their type */
	TT_ITEM_FORMULA,	/* text: a pattern for the names of ops */
	TT_ITEM_PROCESSOR,	/* struct tt_arithmetic */
	TT_ITEM_PEER,
	TT_ITEM_TYPE_COUNT
};

struct tt_probe_spec_item {
	uint64_t number;
	struct tt_probe_spec spec;
};

struct tt_hook_item {
	uint32_t site;
	uint32_t emulated;
	struct tt_hook hook;
};

struct tt_hidden_op_item {
	uint32_t pack;
};

struct tt_formula_item {
	uint32_t pack;
	struct tt_formula formula;
};

/* What the user chose to probe. */
struct tt_op_selection_item {
	uint32_t ops;	 /* enum tt_ops */
	uint32_t shapes; /* whether the inputs of all of them are read */
};

/* Processes are numbered from 1, and a number is never used again, as a pid may be. */
struct tt_process_item {
	uint32_t process;
	uint32_t pid;
};

/* What a key that this spec reads stands for in this process. */
struct tt_table_entry_item {
	uint64_t key;
	uint32_t process;
	uint32_t spec;
};

enum tt_probe_status {
	TT_PROBE_STATUS_PROBED,
	TT_PROBE_STATUS_MISSING,       /* no loaded module has a function that the pack needs */
	TT_PROBE_STATUS_FOUND,	       /* it is no longer missing */
	TT_PROBE_STATUS_FLAWED,	       /* some of its calls, or parts of them, go unseen */
	TT_PROBE_STATUS_UNFOLLOWED,    /* the function that it tail-jumps to has no exit hooks */
	TT_PROBE_STATUS_RETURN_PROBED, /* in version 1: a call in flight at the attach returns
					  unseen */
	TT_PROBE_STATUS_UNTIMED, /* all its calls are seen, but not the time that some take after a
				    jump */
	TT_PROBE_STATUS_WITHDRAWN, /* no hit of an op, or else of any other, counts until one is
				      probed */
	TT_PROBE_STATUS_COUNT
};

/* How well one spec is probed in one process. */
struct tt_probe_status_item {
	uint32_t process;
	uint32_t spec;
	uint32_t status;
};

/* With TT_UNAVAILABLE, this only explains a field that nothing feeds. */
struct tt_coverage_note_item {
	uint32_t process;
	uint32_t fields; /* bits of enum tt_field */
	uint32_t status;
};

/* The process ran without some of its probes. Comes before the first record of those probes. */
struct tt_blind_item {
	uint64_t start, end;
	uint32_t process;
	uint32_t fields;
};

/* Each change before @time has its probes by now, or its blind interval. */
struct tt_probed_until_item {
	uint64_t time;
};

struct tt_capture_begin_item {
	uint64_t time;
	uint32_t emulated_hit_ns, stepped_hit_ns;
	/*
	 * Both on top, for a thread that has run that long since its last hit: the kernel's path
	 * has left the core's first cache, and then the others.
	 */
	uint32_t cool_hit_ns, cool_after_ns;
	uint32_t cold_hit_ns, cold_after_ns;
};

/* Tells when the capture ends, ahead of the last records of collectors. */
struct tt_window_shut_item {
	uint64_t time;
};

struct tt_capture_end_item {
	uint64_t time;
	uint64_t losses, skipped_stacks; /* in all captures so far */
};

/* Where a thread of a silent process was, as the capture ended. */
struct tt_thread_dump_item {
	uint32_t process;
	uint32_t tid;
	uint32_t state;	  /* the kernel's letter */
	uint32_t stack;	  /* 0 for none */
	uint64_t since;	  /* the process has been silent from then on, or longer */
	uint64_t cut;	  /* the stack reaches neither the user's code nor the thread's start */
	uint32_t at_lock; /* it waits, with no timeout, to take a lock of its own process */
	uint32_t holder;  /* the thread that has that lock; 0 if that is not known */
};

/* A reading of the process's cgroup, which counts up. */
struct tt_throttling_item {
	uint64_t time;
	uint64_t throttled_ns;
	uint64_t process;
};

#define TT_MAX_PEERS 256 /* of one process */

/* The two processes have a TCP connection between them. */
struct tt_peer_item {
	uint32_t process, peer;
};

struct tt_sync_name_item {
	uint32_t pack;
};

/* A sample of a process's RSS. The records before it are those that came before @time. */
struct tt_rss_item {
	uint64_t time;
	uint64_t bytes, anonymous_bytes;
	uint64_t limit_bytes; /* of its cgroup; 0 for none */
	uint64_t process;
	uint64_t mapped_bytes; /* private and writable, touched or not */
	uint64_t shared_bytes; /* plus 1, since older traces lack it */
};

struct tt_command_end_item {
	int32_t exit_status;
	int32_t signal; /* 0 if it exited */
};

/* A moment that the user has named, inside a capture or not. */
struct tt_mark_item {
	uint64_t time;
};

enum tt_frame_flag {
	TT_FRAME_PYTHON = TT_BIT(0),
	TT_FRAME_OWN = TT_BIT(1),     /* the user's code */
	TT_FRAME_PACKAGE = TT_BIT(2), /* of an installed Python package that no pack names */
};

/* A stack is the number of its innermost frame, from 1 up. A frame may come again, better named. */
struct tt_frame_item {
	uint32_t number;
	uint32_t caller; /* a lower number; 0 for none */
	uint32_t line;
	uint32_t flags;
	uint32_t role;	  /* enum tt_role */
	uint32_t module;  /* 0 for none */
	uint64_t address; /* the offset in that file at which the frame was first seen */
};

/* The stack of the next record. */
struct tt_record_stack_item {
	uint32_t stack;
};

/* Each text comes once. */
struct tt_stack_note_item {
	uint64_t time; /* when the limit was first met */
};

/* The stream is what a flight recorder had kept. */
struct tt_flight_recording_item {
	uint64_t length;    /* that was asked for */
	uint64_t shortened; /* there was no room for all of it */
};

/* All zeros: it was not seen. */
struct tt_block_event {
	uint64_t time;
	uint32_t tid, stack;
};

/* In a flight recording: the next record ends a double free, whose first may be older than that. */
struct tt_double_free_item {
	uint64_t id;
	uint64_t freed_again;
	uint32_t process, tier;
	struct tt_block_event allocated, freed;
};

/* Ahead of the end of a flight recording: a wait that goes on, and may be older than that. */
struct tt_open_wait_item {
	uint64_t start;
	uint32_t process, tid;
	uint32_t enqueue; /* a blocking one, and not a sync */
	uint32_t stack;
	uint64_t longest_ended_ns; /* of the waits of its process */
};

/* NULL for what is not one of enum tt_trigger. */
static inline const char *tt_trigger_name(uint32_t trigger)
{
	switch (trigger) {
	case TT_TRIGGER_OOM:
		return "oom";
	case TT_TRIGGER_EXIT:
		return "exit";
	case TT_TRIGGER_DOUBLE_FREE:
		return "double-free";
	case TT_TRIGGER_STALL:
		return "stall";
	default:
		return NULL;
	}
}

struct tt_trigger_item {
	uint64_t time;
	uint64_t trigger; /* one of enum tt_trigger */
	uint32_t process, pid;
};

/* What the targets have paid since the last such item, beyond the hits that have a record. */
struct tt_cost_item {
	uint64_t hits;
	uint64_t stacks_ns;
	uint64_t linking_ns; /* of the process that paid most */
};

enum tt_level {
	TT_LEVEL_FULL,
	TT_LEVEL_NO_OPS,
	TT_LEVEL_PAUSED, /* comes before the end of the slice that it ends */
	TT_LEVEL_OVER,	 /* the user has ended the capture */
};

/* How much a budget lets be traced from @time on. */
struct tt_level_item {
	uint64_t time;
	uint32_t level;
	uint32_t allowed; /* the budget, in billionths */
};

/* With its values and its attachment. */
static inline size_t tt_record_size(const struct tt_record *record)
{
	return sizeof(*record) + record->count * sizeof(uint64_t) + record->attached;
}

struct tt_item {
	enum tt_item_type type;
	const void *data;
	size_t size;
	const char *text; /* NULL for none */
};

/* Whatever takes a stream. An item is valid during the call only. */
struct tt_sink {
	int (*put)(void *context, const struct tt_item *item);
	void *context;
};

#define tt_sink_put(sink, item_type, item_data, item_text) \
	(sink)->put((sink)->context,                       \
		    &(struct tt_item){ item_type, item_data, sizeof(*(item_data)), item_text })
