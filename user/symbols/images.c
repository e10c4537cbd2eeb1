/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "symbols/images.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/confinement.h"
#include "base/files.h"
#include "base/sandbox.h"

#define OFFSET_BITS 40
#define MAX_IMAGES 16384
#define MAX_SPOTS (1 << 17)
#define MAX_READERS 16
#define MAX_FAILURES 3
#define MAX_TROUBLES 1000
#define PATIENCE TT_SECOND
#define BUDGET (60 * TT_SECOND)

struct tt_image {
	const char *path;
	int fd;
	unsigned int holders, failures;
	bool without_lines; /* they took too long, or its reader died of them */
	struct tt_sandbox *reader;
	uint64_t asked_at;
};

static const char *keep(struct tt_images *images, const char *text, size_t room)
{
	int number = tt_names_add(&images->texts, text, strnlen(text, room));

	return tt_names_text(&images->texts, TT_MAX(number, 0));
}

static TT_PRINTF(2, 3) void complain(struct tt_images *images, const char *format, ...)
{
	va_list arguments;
	char text[512];

	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	if (images->troubles.by_number.count < MAX_TROUBLES)
		tt_names_add(&images->troubles, text, strlen(text));
}

const char *tt_images_next_trouble(struct tt_images *images)
{
	if (images->troubles_told == images->troubles.by_number.count)
		return NULL;
	return tt_names_text(&images->troubles, ++images->troubles_told);
}

/* Probes need descriptors more than stacks do. */
static bool may_keep_file(const struct tt_images *images)
{
	struct rlimit limit;

	return !getrlimit(RLIMIT_NOFILE, &limit) && images->open_files < limit.rlim_cur / 2;
}

/* A file that was rewritten in place is another image. */
static struct tt_image *image_of(struct tt_images *images, int fd)
{
	struct stat status;
	struct tt_content_key key;
	int number;

	if (fstat(fd, &status) || tt_map_count(&images->by_key) == MAX_IMAGES)
		return NULL;
	key = tt_content_key_of(&status);
	number = tt_names_add(&images->keys, key.text, strlen(key.text));
	return number < 0 ? NULL : tt_map_obtain(&images->by_key, number, sizeof(struct tt_image));
}

struct tt_image *tt_images_hold(struct tt_images *images, pid_t pid,
				const struct tt_mapping *mapping)
{
	tt_autoclose int fd = tt_mapping_open(pid, mapping);
	struct tt_image *image = fd < 0 ? NULL : image_of(images, fd);

	if (fd < 0) {
		if (fd != -ENOENT)
			complain(images, "native stacks end at files that cannot be opened: %s",
				 strerror(-fd));
		return NULL;
	}
	if (!image || (!image->holders && !may_keep_file(images))) {
		complain(images, image ? "native stacks end at files that could not be kept open; "
					 "raise ulimit -n"
				       : "too many different files; native stacks end at new ones");
		return NULL;
	}
	if (!image->holders++) {
		image->path = keep(images, mapping->path, strlen(mapping->path));
		image->fd = TT_TAKE_FD(fd);
		images->open_files++;
	}
	return image;
}

static void dismiss_reader(struct tt_images *images, struct tt_image *image)
{
	images->readers -= !!image->reader;
	tt_sandbox_close(&image->reader);
}

void tt_images_release(struct tt_images *images, struct tt_image *image)
{
	if (--image->holders)
		return;
	dismiss_reader(images, image);
	tt_close(&image->fd);
	images->open_files--;
}

/* Runs in the sandbox. */
static int read_image(const void *context, int file, tt_answer *answer, struct tt_error *error)
{
	tt_cleanup(tt_describer_close) struct tt_describer *describer = NULL;
	const struct tt_image *image = context;
	int result = tt_describer_open(file, !image->without_lines, &describer);
	struct tt_description description;
	uint64_t offset;

	(void)answer;
	(void)error;
	while (!result && read(TT_CONFINED_CHANNEL, &offset, sizeof(offset)) == sizeof(offset)) {
		tt_describe(describer, offset, &description);
		if (write(TT_CONFINED_CHANNEL, &description, sizeof(description)) !=
		    sizeof(description))
			result = -EIO;
	}
	return result;
}

