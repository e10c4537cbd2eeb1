/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include <criterion/criterion.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>

#include "../analysis/stream.h"
#include "base/clock.h"
#include "trace/collector.h"
#include "trace/format.h"
#include "trace/members.h"
#include "trace/reader.h"
#include "trace/writer.h"

#define CHUNKS 4

static int fd;
static struct tt_writer *writer;
static struct tt_trace_ending ending;
static struct tt_error error;
static tt_buffer written, replayed, file;
static size_t starts[CHUNKS + 2]; /* of each chunk, of the end mark, and of what would follow */

static void set_up(void)
{
	fd = memfd_create("trace", 0);
	cr_assert_eq(tt_writer_new(fd, &writer), 0);
	seed_random(1);
}

static void tear_down(void)
{
	tt_writer_free(&writer);
	tt_vector_clear(&written);
	tt_vector_clear(&replayed);
	tt_vector_clear(&file);
}

TestSuite(trace_file, .init = set_up, .fini = tear_down);

static void add(tt_buffer *bytes, const void *data, size_t size)
{
	if (tt_vector_reserve(bytes, bytes->count + size))
		abort();
	tt_buffer_append(bytes, data, size);
}

static int log_item(void *log, const struct tt_item *item)
{
	add(log, &item->type, sizeof(item->type));
	add(log, item->data, item->size);
	if (item->text)
		add(log, item->text, strlen(item->text) + 1);
	return 0;
}

static void write_item(enum tt_item_type type, const void *data, size_t size, const char *text)
{
	struct tt_item item = { type, data, size, text };
	struct tt_sink sink = tt_writer_sink(writer);

	log_item(&written, &item);
	if (sink.put(sink.context, &item))
		cr_assert_fail("the writer's sink failed");
}

static void write_process(uint32_t number)
{
	struct tt_process_item item = { number, 100 + number };

	write_item(TT_ITEM_PROCESS, &item, sizeof(item), "server");
}

static int read_from(int source)
{
	replayed.count = 0;
	lseek(source, 0, SEEK_SET);
	return tt_trace_read(source, &(struct tt_sink){ log_item, &replayed }, &ending, &error);
}

static int read_bytes(const void *data, size_t size)
{
	tt_autoclose int copy = memfd_create("copy", 0);

	cr_assert_eq(write(copy, data, size), (ssize_t)size);
	return read_from(copy);
}

static void expect_replayed(size_t size)
{
	cr_assert_eq(replayed.count, size);
	cr_assert(!size || !memcmp(replayed.items, written.items, size));
}

static void expect_round_trip(void)
{
	cr_assert_eq(tt_writer_finish(writer), 0);
	cr_assert_eq(read_from(fd), 0, "%s", error.message);
	cr_expect_not(ending.cut);
	expect_replayed(written.count);
}

static void expect_damage(int result, size_t offset, const char *how)
{
	char expected[128];

	snprintf(expected, sizeof(expected), "damaged at offset %zu: %s", offset, how);
	cr_assert_eq(result, -EBADMSG);
	cr_assert(strstr(error.message, expected), "%s", error.message);
}

/* One item in each chunk. */
static void make_file(uint32_t first_process)
{
	for (size_t i = 0; i <= CHUNKS; i++) {
		starts[i] = lseek(fd, 0, SEEK_CUR);
		if (i < CHUNKS)
			write_process(first_process + i);
		cr_assert_eq(i < CHUNKS ? tt_writer_flush(writer) : tt_writer_finish(writer), 0);
	}
	starts[CHUNKS + 1] = lseek(fd, 0, SEEK_CUR);
	cr_assert_eq(tt_vector_extend(&file, starts[CHUNKS + 1]), 0);
	cr_assert_eq(pread(fd, file.items, file.count, 0), (ssize_t)file.count);
}

static size_t chunk_at(size_t offset)
{
	size_t index = 0;

	while (starts[index + 1] <= offset)
		index++;
	return index;
}

static int read_in_order(const char *chunks)
{
	tt_buffer joined = { 0 };
	int result;

	add(&joined, file.items, starts[0]);
	for (; *chunks; chunks++) {
		const size_t *start = &starts[*chunks - '0'];

		add(&joined, file.items + start[0], start[1] - start[0]);
	}
	result = read_bytes(joined.items, joined.count);
	tt_vector_clear(&joined);
	return result;
}

