/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Suspends and resumes links, for a budget or for lack of memory. A breakpoint costs the same
 * whether or not anything listens, so a suspended link is closed. But it stays on its process's
 * list: files are still planned and followed as they come and go, and resuming it takes no more
 * than the kernel's part.
 */
#pragma once

#include "session/attach/tracer.h"

#define TT_CANNOT_RESUME "cannot put the probes in"

/* Whether links on @sites are suspended at the tracer's level, or denied to the tracee. */
bool tt_is_suspended(const struct tt_tracer *tracer, const struct tt_tracee *tracee,
		     const struct tt_site_list *sites);

/* Closes the links that are to be suspended. */
void tt_suspend_links(struct tt_tracer *tracer, struct tt_tracee *tracee);

/*
 * Resumes those that no longer are. A file that is new is left to the scan that its notice
 * brings, which knows for how long it has run unseen. One that has changed makes a scan due.
 */
int tt_resume_links(struct tt_tracer *tracer, struct tt_tracee *tracee);

/* The same, in a scan, for a file that was away when the others were resumed. */
int tt_resume_mapped(struct tt_tracer *tracer, struct tt_tracee *tracee,
		     const tt_mappings *mappings, uint64_t blind_since);

/* Suspends links until the capture is over, unless a collector has yet to report through them. */
void tt_suspend_withdraw(struct tt_tracer *tracer);

/* These two set the tracer's level, and bring all processes to it. */
void tt_suspend_to(struct tt_tracer *tracer, enum tt_level level);
int tt_resume_to(struct tt_tracer *tracer, enum tt_level level, struct tt_error *error);
