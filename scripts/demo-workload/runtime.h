/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* A small tensor runtime on OpenCL. pack.json describes its first three functions to tensortap. */
#pragma once

#include <stddef.h>

#define WIDTH 128

struct tensor;

struct tensor *tensor_alloc(size_t size);
void tensor_free(struct tensor *tensor);

/* Enqueues the kernel @name of kernels.cl, and returns the tensor that it will fill. */
struct tensor *run_op(const char *name, size_t tokens, struct tensor *in, struct tensor *operand);

void runtime_start(void);

/* Starts a copy to the device. @data must last until runtime_wait(). */
struct tensor *upload(const void *data, size_t size);

/* Starts a copy to the host, once the last op is done. */
void download(struct tensor *tensor, void *data);

/* Waits for the last copy, and thereby for all that came before it. */
void runtime_wait(void);

/* Prints, as JSON, what the runtime knows that it did: figures to hold a report against. */
void runtime_print_counters(void);
