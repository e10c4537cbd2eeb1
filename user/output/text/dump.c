/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "output/text/dump.h"

#include "base/text.h"
#include "output/writer/shorten.h"

#define MARGIN "    "
#define LISTED_THREADS 4

static bool is_same_frame(const struct tt_frame *a, const struct tt_frame *b)
{
	return a->line == b->line && !strcmp(a->function, b->function) && !strcmp(a->file, b->file);
}

static bool is_alike(const struct tt_dumped_thread *a, const struct tt_dumped_thread *b)
{
	if (a->state != b->state || a->holder != b->holder || a->holds_gil != b->holds_gil ||
	    a->stack.count != b->stack.count || strcmp(a->system_call, b->system_call) != 0)
		return false;
	for (size_t i = 0; i < a->stack.count; i++)
		if (!is_same_frame(&a->stack.frames[i], &b->stack.frames[i]))
			return false;
	return true;
}

struct phrase {
	char text[512];
};

static struct phrase describe(const struct tt_dumped_thread *thread)
{
	static const char *const states[] = {
		[TT_STATE_RUNNING] = "running",	       [TT_STATE_RUNNABLE] = "waiting for a CPU",
		[TT_STATE_THROTTLED] = "throttled",    [TT_STATE_GIL] = "waiting for the GIL",
		[TT_STATE_SYNC] = "waiting in a sync", [TT_STATE_BLOCKED] = "blocked",
		[TT_DUMP_STOPPED] = "stopped",	       [TT_DUMP_EXITED] = "exited",
	};
	const char *call = *thread->system_call ? thread->system_call : thread->channel;
	struct phrase phrase = { "" };

	tt_text_append(phrase.text, "%s", states[thread->state]);
	if (thread->holder)
		tt_text_append(phrase.text, " on a mutex that thread %u holds", thread->holder);
	else if (thread->state == TT_STATE_BLOCKED && *call)
		tt_text_append(phrase.text, " in %s", call);
	if (*thread->op)
		tt_text_append(phrase.text, ", inside %.200s", thread->op);
	if (thread->holds_gil)
		tt_text_append(phrase.text, ", holds the GIL");
	return phrase;
}

static void print_frame(struct tt_page *page, const struct tt_frame *frame)
{
	tt_autofree char *text =
		tt_text_safe("%s", *frame->file ? tt_frame_text(frame).text : frame->function);

	page->out_of_memory |= !text;
	if (!text)
		return;
	tt_shorten(text, TT_PAGE_WIDTH - strlen(MARGIN));
	tt_page_put(page, TT_STYLE_PLAIN, MARGIN, strlen(MARGIN));
	tt_page_put(page,
		    frame->own	    ? TT_STYLE_STRONG
		    : frame->python ? TT_STYLE_PLAIN
				    : TT_STYLE_FAINT,
		    text, strlen(text));
	tt_page_put(page, TT_STYLE_PLAIN, "\n", 1);
}

static void print_stack(struct tt_page *page, const struct tt_dumped_thread *thread)
{
	const struct tt_frame *frames = thread->stack.frames;

	for (size_t i = 0, same; i < thread->stack.count; i += same) {
		for (same = 1; i + same < thread->stack.count &&
			       is_same_frame(&frames[i], &frames[i + same]);)
			same++;
		print_frame(page, &frames[i]);
		if (same > 2)
			tt_page_item(page, TT_STYLE_FAINT, MARGIN, "[the same, %zu more times]",
				     same - 1);
		else
			same = 1;
	}
	if (thread->stack.count && !strcmp(frames[thread->stack.count - 1].function, TT_CUT_FRAME))
		return;
	if (!thread->whole && thread->state != TT_DUMP_EXITED)
		tt_page_item(page, TT_STYLE_FAINT, MARGIN, "[%s]",
			     thread->stack.count ? "the stack goes on" : "no stack could be read");
}

/* Prints the thread at @first with all later ones that are like it, and marks those in @shown. */
static void print_entry(struct tt_page *page, const struct tt_dumped_process *process, size_t first,
			bool *shown)
{
	const struct tt_dumped_thread *threads = process->threads.items, *thread = &threads[first];
	char list[160] = "";
	bool one_name = true;
	size_t count = 0;

	for (size_t i = first; i < process->threads.count; i++) {
		if (shown[i] || !is_alike(thread, &threads[i]))
			continue;
		shown[i] = true;
		one_name &= !strcmp(thread->name, threads[i].name);
		if (count++ < LISTED_THREADS)
			tt_text_append(list, "%s%u", *list ? ", " : "", threads[i].tid);
	}
	if (count > LISTED_THREADS)
		tt_text_append(list, " and %zu more", count - LISTED_THREADS);
	if (one_name)
		tt_text_append(list, "%s \"%s\"", count > 1 ? ", all" : "", thread->name);
	tt_page_blank(page);
	if (count == 1)
		tt_page_item(page, thread->holds_gil ? TT_STYLE_CAUTION : TT_STYLE_STRONG, "  ",
			     "Thread %s: %s", list, describe(thread).text);
	else
		tt_page_item(page, TT_STYLE_STRONG, "  ", "%zu threads (%s): %s", count, list,
			     describe(thread).text);
	print_stack(page, thread);
}

static void print_process(struct tt_page *page, const struct tt_dumped_process *process)
{
	size_t count = process->threads.count;
	tt_autofree bool *shown = calloc(count + 1, sizeof(*shown));
	char python[32] = "";

	if (process->python_minor)
		tt_text_append(python, "Python 3.%u, ", process->python_minor);
	tt_page_heading(page, "Process %u \"%s\": %s%zu thread%s", process->pid, process->name,
			python, count, count == 1 ? "" : "s");
	page->out_of_memory |= !shown;
	for (size_t i = 0; shown && i < count; i++)
		if (!shown[i])
			print_entry(page, process, i, shown);
}

void tt_dump_write_text(struct tt_page *page, const struct tt_dump *dump)
{
	tt_vector_each(process, &dump->processes)
		print_process(page, process);
}
