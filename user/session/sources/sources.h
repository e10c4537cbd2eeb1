/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Polls all the sources of a session, which sources.c lists. */
#pragma once

#include "session/sources/source.h"

struct tt_sources;

/* NULL when memory runs out. */
struct tt_sources *tt_sources_new(struct tt_tracer *tracer, const struct tt_analysis *analysis);

int tt_sources_poll(struct tt_sources *sources, enum tt_poll moment);
void tt_sources_forget(struct tt_sources *sources, uint32_t process);

/* Once every process is forgotten. */
void tt_sources_free(struct tt_sources **sources);
