/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What the BPF programs are told to read, and what they write. Private to tensortap. */
#pragma once

#ifndef __bpf__
#include <linux/types.h>
#endif

#define TT_MAX_ARGUMENTS 16
#define TT_MAX_VALUES 12
#define TT_MAX_LOADS 5
#define TT_MAX_RECIPES 4096
#define TT_MAX_PROCESSES 4096
#define TT_SHORT_ATTACHMENT 128
#define TT_LONG_ATTACHMENT 1024

/* The attach cookie: which process this link is for, which site was hit, what to read there. */
#define TT_COOKIE(process, site, recipe) ((__u64)(process) << 36 | (__u64)(site) << 12 | (recipe))
#define TT_COOKIE_PROCESS(cookie) ((__u32)((cookie) >> 36))
#define TT_COOKIE_SITE(cookie) ((__u32)((cookie) >> 12) & TT_LAST_SITE)
#define TT_COOKIE_RECIPE(cookie) ((__u32)(cookie) & (TT_MAX_RECIPES - 1))
#define TT_LAST_SITE 0xffffff
#define TT_LAST_PROCESS 0xfffffff

enum tt_base {
	TT_BASE_ARGUMENT,
	TT_BASE_RETURN,
	TT_BASE_KEPT,	       /* what the call's entry kept under the same tag */
	TT_BASE_REGISTER,      /* "argument" counts the words of struct pt_regs */
	TT_BASE_CONSTANT,      /* the first two offsets are its halves; there is no load */
	TT_BASE_HALF_REGISTER, /* the low 32 bits of one */
	TT_BASE_PYTHON_CALL,   /* an enum tt_python_call; the offsets are the hashes of names */
};

/* One value: a base, then for each load, value = *(value + offset). */
struct tt_fetch {
	__u8 base;
	__u8 argument;
	__u8 loads;
	__u8 width; /* of the last load, in bytes */
	__u32 tag;  /* on an argument: keep it for the exit, whose registers no longer hold it */
	__s32 offsets[TT_MAX_LOADS];
};

enum tt_attachment_kind {
	TT_ATTACH_NOTHING,
	TT_ATTACH_SHORT_STRING,
	TT_ATTACH_LONG_STRING,
	TT_ATTACH_LIST,	       /* of 64-bit items */
	TT_ATTACH_TWO_STRINGS, /* short ones, with a NUL between them */
	TT_ATTACH_WIDE_STRING, /* of 32-bit characters, which the record has in UTF-8 */
};

/* Memory to copy into the record, from where one of its values points. */
struct tt_attachment {
	__u8 kind;
	__u8 pointer; /* the index of a value */
	__u8 count;   /* for a list: the index of the value that holds its length, in 32 bits */
	__u8 second;  /* for two strings: the index of the value that points to the second */
	__s32 offset, second_offset;
};

/* How often a site that needs a stack is hit, which decides how much the stack may cost. */
enum tt_stack_need {
	TT_STACK_NONE,
	TT_STACK_FREQUENT,
	TT_STACK_RARE,
	TT_STACK_ALWAYS, /* every hit, and without --stacks: see stack_keys.h */
};

/* An instruction's operand: base + index * scale + offset, or what is stored there. */
struct tt_source {
	__u8 base, index; /* words of struct pt_regs, from 1; 0 for none */
	__u8 scale;
	__u8 loads;
	__s32 offset;
};

/* One place that the jump at a site leads to. */
struct tt_jump_key {
	__u64 address;
	__u32 process, site;
};

enum tt_jump_verdict {
	TT_JUMP_UNKNOWN,
	TT_JUMP_FOLLOWED, /* the function there has its exits probed */
	TT_JUMP_REFUSED,  /* it cannot have */
};

struct tt_recipe {
	__s32 depth; /* added to the stack pointer, it gives the one at the function's entry */
	__u8 count;
	__u8 keeps;    /* some fetch has to be kept, even while the window is closed */
	__u8 notifies; /* a library is being loaded: send a notice in place of a record */
	__u8 before;   /* or is about to be: only if a probed file has been rewritten */
	__u8 late;     /* it tells of the past, so it passes a closed window */
	__u8 anchor;   /* a word of struct pt_regs, from 1, that stands in for the stack pointer */
	__u8 stack;    /* enum tt_stack_need */
	__u16 condition;       /* of a branch that counts only when it goes one way; else 0 */
	__u8 made, freed;      /* the value that is the block's identity, counted from 1; else 0 */
	__u8 tier;	       /* that block's */
	__u8 heap;	       /* it serves --heap alone, and gives way when the ring is full */
	__u8 python_call;      /* the value that is of TT_BASE_PYTHON_CALL, from 1; else 0 */
	__u8 rationed;	       /* its script reads nothing once the ration is spent */
	__u16 script;	       /* that reads tensors, or 0: see tensor_records.h */
	__u64 stack_for;       /* unless 0: a bit for each value 0 that needs the stack */
	struct tt_source jump; /* of a jump through a pointer that is to be followed */
	struct tt_attachment attachment;
	struct tt_fetch fetches[TT_MAX_VALUES];
};

