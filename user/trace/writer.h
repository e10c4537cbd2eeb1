/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Stores a stream in a trace file. After its first failure it writes nothing more. */
#pragma once

#include "trace/trace.h"

struct tt_writer;

/* @fd is borrowed. Fails only for want of memory. */
int tt_writer_new(int fd, struct tt_writer **out);

/* Its put never fails, so that a full disk ends no capture: the calls below tell. */
struct tt_sink tt_writer_sink(struct tt_writer *writer);

/* Each of these three returns the first failure so far. */
int tt_writer_flush(struct tt_writer *writer);

/* Flushes about once a second, if it is called more often than that. */
int tt_writer_tick(struct tt_writer *writer, uint64_t now);

/* Flushes, and marks the file as whole. Later items are dropped. */
int tt_writer_finish(struct tt_writer *writer);

void tt_writer_free(struct tt_writer **writer);
