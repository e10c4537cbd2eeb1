/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "symbols/images.h"

#include <inttypes.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/resource.h>

#include "base/clock.h"
#include "base/confinement.h"
#include "base/files.h"
#include "base/sandbox.h"

#define OFFSET_BITS 40
#define MAX_IMAGES 16384
#define MAX_ADDRESSES (1 << 17)
#define MAX_READERS 16
#define MAX_FAILURES 3
#define MAX_WARNINGS 1000
#define REPLY_TIMEOUT TT_SECOND
#define TIME_LIMIT (60 * TT_SECOND)

struct tt_image {
	const char *path;
	struct tt_module module;
	unsigned int holders, failures;
	bool without_lines; /* they took too long, or its reader died of them */
	struct tt_sandbox *reader;
	uint64_t asked_at;
};

static const char *intern(struct tt_images *images, const char *text, size_t capacity)
{
	int number = tt_names_add(&images->texts, text, strnlen(text, capacity));

	return tt_names_text(&images->texts, TT_MAX(number, 0));
}

static TT_PRINTF(2, 3) void add_warning(struct tt_images *images, const char *format, ...)
{
	va_list arguments;
	char text[512];

	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	if (images->warnings.by_number.count < MAX_WARNINGS)
		tt_names_add(&images->warnings, text, strlen(text));
}

const char *tt_images_next_warning(struct tt_images *images)
{
	if (images->warnings_taken == images->warnings.by_number.count)
		return NULL;
	return tt_names_text(&images->warnings, ++images->warnings_taken);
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
	struct tt_content_key key;
	int number;

	if (tt_content_key_of(fd, &key) || tt_map_count(&images->by_key) == MAX_IMAGES)
		return NULL;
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
			add_warning(images, "native stacks end at files that cannot be opened: %s",
				    strerror(-fd));
		return NULL;
	}
	if (!image || (!image->holders && !may_keep_file(images))) {
		add_warning(images,
			    image ? "native stacks end at files that could not be kept open; "
				    "raise ulimit -n"
				  : "too many different files; native stacks end at new ones");
		return NULL;
	}
	if (!image->holders++) {
		image->path = intern(images, mapping->path, strlen(mapping->path));
		image->module.fd = TT_TAKE_FD(fd);
		images->open_files++;
	}
	return image;
}

static void stop_reader(struct tt_images *images, struct tt_image *image)
{
	images->readers -= !!image->reader;
	tt_sandbox_close(&image->reader);
}

void tt_images_release(struct tt_images *images, struct tt_image *image)
{
	if (--image->holders)
		return;
	stop_reader(images, image);
	tt_close(&image->module.fd);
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
	struct tt_sandbox_limits limits = { .cpu_seconds = TIME_LIMIT / TT_SECOND,
					    .wall_ns = REPLY_TIMEOUT,
					    .memory = 512 << 20 };
	struct tt_sandbox_job job = { read_image, image, image->module.fd, limits, NULL };
	struct tt_image *idlest = NULL;
	int result;

	tt_map_each(struct tt_image, other, &images->by_key)
		if (other->reader && (!idlest || other->asked_at < idlest->asked_at))
			idlest = other;
	if (idlest && images->readers == MAX_READERS)
		stop_reader(images, idlest);
	result = tt_sandbox_open(&job, &image->reader);
	images->readers += !result;
	return result;
}

static bool ask(struct tt_images *images, struct tt_image *image, uint64_t offset,
		struct tt_description *description)
{
	while (image->failures < MAX_FAILURES && images->spent_ns < TIME_LIMIT) {
		int result;

		image->asked_at = tt_now();
		result = (image->reader ? 0 : start_reader(images, image))
				 ?: tt_sandbox_ask(image->reader, offset, description,
						   sizeof(*description));
		images->spent_ns += tt_now() - image->asked_at;
		if (!result && description->count && description->count <= TT_MAX_INLINED) {
			if (image->without_lines)
				add_warning(
					images,
					"no source lines from %s: reading them failed or took too "
					"long",
					image->path);
			return true;
		}
		stop_reader(images, image);
		/* A reader also dies with the thread that started it: no fault of the lines. */
		image->without_lines = ++image->failures > 1 || result == -ETIME;
	}
	if (image->failures == MAX_FAILURES)
		add_warning(images, "native stacks end at %s: it could not be read", image->path);
	else
		add_warning(
			images,
			"the time for reading files is spent; native stacks end at new addresses");
	return false;
}

static void name_module(struct tt_images *images, struct tt_image *image, const char *build_id)
{
	char text[TT_BUILD_ID_ROOM + PATH_MAX];

	image->module.path = image->path;
	image->module.build_id = intern(images, build_id, TT_BUILD_ID_ROOM - 1);
	snprintf(text, sizeof(text), "%s\n%s", image->module.build_id, image->path);
	image->module.text = intern(images, text, sizeof(text));
}

const struct tt_address_info *tt_images_look_up(struct tt_images *images, struct tt_image *image,
						uint64_t offset)
{
	uint64_t key = tt_map_key(image) << OFFSET_BITS | offset;
	struct tt_description description;
	struct tt_address_info *info;
	char nameless[32];

	if (offset >> OFFSET_BITS)
		return NULL;
	info = tt_map_find(&images->addresses, key);
	if (info)
		return info;
	if (tt_map_count(&images->addresses) == MAX_ADDRESSES) {
		add_warning(images, "too many different addresses; native stacks end at new ones");
		return NULL;
	}
	if (!ask(images, image, offset, &description))
		return NULL;
	info = tt_map_obtain(&images->addresses, key, sizeof(*info));
	if (!info)
		return NULL;
	*info = (struct tt_address_info){ .rule = description.rule, .count = description.count };
	if (!image->module.text)
		name_module(images, image, description.build_id);
	info->module = &image->module;
	info->function_offset = description.function_offset;
	info->symbol = intern(images, description.symbol, sizeof(description.symbol));
	info->callee.function = intern(images, description.callee, sizeof(description.callee));
	info->callee.file = "";
	snprintf(nameless, sizeof(nameless), "+0x%" PRIx64, info->function_offset ?: offset);
	for (uint32_t i = 0; i < info->count; i++) {
		const struct tt_source_line *line = &description.lines[i];

		info->lines[i] = (struct tt_frame_source){
			*line->function ? intern(images, line->function, sizeof(line->function))
					: intern(images, nameless, sizeof(nameless)),
			line->line ? intern(images, line->file, sizeof(line->file)) : image->path,
			line->line,
		};
	}
	return info;
}

void tt_images_clear(struct tt_images *images)
{
	tt_map_clear(&images->by_key);
	tt_map_clear(&images->addresses);
	tt_names_clear(&images->keys);
	tt_names_clear(&images->texts);
	tt_names_clear(&images->warnings);
	images->warnings_taken = 0;
}
