/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "capture/snapshots.h"

#include <bpf/bpf.h>
#include <linux/perf_event.h>
#include <sys/syscall.h>

#include "base/clock.h"
#include "base/vector.h"
#include "snapshot.skel.h"

#define PERIOD (TT_MILLISECOND / 2)

struct timer {
	uint64_t cookie;
	int link;
};

struct tt_snapshots {
	struct tt_snapshot_bpf *bpf;
	struct ring_buffer *ring;
	TT_VECTOR(struct timer) timers;
	int (*take)(void *context, const struct tt_record *record);
	void *context;
};

static int pass_on(void *context, void *record, size_t size)
{
	struct tt_snapshots *snapshots = context;

	(void)size;
	return snapshots->take(snapshots->context, record);
}

int tt_snapshots_open(int (*take)(void *context, const struct tt_record *record), void *context,
		      struct tt_snapshots **out)
{
	tt_cleanup(tt_snapshots_close) struct tt_snapshots *snapshots =
		calloc(1, sizeof(*snapshots));
	libbpf_print_fn_t previous;
	int result;

	if (!snapshots)
		return -ENOMEM;
	*snapshots = (struct tt_snapshots){ .take = take, .context = context };
	previous = libbpf_set_print(NULL);
	snapshots->bpf = tt_snapshot_bpf__open_and_load();
	if (snapshots->bpf)
		snapshots->ring = ring_buffer__new(bpf_map__fd(snapshots->bpf->maps.snapshots),
						   pass_on, snapshots, NULL);
	result = snapshots->ring ? 0 : -errno;
	libbpf_set_print(previous);
	if (!result)
		*out = TT_TAKE(snapshots);
	return result;
}

int tt_snapshots_ask(struct tt_snapshots *snapshots, uint32_t process,
		     const struct tt_python *python, pid_t tid)
{
	struct perf_event_attr attributes = { .type = PERF_TYPE_SOFTWARE,
					      .size = sizeof(attributes),
					      .config = PERF_COUNT_SW_CPU_CLOCK,
					      .sample_period = PERIOD };
	struct timer timer = { .cookie = (uint64_t)process << 32 | (uint32_t)tid };
	LIBBPF_OPTS(bpf_link_create_opts, options, .perf_event.bpf_cookie = timer.cookie);
	struct tt_snapshot_bpf *bpf = snapshots->bpf;
	tt_autoclose int event = -1;
	uint8_t nothing = 0;

	if (tt_vector_reserve(&snapshots->timers, snapshots->timers.count + 1))
		return -ENOMEM;
	if ((python &&
	     bpf_map_update_elem(bpf_map__fd(bpf->maps.pythons), &process, python, BPF_ANY)) ||
	    bpf_map_update_elem(bpf_map__fd(bpf->maps.wanted), &timer.cookie, &nothing, BPF_ANY))
		return -errno;
	timer.link = -1;
	event = (int)syscall(SYS_perf_event_open, &attributes, tid, -1, -1, PERF_FLAG_FD_CLOEXEC);
	if (event >= 0)
		timer.link = bpf_link_create(bpf_program__fd(bpf->progs.take_snapshot), event,
					     BPF_PERF_EVENT, &options);
	snapshots->timers.items[snapshots->timers.count++] = timer;
	return timer.link < 0 ? -errno : 0;
}

int tt_snapshots_poll(struct tt_snapshots *snapshots, int milliseconds)
{
	int result = ring_buffer__poll(snapshots->ring, milliseconds);

	return result == -EINTR ? 0 : TT_MIN(result, 0);
}

void tt_snapshots_cancel(struct tt_snapshots *snapshots)
{
	tt_vector_each(timer, &snapshots->timers) {
		tt_close(&timer->link);
		bpf_map_delete_elem(bpf_map__fd(snapshots->bpf->maps.wanted), &timer->cookie);
	}
	tt_vector_clear(&snapshots->timers);
}

void tt_snapshots_close(struct tt_snapshots **snapshots)
{
	if (!*snapshots)
		return;
	tt_snapshots_cancel(*snapshots);
	ring_buffer__free((*snapshots)->ring);
	tt_snapshot_bpf__destroy((*snapshots)->bpf);
	tt_free(snapshots);
}