static void fill_randomly(void *data, size_t size)
{
	for (size_t i = 0; i < size; i++)
		((uint8_t *)data)[i] = random_bits();
}

static uint64_t of_any_size(void)
{
	return random_below(3) ? random_bits() >> random_below(64) : 0;
}

Test(trace_file, the_checksum_is_the_standard_one)
{
	cr_expect_eq(tt_checksum("123456789", 9), 0xcbf43926);
	cr_expect_eq(tt_checksum("The quick brown fox jumps over the lazy dog", 43), 0x414fa339);
}

/* The last of each enum in version 1: it moves if anything is put before it. */
Test(trace_file, numbers_in_old_files_keep_their_spec)
{
	cr_expect_eq(TT_ITEM_STACK_NOTE, 29);
	cr_expect_eq(TT_RECORD_EXIT, 3);
	cr_expect_eq(TT_EVENT_WITNESS, 30);
	cr_expect_eq(TT_TIER_SEGMENT, 1);
	cr_expect_eq(TT_OPERAND_STACK, 21);
	cr_expect_eq(TT_MEMORY_MANAGED, 3);
	cr_expect_eq(TT_WORK_HOST, 5);
	cr_expect_eq(TT_HOST_TO_HOST, 4);
	cr_expect_eq(TT_CODE_CHOOSE, 17);
	cr_expect_eq(TT_PROBE_STATUS_UNTIMED, 6);
	cr_expect_eq(TT_LEVEL_OVER, 3);
	cr_expect_eq(TT_COLLECTOR_OTHER_UNITS, 10);
	cr_expect_eq(TT_UNAVAILABLE, 3);
	cr_expect_eq(TT_FIELD_SEGMENT_BALANCED, 16);
}

/* This fails when an item or a member is added without its line in members.c. */
Test(trace_file, every_byte_of_every_item_comes_back)
{
	static const char *const texts[] = { NULL, "", "a name \xff" };

	for (enum tt_item_type type = TT_ITEM_RECORD + 1; type < TT_ITEM_TYPE_COUNT; type++) {
		cr_assert(tt_members_size(type), "type %d is not in members.c", type);
		for (size_t i = 0; i < TT_ARRAY_SIZE(texts); i++) {
			union tt_item_room room;

			memset(&room, i ? 0xff : 0, sizeof(room));
			if (i == 1)
				fill_randomly(&room, sizeof(room));
			if (type == TT_ITEM_PROBE_SPEC)
				memset(room.spec.spec.unused, 0, sizeof(room.spec.spec.unused));
			write_item(type, &room, tt_members_size(type), texts[i]);
		}
	}
	expect_round_trip();
}

Test(trace_file, any_records_come_back_across_chunks)
{
	uint64_t room[256];
	struct tt_record *record = (void *)room;

	for (int i = 0; i < 20000; i++) {
		fill_randomly(record, sizeof(*record));
		record->time = of_any_size();
		record->process = random_below(2);
		record->thread = random_below(2) ? 7 : of_any_size();
		record->site = of_any_size();
		record->losses = of_any_size();
		record->kind = random_below(3);
		record->unreadable = of_any_size();
		record->count = random_below(TT_MAX_VALUES + 1);
		record->attached = random_below(8) ? 0 : random_below(TT_LONG_ATTACHMENT + 1);
		for (size_t value = 0; value < record->count; value++)
			record->values[value] = of_any_size();
		fill_randomly(record->values + record->count, record->attached);
		write_item(TT_ITEM_RECORD, record,
			   sizeof(*record) + record->count * sizeof(uint64_t) + record->attached,
			   NULL);
	}
	cr_expect_gt(lseek(fd, 0, SEEK_CUR), 1 << 20, "chunks are written as they fill");
	expect_round_trip();
}

Test(trace_file, a_tick_flushes_within_a_second)
{
	tt_writer_tick(writer, 10 * TT_SECOND);
	write_process(1);
	tt_writer_tick(writer, 10 * TT_SECOND + TT_MILLISECOND);
	cr_expect_eq(lseek(fd, 0, SEEK_CUR), (off_t)sizeof(struct tt_trace_header));
	tt_writer_tick(writer, 11 * TT_SECOND);
	cr_assert_eq(read_from(fd), 0);
	cr_expect(ending.cut);
	expect_replayed(written.count);
}

