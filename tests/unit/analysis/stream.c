/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "stream.h"

#include <inttypes.h>
#include <stdio.h>

#include "findings/findings.h"
#include "packs/language/loader.h"

#define REQUEST "'tier': 'request', "
#define ALLOC "'event': 'alloc', " REQUEST "'size': 'arg0'"
#define FREE "'event': 'free', " REQUEST "'id': 'arg0'"
#define RANGE "'tier': 'segment', 'range': true, "
#define OBJECT "'space': 'object'"
#define ON_DEVICE "'memory': 'device'"
#define YIELDS(space) ON_DEVICE ", 'space': 'pool', 'yields_to': '" space "'"
#define PACK(name) "{ 'name': '" name "', 'modules': ['lib" name ".so'], "

/* With apostrophes for quotation marks. */
/* clang-format off */
static const char *const packs[] = {
	PACK("main") "'probes': ["
	"{ 'symbol': 'run', 'event': 'op', 'name': 'str(arg0)' },"
	"{ 'symbol': 'run_like', 'event': 'op', 'name': 'str(arg0)', 'name_like': 'ns::*' },"
	"{ 'symbol': 'run_if', 'event': 'op', 'when': 'arg0 != 0' },"
	"{ 'symbol': 'run_late', 'event': 'op', 'when': 'ret != 0' },"
	"{ 'symbol': 'kernel', 'event': 'op' },"
	"{ 'symbol': 'catch', 'event': 'catch' },"
	"{ 'symbol': 'alloc', " ALLOC ", 'id': 'ret' },"
	"{ 'symbol': 'raw_alloc', " ALLOC ", 'id': 'ret' },"
	"{ 'symbol': 'large_alloc', " ALLOC ", 'id': 'ret', 'when': 'arg0 >= 1000' },"
	"{ 'symbol': 'late_alloc', " ALLOC ", 'id': 'ret', 'when': 'ret > 1000' },"
	"{ 'symbol': 'try_alloc', " ALLOC ", 'id': 'arg1', 'ok': 'i32(ret) == 0' },"
	"{ 'symbol': 'brk', " ALLOC " },"
	"{ 'symbol': 'oom', 'event': 'failed_alloc', " REQUEST "'size': 'arg0' },"
	"{ 'symbol': 'free', " FREE " },"
	"{ 'symbol': 'raw_free', " FREE " },"
	"{ 'symbol': 'try_free', " FREE ", 'ok': 'i32(ret) == 0' },"
	"{ 'symbol': 'strict_free', " FREE ", 'ok': 'ret == 0', 'refused': 'ret == 1' },"
	"{ 'symbol': 'note', 'event': 'alloc', " REQUEST
	"  'id': 'arg0', 'size': 'arg1', 'when': 'arg1 > 0' },"
	"{ 'symbol': 'note', " FREE ", 'when': 'arg1 < 0' },"
	"{ 'symbol': 'handle_alloc', " ALLOC ", 'id': 'ret', 'space': 'handle' },"
	"{ 'symbol': 'handle_free', " FREE ", 'space': 'handle' },"
	"{ 'symbol': 'map', 'event': 'alloc', " RANGE
	"  'id': 'ret', 'size': 'arg0', 'ok': 'ret != 0 - 1' },"
	"{ 'symbol': 'unmap', 'event': 'free', " RANGE
	"  'id': 'arg0', 'size': 'arg1', 'ok': 'ret == 0' },"
	"{ 'symbol': 'remap', 'event': 'free', " RANGE
	"  'id': 'arg0', 'size': 'arg1', 'ok': 'ret != 0 - 1' },"
	"{ 'symbol': 'remap', 'event': 'alloc', " RANGE
	"  'id': 'ret', 'size': 'arg2', 'ok': 'ret != 0 - 1' }] }",

	PACK("memory") "'probes': ["
	"{ 'symbol': 'create', " ALLOC ", 'id': 'ret', " OBJECT ", 'counted': true },"
	"{ 'symbol': 'view', 'event': 'alloc', " REQUEST OBJECT ", 'id': 'ret', 'size': 0,"
	"  'counted': true, 'same_as': 'arg0' },"
	"{ 'symbol': 'retain', 'event': 'retain', " REQUEST OBJECT ", 'id': 'arg0', 'ok': 'ret == 0' },"
	"{ 'symbol': 'show', 'event': 'retain', " REQUEST OBJECT ", 'id': 'arg1', 'start': 'arg0',"
	"  'size': 4096 },"
	"{ 'symbol': 'hide', " FREE ", " OBJECT ", 'counted': true, 'range': true, 'size': 'arg1',"
	"  'ok': 'ret == 0' },"
	"{ 'symbol': 'unref', " FREE ", " OBJECT ", 'ok': 'ret == 0' },"
	"{ 'symbol': 'device_alloc', " ALLOC ", 'id': 'ret', " ON_DEVICE ", 'device': 'arg1' },"
	"{ 'symbol': 'pinned_alloc', " ALLOC ", 'id': 'ret', 'memory': 'pinned' },"
	"{ 'symbol': 'device_free', " FREE ", " ON_DEVICE " },"
	"{ 'symbol': 'device_map', 'event': 'alloc', " RANGE ON_DEVICE ","
	"  'space': 'mapped', 'id': 'ret', 'size': 'arg0' },"
	"{ 'symbol': 'device_unmap', 'event': 'free', " RANGE
	"  'space': 'mapped', 'id': 'arg0', 'size': 'arg1' },"
	"{ 'symbol': 'pool_alloc', " ALLOC ", 'id': 'ret', 'device': 'arg1', " YIELDS("memory") "},"
	"{ 'symbol': 'pool_free', " FREE ", " YIELDS("memory") "},"
	"{ 'symbol': 'lone_alloc', " ALLOC ", 'id': 'ret', " YIELDS("absent") "},"
	"{ 'symbol': 'queued_alloc', " ALLOC ", 'id': 'ret', " ON_DEVICE ", 'stream': 'arg1' },"
	"{ 'symbol': 'queued_free', " FREE ", 'stream': 'arg1' },"
	"{ 'symbol': 'start_deferring', 'event': 'graph_begin', 'stream': 'arg0' },"
	"{ 'symbol': 'stop_deferring', 'event': 'graph_end', 'stream': 'arg0' },"
	"{ 'symbol': 'pick_device', 'event': 'switch', 'device': 'arg0' },"
	"{ 'symbol': 'totals', 'event': 'totals', " ON_DEVICE ","
	"  'allocated': 'arg0', 'reserved': 'arg1', 'device': 'arg2' }] }",

	PACK("loose") "'complete': false, 'probes': ["
	"{ 'symbol': 'loose_run', 'event': 'op', 'name': 'str(arg0)' },"
	"{ 'symbol': 'loose_alloc', " ALLOC ", 'id': 'ret', 'space': 'loose' },"
	"{ 'symbol': 'loose_free', " FREE ", 'space': 'loose' },"
	"{ 'symbol': 'loose_strict_free', " FREE ", 'space': 'loose',"
	"  'ok': 'ret == 0', 'refused': 'ret == 1' }] }",
};
/* clang-format on */

