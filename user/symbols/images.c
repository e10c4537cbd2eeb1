/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "symbols/images.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "base/confinement.h"
#include "base/files.h"
#include "base/pattern.h"
#include "base/sandbox.h"
#include "symbols/owner.h"
#include "symbols/spans.h"
#include "target/cgroup_limits.h"

#define OFFSET_BITS 40
#define MAX_IMAGES 16384
#define MAX_REMEMBERED_BYTES (16 << 20)
#define ALLOCATION_OVERHEAD 64
#define MAX_READERS 16
#define MAX_READER_BYTES (512UL << 20)
#define HEADROOM_PARTS 4
#define MAX_FAILURES 3
#define MAX_WARNINGS 1000
#define REPLY_TIMEOUT TT_SECOND
#define IDLE_LIMIT (30 * TT_SECOND)
#define RETRY_AFTER (600 * TT_SECOND)
#define TIME_BURST (60 * TT_SECOND)
#define TIME_PARTS 50

struct tt_image {
	struct tt_module module;
	struct tt_content_key key;
	char *path, *text;
	char build_id[TT_BUILD_ID_ROOM];
	unsigned int holders, failures;
	bool without_lines;
	bool lines_failed; /* they took too long, or its reader died of them */
	struct tt_sandbox *reader;
	uint64_t asked_at;
	tt_spans answers[TT_QUESTION_KINDS];
};

struct tt_kept_reply {
	uint64_t module, offset;
	struct tt_description description;
};

static const char *intern(struct tt_images *images, const char *text, size_t capacity)
{
	size_t known = images->texts.by_number.count, length = strnlen(text, capacity);
	int number = tt_names_add(&images->texts, text, length);

	if (images->texts.by_number.count > known)
		images->remembered_bytes += length + ALLOCATION_OVERHEAD;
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
	struct tt_image *image;
	uint64_t hash = 0;

	if (tt_content_key_of(fd, &key))
		return NULL;
	for (const char *at = key.text; *at; at++)
		hash = hash * 131 + *at;
	while ((image = tt_map_find(&images->by_key, hash)) &&
	       strcmp(image->key.text, key.text) != 0)
		hash++;
	if (image || tt_map_count(&images->by_key) == MAX_IMAGES)
		return image;
	image = tt_map_obtain(&images->by_key, hash, sizeof(*image));
	if (image) {
		image->key = key;
		image->module.number = ++images->last_number;
		images->remembered_bytes += MAX_REMEMBERED_BYTES / MAX_IMAGES;
	}
	return image;
}

static struct tt_image *hold(struct tt_images *images, int *fd, const char *path)
{
	struct tt_image *image = image_of(images, *fd);

	if (!image || (!image->holders && !may_keep_file(images))) {
		add_warning(images,
			    image ? "native stacks end at files that could not be kept open; "
				    "raise ulimit -n"
				  : "too many different files; native stacks end at new ones");
		return NULL;
	}
	if (!image->path && !(image->path = strdup(path)))
		return NULL;
	if (!image->holders++) {
		image->module.fd = TT_TAKE_FD(*fd);
		images->open_files++;
	}
	return image;
}

struct tt_image *tt_images_hold(struct tt_images *images, pid_t pid,
				const struct tt_mapping *mapping)
{
	tt_autoclose int fd = tt_mapping_open(pid, mapping);
	struct tt_image *image = fd < 0 ? NULL : hold(images, &fd, mapping->path);

	if (!image && fd < 0 && fd != -ENOENT)
		add_warning(images, "native stacks end at files that cannot be opened: %s",
			    strerror(-fd));
	/* Python's frames stand in for the interpreter's, whose lines are the costliest to read. */
	if (image && tt_is_interpreter(mapping))
		image->without_lines = true;
	return image;
}

/* It is no file, so this process's own is copied into one. */
struct tt_image *tt_images_hold_vdso(struct tt_images *images, size_t size)
{
	tt_autofree void *bytes = NULL;
	tt_autoclose int fd = -1;

	if (!images->vdso) {
		bytes = malloc(size);
		fd = memfd_create("vdso", MFD_CLOEXEC);
		if (!bytes || fd < 0 ||
		    tt_process_read(getpid(), getauxval(AT_SYSINFO_EHDR), bytes, size) ||
		    write(fd, bytes, size) != (ssize_t)size)
			return NULL;
		images->vdso = hold(images, &fd, "[vdso]");
	}
	if (images->vdso)
		images->vdso->holders++;
	return images->vdso;
}

static void stop_reader(struct tt_images *images, struct tt_image *image)
{
	images->readers -= !!image->reader;
	tt_sandbox_close(&image->reader);
}

