/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Puts stacks into the ring as records of their own, just before the hit that they belong to. One
 * that finds no room is not a lost event: its hit merely has no stack.
 */
#pragma once

#include "bpf/native.h"
#include "bpf/python.h"
#include "bpf/state.h"

static __always_inline void submit_stacks(struct pt_regs *registers, const struct tt_recipe *recipe,
					  const struct tt_record *hit)
{
	bool has_python = recipe->stack && ring_is_below(6) && submit_python_stack(hit);

	submit_native_stack(registers, recipe, hit, has_python);
}
