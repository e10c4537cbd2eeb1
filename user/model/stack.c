/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "model/stack.h"

#include <stdio.h>

#include "base/pattern.h"
#include "base/vector.h"

/* A function that left no frame has no file, and may be libc's too. */
static bool tells_nothing(const struct tt_frame *frame)
{
	static const char *const files[] = {
		"", "libc.so*", "libc-2.*", "libpthread.so*", "libpthread-2.*", "ld-musl-*"
	};

	for (size_t i = 0; i < TT_ARRAY_SIZE(files); i++)
		if (tt_pattern_match(files[i], basename(frame->file), NULL))
			return true;
	return false;
}

/* Every blocked thread is somewhere in libc, and an offset says no more than which file it is. */
static const struct tt_frame *foreign_site(struct tt_stack stack)
{
	const struct tt_frame *nameless = NULL;

	for (const struct tt_frame *frame = stack.frames; frame < stack.frames + stack.count;
	     frame++) {
		if (tells_nothing(frame))
			continue;
		if (*frame->function != '+')
			return frame;
		nameless = nameless ?: frame;
	}
	return nameless ?: stack.frames;
}

static int rank_of(const struct tt_frame *frame)
{
	if (frame->own)
		return frame->python ? 4 : 2;
	return frame->package ? 3 : frame->python;
}

const struct tt_frame *tt_stack_call_site(struct tt_stack stack)
{
	const struct tt_frame *best = NULL;
	int best_rank = -1;

	while (stack.count > 1 && stack.frames->wrapper)
		stack = (struct tt_stack){ stack.frames + 1, stack.count - 1 };
	for (size_t i = 0; i < stack.count && !stack.frames[i].launcher; i++) {
		const struct tt_frame *frame = &stack.frames[i];
		int rank = rank_of(frame);

		if (rank > best_rank) {
			best = frame;
			best_rank = rank;
		}
	}
	return best_rank ? best : foreign_site(stack);
}

struct tt_call_site_text tt_frame_text(const struct tt_frame *frame)
{
	struct tt_call_site_text site = { "" };
	const char *file;

	if (!frame)
		return site;
	file = basename(frame->file);
	if (frame->line)
		snprintf(site.text, sizeof(site.text), "%.100s:%u (%.120s)", file, frame->line,
			 frame->function);
	else if (*file)
		snprintf(site.text, sizeof(site.text), "%.120s (%.100s)", frame->function, file);
	else
		snprintf(site.text, sizeof(site.text), "%.120s", frame->function);
	return site;
}

static const struct tt_frame *launcher_of(struct tt_stack stack)
{
	for (size_t i = 0; i < stack.count; i++)
		if (stack.frames[i].launcher)
			return &stack.frames[i];
	return NULL;
}

static int compare_frames(const struct tt_frame *left, const struct tt_frame *right)
{
	if (!left || !right)
		return TT_COMPARE(!!left, !!right);
	if (left->line != right->line)
		return TT_COMPARE(left->line, right->line);
	return strcmp(left->file, right->file) ?: strcmp(left->function, right->function);
}

int tt_stack_compare_call_sites(struct tt_stack a, struct tt_stack b)
{
	return compare_frames(tt_stack_call_site(a), tt_stack_call_site(b))
		       ?: compare_frames(launcher_of(a), launcher_of(b));
}