struct stream stream;

static struct tt_catalog catalog;
static struct tt_names sites;
static struct tt_report *last_report;
static bool capturing;
static uint64_t random_state;

static void load_pack(const char *source)
{
	tt_autofree char *text = strdup(source);
	struct tt_error error;

	for (char *mark = text; (mark = strchr(mark, '\''));)
		*mark = '"';
	cr_assert_eq(tt_catalog_add(&catalog, "test", text, strlen(text), &error), 0, "%s",
		     error.message);
}

static bool is_named(uint32_t spec, const char *symbol)
{
	return symbol && !strcmp(catalog.probes.items[spec].symbols.items[0], symbol);
}

uint32_t spec_of(const char *symbol)
{
	uint32_t spec = 0;

	while (spec < catalog.probes.count && !is_named(spec, symbol))
		spec++;
	cr_assert_lt(spec, catalog.probes.count, "no probe is named %s", symbol);
	return spec;
}

void add_process(uint32_t process, bool probed)
{
	must_put(TT_ITEM_PROCESS, (&(struct tt_process_item){ process, PID_OF(process) }),
		 "server");
	for (uint32_t spec = 0; probed && spec < catalog.probes.count; spec++)
		must_put(TT_ITEM_PROBE_STATUS,
			 (&(struct tt_probe_status_item){ process, spec, TT_PROBE_STATUS_PROBED }),
			 NULL);
	stream.process = process;
}

