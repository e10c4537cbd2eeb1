/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Any order of calls gives a report. Mutations of a trace's bytes seldom make calls that belong
 * together, so here the input only chooses: a probe of the built-in packs, a frame, some values.
 */
#include <fcntl.h>

#include "analysis/analysis.h"
#include "bpf/tensor_records.h"
#include "findings/findings.h"
#include "fuzz.h"
#include "output/export/timeline.h"
#include "output/html/html.h"
#include "output/json/report.h"
#include "output/text/report.h"
#include "trace/codec.h"

#define PROCESSES 3
#define FRAMES 12
#define SEEDS 32
#define SEED_SIZE 8192

static const uint32_t roles[] = {
	TT_HOOK_ENTRY,
	TT_HOOK_EXIT,
	TT_HOOK_ENTRY | TT_HOOK_EXIT,
	TT_HOOK_ENTRY | TT_HOOK_TAIL_CALLS,
	TT_HOOK_EXIT | TT_HOOK_LEAVES,
};
static const char *const texts[] = {
	"aten::mm",
	"aten::mkldnn_convolution",
	"aten::_scaled_dot_product_flash_attention_for_cpu",
	"",
	"(other)",
	"</script>\x1b[2J\xff\"\n%n",
};

static struct tt_catalog catalog;
static TT_VECTOR(uint32_t) probes; /* a few of each event */
static uint32_t layout;
static FILE *nowhere;

static struct {
	const uint8_t *next, *end;
	struct tt_sink sink;
	uint64_t time;
	uint32_t process, thread, losses;
} run;