enum tt_record_kind {
	TT_RECORD_HIT,
	TT_RECORD_EXEC,	   /* the process's memory is gone, and every identity with it */
	TT_RECORD_CHANGE,  /* it may run unprobed code, until the session has followed up to here */
	TT_RECORD_EXIT,	   /* its last thread has ended; "site" is the status, as wait() gives it */
	TT_RECORD_TENSORS, /* of the thread's next hit: see tensor_records.h */

	/* The stacks of the thread's next hit. They never reach a trace. */
	TT_RECORD_PYTHON_STACK,
	TT_RECORD_NATIVE_STACK,
	TT_RECORD_PYTHON_CODE,

	TT_RECORD_READING, /* only in the ring of samples: see sample_records.h */

	/* What the key in "frame" stands for: see key_records.h. They never reach a trace. */
	TT_RECORD_PYTHON_KEY,
	TT_RECORD_NATIVE_KEY,
};

/* The values of a native stack. The attachment is the memory from its start on. */
enum tt_native_value {
	TT_NATIVE_INSTRUCTION,
	TT_NATIVE_STACK_POINTER,
	TT_NATIVE_FRAME_POINTER,
	TT_NATIVE_START,
	TT_NATIVE_VALUES
};

struct tt_record {
	__u64 time;
	__u64 frame; /* the stack pointer at entry, which a call's entry and exit share */
	__u32 site;
	__u32 process;
	__u32 thread;
	__u32 losses; /* records lost so far: a full ring has no room for a marker */
	__u8 kind;
	__u8 count;
	__u16 unreadable; /* bit N: value N; and the flags below */
	__u32 attached;	  /* bytes that follow the values; a string has no terminator */
	__u64 values[];
};

#define TT_UNREADABLE_ATTACHMENT (1 << 15)
#define TT_UNFOLLOWED_JUMP (1 << 14) /* where it leads, no exit is probed */
#define TT_LEFT_IMPLIED (1 << 12)    /* the thread has left the call that a record implied */

/* An unreadable value is this if its base was not among the kept ones. No address looks like it. */
#define TT_NOT_KEPT 0x8badc0de8badc0deULL

enum tt_notice_kind {
	TT_NOTICE_FORK,
	TT_NOTICE_EXEC,
	TT_NOTICE_LIBRARY,
	TT_NOTICE_LEADER_EXIT, /* the main thread has ended, and the others go on */
	TT_NOTICE_JOIN,	       /* a process that was not watched has entered the traced cgroup */
	TT_NOTICE_JUMP,	       /* through a pointer, to where the session has not looked */
};

enum tt_notice_flag {
	TT_NOTICE_BORROWED_MEMORY = 1, /* vfork: the child has nothing of its own until it execs */
	TT_NOTICE_NEW_LEADER = 2, /* the exec came from another thread, so links have gone silent */
	TT_NOTICE_UNWATCHED = 4,  /* a child for which there was no room */
};

/* A change in a watched process that may call for new links. It has a ring of its own. */
struct tt_notice {
	__u64 time;
	__u32 pid;
	__u32 parent; /* of a fork; else the pid again */
	__u32 kind;
	__u32 flags;
	union {
		char name[16];
		struct tt_jump_key jump;
	};
};

#define TT_HOLD_BEGINNING 1 /* in place of a ticket */

/* What the programs, the session and its watchdog share about a launched command. */
struct tt_hold_state {
	__u64 ticket;	     /* the time of the notice that a thread waits for, or 0 */
	__u64 seizing;	     /* the ticket whose thread the watchdog is at work on */
	__u64 asleep;	     /* the last whose thread was made to sleep as it leaves the probe */
	__u64 rewritten;     /* the last whose thread is about to load a rewritten file */
	__u64 blocked_since; /* if the session may be waiting for a grace period; else 0 */
	__u64 closing;	     /* whether links were being closed then, which makes that likely */
	__u64 code_pages;    /* of the command, at its last notice */
	__u32 thread;	     /* the one that waits; 0 if the process was stopped, after an exec */
	__u32 pid;	     /* 0 while nobody may be held */
};