Test(trace_file, a_cut_anywhere_gives_the_chunks_before_it)
{
	make_file(1);
	for (size_t size = 0; size < starts[0]; size++)
		cr_assert_eq(read_bytes(file.items, size), -EBADMSG);
	for (size_t size = starts[0]; size < file.count; size++) {
		cr_assert_eq(read_bytes(file.items, size), 0, "%s", error.message);
		cr_assert(ending.cut);
		cr_assert_eq(ending.sound_size, starts[chunk_at(size)]);
		expect_replayed(written.count / CHUNKS * chunk_at(size));
	}
}

Test(trace_file, a_flipped_bit_anywhere_is_named_with_its_chunk)
{
	make_file(1);
	for (size_t offset = sizeof(TT_TRACE_MAGIC) - 1; offset < file.count; offset++) {
		file.items[offset] ^= TT_BIT(offset % 8);
		expect_damage(read_bytes(file.items, file.count),
			      offset < starts[0] ? 0 : starts[chunk_at(offset)], "");
		file.items[offset] ^= TT_BIT(offset % 8);
	}
}

Test(trace_file, chunks_out_of_place_are_damage)
{
	make_file(1);
	cr_assert_eq(read_in_order("01234"), 0);
	expect_damage(read_in_order("1234"), starts[0], "a chunk is missing");
	expect_damage(read_in_order("0124"), starts[3], "a chunk is missing");
	expect_damage(read_in_order("02134"), starts[1], "a chunk is missing or out of order");
	expect_damage(read_in_order("011234"), starts[2], "a chunk is repeated");
	expect_damage(read_in_order("012340"), file.count, "more follows the end");
}

Test(trace_file, the_tail_of_another_trace_is_damage)
{
	uint8_t head[256];
	size_t size;

	make_file(1);
	size = starts[2];
	memcpy(head, file.items, size);
	tear_down();
	set_up();
	make_file(11);
	cr_assert_eq(starts[2], size);
	memcpy(file.items, head, size);
	expect_damage(read_bytes(file.items, file.count), size, "a chunk belongs to another trace");
}

Test(trace_file, a_newer_version_and_other_files_are_refused)
{
	struct tt_trace_header header = { .version = htole32(TT_TRACE_VERSION + 1) };

	memcpy(header.magic, TT_TRACE_MAGIC, sizeof(header.magic));
	header.checksum = tt_header_checksum(&header);
	cr_expect_eq(read_bytes(&header, sizeof(header)), -EPROTONOSUPPORT);
	cr_expect(strstr(error.message, "use a newer tensortap"));
	cr_expect_eq(read_bytes("{}\n", 3), -EBADMSG);
	cr_expect(strstr(error.message, "not a trace file"));
}

Test(trace_file, a_full_disk_fails_the_finish_and_no_put)
{
	tt_autoclose int full = open("/dev/full", O_WRONLY);

	write_process(1);
	cr_assert_eq(dup2(full, fd), fd);
	cr_expect_eq(tt_writer_flush(writer), -ENOSPC);
	write_process(2);
	cr_expect_eq(tt_writer_finish(writer), -ENOSPC);
}

static int decode(const uint8_t *bytes, size_t size, union tt_item_room *room)
{
	return tt_members_decode(TT_ITEM_HOOK, &(struct tt_cursor){ bytes, bytes + size, false },
				 room);
}

Test(trace_file, members_that_a_file_lacks_are_absent)
{
	union tt_item_room room;

	memset(&room, 0x55, sizeof(room));
	cr_assert_eq(decode((const uint8_t[]){ 1, 0, 9, 0 }, 4, &room), 0);
	cr_expect_eq(room.hook.site, 9);
	cr_expect_eq(room.hook.hook.flags, 0);
	cr_expect_eq(room.hook.hook.slots[TT_MAX_VALUES - 1], TT_NO_SLOT);
}

Test(trace_file, members_that_do_not_fit_are_refused)
{
	union tt_item_room room;

	cr_expect_eq(decode((const uint8_t[]){ 99, 0, 1, 0 }, 4, &room), -EBADMSG);
	cr_expect_eq(decode((const uint8_t[]){ 5, TT_MAX_VALUES, 1, 0 }, 4, &room), -EBADMSG);
	cr_expect_eq(decode((const uint8_t[]){ 5, 0, 0x80, 2, 0 }, 5, &room), -EBADMSG);
	cr_expect_eq(decode((const uint8_t[]){ 1, 0, 9 }, 3, &room), -EBADMSG);
}
