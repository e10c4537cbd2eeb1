/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Builds a plan: turns each function that a search has found into points, or into a gap. */
#pragma once

#include "binary/elf/symbols.h"
#include "binary/elf/usdt.h"
#include "binary/flow/system_calls.h"
#include "packs/plan.h"

struct tt_plan_builder {
	const struct tt_plan_request *request;
	struct tt_plan *plan;
	struct tt_binary *binary;
	const struct tt_probe *probe; /* to which whatever is added belongs */
	const char *places;	      /* of the inputs of the function that is added, or NULL */
};

/* Returns the number of @text in the plan's names, or -ENOMEM. */
static inline int tt_builder_intern(struct tt_plan_builder *builder, const char *text)
{
	return tt_names_add(&builder->plan->names, text, strlen(text));
}

/* These fail only with -ENOMEM: what cannot be probed becomes a gap. */
int tt_builder_add_gap(struct tt_plan_builder *builder, enum tt_gap_kind kind, const char *symbol,
		       const char *format, ...) TT_PRINTF(4, 5);
int tt_builder_add_entry(struct tt_plan_builder *builder, uint64_t key, const char *name);
/* In these three, @name is "" for none. */
int tt_builder_add_start(struct tt_plan_builder *builder, const struct tt_symbol *symbol,
			 const char *name);
int tt_builder_add_function(struct tt_plan_builder *builder, const struct tt_symbol *symbol,
			    const char *name);
int tt_builder_add_usdt(struct tt_plan_builder *builder, const struct tt_usdt *usdt,
			const char *name);

/* The side of @call that the probe is for. It is planned as a static probe is. */
int tt_builder_add_system_call(struct tt_plan_builder *builder,
			       const struct tt_system_call_site *call);