void tt_images_release(struct tt_images *images, struct tt_image *image)
{
	/* The copy of the vDSO is kept for the next process, but needs no reader until then. */
	if (--image->holders <= (image == images->vdso))
		stop_reader(images, image);
	if (image->holders)
		return;
	tt_close(&image->module.fd);
	images->open_files--;
}

/* Runs in the sandbox. */
static int read_image(const void *context, int file, tt_answer *answer, struct tt_error *error)
{
	tt_cleanup(tt_describer_close) struct tt_describer *describer = NULL;
	const struct tt_image *image = context;
	int result =
		tt_describer_open(file, !image->without_lines && !image->lines_failed, &describer);
	struct tt_description description;
	uint64_t asked;

	(void)answer;
	(void)error;
	while (!result && read(TT_CONFINED_CHANNEL, &asked, sizeof(asked)) == sizeof(asked)) {
		tt_describe(describer, asked / TT_QUESTION_KINDS, asked % TT_QUESTION_KINDS,
			    &description);
		if (write(TT_CONFINED_CHANNEL, &description, sizeof(description)) !=
		    sizeof(description))
			result = -EIO;
	}
	return result;
}

/* Readers are charged to tensortap's cgroup, which may be its target's. */
static size_t reader_allowance(void)
{
	return TT_MIN(MAX_READER_BYTES, tt_headroom_of_process(getpid()) / HEADROOM_PARTS);
}

