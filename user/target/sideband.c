/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "target/sideband.h"

#include <limits.h>
#include <linux/perf_event.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>

#include "target/process.h"

#define RING_SIZE (256UL << 10)

struct tt_sideband_ring {
	int fd;
	struct perf_event_mmap_page *page;
};

/* PERF_RECORD_MMAP2. Every record ends with its time. */
struct record {
	struct perf_event_header header;
	uint32_t pid, thread;
	uint64_t address, length, offset;
	uint32_t major, minor;
	uint64_t inode, generation;
	uint32_t protection, flags;
	char path[PATH_MAX + 2 * sizeof(uint64_t)];
};

static int open_ring(struct tt_sideband *sideband, int cpu)
{
	struct perf_event_attr attributes = {
		.type = PERF_TYPE_SOFTWARE,
		.size = sizeof(attributes),
		.config = PERF_COUNT_SW_DUMMY,
		.sample_type = PERF_SAMPLE_TIME,
		.sample_id_all = true,
		.mmap = true,
		.mmap2 = true,
		.use_clockid = true,
		.clockid = CLOCK_MONOTONIC,
		.watermark = true,
		.wakeup_watermark = RING_SIZE / 4,
	};
	tt_autoclose int fd =
		(int)syscall(SYS_perf_event_open, &attributes, -1, cpu, -1, PERF_FLAG_FD_CLOEXEC);
	void *page;

	if (fd < 0)
		return errno == ENODEV ? 0 : -errno; /* the CPU is offline */
	if (tt_vector_reserve(&sideband->rings, sideband->rings.count + 1) ||
	    epoll_ctl(sideband->epoll, EPOLL_CTL_ADD, fd,
		      &(struct epoll_event){ .events = EPOLLIN }))
		return -ENOMEM;
	page = mmap(NULL, getpagesize() + RING_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (page == MAP_FAILED)
		return -errno;
	sideband->rings.items[sideband->rings.count++] =
		(struct tt_sideband_ring){ TT_TAKE_FD(fd), page };
	return 0;
}

void tt_sideband_open(struct tt_sideband *sideband)
{
	long cpus = getenv("TENSORTAP_NO_PERF") ? 0 : sysconf(_SC_NPROCESSORS_CONF);
	int result = 0;

	*sideband = (struct tt_sideband){ .epoll = epoll_create1(EPOLL_CLOEXEC) };
	for (int cpu = 0; !result && cpu < cpus; cpu++)
		result = open_ring(sideband, cpu);
	if (result)
		tt_sideband_close(sideband);
}

static void copy_out(const struct tt_sideband_ring *ring, uint64_t position, void *into,
		     size_t size)
{
	const char *data = (const char *)ring->page + getpagesize();
	size_t start = position % RING_SIZE, first = TT_MIN(size, RING_SIZE - start);

	memcpy(into, data + start, first);
	memcpy((char *)into + first, data, size - first);
}

static int visit_record(struct record *record, uint64_t time, tt_mapped_visitor visit,
			void *context)
{
	struct tt_mapped mapped = { (pid_t)record->pid, time, record->inode, NULL };

	if (!record->inode || *record->path != '/')
		return 0;
	tt_path_strip_deleted(record->path);
	mapped.file = strrchr(record->path, '/') + 1;
	return visit(context, &mapped);
}

static int read_ring(struct tt_sideband *sideband, const struct tt_sideband_ring *ring,
		     uint64_t until, tt_mapped_visitor visit, void *context)
{
	uint64_t head = __atomic_load_n(&ring->page->data_head, __ATOMIC_ACQUIRE);
	uint64_t start = ring->page->data_tail, tail = start, time;
	struct record record;
	int result = 0;

	for (; !result && tail < head; tail += record.header.size) {
		copy_out(ring, tail, &record.header, sizeof(record.header));
		copy_out(ring, tail + record.header.size - sizeof(time), &time, sizeof(time));
		if (time >= until)
			break;
		if (record.header.type != PERF_RECORD_MMAP2 || record.header.size > sizeof(record))
			continue;
		copy_out(ring, tail, &record, record.header.size);
		result = visit_record(&record, time, visit, context);
	}
	__atomic_store_n(&ring->page->data_tail, tail, __ATOMIC_SEQ_CST);

	/* The kernel reports a loss only with its next record, which may never come. */
	head = __atomic_load_n(&ring->page->data_head, __ATOMIC_ACQUIRE);
	sideband->overflowed |= head - start + sizeof(record) >= RING_SIZE;
	return result;
}

int tt_sideband_read(struct tt_sideband *sideband, uint64_t until, tt_mapped_visitor visit,
		     void *context, bool *complete)
{
	/* What the last read found lost may have been later than its @until. */
	bool overflowed_before = sideband->overflowed;
	int result = 0;

	sideband->overflowed = false;
	tt_vector_each(ring, &sideband->rings)
		result = result ?: read_ring(sideband, ring, until, visit, context);
	*complete = sideband->rings.count && !sideband->overflowed && !overflowed_before;
	return result;
}

void tt_sideband_close(struct tt_sideband *sideband)
{
	tt_vector_each(ring, &sideband->rings) {
		munmap(ring->page, getpagesize() + RING_SIZE);
		close(ring->fd);
	}
	tt_vector_clear(&sideband->rings);
	tt_close(&sideband->epoll);
}
