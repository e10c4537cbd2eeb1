/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Follows the order that calls impose on streams: what all their handlers have in common. */
#pragma once

#include "analysis/device/drivers.h"

/*
 * Notes the call's stream, and what the events that it names stand for now. A call vouches only for
 * what was there at its entry: other threads may add more while it runs.
 */
int tt_ordering_enter(const struct tt_hit *hit, struct tt_call *call);

/* Adds to the call's clock all that an item put on its stream now would come after. */
int tt_ordering_await_stream(struct tt_call *call);

/* The call's stream goes on only after the call's clock. Counts the waits. */
int tt_ordering_apply(const struct tt_hit *hit, struct tt_call *call);

/* Makes the call's "handle", if it has one, stand for the call's clock. */
int tt_ordering_place_handle(const struct tt_hit *hit, struct tt_call *call);

/* All before the call's clock is done, and the events that it names. */
void tt_ordering_reach(const struct tt_hit *hit, struct tt_call *call);

/* The event is complete, so its callbacks fire. */
void tt_ordering_reach_handle(const struct tt_hit *hit, struct tt_handle *handle);

/* The handle is about to stand for something new. */
void tt_ordering_renew_handle(const struct tt_hit *hit, struct tt_handle *handle);

/* Runs @act if the call counts, then lets go of what the call holds. */
int tt_ordering_exit(const struct tt_hit *hit, struct tt_call *call, tt_call_fn *act);

/* Says in the coverage that notifications are being deduced. */
void tt_ordering_expect_callback(const struct tt_hit *hit);

bool tt_handle_is_reached(const struct tt_handle *handle);
