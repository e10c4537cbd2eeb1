/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The timeline of a trace, for Perfetto. */
#pragma once

#include <stdio.h>

#include "analysis/observer.h"

/* Writes what it observes as it comes, for Perfetto. docs/reference/formats.md has the layout. */
struct tt_timeline;

/* Writes nothing until there is something to show. Errors of writing stay in the stream. */
int tt_timeline_new(FILE *stream, struct tt_timeline **timeline);

struct tt_observer tt_timeline_observer(struct tt_timeline *timeline);

/* Makes a whole document of what has come. Returns the number of spans that found no room. */
uint64_t tt_timeline_finish(struct tt_timeline *timeline);

void tt_timeline_free(struct tt_timeline **timeline);
