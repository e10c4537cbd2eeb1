/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "analysis/time/sampling.h"

#include "analysis/core/reducer.h"

#define ESTIMATED "samples divide the kernel's totals, within each row's error_ns"
#define GIL_ESTIMATED \
	"some switches went unseen, so how much of the sleep was for the GIL is estimated"

/* Fewer lost samples than one in this many move no share by as much as a point. */
#define HARMLESS_LOSS 100

struct sampling {
	struct tt_sampling_row row; /* its span is that of the stretches that have ended */
	bool running;
	uint64_t start, until;
	uint64_t busy_ns, estimated_gil_ns; /* the former is of running and of waits for the GIL */
	const char *note;		    /* the first */
	const char *untimed; /* that of a process which is gone, and none of whose time was read */
};

struct sampled_process {
	const char *note;
	bool timed;
};

TT_ANALYSIS_STATE(sampling, struct sampling, sampling_of);
TT_PROCESS_STATE(sampling, struct sampled_process, state_of);

uint64_t tt_sampling_start(const struct tt_analysis *analysis)
{
	return sampling_of(analysis)->start;
}

uint64_t tt_sampling_period(const struct tt_analysis *analysis)
{
	return sampling_of(analysis)->row.period_ns;
}

struct tt_sampling_row tt_sampling_so_far(const struct tt_analysis *analysis)
{
	return sampling_of(analysis)->row;
}

bool tt_sampling_is_on(const struct tt_analysis *analysis)
{
	return sampling_of(analysis)->running;
}

static int put_sampling(const struct tt_input *input)
{
	const struct tt_sampling_item *item = input->data;
	struct sampling *sampling = sampling_of(input->analysis);
	struct tt_sampling_row *row = &sampling->row;

	row->lost_samples = TT_MAX(row->lost_samples, item->lost_samples);
	row->cost_ns = TT_MAX(row->cost_ns, item->cost_ns);
	row->period_ns = item->period_ns ?: row->period_ns;
	if (!sampling->running && item->period_ns)
		sampling->start = sampling->until = item->time;
	if (sampling->running)
		sampling->until = TT_MAX(sampling->until, item->time);
	if (sampling->running && !item->period_ns)
		row->span_ns += sampling->until - sampling->start;
	sampling->running = item->period_ns;
	return 0;
}

static int put_sample(const struct tt_input *input)
{
	const struct tt_sample_item *item = input->data;
	struct tt_sampling_row *row = &sampling_of(input->analysis)->row;

	row->samples += item->samples;
	row->whole_samples += item->flags & TT_SAMPLE_WHOLE ? item->samples : 0;
	return 0;
}

static int put_thread_time(const struct tt_input *input)
{
	const struct tt_thread_time_item *item = input->data;
	struct sampling *sampling = sampling_of(input->analysis);

	sampling->until = TT_MAX(sampling->until, item->end);
	sampling->busy_ns += item->ns[TT_STATE_RUNNING] + item->ns[TT_STATE_GIL];
	if (item->flags & TT_THREAD_INFERRED)
		sampling->estimated_gil_ns += item->ns[TT_STATE_GIL];
	state_of(input->process)->timed = true;
	return 0;
}

static int put_note(const struct tt_input *input)
{
	struct sampling *sampling = sampling_of(input->analysis);

	sampling->note = sampling->note ?: input->text;
	state_of(input->process)->note = state_of(input->process)->note ?: input->text;
	return 0;
}

static const char *why_untimed(const struct tt_process *process)
{
	return state_of(process)->timed ? NULL : state_of(process)->note;
}

static void destroy_process(struct tt_process *process)
{
	struct sampling *sampling = sampling_of(process->analysis);

	sampling->untimed = sampling->untimed ?: why_untimed(process);
}

static void report_sampling(const struct tt_analysis *analysis, struct tt_report *report)
{
	struct tt_coverage *samples = &report->domains[TT_DOMAIN_SAMPLES];
	struct tt_coverage *time = &report->domains[TT_DOMAIN_TIME];
	const struct sampling *sampling = sampling_of(analysis);
	const char *note = sampling->note ? tt_report_string(report, sampling->note) : NULL;
	const char *untimed = sampling->untimed;
	struct tt_sampling_row *row = &report->sampling;

	*row = sampling->row;
	row->only = analysis->sample_only;
	row->span_ns += sampling->running ? sampling->until - sampling->start : 0;
	if (!report->time.count) {
		note = note ?: row->period_ns ? "the time of no thread was read" : TT_NOT_SAMPLED;
		tt_domain_lower(time, TT_UNAVAILABLE, note);
		tt_domain_lower(samples, TT_UNAVAILABLE, note);
		return;
	}
	tt_map_each(const struct tt_process, process, &analysis->processes)
		untimed = untimed ?: why_untimed(process);
	if (untimed)
		tt_domain_lower(time, TT_PARTIAL, tt_report_string(report, untimed));
	if (sampling->estimated_gil_ns > sampling->busy_ns / HARMLESS_LOSS)
		tt_domain_lower(time, TT_INFERRED, GIL_ESTIMATED);
	if (!row->samples)
		tt_domain_lower(samples, TT_UNAVAILABLE, note ?: "no sample fell in the window");
	if (note)
		tt_domain_lower(samples, TT_PARTIAL, note);
	if (row->lost_samples > row->samples / HARMLESS_LOSS)
		tt_domain_lower(samples, TT_PARTIAL,
				"some samples were lost, and the rest stand for their time");
	tt_domain_lower(samples, TT_INFERRED, ESTIMATED);
}

const struct tt_reducer tt_sampling_reducer = {
	.items[TT_ITEM_SAMPLING] = put_sampling,
	.items[TT_ITEM_SAMPLING_NOTE] = put_note,
	.items[TT_ITEM_SAMPLE] = put_sample,
	.items[TT_ITEM_THREAD_TIME] = put_thread_time,
	.report = report_sampling,
	.destroy_process = destroy_process,
};
