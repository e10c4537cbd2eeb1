/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "analysis/health/contention.h"

static bool is_past(struct tt_stack stack, const struct tt_frame *site)
{
	for (const struct tt_frame *frame = stack.frames; frame < stack.frames + stack.count;
	     frame++)
		if (!strcmp(frame->function, site->function) && !strcmp(frame->file, site->file) &&
		    frame->line >= site->line)
			return true;
	return false;
}

/* In some pools, one worker waits for input with a lock held, and the others for that lock. */
static bool waits_its_turn(const struct tt_report *report, const struct tt_thread_row *thread)
{
	const struct tt_frame *site = tt_stack_call_site(thread->stack);

	tt_vector_each(other, &report->threads)
		if (site && other->pid == thread->pid && !other->at_lock &&
		    (!thread->holder || other->tid == thread->holder) &&
		    is_past(other->stack, site))
			return true;
	return false;
}

void tt_contention_mark(struct tt_report *report)
{
	tt_vector_each(thread, &report->threads)
		if (thread->at_lock && !waits_its_turn(report, thread))
			thread->activity = TT_MAX(thread->activity, TT_ACTIVITY_CONTENDING);
}
