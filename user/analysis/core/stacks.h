/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Says where something happened: in which op, and under which stack. All zeros is empty. */
#pragma once

#include "base/map.h"
#include "model/report.h"
#include "trace/trace.h"

#define TT_MAX_FRAMES (1 << 20)
#define TT_MAX_ORIGINS (1 << 18) /* past this, new ones have their op and no stack */
#define TT_MAX_STACK_DEPTH 256
#define TT_MAX_MODULES (1 << 16) /* past this, frames have none */

struct tt_stacks {
	TT_VECTOR(struct tt_known_frame) frames; /* by number */
	TT_VECTOR(struct tt_code_file) modules;	 /* by number */
	struct tt_names texts;
	struct tt_names op_names; /* and those of pauses and backends; an op is its number here */
	struct tt_map origin_numbers; /* by op and stack */
	TT_VECTOR(uint64_t) origins;  /* the op in the upper half, and the stack in the lower */
	struct tt_names notes;	      /* the first TT_MAX_ROWS */
	bool out_of_origins;
	uint32_t next; /* the stack of the record that follows */
};

int tt_stacks_add_frame(struct tt_stacks *stacks, const struct tt_frame_item *data,
			const char *text);
int tt_stacks_add_module(struct tt_stacks *stacks, uint32_t number, const char *text);
int tt_stacks_add_note(struct tt_stacks *stacks, const char *text);

/* One number for an op and a stack, since a block has room for no more. Without a stack, the op. */
uint32_t tt_stacks_origin(struct tt_stacks *stacks, uint32_t op, uint32_t stack);

/* The same for an op by name. Past the limit of names, or without memory, the op is left out. */
uint32_t tt_stacks_named_origin(struct tt_stacks *stacks, const char *op, size_t length,
				uint32_t stack);

/* The reverse: returns the stack. *@op is the analysis's. */
uint32_t tt_stacks_split_origin(const struct tt_stacks *stacks, uint32_t origin, const char **op);

/* The stack is in @frames. Its strings, and *@op, are the analysis's. */
struct tt_stack tt_stacks_view(const struct tt_stacks *stacks, uint32_t stack,
			       struct tt_frame frames[TT_MAX_STACK_DEPTH]);
struct tt_stack tt_stacks_view_origin(const struct tt_stacks *stacks, uint32_t origin,
				      struct tt_frame frames[TT_MAX_STACK_DEPTH], const char **op);

/* @stack without its @count innermost frames. */
uint32_t tt_stacks_caller(const struct tt_stacks *stacks, uint32_t stack, size_t count);

/* Before any stack goes into @report, so that all of its tables name the same call sites. */
void tt_stacks_begin_report(const struct tt_stacks *stacks, struct tt_report *report);
void tt_stacks_weigh_origin(const struct tt_stacks *stacks, uint32_t origin, uint64_t blocks,
			    struct tt_report *report);

/* These give what lives as long as the report; nothing, if memory runs out. */
struct tt_stack tt_stacks_report(const struct tt_stacks *stacks, uint32_t stack,
				 struct tt_report *report);
struct tt_stack tt_stacks_report_view(const struct tt_stacks *stacks, struct tt_stack view,
				      struct tt_report *report);
void tt_stacks_report_origin(const struct tt_stacks *stacks, uint32_t origin,
			     struct tt_report *report, const char **op, struct tt_stack *stack);

/* Far cheaper than the whole stack. Leaves @site alone if the origin has none. */
void tt_stacks_report_call_site(const struct tt_stacks *stacks, uint32_t origin,
				struct tt_report *report, const char **op, struct tt_frame *site);

void tt_stacks_report_notes(const struct tt_stacks *stacks, struct tt_report *report);

void tt_stacks_clear(struct tt_stacks *stacks);