static void prepare(const char *extra_pack)
{
	stream_close();
	for (size_t index = 0; index < TT_ARRAY_SIZE(packs); index++)
		load_pack(packs[index]);
	if (extra_pack)
		load_pack(extra_pack);
	stream = (struct stream){ .time = 1000, .thread = 1 };
	cr_assert_eq(tt_analysis_new(&stream.analysis), 0);
	stream.sink = tt_analysis_sink(stream.analysis);
	for (uint32_t spec = 0; spec < catalog.probes.count; spec++) {
		struct tt_probe_spec_item item = { spec, catalog.probes.items[spec].spec };

		must_put(TT_ITEM_PROBE_SPEC, &item, NULL);
	}
}

void stream_prepare(void)
{
	prepare(NULL);
}

void stream_open(void)
{
	stream_open_with(NULL);
}

void stream_open_with(const char *extra_pack)
{
	prepare(extra_pack);
	add_process(1, true);
	begin_capture();
}

void stream_close(void)
{
	tt_analysis_free(&stream.analysis);
	tt_report_free(&last_report);
	tt_catalog_clear(&catalog);
	tt_names_clear(&sites);
	capturing = false;
}

void set_status(const char *symbol, enum tt_probe_status how, const char *reason)
{
	struct tt_probe_status_item item = { stream.process, spec_of(symbol), how };

	must_put(TT_ITEM_PROBE_STATUS, &item, reason);
}

void note_coverage(enum tt_field field, enum tt_status status, const char *reason)
{
	struct tt_coverage_note_item item = { stream.process, TT_BIT(field), status };

	must_put(TT_ITEM_COVERAGE_NOTE, &item, reason);
}

void blind(uint64_t start, uint64_t end, enum tt_field field)
{
	struct tt_blind_item item = { start, end, stream.process, TT_BIT(field) };

	must_put(TT_ITEM_BLIND, &item, "blind");
}

void hide(uint32_t pack, const char *pattern)
{
	must_put(TT_ITEM_HIDDEN_OP, &(struct tt_hidden_op_item){ pack }, pattern);
}

void begin_capture(void)
{
	struct tt_capture_begin_item item = { stream.time,    EMULATED_NS,   STEPPED_NS,
					      stream.cool_ns, COOL_AFTER_NS, stream.cold_ns,
					      COLD_AFTER_NS };

	must_put(TT_ITEM_CAPTURE_BEGIN, &item, NULL);
	capturing = true;
}

void end_capture(void)
{
	struct tt_capture_end_item item = { .time = stream.time, .losses = stream.losses };

	must_put(TT_ITEM_CAPTURE_END, &item, NULL);
	capturing = false;
}

static void stamp(struct tt_record *record)
{
	*record = (struct tt_record){ .time = stream.time++,
				      .process = stream.process,
				      .thread = stream.thread,
				      .losses = stream.losses };
}

static void put_bare(enum tt_record_kind kind)
{
	struct tt_record record;

	stamp(&record);
	record.kind = kind;
	must_put(TT_ITEM_RECORD, &record, NULL);
}

void load_code(void)
{
	put_bare(TT_RECORD_CHANGE);
}

void exec_process(void)
{
	put_bare(TT_RECORD_EXEC);
}

void end_process(void)
{
	struct tt_process_item item = { stream.process, PID_OF(stream.process) };

	must_put(TT_ITEM_PROCESS_END, &item, NULL);
}

/* Every record holds the three arguments and then the result; a hook picks what it can have. */
static void add_hook(uint32_t site, uint32_t spec, uint32_t flags)
{
	const struct tt_probe *probe = &catalog.probes.items[spec];
	struct tt_hook_item item = { site, flags & TT_HOOK_ENTRY, { spec, flags, {} } };
	bool returns = !(flags & (TT_HOOK_ENTRY | TT_HOOK_LEAVES));

	memset(item.hook.slots, TT_NO_SLOT, sizeof(item.hook.slots));
	for (unsigned int index = 0; index < probe->fetch_count; index++) {
		bool late = probe->spec.late & TT_BIT(index);

		if (late ? returns : flags & TT_HOOK_ENTRY)
			item.hook.slots[index] = late ? 3 : probe->fetches[index].argument;
	}
	if (flags & TT_HOOK_ENTRY && probe->attachment.kind)
		item.hook.flags |= TT_HOOK_ATTACHMENT;
	must_put(TT_ITEM_HOOK, &item, probe->attachment.kind ? NULL : probe->symbols.items[0]);
}

