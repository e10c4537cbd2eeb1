/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Compiles an expression, by cutting it in two. Its chains of loads become fetches, which BPF runs
 * at the site; all its arithmetic becomes steps, which the analysis runs later. That keeps the work
 * done in the target's time, and the code that runs in the kernel, as small as can be.
 */
#pragma once

#include "packs/language/syntax.h"
#include "packs/pack.h"

/* Adds one operand to the probe's spec, and what it reads to the probe's fetches. */
int tt_compile_operand(struct tt_probe *probe, enum tt_operand operand, const struct tt_term *root,
		       struct tt_error *error);

/* The same for str(...), longstr(...) or list(...), which becomes the probe's attachment. */
int tt_compile_attachment(struct tt_probe *probe, const struct tt_term *root,
			  struct tt_error *error);

/* The same for a str(...) that is to follow the one that the probe reads already. */
int tt_compile_second_string(struct tt_probe *probe, const struct tt_term *root,
			     struct tt_error *error);
