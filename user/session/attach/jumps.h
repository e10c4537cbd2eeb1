/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Follows the calls that end in a jump through a pointer, by probing the exits of the function
 * jumped to: the destination. Destinations are read from the process beforehand where that can be
 * done. The probe on the jump checks each one as it is taken, and tells of any that is new.
 */
#pragma once

#include "session/attach/tracer.h"

/* Plans @request for @mapping, and links it. What cannot be probed is no error. */
typedef int tt_jump_linker(void *context, const struct tt_mapping *mapping,
			   const struct tt_plan_request *request);

/* A thread has jumped from @site to @address. The next scan follows it. */
int tt_jumps_note(struct tt_tracer *tracer, struct tt_tracee *tracee, uint32_t site,
		  uint64_t address);

/* A forked child jumps where its parent does, and has its breakpoints there. */
int tt_jumps_inherit(struct tt_tracee *child, const struct tt_tracee *parent);

/* Brings the destinations of the tracee's links up to date, and tells the probes of them. */
int tt_jumps_follow(struct tt_tracer *tracer, struct tt_tracee *tracee, const tt_mappings *mappings,
		    tt_jump_linker *link, void *context);
