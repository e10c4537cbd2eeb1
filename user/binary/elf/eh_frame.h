/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * The tables that exceptions are unwound by. They survive stripping, and tell where functions
 * start and end. libdw offers neither landing pads nor the size of pushed arguments.
 */
#pragma once

#include "binary/elf/file.h"

/* Reading past the end yields zeros and sets @failed. */
struct tt_reader {
	struct tt_bytes rest;
	uint64_t address;
	bool failed;
};

struct tt_unwind_record {
	struct tt_range range;
	uint64_t call_sites; /* the address of the language's table, or 0 */
	uint64_t code_alignment;
	int64_t data_alignment;
	struct tt_reader common_program, own_program;
};

/* How to find the frame's address at an instruction. */
struct tt_frame_rule {
	enum {
		TT_RULE_MISSING,
		TT_RULE_REGISTER,
		TT_RULE_EXPRESSION
	} kind : 8;
	uint8_t base;
	uint16_t pushed_arguments; /* bytes that unwinding pops before it enters a landing pad */
	int32_t offset;
};

struct tt_rule_cursor {
	const struct tt_unwind_record *record;
	struct tt_reader program;
	uint64_t location;
	struct tt_frame_rule rule, remembered[8];
	size_t remembered_count;
};

/* Calls within @range that throw continue at @pad. */
typedef int tt_landing_visitor(void *context, struct tt_range range, uint64_t pad);

/*
 * Fails with -ENOENT if no sound record covers @address. If the one before it is sound, @record is
 * then that one.
 */
int tt_unwind_find(struct tt_binary *binary, uint64_t address, struct tt_unwind_record *record);

void tt_rule_cursor_start(struct tt_rule_cursor *cursor, const struct tt_unwind_record *record);

/* Addresses must not decrease. */
struct tt_frame_rule tt_rule_at(struct tt_rule_cursor *cursor, uint64_t address);

bool tt_rule_is_of_entry(struct tt_frame_rule rule);

/* Whether code under one rule could pass control to code under the other. */
bool tt_rules_agree(struct tt_frame_rule first, struct tt_frame_rule second);

/* Fails with -EBADMSG if the table is damaged. */
int tt_unwind_find_landings(const struct tt_binary *binary, const struct tt_unwind_record *record,
			    tt_landing_visitor *visit, void *context);
