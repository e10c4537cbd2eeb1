/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Tells the trace how well a process is probed, and why not better. */
#pragma once

#include "base/fields.h"
#include "session/attach/tracer.h"

/* Once, before anything else: what each probe of the catalog means. */
int tt_emit_catalog(struct tt_tracer *tracer);

/* Adds @pack to those of @tracee. The trace hears of it the first time. */
int tt_emit_pack(struct tt_tracer *tracer, struct tt_tracee *tracee, const struct tt_pack *pack);

/* @cached is linked now. */
int tt_emit_plan(struct tt_tracer *tracer, struct tt_tracee *tracee,
		 const struct tt_plan_request *request, const struct tt_cached_plan *cached,
		 uint64_t blind_since);

/* Admission has denied it some probes, or has given them back. */
int tt_emit_denial(struct tt_tracer *tracer, struct tt_tracee *tracee);

/* Nothing that @request asks for is probed. */
int tt_emit_failure(struct tt_tracer *tracer, struct tt_tracee *tracee,
		    const struct tt_plan_request *request, const char *cause);

/* Some sites of @cached, which has been reported as linked, turn out not to be. */
int tt_emit_flaw(struct tt_tracer *tracer, const struct tt_tracee *tracee,
		 const struct tt_cached_plan *cached, const char *reason);

/* A call of @probe has jumped through a pointer, to @where its end cannot be seen. */
int tt_emit_jump(struct tt_tracer *tracer, const struct tt_tracee *tracee, uint32_t probe,
		 const char *where);

/* It has a collector, which a budget leaves switched off. */
int tt_emit_idle_collector(struct tt_tracer *tracer, const struct tt_tracee *tracee);

/* Something of @tracee's goes unseen, and there is no telling which fields it would feed. */
int tt_emit_unseen(struct tt_tracer *tracer, const struct tt_tracee *tracee, const char *reason);

/* Whether @file holds an allocator could not be found out. */
int tt_emit_unsearched(struct tt_tracer *tracer, const struct tt_tracee *tracee, const char *file,
		       const char *cause);

/* Its mappings cannot be read. Returns @failure if the session should end for that. */
int tt_emit_unreadable(struct tt_tracer *tracer, const struct tt_tracee *tracee, int failure);

/* Its main thread has exited: @before it could be probed, or since. */
int tt_emit_leaderless(struct tt_tracer *tracer, const struct tt_tracee *tracee, bool before);

/* After a scan: what no loaded module has turned out to hold. */
int tt_emit_missing(struct tt_tracer *tracer, struct tt_tracee *tracee);

/* The summary fields that its linked probes feed. */
uint32_t tt_probed_fields(const struct tt_tracer *tracer, const struct tt_tracee *tracee);

int tt_emit_blind(struct tt_tracer *tracer, const struct tt_tracee *tracee, uint64_t since,
		  uint32_t fields, const char *reason);
