/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * The format is one protobuf message, in gzip. The entries of its lists may come in any order among
 * one another, so each string, function, mapping and location is written when it is first needed.
 */
#include "output/export/pprof.h"

#include <zlib.h>

#include "base/map.h"
#include "base/text.h"
#include "trace/varint.h"

#define WIRE_VARINT 0
#define WIRE_BYTES 2
#define GZIP_WINDOW (MAX_WBITS + 16)

/* The fields of profile.proto's Profile. Those of the small messages are numbered where used. */
enum profile_field {
	SAMPLE_TYPE = 1,
	SAMPLE,
	MAPPING,
	LOCATION,
	FUNCTION,
	STRING_TABLE,
	DURATION_NANOS = 10,
	PERIOD_TYPE,
	PERIOD,
	COMMENT,
	DEFAULT_SAMPLE_TYPE,
};

struct profile {
	tt_buffer bytes;
	struct tt_names strings;
	struct tt_names mappings, functions, locations; /* by their content; the number is the id */
	struct tt_map thread_names;
	bool has_heap; /* each sample then has its two values too */
	bool out_of_memory;
};

static void put_varint(struct profile *profile, tt_buffer *message, uint64_t number)
{
	if (tt_vector_reserve(message, message->count + TT_MAX_VARINT))
		profile->out_of_memory = true;
	else
		tt_buffer_put(message, number);
}

static void put_number(struct profile *profile, tt_buffer *message, int field, uint64_t number)
{
	put_varint(profile, message, field << 3 | WIRE_VARINT);
	put_varint(profile, message, number);
}

static void put_bytes(struct profile *profile, tt_buffer *message, int field, const void *data,
		      size_t size)
{
	put_varint(profile, message, field << 3 | WIRE_BYTES);
	put_varint(profile, message, size);
	if (tt_vector_reserve(message, message->count + size))
		profile->out_of_memory = true;
	else
		tt_buffer_append(message, data, size);
}

/* Gives @part up. */
static void put_message(struct profile *profile, tt_buffer *message, int field, tt_buffer *part)
{
	put_bytes(profile, message, field, part->items, part->count);
	tt_vector_clear(part);
}

/* Returns the number of @key in @table, and says whether it is new there. */
static uint64_t intern(struct profile *profile, struct tt_names *table, const void *key,
		       size_t size, bool *is_new)
{
	size_t before = table->by_number.count;
	int number = tt_names_add(table, key, size);

	profile->out_of_memory |= number < 0;
	*is_new = table->by_number.count > before;
	return TT_MAX(number, 0);
}

/* Strings must be UTF-8, and pprof prints them to terminals. Number 0 is the empty one. */
static uint64_t string(struct profile *profile, const char *text)
{
	tt_autofree char *safe = *text ? tt_text_safe("%s", text) : NULL;
	uint64_t number;
	bool is_new;

	profile->out_of_memory |= *text && !safe;
	if (!safe)
		return 0;
	number = intern(profile, &profile->strings, safe, strlen(safe), &is_new);
	if (is_new)
		put_bytes(profile, &profile->bytes, STRING_TABLE, safe, strlen(safe));
	return number;
}

/* Gives up @entry, which lacks only its id, and returns that. */
static uint64_t define(struct profile *profile, enum profile_field field, struct tt_names *table,
		       tt_buffer *entry)
{
	bool is_new = false;
	uint64_t id =
		entry->count ? intern(profile, table, entry->items, entry->count, &is_new) : 0;

	if (is_new) {
		put_number(profile, entry, 1, id);
		put_message(profile, &profile->bytes, field, entry);
	}
	tt_vector_clear(entry);
	return id;
}

/* A file counts as mapped at 0, so that an address is an offset in it, whatever the process. */
static uint64_t mapping_of(struct profile *profile, const struct tt_frame *frame)
{
	tt_buffer entry = { 0 };

	if (!frame->module)
		return 0;
	put_number(profile, &entry, 3, INT64_MAX); /* memory_limit */
	put_number(profile, &entry, 5, string(profile, frame->module->path));
	put_number(profile, &entry, 6, string(profile, frame->module->build_id));
	put_number(profile, &entry, 7, true); /* has_functions */
	return define(profile, MAPPING, &profile->mappings, &entry);
}

