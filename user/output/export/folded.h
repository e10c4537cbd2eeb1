/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Folded stacks, the input of flame graph tools. */
#pragma once

#include <stdio.h>

#include "analysis/observer.h"

/* Sums what it observes into folded stacks. docs/reference/formats.md has the layout. */
struct tt_folded;

enum tt_weight {
	TT_WEIGHT_TIME,
	TT_WEIGHT_BLOCKED,
	TT_WEIGHT_LIVE,
	TT_WEIGHT_SEGMENTS,
	TT_WEIGHT_CPU, /* from here on, they take nothing from the observer */
	TT_WEIGHT_WALL,
	TT_WEIGHT_HEAP,
	TT_WEIGHT_COUNT
};

/* Past this many different beginnings of a path, a new one ends in "(other)". */
#define TT_MAX_FOLDED_PATHS (1 << 18)

const char *tt_weight_name(enum tt_weight weight);

int tt_folded_new(enum tt_weight weight, struct tt_folded **folded);
struct tt_observer tt_folded_observer(struct tt_folded *folded);

/* For a weight whose stacks are all in the report. */
int tt_folded_add_report(struct tt_folded *folded, const struct tt_report *report);

/* Returns the number of lines. Errors stay in the stream. */
size_t tt_folded_write(const struct tt_folded *folded, FILE *stream);

void tt_folded_free(struct tt_folded **folded);
