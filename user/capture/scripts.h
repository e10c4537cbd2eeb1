/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Hands BPF the scripts by which it reads tensors. */
#pragma once

#include "bpf/tensor_records.h"
#include "capture/capture.h"

/* Returns where it begins, the same for equal scripts and 0 if it is empty; or an error. */
int tt_capture_add_script(struct tt_capture *capture, const struct tt_operation *operations,
			  size_t count);

/* The tensors of @pack in @process are read by that script; with 0, by none. */
int tt_capture_set_layout(struct tt_capture *capture, uint32_t process, uint32_t pack,
			  uint32_t script);
