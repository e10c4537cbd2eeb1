/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What a file says of one instruction: how to leave its frame, and where it is in the source. */
#pragma once

#include "binary/unwind/rule.h"

#define TT_MAX_INLINED 6
#define TT_NAME_ROOM 256
#define TT_SYMBOL_ROOM 1024
#define TT_BUILD_ID_ROOM 65
#define TT_MAX_LATER_CALLS 32
#define TT_CALLEES_ROOM 2048

enum tt_question {
	TT_OF_CALL = TT_BIT(0),	       /* the offset is that of the byte before a return address */
	TT_DISTRUST_TABLE = TT_BIT(1), /* the rule is to come from the code */
	TT_QUESTION_KINDS = TT_BIT(2)
};

struct tt_description {
	uint64_t start, end; /* the offsets of which all this holds */
	struct tt_unwind_rule rule;
	uint8_t ends_call;	  /* if that was asked */
	uint8_t stub;		  /* the linker wrote it, to reach a function of another file */
	uint8_t has_lines;	  /* the file has, whether or not they were read */
	uint64_t function_offset; /* where its function starts in the file */
	char build_id[TT_BUILD_ID_ROOM];
	char symbol[TT_SYMBOL_ROOM];
	char callee[TT_NAME_ROOM]; /* if this is the last byte of a call that is bound by name */
	uint32_t count;
	struct tt_source_line {
		char function[TT_NAME_ROOM], file[512]; /* empty where unknown */
		uint32_t line;
	} lines[TT_MAX_INLINED]; /* inlined functions first */

	/*
	 * Calls further on, of which all the same holds but the rule and the callee. A library's
	 * constructors make thousands in a row, and a question for each takes longer than they run.
	 */
	uint32_t later_count;
	struct tt_later_call {
		struct tt_unwind_rule rule;
		uint16_t distance; /* from the start */
		uint16_t callee;   /* where its name begins among the callees */
	} later[TT_MAX_LATER_CALLS];
	char callees[TT_CALLEES_ROOM];
};

/* Parses the file, so it belongs in a sandbox. */
struct tt_describer;

int tt_describer_open(int fd, bool with_lines, struct tt_describer **out);
void tt_describe(struct tt_describer *describer, uint64_t file_offset, unsigned int question,
		 struct tt_description *description);
void tt_describer_close(struct tt_describer **describer);