static int start_reader(struct tt_images *images, struct tt_image *image)
{
	struct tt_sandbox_limits limits = { .cpu_seconds = TIME_BURST / TT_SECOND,
					    .wall_ns = REPLY_TIMEOUT,
					    .memory = reader_allowance() };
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

static bool ask(struct tt_images *images, struct tt_image *image, uint64_t asked,
		struct tt_description *description)
{
	/* The cause may have been the machine's load. */
	if (image->failures == MAX_FAILURES && tt_now() - image->asked_at > RETRY_AFTER)
		image->failures--;
	while (image->failures < MAX_FAILURES &&
	       tt_ration_allows(&images->ration, TIME_BURST, TIME_PARTS)) {
		int result;

		image->asked_at = tt_now();
		result = (image->reader ? 0 : start_reader(images, image))
				 ?: tt_sandbox_ask(image->reader, asked, description,
						   sizeof(*description));
		tt_ration_charge(&images->ration, tt_now() - image->asked_at, TIME_PARTS);
		if (!result && description->count && description->count <= TT_MAX_INLINED) {
			image->failures = 0;
			if (image->lines_failed && !image->without_lines && description->has_lines)
				add_warning(images,
					    "no source lines from %s: reading them failed or took "
					    "too long",
					    image->path);
			return true;
		}
		stop_reader(images, image);
		/* A reader also dies of age, or with its thread: no fault of the lines. */
		image->lines_failed |= ++image->failures > 1 || result == -ETIME;
	}
	if (image->failures == MAX_FAILURES)
		add_warning(images, "native stacks end at %s: it could not be read", image->path);
	else
		add_warning(images, "the time for reading files ran out; some native stacks end at "
				    "new addresses");
	return false;
}

static bool name_module(struct tt_image *image, const char *build_id)
{
	char *text;

	memcpy(image->build_id, build_id, sizeof(image->build_id) - 1);
	image->build_id[strspn(image->build_id, "0123456789abcdef")] = '\0';
	if (asprintf(&text, "%s\n%s", image->build_id, image->path) < 0)
		return false;
	image->module.text = image->text = text;
	image->module.path = image->path;
	image->module.build_id = image->build_id;
	return true;
}

/* The compiler makes several pieces of one function. In a profile they are one. */
static const char *without_suffix(struct tt_images *images, const char *function)
{
	static const char *const suffixes[] = { ".cold",   ".cold.*",	  ".constprop.*", ".isra.*",
						".llvm.*", ".lto_priv.*", ".part.*" };

	for (const char *dot = function; (dot = strchr(dot, '.')); dot++)
		for (size_t i = 0; dot > function && i < TT_ARRAY_SIZE(suffixes); i++)
			if (tt_pattern_match(suffixes[i], dot, NULL))
				return intern(images, function, dot - function);
	return NULL;
}

static void fill_in(struct tt_images *images, const struct tt_image *image,
		    const struct tt_description *description, struct tt_address_info *info)
{
	char nameless[32];

	*info = (struct tt_address_info){
		.rule = description->rule,
		.module = &image->module,
		.function_offset = description->function_offset,
		.symbol = intern(images, description->symbol, sizeof(description->symbol)),
		.callee.function = intern(images, description->callee, sizeof(description->callee)),
		.callee.file = "",
		.ends_call = description->ends_call,
		.stub = description->stub,
		.count = description->count,
	};
	snprintf(nameless, sizeof(nameless), "+0x%" PRIx64, info->function_offset);
	for (uint32_t i = 0; i < info->count; i++) {
		const struct tt_source_line *line = &description->lines[i];
		struct tt_frame_source *source = &info->lines[i];

		source->function = *line->function
					   ? intern(images, line->function, sizeof(line->function))
					   : intern(images, nameless, sizeof(nameless));
		source->file =
			line->line ? intern(images, line->file, sizeof(line->file)) : image->path;
		source->shown = without_suffix(images, source->function);
		source->line = line->line;
		source->installed_header = line->line &&
					   tt_pattern_match("*/include/*", source->file, NULL) &&
					   tt_is_installed(source->file);
	}
}

static void keep_reply(struct tt_images *images, const struct tt_image *image, uint64_t offset,
		       const struct tt_description *description)
{
	struct tt_kept_reply *kept;

	images->replies = images->replies ?: calloc(TT_KEPT_REPLIES, sizeof(*kept));
	if (!images->replies)
		return;
	kept = &images->replies[images->reply_count++ % TT_KEPT_REPLIES];
	*kept = (struct tt_kept_reply){ image->module.number, offset, *description };
	kept->description.later_count = TT_MIN(description->later_count, TT_MAX_LATER_CALLS);
	kept->description.callees[TT_CALLEES_ROOM - 1] = '\0';
}

/* Of a call that an earlier reply has told of; else NULL. */
static const struct tt_description *recall(struct tt_images *images, const struct tt_image *image,
					   uint64_t offset)
{
	for (size_t i = 0; images->replies && i < TT_KEPT_REPLIES; i++) {
		struct tt_kept_reply *kept = &images->replies[i];
		struct tt_description *told = &kept->description;

		for (uint32_t n = 0; kept->module == image->module.number && n < told->later_count;
		     n++) {
			if (kept->offset + told->later[n].distance != offset)
				continue;
			told->start = told->end = offset;
			told->rule = told->later[n].rule;
			snprintf(told->callee, sizeof(told->callee), "%.*s", TT_NAME_ROOM - 1,
				 told->callees + told->later[n].callee % TT_CALLEES_ROOM);
			return told;
		}
	}
	return NULL;
}

/* @reply is room for it. */
static const struct tt_description *describe(struct tt_images *images, struct tt_image *image,
					     uint64_t offset, unsigned int question,
					     struct tt_description *reply)
{
	const struct tt_description *told =
		question == TT_OF_CALL ? recall(images, image, offset) : NULL;

	if (told)
		return told;
	if (offset >> OFFSET_BITS ||
	    !ask(images, image, offset * TT_QUESTION_KINDS + question, reply) ||
	    (!image->text && !name_module(image, reply->build_id)))
		return NULL;
	if (question == TT_OF_CALL && reply->later_count)
		keep_reply(images, image, offset, reply);
	return reply;
}

const struct tt_address_info *tt_images_look_up(struct tt_images *images, struct tt_image *image,
						uint64_t offset, unsigned int question)
{
	const struct tt_answer_span *span = tt_spans_find(&image->answers[question], offset);
	const struct tt_description *description;
	struct tt_description reply;
	size_t size;

	if (span)
		return span->answer;
	description = describe(images, image, offset, question, &reply);
	if (!description)
		return NULL;
	size = sizeof(struct tt_address_info) + description->count * sizeof(struct tt_frame_source);
	span = tt_spans_add(&image->answers[question], offset, description->start, description->end,
			    size);
	if (!span)
		return NULL;
	images->remembered_bytes += size + ALLOCATION_OVERHEAD;
	fill_in(images, image, description, span->answer);
	return span->answer;
}

static void forget_answers(struct tt_images *images)
{
	tt_map_each(struct tt_image, image, &images->by_key) {
		for (size_t i = 0; i < TT_QUESTION_KINDS; i++)
			tt_spans_clear(&image->answers[i]);
		if (image->holders)
			continue;
		free(image->path);
		free(image->text);
		tt_map_remove(&images->by_key, image);
	}
	tt_names_clear(&images->texts);
	images->remembered_bytes = 0;
}

void tt_images_tidy(struct tt_images *images)
{
	uint64_t now = tt_now();

	if (images->remembered_bytes >= MAX_REMEMBERED_BYTES)
		forget_answers(images);
	if (now - images->tidied_at < IDLE_LIMIT)
		return;
	images->tidied_at = now;
	/* A reader is a fork, and comes to own each page that this process has changed since. */
	tt_map_each(struct tt_image, image, &images->by_key)
		if (now - image->asked_at > IDLE_LIMIT)
			stop_reader(images, image);
}

void tt_images_clear(struct tt_images *images)
{
	if (images->vdso)
		tt_images_release(images, TT_TAKE(images->vdso));
	forget_answers(images);
	tt_free(&images->replies);
	tt_names_clear(&images->warnings);
	images->warnings_taken = 0;
}
