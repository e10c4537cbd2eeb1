/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "output/html/frames.h"

static int number_frame(struct tt_names *frames, const struct tt_frame *frame, bool own)
{
	char text[sizeof(struct tt_call_site_text) + 1];
	int kind = own ? 'o' : frame->python ? 'p' : 'n';
	int length = snprintf(text, sizeof(text), "%c%s", kind, tt_frame_text(frame).text);

	return tt_names_add(frames, text, length);
}

int tt_html_write_stack(struct tt_json *json, const char *key, struct tt_stack stack,
			struct tt_names *frames)
{
	const struct tt_frame *site = tt_stack_call_site(stack);

	tt_json_array(json, key);
	for (size_t depth = stack.count; depth--;) {
		const struct tt_frame *frame = &stack.frames[depth];
		/* A graph starts with all other frames hidden, and must still show the site. */
		int number = number_frame(frames, frame,
					  frame->own || (site->package && frame->package));

		if (number < 0)
			return number;
		tt_json_number(json, NULL, number - 1);
	}
	tt_json_end_array(json);
	return 0;
}

void tt_html_write_frames(struct tt_json *json, const char *key, const struct tt_names *frames)
{
	tt_json_array(json, key);
	for (uint32_t number = 1; number <= frames->by_number.count; number++)
		tt_json_string(json, NULL, tt_names_text(frames, number));
	tt_json_end_array(json);
}
