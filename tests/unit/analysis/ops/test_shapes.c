/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include <malloc.h>

#include "../stream.h"
#include "bpf/tensor_records.h"
#include "model/ops/shapes.h"
#include "trace/codec.h"

#define MAX_SHAPES 8192
#define READING_NS 300

/* clang-format off */
static const char model[] =
	"{ 'name': 'model', 'modules': 'libmodel.so', 'probes': ["
	"{ 'event': 'tensor', 'rank': 1, 'sizes': 'arg0', 'key': 0, 'table': { '0': 'float32' } },"
	"{ 'symbol': 'mul', 'event': 'op', 'inputs': 'arg0' }] }";
/* clang-format on */

/* What BPF would write before the next entry. */
static struct {
	struct tt_tensor_head head;
	int64_t sizes[TT_MAX_RANK];
} given;
static size_t given_size;
static uint64_t frame_shift;
static struct tt_sink analysis;

static int put_with_tensors(void *context, const struct tt_item *item)
{
	static uint32_t mul, layout;
	union tt_record_room room;
	struct tt_record *record = &room.record;

	if (item->type == TT_ITEM_RECORD && given_size) {
		*record = *(const struct tt_record *)item->data;
		record->time -= READING_NS;
		record->frame += frame_shift;
		record->kind = TT_RECORD_TENSORS;
		record->count = TT_TENSORS_VALUES;
		record->attached = given_size;
		record->values[TT_TENSORS_SPEC] = mul = mul ?: spec_of("mul");
		record->values[TT_TENSORS_LAYOUT] = layout = layout ?: mul - 1;
		record->values[TT_TENSORS_MORE] = 0;
		memcpy(&record->values[TT_TENSORS_VALUES], &given, given_size);
		given_size = 0;
		if (analysis.put(context, &(struct tt_item){ TT_ITEM_RECORD, record,
							     tt_record_size(record), NULL }))
			return -EBADMSG;
	}
	return analysis.put(context, item);
}

static void open_shapes(void)
{
	stream_open_with(model);
	must_put(TT_ITEM_OP_SELECTION, (&(struct tt_op_selection_item){ .shapes = true }), NULL);
	must_put(TT_ITEM_TABLE_ENTRY, (&(struct tt_table_entry_item){ 0, 1, spec_of("mul") - 1 }),
		 "float32");
	analysis = stream.sink;
	stream.sink.put = put_with_tensors;
}

TestSuite(shapes, .init = open_shapes, .fini = stream_close);

static void multiply(int64_t size, uint64_t ns)
{
	given.head.rank = given.head.rank ?: 1;
	given.sizes[0] = size;
	given_size = sizeof(given.head) + sizeof(size);
	stream.time += READING_NS;
	enter("mul", INNER, 0);
	stream.time += ns - 1;
	leave("mul", INNER, 0);
}

static uint64_t count_of(const struct tt_report *report, const char *name)
{
	tt_vector_each(row, &report->shapes)
		if (!strcmp(row->name, name))
			return row->count;
	return 0;
}

Test(shapes, a_million_stay_within_the_limit)
{
	size_t before = mallinfo2().uordblks;
	uint64_t count = 0, self_ns = 0;
	const struct tt_report *report;

	multiply(0, 1000000);
	for (int64_t size = 1; size <= 1000000; size++) {
		multiply(size, 10);
		if (size > 900000 && size % 1000 == 0)
			multiply(7, 20);
	}
	cr_assert_lt(mallinfo2().uordblks - before, 2 << 20);
	report = finish();
	cr_assert_leq(report->shapes.count, MAX_SHAPES + 1);
	tt_vector_each(row, &report->shapes) {
		count += row->count;
		self_ns += row->self_ns;
	}
	cr_assert_eq(count, 1000101);
	cr_assert_eq(self_ns, 1000000 + 10000000 + 2000);
	cr_assert_eq(count_of(report, "mul(float32 0)"), 1);
	cr_assert_eq(count_of(report, "mul(float32 7)"), 100);
	cr_assert_eq(report->domains[TT_DOMAIN_SHAPES].status, TT_PARTIAL);
}

Test(shapes, reading_is_overhead_and_not_the_time_of_the_op)
{
	const struct tt_report *report;

	multiply(3, 50);
	report = finish();
	cr_assert_eq(report->shapes.items[0].self_ns, 50);
	cr_assert_eq(report->quality.estimated_overhead_ns, READING_NS + EMULATED_NS + STEPPED_NS);
	cr_assert_eq(report->quality.events, 2);
}

Test(shapes, the_tensors_of_another_call_are_not_taken)
{
	frame_shift = 64;
	multiply(3, 50);
	cr_assert_eq(count_of(finish(), "mul(unknown)"), 1);
}

Test(shapes, a_damaged_record_is_unknown)
{
	given.head.rank = 2;
	multiply(3, 50);
	given.head.rank = UINT16_MAX;
	multiply(3, 50);
	cr_assert_eq(count_of(finish(), "mul(unknown)"), 2);
}