static int start_reader(struct tt_images *images, struct tt_image *image)
{
	struct tt_sandbox_limits limits = { .cpu_seconds = BUDGET / TT_SECOND,
					    .wall_ns = PATIENCE,
					    .memory = 512 << 20 };
	struct tt_sandbox_job job = { read_image, image, image->fd, limits, NULL };
	struct tt_image *idlest = NULL;
	int result;

	tt_map_each(struct tt_image, other, &images->by_key)
		if (other->reader && (!idlest || other->asked_at < idlest->asked_at))
			idlest = other;
	if (idlest && images->readers == MAX_READERS)
		dismiss_reader(images, idlest);
	result = tt_sandbox_open(&job, &image->reader);
	images->readers += !result;
	return result;
}

static bool ask(struct tt_images *images, struct tt_image *image, uint64_t offset,
		struct tt_description *description)
{
	while (image->failures < MAX_FAILURES && images->spent_ns < BUDGET) {
		int result;

		image->asked_at = tt_now();
		result = (image->reader ? 0 : start_reader(images, image))
				 ?: tt_sandbox_ask(image->reader, offset, description,
						   sizeof(*description));
		images->spent_ns += tt_now() - image->asked_at;
		if (!result && description->count && description->count <= TT_MAX_INLINED) {
			if (image->without_lines)
				complain(images,
					 "no source lines from %s: reading them failed or took too "
					 "long",
					 image->path);
			return true;
		}
		dismiss_reader(images, image);
		/* A reader also dies with the thread that started it: no fault of the lines. */
		image->without_lines = ++image->failures > 1 || result == -ETIME;
	}
	if (image->failures == MAX_FAILURES)
		complain(images, "native stacks end at %s: it could not be read", image->path);
	else
		complain(images,
			 "the time for reading files is spent; native stacks end at new addresses");
	return false;
}

const struct tt_spot *tt_images_spot(struct tt_images *images, struct tt_image *image,
				     uint64_t offset)
{
	uint64_t key = tt_map_key(image) << OFFSET_BITS | offset;
	struct tt_description description;
	struct tt_spot *spot;
	char nameless[32];

	if (offset >> OFFSET_BITS)
		return NULL;
	spot = tt_map_find(&images->spots, key);
	if (spot)
		return spot;
	if (tt_map_count(&images->spots) == MAX_SPOTS) {
		complain(images, "too many different addresses; native stacks end at new ones");
		return NULL;
	}
	if (!ask(images, image, offset, &description))
		return NULL;
	spot = tt_map_obtain(&images->spots, key, sizeof(*spot));
	if (!spot)
		return NULL;
	*spot = (struct tt_spot){ .rule = description.rule, .count = description.count };
	spot->callee.function = keep(images, description.callee, sizeof(description.callee));
	spot->callee.file = "";
	snprintf(nameless, sizeof(nameless), "+0x%" PRIx64, offset);
	for (uint32_t i = 0; i < spot->count; i++) {
		const struct tt_source_line *line = &description.lines[i];

		spot->lines[i] = (struct tt_spot_line){
			*line->function ? keep(images, line->function, sizeof(line->function))
					: keep(images, nameless, sizeof(nameless)),
			line->line ? keep(images, line->file, sizeof(line->file)) : image->path,
			line->line,
		};
	}
	return spot;
}

void tt_images_clear(struct tt_images *images)
{
	tt_map_clear(&images->by_key);
	tt_map_clear(&images->spots);
	tt_names_clear(&images->keys);
	tt_names_clear(&images->texts);
	tt_names_clear(&images->troubles);
	images->troubles_told = 0;
}
