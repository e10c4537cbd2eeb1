/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The tensors that a call was given, for any handler to ask for. */
#pragma once

#include "analysis/core/call.h"
#include "bpf/tensor_records.h"

enum tt_tensor_state {
	TT_TENSOR_KNOWN,
	TT_TENSOR_ABSENT, /* an optional input that was not given */
	TT_TENSOR_UNKNOWN,
};

struct tt_tensor {
	enum tt_tensor_state state;
	const char *why_unknown;

	/* Of a known one. */
	uint32_t type; /* the number of @dtype among the names of ops */
	const char *dtype;
	uint64_t data; /* tells its storage from others'; 0 if that is not known */
	bool on_host;
	uint32_t rank;
	int64_t sizes[TT_MAX_RANK]; /* outermost first */
};

struct tt_inputs {
	size_t count;
	bool more;		 /* others follow, which were not read */
	struct tt_tensor output; /* absent if none was read, as before the exit */
	struct tt_tensor tensors[TT_MAX_INPUTS];
};

/* At the entry or the exit of @call. False if its inputs were not read. */
bool tt_inputs_read(const struct tt_hit *hit, const struct tt_call *call, struct tt_inputs *inputs);

/* Whether a layout of tensors was confirmed for @process. */
bool tt_inputs_have_layout(const struct tt_process *process);

uint64_t tt_tensor_elements(const struct tt_tensor *tensor);

/* Tensors in words, as in "float32 8x64, int64 scalar, unknown". All zeros is empty. */
struct tt_tensors_text {
	char text[1024];
};

/* Without a @dtype, the tensor is unknown. What does not fit is cut off. */
void tt_tensors_text_add(struct tt_tensors_text *text, const char *dtype, const int64_t *sizes,
			 size_t rank);

struct tt_tensors_text tt_inputs_text(const struct tt_inputs *inputs);