#define emit(type, text, tag, ...) \
	tt_sink_put(&run.sink, TT_ITEM_##type, (&(struct tag){ __VA_ARGS__ }), text)
#define ONE_OF(array) (array)[choose(TT_ARRAY_SIZE(array))]

static uint32_t choose(size_t count)
{
	return run.next < run.end ? *run.next++ % count : 0;
}

/* Few, so that identities meet again. */
static uint64_t any_value(void)
{
	static const uint64_t large[] = { 64, 512, 1ULL << 31, INT64_MAX, UINT64_MAX };

	return choose(4) ? choose(6) : ONE_OF(large);
}

static void write_seeds(const char *corpus)
{
	tt_autoclose int folder = open(corpus, O_PATH | O_CLOEXEC);
	uint8_t bytes[SEED_SIZE];

	for (char name[] = "0"; *name < '0' + SEEDS; name[0]++) {
		tt_autoclose int out = openat(folder, name, O_WRONLY | O_CREAT | O_CLOEXEC, 0644);

		for (size_t i = 0; i < sizeof(bytes); i++)
			bytes[i] = random();
		require(write(out, bytes, sizeof(bytes)) == sizeof(bytes));
	}
}

int LLVMFuzzerInitialize(int *count, char ***arguments)
{
	const char *corpus = getenv("FUZZ_CORPUS");
	size_t taken[TT_EVENT_COUNT] = { 0 };

	(void)count;
	(void)arguments;
	nowhere = fopen("/dev/null", "we");
	require(nowhere && !tt_catalog_load(&catalog, NULL, 0, NULL));
	for (uint32_t i = 0; i < catalog.probes.count; i++) {
		const struct tt_probe_spec *spec = &catalog.probes.items[i].spec;
		const char *pack = catalog.packs.items[spec->pack].name;

		if (strcmp(pack, "pytorch") != 0 && strcmp(pack, "cpython") != 0 &&
		    spec->event != TT_EVENT_LABEL_REPEAT && spec->event != TT_EVENT_CATCH)
			continue;
		if (spec->event == TT_EVENT_TENSOR)
			layout = i;
		else if (taken[spec->event]++ < 3 || spec->flags & TT_PROBE_READS_NAME)
			require(!tt_vector_push(&probes, i));
	}
	if (corpus)
		write_seeds(corpus);
	return 0;
}

static uint32_t site_of(uint32_t probe, uint32_t role)
{
	return 1 + probe * TT_ARRAY_SIZE(roles) + role;
}

static void define_probe(uint32_t probe)
{
	const struct tt_probe *known = &catalog.probes.items[probe];

	require(!emit(PROBE_SPEC, NULL, tt_probe_spec_item, probe, known->spec));
	for (uint32_t role = 0; role < TT_ARRAY_SIZE(roles); role++) {
		struct tt_hook_item item = { site_of(probe, role), .hook = { probe, roles[role] } };

		item.hook.flags |= known->attachment.kind ? TT_HOOK_ATTACHMENT : 0;
		for (uint8_t slot = 0; slot < TT_MAX_VALUES; slot++)
			item.hook.slots[slot] = slot;
		require(!tt_sink_put(&run.sink, TT_ITEM_HOOK, &item, texts[probe % 3]));
	}
}

static void define(void)
{
	const struct tt_pack *pytorch = tt_catalog_find(&catalog, "pytorch");

	emit(OP_SELECTION, NULL, tt_op_selection_item, .shapes = choose(2));
	emit(SAMPLING, NULL, tt_sampling_item, .time = 1, .period_ns = 10000000);
	emit(PROCESSOR, NULL, tt_arithmetic, 256 * choose(2), choose(4));
	define_probe(layout);
	tt_vector_each(probe, &probes)
		define_probe(*probe);
	tt_vector_each(each, &pytorch->formulas)
		emit(FORMULA, each->op, tt_formula_item, pytorch - catalog.packs.items,
		     each->formula);
	for (uint32_t frame = 1; frame <= FRAMES; frame++)
		emit(FRAME, "forward\nmodel.py", tt_frame_item, frame, choose(frame), frame,
		     choose(8), choose(TT_ROLE_COUNT));
	for (uint32_t process = 1; process <= PROCESSES; process++) {
		emit(PROCESS, "server", tt_process_item, process, 100 + process);
		emit(PACK, "pytorch", tt_process_item, process, 100 + process);
		tt_vector_each(probe, &probes)
			emit(PROBE_STATUS, NULL, tt_probe_status_item, process, *probe);
		for (uint64_t type = 0; type < 2; type++)
			emit(TABLE_ENTRY, type ? "float16" : "float32", tt_table_entry_item, type,
			     process, layout);
	}
	emit(CAPTURE_BEGIN, NULL, tt_capture_begin_item, .time = run.time);
}

static void put_record(struct tt_record *record)
{
	record->time = run.time += UINT64_C(1) << choose(30);
	record->process = run.process;
	record->thread = run.thread;
	record->losses = run.losses;
	run.sink.put(run.sink.context,
		     &(struct tt_item){ TT_ITEM_RECORD, record, tt_record_size(record), NULL });
}

static void put_tensors(uint32_t probe, uint32_t site, uint64_t frame)
{
	union tt_record_room room = { .record = { .kind = TT_RECORD_TENSORS,
						  .count = TT_TENSORS_VALUES,
						  .site = site,
						  .frame = frame } };
	__u64 *start = room.record.values + TT_TENSORS_VALUES, *next = start;
	uint64_t usual = choose(2) ? 64 : any_value();

	room.record.values[TT_TENSORS_SPEC] = probe;
	room.record.values[TT_TENSORS_LAYOUT] = layout;
	for (uint32_t left = choose(5); left--;) {
		struct tt_tensor_head head = { choose(8) ? 0 : choose(8), choose(4) ? 0 : choose(8),
					       choose(5), choose(2), choose(4) };

		next = mempcpy(next, &head, sizeof(head));
		while (head.rank--)
			*next++ = choose(8) ? usual : any_value();
	}
	room.record.attached = (next - start) * sizeof(*next);
	put_record(&room.record);
}

static void put_hit(uint32_t probe, uint32_t role, uint64_t frame)
{
	const struct tt_probe *known = &catalog.probes.items[probe];
	union tt_record_room room = { .record = { .site = site_of(probe, role), .frame = frame } };
	struct tt_record *record = &room.record;
	const char *text = ONE_OF(texts);

	if (known->tensors.has_inputs && choose(4))
		put_tensors(probe, record->site, frame);
	while (record->count < known->fetch_count)
		record->values[record->count++] = any_value();
	record->unreadable = choose(8) ? 0 : 1 << choose(16);
	record->attached = strlen(text);
	memcpy(record->values + record->count, text, record->attached);
	if (!choose(8))
		emit(RECORD_STACK, NULL, tt_record_stack_item, choose(FRAMES));
	put_record(record);
}

static void put_rare_item(void)
{
	switch (choose(8)) {
	case 0:
		run.losses++;
		break;
	case 1:
		put_record(&(struct tt_record){ .kind = TT_RECORD_EXEC });
		break;
	case 2:
		emit(HELPER_END, NULL, tt_process_item, run.process);
		emit(PROCESS, "worker", tt_process_item, run.process += PROCESSES, 200);
		break;
	case 3:
		emit(CAPTURE_END, NULL, tt_capture_end_item, .time = run.time);
		emit(CAPTURE_BEGIN, NULL, tt_capture_begin_item, .time = run.time);
		break;
	case 4:
		emit(LEVEL, NULL, tt_level_item, run.time, choose(4), 1);
		break;
	case 5:
		emit(BLIND, "blind", tt_blind_item, run.time / 2, run.time, run.process,
		     choose(2) ? TT_ALL_FIELDS : 0);
		break;
	default:
		emit(PEER, NULL, tt_peer_item, run.process, 1 + choose(PROCESSES));
	}
}

static void put_sample(enum tt_time_state state)
{
	emit(SAMPLE, "thread", tt_sample_item, run.time, run.time >> choose(32), 0, run.process,
	     run.thread, state, choose(FRAMES), 0, choose(64));
}

static void put_something(void)
{
	uint32_t what = choose(64), probe = probes.items[choose(probes.count)];
	uint64_t frame = 0x1000 * (1 + choose(6));

	if (what == 0) {
		put_rare_item();
	} else if (what < 4) {
		run.process = 1 + choose(PROCESSES);
		run.thread = 1 + choose(2);
	} else if (what < 12) {
		put_sample(choose(TT_STATE_COUNT));
	} else if (what < 40) {
		put_hit(probe, choose(TT_ARRAY_SIZE(roles)), frame);
	} else {
		put_hit(probe, 0, frame);
		for (uint32_t inner = choose(3); inner--;)
			put_hit(probes.items[choose(probes.count)], 2, frame - 8);
		put_sample(TT_STATE_RUNNING);
		put_hit(probe, 1, frame);
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	tt_cleanup(tt_analysis_free) struct tt_analysis *analysis = NULL;
	tt_cleanup(tt_report_free) struct tt_report *report = NULL;
	tt_cleanup(tt_timeline_free) struct tt_timeline *timeline = NULL;
	struct tt_page page = tt_page_on(nowhere);
	struct tt_observer observer;

	require(!tt_analysis_new(&analysis) && !tt_timeline_new(nowhere, &timeline));
	tt_analysis_set_limits(analysis, (struct tt_limits){ 64, 1, 64 });
	observer = tt_timeline_observer(timeline);
	tt_analysis_observe(analysis, &observer);
	run = (typeof(run)){ data, data + size, tt_analysis_sink(analysis), 1000, 1, .thread = 1 };
	define();
	while (run.next < run.end)
		put_something();
	emit(CAPTURE_END, NULL, tt_capture_end_item, .time = run.time);
	require(!tt_analysis_end_observing(analysis, NULL));
	tt_timeline_finish(timeline);
	require(!(tt_analysis_report(analysis, &report) ?: tt_findings_draw(report)));
	tt_report_write_json(nowhere, report);
	tt_report_write_html(nowhere, report);
	tt_report_write_text(&page, report);
	return 0;
}
