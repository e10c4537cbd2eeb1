/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Holds mapped files open, so that they outlive their processes, and looks addresses up in them. */
#pragma once

#include "base/map.h"
#include "base/names.h"
#include "binary/describe.h"
#include "symbols/ration.h"
#include "target/mappings.h"

/* A file with code. */
struct tt_module {
	uint64_t number;      /* that no other file gets */
	const char *path;     /* as the first process that mapped it saw it */
	const char *build_id; /* in hex, or "" */
	const char *text;     /* the two, as a trace has them */
	int fd;		      /* borrowed; -1 once no process maps it */
};

struct tt_frame_source {
	const char *function; /* where there is no symbol, the offset at which it starts */
	const char *shown; /* the same without the suffix of a clone or a cold part; NULL if it has
			      none */
	const char *file;  /* the source where there is a line, else the image */
	uint32_t line;
	bool installed_header; /* the line is not the user's, whoever has compiled it */
};

/* What holds of some instructions. It lasts until tt_images_tidy(). */
struct tt_address_info {
	struct tt_unwind_rule rule;
	const struct tt_module *module;
	uint64_t function_offset;
	const char *symbol;
	struct tt_frame_source callee; /* only its name is known, or "" */
	bool ends_call, stub;
	uint32_t count;
	struct tt_frame_source lines[];
};

#define TT_KEPT_REPLIES 8

/* All zeros is empty. */
struct tt_images {
	struct tt_names texts;
	struct tt_names warnings;
	size_t warnings_taken;
	struct tt_map by_key;
	struct tt_image *vdso;
	size_t open_files, readers;
	size_t remembered_bytes;
	uint64_t last_number, tidied_at;
	struct tt_ration ration;
	struct tt_kept_reply *replies; /* the latest that told of later calls */
	size_t reply_count;
};

/* Returns NULL if the file cannot be had. Each image that it gives must be released. */
struct tt_image *tt_images_hold(struct tt_images *images, pid_t pid,
				const struct tt_mapping *mapping);

/* The same for the kernel's own library, which is alike in all processes. */
struct tt_image *tt_images_hold_vdso(struct tt_images *images, size_t size);
void tt_images_release(struct tt_images *images, struct tt_image *image);

/* Asks a confined reader of the file, the first time. Returns NULL if that has no answer. */
const struct tt_address_info *tt_images_look_up(struct tt_images *images, struct tt_image *image,
						uint64_t offset, unsigned int question);

/* Ends idle readers, and forgets all answers if they take too much room. */
void tt_images_tidy(struct tt_images *images);

/* Why a file or an answer could not be had, in words and each once; NULL when all are told. */
const char *tt_images_next_warning(struct tt_images *images);

void tt_images_clear(struct tt_images *images);
