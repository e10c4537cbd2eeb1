/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Whatever a trace file holds is refused, or gives a report. Checksums would stop nearly every
 * mutation, so an input without the magic is taken as the content of one chunk, and framed here.
 */
#include <fcntl.h>
#include <sys/mman.h>
#include <zstd.h>

#include "analysis/analysis.h"
#include "findings/findings.h"
#include "fuzz.h"
#include "output/export/timeline.h"
#include "output/html/html.h"
#include "output/json/report.h"
#include "output/text/report.h"
#include "trace/codec.h"
#include "trace/format.h"
#include "trace/reader.h"

static struct tt_encoder seed;
static FILE *nowhere;

/* Without the specs of the built-in packs, and what hangs on them, mutations hit records too. */
static int add_to_seed(void *analysis, const struct tt_item *item)
{
	const struct tt_probe_spec_item *spec = item->data;
	struct tt_sink sink = tt_analysis_sink(analysis);

	if (item->type == TT_ITEM_HIDDEN_OP ||
	    (item->type == TT_ITEM_PROBE_SPEC && spec->spec.pack))
		return 0;
	return sink.put(sink.context, item) ? 0 : tt_encoder_put(&seed, item);
}

static void write_seed(const char *corpus, const char *path, const char *name)
{
	tt_cleanup(tt_analysis_free) struct tt_analysis *analysis = NULL;
	tt_autoclose int sample = open(path, O_RDONLY | O_CLOEXEC);
	tt_autoclose int folder = open(corpus, O_PATH | O_CLOEXEC);
	tt_autoclose int out = openat(folder, name, O_WRONLY | O_CREAT | O_CLOEXEC, 0644);
	struct tt_trace_ending ending;

	require(!tt_analysis_new(&analysis));
	require(!tt_trace_read(sample, &(struct tt_sink){ add_to_seed, analysis }, &ending, NULL));
	require(seed.columns[TT_COLUMN_TIMES].count && !tt_encoder_take(&seed));
	require(write(out, seed.content.items, seed.content.count) == (ssize_t)seed.content.count);
	tt_encoder_clear(&seed);
	seed = (struct tt_encoder){ 0 };
}

int LLVMFuzzerInitialize(int *count, char ***arguments)
{
	const char *corpus = getenv("FUZZ_CORPUS");

	(void)count;
	(void)arguments;
	nowhere = fopen("/dev/null", "we");
	require(nowhere);
	if (corpus) {
		write_seed(corpus, "tests/samples/version-1.ttap", "content");
		write_seed(corpus, "tests/samples/version-2-session.ttap", "session-content");
	}
	return 0;
}

static void append(int fd, const void *data, size_t size)
{
	require(write(fd, data, size) == (ssize_t)size);
}

static void append_framed(int fd, const uint8_t *content, size_t size)
{
	struct tt_trace_header header = { .version = htole32(TT_TRACE_VERSION) };
	tt_autofree void *packed = malloc(ZSTD_compressBound(size));
	struct tt_chunk_header chunk = { 0 };

	size = ZSTD_compress(packed, ZSTD_compressBound(size), content, size, 1);
	require(!ZSTD_isError(size));
	memcpy(header.magic, TT_TRACE_MAGIC, sizeof(header.magic));
	chunk.previous = header.checksum = tt_header_checksum(&header);
	chunk.size = htole32(size);
	chunk.content_checksum = htole32(tt_checksum(packed, size));
	chunk.checksum = tt_header_checksum(&chunk);
	append(fd, &header, sizeof(header));
	append(fd, &chunk, sizeof(chunk));
	append(fd, packed, size);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	tt_cleanup(tt_analysis_free) struct tt_analysis *analysis = NULL;
	tt_cleanup(tt_report_free) struct tt_report *report = NULL;
	tt_cleanup(tt_timeline_free) struct tt_timeline *timeline = NULL;
	tt_autoclose int fd = memfd_create("trace", MFD_CLOEXEC);
	struct tt_page page = tt_page_on(nowhere);
	struct tt_error error = { 0 };
	struct tt_trace_ending ending;
	struct tt_observer observer;
	struct tt_sink sink;
	int result;

	if (size >= 4 && !memcmp(data, TT_TRACE_MAGIC, 4))
		append(fd, data, size);
	else
		append_framed(fd, data, size);
	require(!lseek(fd, 0, SEEK_SET) && !tt_analysis_new(&analysis));
	sink = tt_analysis_sink(analysis);
	require(!tt_timeline_new(nowhere, &timeline));
	observer = tt_timeline_observer(timeline);
	tt_analysis_observe(analysis, &observer);
	result = tt_trace_read(fd, &sink, &ending, &error);
	require(!tt_analysis_end_observing(analysis, result ? "damaged" : NULL));
	tt_timeline_finish(timeline);
	require(!result || *error.message);
	require(!(tt_analysis_report(analysis, &report) ?: tt_findings_draw(report)));
	tt_report_write_json(nowhere, report);
	tt_report_write_html(nowhere, report);
	tt_report_write_text(&page, report);
	return 0;
}
