/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Static probes, as the notes of <sys/sdt.h> describe them. */
#pragma once

#include "arch/usdt.h"
#include "binary/binary.h"
#include "bpf/records.h"

/* Its strings are valid during the visit only. */
struct tt_usdt {
	const char *name;      /* "provider:name" */
	const char *arguments; /* words of the form SIZE@OPERAND */
	uint64_t offset;       /* in the file, as is the semaphore */
	uint64_t semaphore;    /* 0 if it has none */
	const char *flaw;      /* why it must not be probed, or NULL */
};

typedef int tt_usdt_visitor(void *context, const struct tt_usdt *usdt);

/* Visits each site of the probes whose name matches @pattern. */
int tt_binary_find_usdts(struct tt_binary *binary, const char *pattern, tt_usdt_visitor *visit,
			 void *context);

/* False if there is no such argument, or it is in a place that cannot be read. */
bool tt_usdt_argument(const char *arguments, unsigned int index, struct tt_usdt_argument *argument);

/*
 * Turns a fetch from a function's argument into one from where a static probe with these
 * @arguments has it. False if it cannot be had.
 */
bool tt_usdt_fetch(const char *arguments, struct tt_fetch *fetch);
