/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Opens and shuts the window, and drains the rings. */
#include <linux/membarrier.h>
#include <sys/epoll.h>
#include <sys/syscall.h>

#include "base/clock.h"
#include "capture/state.h"

#define RECORDS_BETWEEN_CALLS 128

int tt_capture_open_window(struct tt_capture *capture)
{
	struct tt_capture_begin_item item = capture->costs.hits;

	item.time = tt_now();
	capture->bpf->bss->wants_waking = true;
	__atomic_store_n(&capture->bpf->bss->window_open, true, __ATOMIC_SEQ_CST);
	return tt_sink_put(&capture->options.sink, TT_ITEM_CAPTURE_BEGIN, &item, NULL);
}

int tt_capture_fd(const struct tt_capture *capture)
{
	return capture->epoll;
}

static bool is_scan(const void *data)
{
	const struct tt_record *record = data;

	return record->kind == TT_RECORD_NATIVE_KEY && record->values[TT_CALLS_STACK_POINTER];
}

const struct tt_record *tt_capture_newest_scan(struct tt_capture *capture)
{
	return tt_ring_look_ahead(&capture->records, is_scan);
}

void tt_capture_call_amid_drains(struct tt_capture *capture, int (*call)(void *context),
				 void *context)
{
	capture->amid_drain = call;
	capture->amid_drain_context = context;
}

static int drain_complete(struct tt_capture *capture, unsigned long end)
{
	const struct tt_record *record;
	size_t size, count = 0;

	while ((record = tt_ring_peek(&capture->records, end, &size))) {
		/* Room for the longest attachment was reserved; leave out what stayed empty. */
		struct tt_item item = { TT_ITEM_RECORD, record, tt_record_size(record), NULL };
		bool is_new_stack = record->kind == TT_RECORD_NATIVE_KEY;
		int result = capture->options.sink.put(capture->options.sink.context, &item);

		tt_ring_release(&capture->records, size);
		/* The new stacks of a large program may take seconds to name, while it goes on. */
		if (is_new_stack)
			tt_ring_spill(&capture->records);
		if (!result && capture->amid_drain && ++count % RECORDS_BETWEEN_CALLS == 0)
			result = capture->amid_drain(capture->amid_drain_context);
		if (result)
			return result;
	}
	return 0;
}

unsigned long tt_capture_records_end(const struct tt_capture *capture)
{
	return tt_ring_end(&capture->records);
}

int tt_capture_drain_to(struct tt_capture *capture, unsigned long end)
{
	int result;

	/* A record that is still being written holds up those behind it, for a moment. */
	while (!(result = drain_complete(capture, end)) &&
	       !tt_ring_has_reached(&capture->records, end))
		usleep(20);
	return result;
}

int tt_capture_drain(struct tt_capture *capture)
{
	struct epoll_event events[3];
	int result;

	/* In this order, so that no wake-up is taken for records that lie past the end. */
	epoll_wait(capture->epoll, events, TT_ARRAY_SIZE(events), 0);
	result = tt_capture_drain_to(capture, tt_capture_records_end(capture));
	capture->bpf->bss->wants_waking = true;
	return result;
}

unsigned long tt_capture_notices_end(const struct tt_capture *capture)
{
	return tt_ring_end(&capture->notices);
}

bool tt_capture_next_notice(struct tt_capture *capture, unsigned long end, struct tt_notice *notice)
{
	const struct tt_notice *oldest;
	size_t size;

	/* One that is still being written has its time already, and must not be passed over. */
	while (!(oldest = tt_ring_peek(&capture->notices, end, &size))) {
		if (tt_ring_has_reached(&capture->notices, end))
			return false;
		usleep(20);
	}
	*notice = *oldest;
	tt_ring_release(&capture->notices, size);
	return true;
}

bool tt_capture_is_recording(const struct tt_capture *capture)
{
	return capture->bpf->bss->window_open;
}

uint64_t tt_capture_stop_recording(struct tt_capture *capture)
{
	uint64_t now = tt_now();

	if (__atomic_exchange_n(&capture->bpf->bss->window_open, false, __ATOMIC_SEQ_CST)) {
		capture->shut_at = now;
		capture->shut_untold = true;
	}
	return capture->shut_at;
}

int tt_capture_shut_window(struct tt_capture *capture)
{
	struct tt_window_shut_item item = { tt_capture_stop_recording(capture) };

	if (!capture->shut_untold)
		return 0;
	capture->shut_untold = false;
	return tt_sink_put(&capture->options.sink, TT_ITEM_WINDOW_SHUT, &item, NULL);
}

int tt_capture_close_window(struct tt_capture *capture)
{
	int result = tt_capture_shut_window(capture);
	struct tt_capture_end_item item = { .time = capture->shut_at };

	/* A probe that saw the window open may not have written yet. One grace period lets it. */
	if (!capture->options.no_probes && syscall(SYS_membarrier, MEMBARRIER_CMD_GLOBAL, 0, 0))
		usleep(10000);
	result = result ?: tt_capture_drain(capture);
	item.losses = capture->bpf->bss->lost_records;
	item.skipped_stacks = capture->bpf->bss->skipped_stacks;
	return result ?: tt_sink_put(&capture->options.sink, TT_ITEM_CAPTURE_END, &item, NULL);
}
