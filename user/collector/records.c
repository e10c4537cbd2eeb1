/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "collector/records.h"

#include <stdatomic.h>

#include "base/clock.h"
#include "collector/launches.h"
#include "collector/probes.h"
#include "packs/probe_spec.h"

/* When all are lent, CUPTI drops records and says so. */
#define BUFFER_COUNT 256
#define BUFFER_SIZE (1 << 20)

#define CLOCK_TRIES 16
#define CLOCK_PRECISION (50 * TT_MICROSECOND)
#define CLOCK_TRIAL (2 * TT_MILLISECOND)
#define CLOCK_JUMP (2 * TT_MILLISECOND)

/* The layouts of CUDA 11.8; later ones start the same. */
typedef CUpti_ActivityKernel8 kernel_record;
typedef CUpti_ActivityMemcpy5 copy_record;
typedef CUpti_ActivityMemcpyPtoP4 peer_copy_record;

#define SAME_PLACE(old, new, field) \
	_Static_assert(offsetof(old, field) == offsetof(new, field), #field " has moved")
#if CUPTI_API_VERSION >= 130000
SAME_PLACE(kernel_record, CUpti_ActivityKernel10, end);
SAME_PLACE(kernel_record, CUpti_ActivityKernel10, name);
SAME_PLACE(kernel_record, CUpti_ActivityKernel10, streamId);
SAME_PLACE(kernel_record, CUpti_ActivityKernel10, correlationId);
SAME_PLACE(copy_record, CUpti_ActivityMemcpy6, end);
SAME_PLACE(copy_record, CUpti_ActivityMemcpy6, streamId);
SAME_PLACE(copy_record, CUpti_ActivityMemcpy6, correlationId);
#endif

static _Atomic(uint8_t *) lent[BUFFER_COUNT];
static _Atomic uint64_t clock_offset;
static atomic_uint devices_seen;
static atomic_bool forcing;

static bool replace_lent(uint8_t *old, uint8_t *new)
{
	for (size_t i = 0; i < BUFFER_COUNT; i++) {
		uint8_t *expected = old;

		if (atomic_compare_exchange_strong(&lent[i], &expected, new))
			return true;
	}
	return false;
}

/* From malloc(), since a profiler that takes CUPTI over may get the buffer and free it. */
void tt_records_lend(uint8_t **buffer, size_t *size, size_t *most_records)
{
	*buffer = malloc(BUFFER_SIZE);
	if (*buffer && !replace_lent(NULL, *buffer))
		tt_free(buffer);
	*size = *buffer ? BUFFER_SIZE : 0;
	*most_records = 0;
}

void tt_records_abandon(void)
{
	for (size_t i = 0; i < BUFFER_COUNT; i++)
		lent[i] = NULL;
}

static enum tt_direction direction_of(CUpti_ActivityMemcpyKind kind)
{
	switch (kind) {
	case CUPTI_ACTIVITY_MEMCPY_KIND_HTOD:
	case CUPTI_ACTIVITY_MEMCPY_KIND_HTOA:
		return TT_HOST_TO_DEVICE;
	case CUPTI_ACTIVITY_MEMCPY_KIND_DTOH:
	case CUPTI_ACTIVITY_MEMCPY_KIND_ATOH:
		return TT_DEVICE_TO_HOST;
	case CUPTI_ACTIVITY_MEMCPY_KIND_ATOA:
	case CUPTI_ACTIVITY_MEMCPY_KIND_ATOD:
	case CUPTI_ACTIVITY_MEMCPY_KIND_DTOA:
	case CUPTI_ACTIVITY_MEMCPY_KIND_DTOD:
	case CUPTI_ACTIVITY_MEMCPY_KIND_PTOP:
		return TT_DEVICE_TO_DEVICE;
	case CUPTI_ACTIVITY_MEMCPY_KIND_HTOH:
		return TT_HOST_TO_HOST;
	default:
		return TT_DIRECTION_UNKNOWN;
	}
}

/* In a forced flush, work without times has not ended yet. Otherwise they were lost. */
static bool is_timed(uint64_t start, uint64_t end)
{
	if (start && end >= start)
		return true;
	if (!forcing)
		tt_report_state(TT_COLLECTOR_DROPPED);
	return false;
}

/* One argument of a probe holds this, above a copy's direction. */
#define WHERE(record) ((uint64_t)(record)->streamId << 32 | ((record)->deviceId & 0xffff) << 16)

static void hand_over_copy(uint64_t start, uint64_t end, uint64_t bytes, uint8_t kind,
			   uint64_t where, uint32_t correlation)
{
	struct tt_launch launch = tt_launches_find(correlation);
	uint64_t offset = clock_offset;

	if (is_timed(start, end))
		TT_PROBE(copy, tt_data_semaphore, start + offset, end + offset, bytes,
			 where | direction_of(kind), launch.time, launch.stack);
}

static void hand_over_kernel(const kernel_record *kernel)
{
	struct tt_launch launch = tt_launches_find(kernel->correlationId);
	uint64_t offset = clock_offset;

	if (is_timed(kernel->start, kernel->end))
		TT_PROBE(kernel, tt_data_semaphore, kernel->start + offset, kernel->end + offset,
			 kernel->name, WHERE(kernel), launch.time, launch.stack);
}

static void hand_over(const CUpti_Activity *record)
{
	const peer_copy_record *peer = (const void *)record;
	const copy_record *copy = (const void *)record;

	/* With tensortap dead too: a missed echo would leave CUPTI enabled, as another's. */
	if (record->kind == CUPTI_ACTIVITY_KIND_DEVICE)
		devices_seen++;
	if (!tt_data_semaphore)
		return;
	if (record->kind == CUPTI_ACTIVITY_KIND_MEMCPY)
		hand_over_copy(copy->start, copy->end, copy->bytes, copy->copyKind, WHERE(copy),
			       copy->correlationId);
	else if (record->kind == CUPTI_ACTIVITY_KIND_MEMCPY2)
		hand_over_copy(peer->start, peer->end, peer->bytes, peer->copyKind, WHERE(peer),
			       peer->correlationId);
	else if (record->kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL)
		hand_over_kernel((const void *)record);
}

static void report_drops(CUcontext context, uint32_t stream)
{
	size_t dropped = 0;

	if (!tt_cupti.ActivityGetNumDroppedRecords(context, stream, &dropped) && dropped)
		tt_report_state(TT_COLLECTOR_DROPPED);
}

void tt_records_receive(CUcontext context, uint32_t stream, uint8_t *buffer, size_t size,
			size_t used)
{
	CUpti_Activity *record = NULL;

	(void)size;
	if (!buffer)
		return;
	while (used && !tt_cupti.ActivityGetNextRecord(buffer, used, &record))
		hand_over(record);
	report_drops(context, stream);
	/* An earlier profiler may have left a buffer of its own with CUPTI. */
	if (replace_lent(buffer, NULL))
		free(buffer);
}

void tt_records_flush(bool forced)
{
	forcing = forced;
	if (tt_cupti.ActivityFlushAll(forced ? CUPTI_ACTIVITY_FLAG_FLUSH_FORCED : 0) && forced)
		tt_report_state(TT_COLLECTOR_DROPPED);
	forcing = false;
	report_drops(NULL, 0);
}

unsigned int tt_records_devices_seen(void)
{
	return devices_seen;
}

struct reading {
	uint64_t time, offset, error; /* the error is UINT64_MAX if there was no answer */
};

static struct reading read_clock(void)
{
	struct reading best = { .error = UINT64_MAX };

	for (int i = 0; i < CLOCK_TRIES && best.error > CLOCK_PRECISION; i++) {
		uint64_t theirs = 0, before = tt_now();
		CUptiResult failed = tt_cupti.GetTimestamp(&theirs);
		uint64_t taken = tt_now() - before;

		if (!failed && taken < best.error)
			best = (struct reading){ before, before + taken / 2 - theirs, taken };
	}
	return best;
}

static bool differ(uint64_t one, uint64_t other, uint64_t allowed)
{
	return one - other + allowed > 2 * allowed;
}

bool tt_records_have_other_units(void)
{
	struct reading first = read_clock(), second;

	nanosleep(&(struct timespec){ .tv_nsec = CLOCK_TRIAL }, NULL);
	second = read_clock();
	return first.error != UINT64_MAX && second.error != UINT64_MAX &&
	       differ(first.offset, second.offset,
		      (second.time - first.time) / 4 + first.error + second.error);
}

/* CUPTI would take our clock as a callback, but for good, and for every later profiler too. */
void tt_records_set_clock(bool afresh)
{
	struct reading now = read_clock();

	if (!afresh && now.error > CLOCK_PRECISION)
		return;
	if (now.error == UINT64_MAX || (!afresh && differ(now.offset, clock_offset, CLOCK_JUMP)))
		tt_report_state(TT_COLLECTOR_CLOCK_JUMPED);
	clock_offset = now.offset;
}
