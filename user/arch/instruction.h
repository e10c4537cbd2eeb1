/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What the search for sites must know of an instruction, in words that fit any architecture. */
#pragma once

#include "arch/architecture.h"
#include "bpf/records.h"

enum tt_flow {
	TT_FLOW_NEXT,
	TT_FLOW_JUMP,
	TT_FLOW_BRANCH, /* to its target, or to the next */
	TT_FLOW_CALL,
	TT_FLOW_RETURN,
	TT_FLOW_TRAP,
	TT_FLOW_STRANGE, /* a transfer of a kind that compilers do not make */
};

enum tt_reference {
	TT_REFERENCE_NONE,
	TT_REFERENCE_CODE,    /* a transfer to the target */
	TT_REFERENCE_SLOT,    /* a transfer to the address that is stored at the target */
	TT_REFERENCE_ADDRESS, /* puts the target in a register */
};

/* What becomes of the stack pointer, or of the frame pointer. */
enum tt_pointer_change {
	TT_POINTER_KEPT,
	TT_POINTER_FROM_STACK, /* the old stack pointer plus an offset */
	TT_POINTER_FROM_FRAME, /* the old frame pointer plus an offset */
	TT_POINTER_LOST,
};

struct tt_instruction {
	uint64_t address;
	uint64_t target;
	int32_t offset; /* for whichever of the two pointers needs one */
	uint8_t length;
	uint8_t flow;	      /* enum tt_flow */
	uint8_t reference;    /* enum tt_reference */
	uint8_t stack, frame; /* enum tt_pointer_change */
	bool padding;
};

enum tt_store {
	TT_STORE_NONE,
	TT_STORE_STACK, /* at the stack pointer plus an offset */
	TT_STORE_FRAME, /* at the frame pointer plus an offset */
	TT_STORE_ELSEWHERE,
};

/* Costlier to decode, and needed only near a site or an indirect jump. */
struct tt_effects {
	bool probeable;
	bool emulated;
	bool brief; /* no system call, no repetition, no waiting */
	bool aligns_stack;
	bool starts_with_lock;	     /* a byte without which it does the same, but not atomically */
	uint8_t if_taken, if_passed; /* of an emulated branch, as BPF tests them; else 0 */
	uint32_t written_arguments;
	uint32_t written_registers;
	uint32_t copied_register; /* the one written becomes this one, plus an offset */
	int32_t copy_offset;
	uint32_t narrowed_register;  /* or the low half of this one */
	uint32_t addressed_register; /* the base of an address that has no index */
	int32_t address_offset;
	enum tt_store store;
	int64_t store_end; /* the offset just past what is stored */

	struct tt_source source; /* of an indirect jump, or of a move into a whole register */
	uint32_t jump_register;	 /* where an indirect jump takes its target from */
	bool adds_registers;	 /* as the last step from a table of offsets to a target does */
	uint64_t fixed_array;	 /* a constant that it adds to what may be an index of pointers */
};

enum tt_move_kind {
	TT_MOVE_SUM,   /* the register becomes the base plus the offset */
	TT_MOVE_LOAD,  /* or the word at that address */
	TT_MOVE_STORE, /* or is stored there */
};

/* What an instruction does to whole registers, as far as an unwinder must follow it. */
struct tt_moves {
	struct tt_move {
		uint8_t kind;
		uint8_t word, base; /* of struct pt_regs */
		int32_t offset;
	} items[3]; /* in order */
	size_t count;
	uint32_t written;
	uint32_t clobbered; /* written in a way that the items do not tell */
};

bool tt_decode(struct tt_bytes code, uint64_t address, struct tt_instruction *instruction);

/* The same, but for the changes of the two pointers. Only TT_FLOW_NEXT has moves. */
bool tt_decode_moves(struct tt_bytes code, uint64_t address, struct tt_instruction *instruction,
		     struct tt_moves *moves);

/* False unless it moves a register of any width to or from a base plus an offset. */
bool tt_decode_access(struct tt_bytes code, struct tt_move *move);

/*
 * Advances @offset to the next bytes of @code that, if an instruction starts there, put an address
 * in a register. @target is that address, counted from the start of @code. False at the end.
 */
bool tt_skip_to_address_load(struct tt_bytes code, size_t *offset, uint64_t *target);

/* For code that tt_decode() accepts. */
struct tt_effects tt_decode_effects(struct tt_bytes code);
