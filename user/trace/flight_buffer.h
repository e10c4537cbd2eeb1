/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* A flight recorder's memory: the last seconds of a stream with one capture, compressed. */
#pragma once

#include "trace/trace.h"

struct tt_flight_buffer;

/* Keeps @length_ns, or as much of it as @size bytes hold. It stops ageing at a trigger. */
int tt_flight_buffer_new(uint64_t length_ns, size_t size, struct tt_flight_buffer **out);

int tt_flight_buffer_put(struct tt_flight_buffer *buffer, const struct tt_item *item);

/* Gives @sink a stream like that of a capture which began with the oldest record kept. */
int tt_flight_buffer_replay(struct tt_flight_buffer *buffer, const struct tt_sink *sink);

void tt_flight_buffer_free(struct tt_flight_buffer **buffer);