static uint32_t site_of(const struct hit *hit)
{
	char key[128];
	int length =
		snprintf(key, sizeof(key), "%s %u %s", hit->symbol, hit->flags, hit->shared ?: "");
	uint32_t site = tt_names_find(&sites, key, length);

	if (site)
		return site;
	site = tt_names_add(&sites, key, length);
	for (uint32_t spec = spec_of(hit->symbol); spec < catalog.probes.count; spec++)
		if (is_named(spec, hit->symbol))
			add_hook(site, spec, hit->flags);
	if (hit->shared)
		add_hook(site, spec_of(hit->shared), hit->flags);
	return site;
}

void play(const struct hit *hit)
{
	union {
		struct tt_record record;
		char bytes[512];
	} space;
	struct tt_record *record = &space.record;
	struct tt_item item = { .type = TT_ITEM_RECORD, .data = record };
	int result;

	stamp(record);
	record->site = site_of(hit);
	record->frame = hit->frame;
	record->count = 4;
	record->attached = hit->attached ?: strlen(hit->name ?: "");
	record->unreadable = hit->name ? 0 : TT_UNREADABLE_ATTACHMENT;
	record->unreadable |= hit->unfollowed ? TT_UNFOLLOWED_JUMP : 0;
	for (unsigned int slot = 0; slot < 4; slot++) {
		uint64_t value = slot < 3 ? hit->arguments[slot] : hit->result;

		record->values[slot] = value;
		record->unreadable |=
			value == UNREADABLE || value == TT_NOT_KEPT ? TT_BIT(slot) : 0;
	}
	memcpy(&record->values[4], hit->name ?: "", record->attached);
	item.size = sizeof(*record) + 4 * sizeof(uint64_t) + record->attached;
	result = stream.sink.put(stream.sink.context, &item);
	if (result)
		cr_assert_fail("a record of %s gave %d", hit->symbol, result);
}

void call(const char *symbol, uint64_t first, uint64_t second, uint64_t result)
{
	enter(symbol, INNER, first, second);
	leave(symbol, INNER, result);
}

const struct tt_report *finish(void)
{
	if (capturing)
		end_capture();
	tt_report_free(&last_report);
	cr_assert_eq(tt_analysis_report(stream.analysis, &last_report)
			     ?: tt_findings_draw(last_report),
		     0);
	return last_report;
}

const struct tt_op_row *op_row(const struct tt_report *report, const char *name)
{
	static const struct tt_op_row none;

	tt_vector_each(row, &report->ops)
		if (!strcmp(row->name, name))
			return row;
	return &none;
}

void check_figures(enum tt_tier tier, const struct figures *expected, const char *where)
{
	const struct tt_report *report = finish();
	const struct tt_profile_summary *summary = &report->summary;
	bool request = tier == TT_TIER_REQUEST;
	const struct tt_allocation_pairing *pairing =
		request ? &summary->request_pairing : &summary->segment_pairing;
	uint64_t failed = 0;

	tt_vector_each(row, &report->failed_allocations)
		failed += row->tier == tier ? row->count : 0;
#define CHECK(member, actual)                                                                  \
	cr_assert_eq(actual, expected->member, "%s: " #member " is %" PRIu64 ", not %" PRIu64, \
		     where, (uint64_t)(actual), expected->member)
	CHECK(allocs, request ? summary->total_allocations : summary->total_segment_allocations);
	CHECK(frees, request ? summary->total_frees : summary->total_segment_frees);
	CHECK(live, pairing->live_at_end_allocs);
	CHECK(bytes, pairing->live_at_end_bytes);
	CHECK(pre_window, pairing->freed_pre_window);
	CHECK(twice, pairing->double_frees);
	CHECK(nameless_allocs, pairing->unattributed_allocs);
	CHECK(nameless_frees, pairing->unattributed_frees);
	CHECK(unproven, report->quality.unproven_frees);
	CHECK(replaced, report->quality.replaced_allocs);
	CHECK(failed, failed);
#undef CHECK
	cr_assert_eq(request ? summary->alloc_free_balanced : summary->segment_alloc_free_balanced,
		     !expected->twice, "%s: the verdict is wrong", where);
}

void seed_random(uint64_t seed)
{
	random_state = seed;
}

uint64_t random_bits(void)
{
	uint64_t bits = random_state += 0x9e3779b97f4a7c15;

	bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
	bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
	return bits ^ bits >> 31;
}

uint64_t random_below(uint64_t limit)
{
	return random_bits() % limit;
}