static uint64_t function_of(struct profile *profile, const struct tt_frame *frame)
{
	tt_buffer entry = { 0 };

	/* An offset says nothing without its file. */
	put_number(profile, &entry, 2,
		   string(profile,
			  *frame->function == '+' ? tt_frame_text(frame).text : frame->function));
	put_number(profile, &entry, 4, string(profile, frame->file));
	return define(profile, FUNCTION, &profile->functions, &entry);
}

static uint64_t location_of(struct profile *profile, const struct tt_frame *frame)
{
	tt_buffer entry = { 0 }, line = { 0 };

	put_number(profile, &line, 1, function_of(profile, frame));
	put_number(profile, &line, 2, frame->line);
	put_number(profile, &entry, 2, mapping_of(profile, frame));
	put_number(profile, &entry, 3, frame->address);
	put_message(profile, &entry, 4, &line);
	return define(profile, LOCATION, &profile->locations, &entry);
}

/* A label has a text, or else a number. */
static void put_label(struct profile *profile, tt_buffer *sample, const char *key, const char *text,
		      uint64_t number)
{
	tt_buffer label = { 0 };

	if (text && !*text)
		return;
	put_number(profile, &label, 1, string(profile, key));
	put_number(profile, &label, text ? 2 : 3, text ? string(profile, text) : number);
	put_message(profile, sample, 3, &label);
}

static uint64_t thread_key(uint32_t pid, uint32_t tid)
{
	return (uint64_t)pid << 32 | tid;
}

/* In the order of the sample types. */
struct values {
	uint64_t samples, cpu_ns, wall_ns, objects, bytes;
};

static void begin_sample(struct profile *profile, tt_buffer *sample, struct tt_stack stack,
			 struct values values)
{
	static const struct tt_frame no_stack = { .function = "(no stack)", .file = "" };

	for (size_t i = 0; i < stack.count; i++)
		put_number(profile, sample, 1, location_of(profile, &stack.frames[i]));
	if (!stack.count)
		put_number(profile, sample, 1, location_of(profile, &no_stack));
	put_number(profile, sample, 2, values.samples);
	put_number(profile, sample, 2, values.cpu_ns);
	put_number(profile, sample, 2, values.wall_ns);
	if (!profile->has_heap)
		return;
	put_number(profile, sample, 2, values.objects);
	put_number(profile, sample, 2, values.bytes);
}

static void put_heap_path(struct profile *profile, const struct tt_heap_row *path)
{
	tt_buffer sample = { 0 };

	begin_sample(profile, &sample, path->stack,
		     (struct values){ .objects = path->allocs, .bytes = path->bytes });
	put_label(profile, &sample, "pid", NULL, path->pid);
	put_message(profile, &profile->bytes, SAMPLE, &sample);
}

static void put_hotspot(struct profile *profile, const struct tt_hotspot_row *hotspot)
{
	const char **thread =
		tt_map_find(&profile->thread_names, thread_key(hotspot->pid, hotspot->tid));
	bool running = hotspot->state == TT_STATE_RUNNING;
	tt_buffer sample = { 0 };

	begin_sample(profile, &sample, hotspot->stack,
		     (struct values){ .samples = running ? hotspot->samples : 0,
				      .cpu_ns = running ? hotspot->ns : 0,
				      .wall_ns = hotspot->ns });
	put_label(profile, &sample, "pid", NULL, hotspot->pid);
	put_label(profile, &sample, "tid", NULL, hotspot->tid);
	put_label(profile, &sample, "thread", thread ? *thread : "", 0);
	put_label(profile, &sample, "state", tt_state_names[hotspot->state], 0);
	put_label(profile, &sample, "use", tt_use_names[hotspot->use], 0);
	put_label(profile, &sample, "op", hotspot->op, 0);
	put_message(profile, &profile->bytes, SAMPLE, &sample);
}

