/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Holds mapped files open, so that they outlive their processes, and looks addresses up in them. */
#pragma once

#include "base/map.h"
#include "base/names.h"
#include "binary/describe.h"
#include "target/mappings.h"

/* A file with code. It lasts as long as the images do. */
struct tt_module {
	const char *path;     /* as the first process that mapped it saw it */
	const char *build_id; /* in hex, or "" */
	const char *text;     /* the two, as a trace has them */
	int fd;		      /* borrowed; -1 once no process maps it */
};

/* One instruction. It lasts as long as the images do. */
struct tt_address_info {
	struct tt_unwind_rule rule;
	const struct tt_module *module;
	uint64_t function_offset;
	const char *symbol;
	uint32_t count;
	struct tt_frame_source {
		const char *function; /* an offset, where there is no symbol */
		const char *file;     /* the source where there is a line, else the image */
		uint32_t line;
	} lines[TT_MAX_INLINED], callee; /* of the callee, only a name is known, or "" */
};

/* All zeros is empty. */
struct tt_images {
	struct tt_names keys, texts;
	struct tt_names warnings;
	size_t warnings_taken;
	struct tt_map by_key;
	struct tt_map addresses;
	size_t open_files, readers;
	uint64_t spent_ns;
};

struct tt_image;

/* Returns NULL if the file cannot be had. Each image that it gives must be released. */
struct tt_image *tt_images_hold(struct tt_images *images, pid_t pid,
				const struct tt_mapping *mapping);
void tt_images_release(struct tt_images *images, struct tt_image *image);

/* Asks a confined reader of the file, the first time. Returns NULL if that has no answer. */
const struct tt_address_info *tt_images_look_up(struct tt_images *images, struct tt_image *image,
						uint64_t offset);

/* Why a file or an answer could not be had, in words and each once; NULL when all are told. */
const char *tt_images_next_warning(struct tt_images *images);

void tt_images_clear(struct tt_images *images);
