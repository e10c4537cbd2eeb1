/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What the sampler's programs are told, and what they write after a struct tt_record. */
#pragma once

#include "bpf/python_records.h"

#define TT_SAMPLE_RING_SIZE (8 << 20)
#define TT_MAX_STACK_COPY (128 << 10)
#define TT_SAVED_REGISTERS 34 /* no struct pt_regs has more words */

/* A chance of 1, in fixed point. */
#define TT_CERTAIN (1 << 20)

/*
 * A poll asks for no stack of a thread that has been off its CPU for less than this. The poller may
 * have pushed it off itself, or have got the CPU because the thread left.
 */
#define TT_SIGHTING_AGE 2000000

/* A record's "process" names a program: a pid, and the count of execs that led to it. */
#define TT_PROGRAM(pid, execs) ((__u32)(execs) << 22 | (pid))
#define TT_PROGRAM_PID(program) ((program) & ((1 << 22) - 1))

/* What the kernel can tell apart. A stack is needed to tell a sync from another sleep. */
struct tt_times {
	__u64 running, runnable, throttled, gil, blocked;
};

enum tt_absence_flag {
	TT_ABSENCE_PREEMPTED = 1 << 0,
	TT_ABSENCE_GIL = 1 << 1,
	TT_ABSENCE_FUTEX = 1 << 2,
	TT_ABSENCE_TIMED = 1 << 3,
	TT_ABSENCE_OVER = 1 << 4,
	TT_ABSENCE_COPIED = 1 << 5,  /* its stack was copied as it began */
	TT_ABSENCE_SIGHTED = 1 << 6, /* a poll has found it in progress */
	TT_ABSENCE_FOUND = 1 << 7,   /* its beginning was not seen */
	TT_ABSENCE_SHARED = 1 << 8,  /* another process may end its wait on a futex */
};

/* The time from when a thread leaves a CPU until it is on one again. Its stack stands still. */
struct tt_absence {
	__u64 number; /* how often the thread had left a CPU, this time included */
	__u64 futex;
	struct tt_times times; /* so far */
	__u32 flags;
	__u32 chance; /* that it had of being copied as it began, out of TT_CERTAIN */
};

enum tt_occasion {
	TT_AT_TICK,   /* a stack follows */
	TT_AT_SWITCH, /* the stack of the absence that begins may follow */
	TT_AT_POLL,   /* registers follow, if the stack of the absence is to be read from outside */
	TT_AT_EXIT,
	TT_AT_END, /* the last poll of a window */
};

enum tt_reading_flag {
	TT_READING_FORKED = 1 << 0,
	TT_READING_INFERRED = 1 << 1, /* it has left a CPU unseen, since the last poll */
	TT_READING_LOCKED = 1 << 2,   /* a reader of its memory would have had to wait */
};

/* TT_RECORD_READING. It holds running totals, so one that is lost takes no time with it. */
struct tt_reading {
	__u64 id; /* of the thread; unlike a tid, it is never reused and survives an exec */
	__u64 began;
	struct tt_times times;	   /* since it began */
	struct tt_absence absence; /* the latest; at a switch, the one before */
	__u64 switches;
	__u64 new_switches, new_running; /* at a poll or an exit: since the last poll's reading */
	__u64 code_pages;		 /* of its process */
	__u32 own_tid;			 /* in its own pid namespace */
	__u16 occasion, flags;
	char name[16];
};

/* What may follow a reading. */
struct tt_stack_copy {
	__u64 registers[TT_SAVED_REGISTERS]; /* the words of struct pt_regs, in user space */
	__u64 instruction, stack_pointer, frame_pointer, thread_pointer;
	__u64 start, size; /* of the part of the stack that is in use */
	__u64 ns;	   /* that a tick stands for */
	struct tt_python_sample python;
	__u8 bytes[];
};

/* Where it ends at a poll. */
#define TT_REGISTERS_ONLY __builtin_offsetof(struct tt_stack_copy, python)

enum tt_sampler_poll {
	TT_POLL_SIGHTS = 1 << 0,     /* it may ask for stacks */
	TT_POLL_EVERYTHING = 1 << 1, /* it also reads threads that have not changed */
	TT_POLL_LAST = 1 << 2,
	TT_POLL_CHECK = 1 << 3, /* it only answers with a struct tt_thread_check */
};

struct tt_thread_check {
	__u64 switches, code_pages;
	__u32 program;
	__u32 on_cpu;
};

/* Running totals, for all threads together. */
struct tt_sampler_counts {
	__u64 ticks, ticks_ns, switches;
	__u64 tick_copies, switch_copies, copying_ns, copied_bytes;
	__u64 lost;
};