static void put_type(struct profile *profile, enum profile_field field, const char *type,
		     const char *unit)
{
	tt_buffer entry = { 0 };

	put_number(profile, &entry, 1, string(profile, type));
	put_number(profile, &entry, 2, string(profile, unit));
	put_message(profile, &profile->bytes, field, &entry);
}

static void put_report(struct profile *profile, const struct tt_report *report)
{
	const struct tt_coverage *coverage = &report->domains[TT_DOMAIN_SAMPLES];
	const struct tt_coverage *heap = &report->domains[TT_DOMAIN_HEAP];
	tt_buffer *bytes = &profile->bytes;

	profile->has_heap = report->heaps.count && heap->status != TT_UNAVAILABLE;
	put_bytes(profile, bytes, STRING_TABLE, "", 0);
	put_type(profile, SAMPLE_TYPE, "samples", "count");
	put_type(profile, SAMPLE_TYPE, "cpu", "nanoseconds");
	put_type(profile, SAMPLE_TYPE, "wall", "nanoseconds");
	if (profile->has_heap) {
		put_type(profile, SAMPLE_TYPE, "inuse_objects", "count");
		put_type(profile, SAMPLE_TYPE, "inuse_space", "bytes");
	}
	put_type(profile, PERIOD_TYPE, "cpu", "nanoseconds");
	put_number(profile, bytes, DEFAULT_SAMPLE_TYPE,
		   string(profile, profile->has_heap ? "inuse_space" : "cpu"));
	put_number(profile, bytes, PERIOD, report->sampling.period_ns);
	put_number(profile, bytes, DURATION_NANOS, report->sampling.span_ns);
	if (coverage->status >= TT_PARTIAL)
		put_number(profile, bytes, COMMENT, string(profile, coverage->reason));
	if (report->heaps.count && heap->status >= TT_PARTIAL)
		put_number(profile, bytes, COMMENT, string(profile, heap->reason));
	tt_vector_each(thread, &report->time) {
		const char **name =
			tt_map_obtain(&profile->thread_names, thread_key(thread->pid, thread->tid),
				      sizeof(*name));

		profile->out_of_memory |= !name;
		if (name)
			*name = thread->name;
	}
	tt_vector_each(hotspot, &report->thread_hotspots)
		put_hotspot(profile, hotspot);
	tt_vector_each(path, &report->heap_paths)
		if (profile->has_heap)
			put_heap_path(profile, path);
}

static int write_gzip(FILE *stream, const tt_buffer *bytes)
{
	z_stream gzip = { .next_in = bytes->items, .avail_in = bytes->count };
	unsigned char packed[BUFSIZ];

	if (deflateInit2(&gzip, Z_DEFAULT_COMPRESSION, Z_DEFLATED, GZIP_WINDOW, MAX_MEM_LEVEL,
			 Z_DEFAULT_STRATEGY) != Z_OK)
		return -ENOMEM;
	for (int state = Z_OK; state == Z_OK;) {
		gzip.next_out = packed;
		gzip.avail_out = sizeof(packed);
		state = deflate(&gzip, Z_FINISH);
		fwrite(packed, 1, sizeof(packed) - gzip.avail_out, stream);
	}
	deflateEnd(&gzip);
	return 0;
}

static void clear_profile(struct profile *profile)
{
	tt_vector_clear(&profile->bytes);
	tt_names_clear(&profile->strings);
	tt_names_clear(&profile->mappings);
	tt_names_clear(&profile->functions);
	tt_names_clear(&profile->locations);
	tt_map_clear(&profile->thread_names);
}

int tt_report_write_pprof(FILE *stream, const struct tt_report *report)
{
	tt_cleanup(clear_profile) struct profile profile = { 0 };

	put_report(&profile, report);
	return profile.out_of_memory ? -ENOMEM : write_gzip(stream, &profile.bytes);
}
