/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#pragma once

#include "base/map.h"
#include "model/report.h"

struct tt_analysis;
struct tt_call;
struct tt_process_metrics;
struct tt_thread;

/* The steps of @pack are probed, so that the lack of one says something. */
int tt_steps_expect(struct tt_map *steps, uint32_t pack);

/* When a step of @pack last ended, however it did: 0 if none has. NULL if none could be seen. */
const uint64_t *tt_steps_last_end(const struct tt_map *steps, uint32_t pack);

/* Whether it is a layer of another step, which counts in its place. */
bool tt_step_is_inner(const struct tt_thread *thread, const struct tt_call *call);

int tt_steps_report(const struct tt_analysis *analysis, struct tt_report *report);

/* @steps is a process's, by pack. */
int tt_steps_snapshot(const struct tt_map *steps, struct tt_process_metrics *metrics);
int tt_steps_fold(struct tt_map *sums, const struct tt_map *parts);
void tt_steps_clear(struct tt_map *steps);
