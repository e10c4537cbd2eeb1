/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What the outputs call things. The names in them are still the target's. */
#pragma once

#include "analysis/observer.h"
#include "base/units.h"

struct tt_caption {
	char text[1024];
};

/* "aten::addmm", "launch gemm", "copy h2d", "sync". It may be in @room, or be the span's name. */
const char *tt_caption_span(const struct tt_span *span, struct tt_caption *room);

/* "host", "device 0", "managed". */
struct tt_figure tt_caption_place(struct tt_place place);

/* "" for a process that has no row. */
const char *tt_caption_process(const struct tt_report *report, uint32_t pid);

/* The call site, or that there is no stack. */
struct tt_call_site_text tt_caption_site(struct tt_stack stack);

/* The native code inside the Python line of a heap block, or "". */
struct tt_call_site_text tt_caption_native_site(struct tt_stack stack);

struct tt_call_site_text tt_caption_mapping_site(const struct tt_mapping_row *mapping);

/* The allocator that made a mapping for its own use; "" if none did. */
const char *tt_caption_mapper(enum tt_mapper mapper);

const char *tt_caption_python_type(const struct tt_python_type_row *type);
