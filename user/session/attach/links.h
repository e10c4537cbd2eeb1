/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Makes and gives up the links of one process. Which it should have is for a scan to say. */
#pragma once

#include "session/attach/tracer.h"

/* Whether @pid has its breakpoints though it is not linked, as a forked child does. */
bool tt_link_is_inherited(const struct tt_link *link, pid_t pid, const tt_mappings *mappings);

/*
 * Puts in the breakpoints of @link, on @file, which is among @mappings. Returns 0 with @cause set
 * if that cannot be done, and -ESRCH if the process is gone.
 */
int tt_links_place(struct tt_tracer *tracer, struct tt_tracee *tracee, const tt_mappings *mappings,
		   int file, struct tt_link *link, struct tt_error *cause);

/* Gives up one link, which is then suspended. */
void tt_links_close(struct tt_tracer *tracer, struct tt_tracee *tracee, struct tt_link *link);

/* The same for the link at @index, which leaves the list. */
void tt_links_drop(struct tt_tracer *tracer, struct tt_tracee *tracee, size_t index);

/* And for one preattached link, or all of them. */
void tt_links_drop_preattached(struct tt_tracer *tracer, struct tt_tracee *tracee, size_t index);
void tt_links_drop_all_preattached(struct tt_tracer *tracer, struct tt_tracee *tracee);

/* Gives up all its links; the next scan makes them anew. */
void tt_links_drop_all(struct tt_tracer *tracer, struct tt_tracee *tracee);

/* Returns when the links that it has given up are closed. */
void tt_links_await_closing(struct tt_tracer *tracer, struct tt_tracee *tracee);
