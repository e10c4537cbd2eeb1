/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "output/captions.h"

#include <stdio.h>

#define LONG_MODULE 32

static const char *join(struct tt_caption *room, const char *verb, const char *object)
{
	snprintf(room->text, sizeof(room->text), "%s%s%s", verb, *object ? " " : "", object);
	return room->text;
}

static const char *caption_work(const struct tt_span *span, struct tt_caption *room)
{
	bool ran = span->kind == TT_SPAN_DEVICE;

	switch (span->work) {
	case TT_WORK_KERNEL:
		if (!ran)
			return join(room, "launch", span->name);
		return *span->name ? span->name : "(unnamed)";
	case TT_WORK_COPY:
		return join(room, "copy",
			    span->direction ? tt_direction_name(span->direction) : "");
	case TT_WORK_FILL:
		return "fill";
	case TT_WORK_GRAPH:
		return join(room, "graph", span->name);
	case TT_WORK_HOST:
		return "callback";
	default:
		return ran ? "work" : "enqueue";
	}
}

const char *tt_caption_span(const struct tt_span *span, struct tt_caption *room)
{
	switch (span->kind) {
	case TT_SPAN_OP:
	case TT_SPAN_LAYER:
	case TT_SPAN_LABEL:
	case TT_SPAN_COLLECTIVE:
		return span->name;
	case TT_SPAN_STEP:
		return "step";
	case TT_SPAN_SYNC:
		return "sync";
	case TT_SPAN_COMPILE:
		return join(room, "compile", span->name);
	case TT_SPAN_PAUSE:
		return *span->name ? span->name : "pause";
	default:
		return caption_work(span, room);
	}
}

struct tt_figure tt_caption_place(struct tt_place place)
{
	const char *memory = tt_memory_kind_name(place.memory);
	struct tt_figure label;

	if (place.device < 0)
		snprintf(label.text, sizeof(label.text), "%s", memory);
	else
		snprintf(label.text, sizeof(label.text), "%s %d", memory, place.device);
	return label;
}

const char *tt_caption_process(const struct tt_report *report, uint32_t pid)
{
	tt_vector_each(process, &report->processes)
		if (process->pid == pid)
			return process->name;
	return "";
}

struct tt_call_site_text tt_caption_site(struct tt_stack stack)
{
	return stack.count ? tt_stack_text(stack) : (struct tt_call_site_text){ "(no stack)" };
}

struct tt_call_site_text tt_caption_native_site(struct tt_stack stack)
{
	const struct tt_frame *frame = tt_heap_native_site(stack);
	const char *module = frame && !frame->line ? basename(frame->file) : "";
	struct tt_call_site_text text = tt_frame_text(frame);

	/* An extension module ends in the tags of its platform, which say nothing here. */
	if (strlen(module) > LONG_MODULE)
		snprintf(text.text, sizeof(text.text), "%.120s (%.*s)", frame->function,
			 (int)TT_MIN(strcspn(module, "."), 100), module);
	return text;
}

struct tt_call_site_text tt_caption_mapping_site(const struct tt_mapping_row *mapping)
{
	return mapping->mapper == TT_MAPPER_UNSEEN && !mapping->stack.count
		       ? (struct tt_call_site_text){ "(call not seen)" }
		       : tt_caption_site(mapping->stack);
}

const char *tt_caption_mapper(enum tt_mapper mapper)
{
	static const char *const labels[TT_MAPPER_COUNT] = {
		[TT_MAPPER_MALLOC] = "malloc",
		[TT_MAPPER_PYTHON] = "Python objects",
		[TT_MAPPER_RUNTIME] = "the runtime",
	};

	return labels[mapper] ?: "";
}

const char *tt_caption_python_type(const struct tt_python_type_row *type)
{
	return *type->name ? type->name : "(parts of objects)";
}
