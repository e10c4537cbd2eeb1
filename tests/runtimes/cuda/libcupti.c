/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * A mock for CUPTI, over the mock libcuda. As documented of the real one, it takes one
 * subscriber, keeps the time of day, and holds its records until a buffer is full or flushed.
 * A record has the correlation id of its call, of which the subscriber can ask to be told.
 */
#include <cupti.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "device.h"

#if CUPTI_API_VERSION >= 130000
typedef CUpti_ActivityKernel10 kernel_record;
typedef CUpti_ActivityMemcpy6 copy_record;
#else
typedef CUpti_ActivityKernel9 kernel_record;
typedef CUpti_ActivityMemcpy5 copy_record;
#endif

/* Tests read and set these. */
int mock_subscribed, mock_flushes, mock_drops, mock_version = CUPTI_API_VERSION;
int mock_mute, mock_ticks_per_ns = 1;
int mock_callbacks, mock_refuses_callbacks, mock_id_step = 1;
uint64_t mock_enabled;
volatile int mock_stuck;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static CUpti_BuffersCallbackRequestFunc request;
static CUpti_BuffersCallbackCompleteFunc complete;
static uint8_t *buffer;
static size_t size, used;
static size_t dropped;
static uint64_t epoch;

#define NAME(function) [CUPTI_DRIVER_TRACE_CBID_##function] = #function
static const char *const names[CUPTI_DRIVER_TRACE_CBID_SIZE] = {
	NAME(cuLaunchKernel),  NAME(cuGraphLaunch),	   NAME(cuStreamSynchronize),
	NAME(cuMemcpyDtoH_v2), NAME(cuMemcpyHtoDAsync_v2), NAME(cuMemcpyDtoHAsync_v2),
};
static _Atomic bool wanted[CUPTI_DRIVER_TRACE_CBID_SIZE];
static CUpti_CallbackFunc callback;
static void *callback_data;

static uint64_t read_clock(clockid_t clock)
{
	struct timespec time;

	clock_gettime(clock, &time);
	return time.tv_sec * 1000000000ULL + time.tv_nsec;
}

__attribute__((constructor)) static void set_epoch(void)
{
	epoch = read_clock(CLOCK_REALTIME) - read_clock(CLOCK_MONOTONIC);
}

static size_t size_of(const CUpti_Activity *record)
{
	if (record->kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL)
		return sizeof(kernel_record);
	return record->kind == CUPTI_ACTIVITY_KIND_MEMCPY ? sizeof(copy_record)
							  : sizeof(CUpti_ActivityDevice5);
}

static void deliver(void)
{
	if (buffer)
		complete(NULL, 0, buffer, size, used);
	buffer = NULL;
	used = 0;
}

static void add(const void *record)
{
	size_t most;

	pthread_mutex_lock(&lock);
	if (used + size_of(record) > size)
		deliver();
	if (!buffer)
		request(&buffer, &size, &most);
	if (buffer) {
		memcpy(buffer + used, record, size_of(record));
		used += size_of(record);
	} else {
		__atomic_add_fetch(&dropped, 1, __ATOMIC_SEQ_CST);
	}
	pthread_mutex_unlock(&lock);
}

static uint8_t copy_kind(const char *direction)
{
	if (!strcmp(direction, "h2d"))
		return CUPTI_ACTIVITY_MEMCPY_KIND_HTOD;
	return strcmp(direction, "d2h") ? CUPTI_ACTIVITY_MEMCPY_KIND_DTOD
					: CUPTI_ACTIVITY_MEMCPY_KIND_DTOH;
}

static void observe(const struct device_run *run)
{
	uint64_t start = run->start + epoch, end = run->end + epoch;

	if (mock_mute)
		return;
	if (mock_drops)
		__atomic_add_fetch(&dropped, 1, __ATOMIC_SEQ_CST);
	else if (!strcmp(run->work, "kernel") &&
		 mock_enabled & 1ULL << CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL)
		add(&(kernel_record){ .kind = CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL,
				      .start = start,
				      .end = end,
				      .deviceId = run->device,
				      .streamId = run->stream,
				      .correlationId = run->call,
				      .name = run->name });
	else if (!strcmp(run->work, "copy") && mock_enabled & 1ULL << CUPTI_ACTIVITY_KIND_MEMCPY)
		add(&(copy_record){ .kind = CUPTI_ACTIVITY_KIND_MEMCPY,
				    .start = start,
				    .end = end,
				    .deviceId = run->device,
				    .streamId = run->stream,
				    .correlationId = run->call,
				    .bytes = run->bytes,
				    .copyKind = copy_kind(run->direction) });
}

static void call_back(const char *function, bool leaving, uint32_t *call)
{
	static _Atomic uint32_t last_id = 1;
	CUpti_CallbackData data = { .callbackSite = leaving ? CUPTI_API_EXIT : CUPTI_API_ENTER,
				    .functionName = function };

	if (!leaving)
		*call = last_id += mock_id_step;
	data.correlationId = *call;
	for (CUpti_CallbackId id = 0; id < CUPTI_DRIVER_TRACE_CBID_SIZE; id++)
		if (wanted[id] && names[id] && !strcmp(names[id], function))
			callback(callback_data, CUPTI_CB_DOMAIN_DRIVER_API, id, &data);
}

CUptiResult cuptiGetVersion(uint32_t *version)
{
	*version = mock_version;
	return CUPTI_SUCCESS;
}

CUptiResult cuptiGetTimestamp(uint64_t *timestamp)
{
	*timestamp = read_clock(CLOCK_MONOTONIC) * mock_ticks_per_ns + epoch;
	return CUPTI_SUCCESS;
}

CUptiResult cuptiSubscribe(CUpti_SubscriberHandle *subscriber, CUpti_CallbackFunc function,
			   void *data)
{
	if (__atomic_exchange_n(&mock_subscribed, 1, __ATOMIC_SEQ_CST))
		return CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;
	*subscriber = (void *)&mock_subscribed;
	callback = function;
	callback_data = data;
	mock_listen(call_back);
	return CUPTI_SUCCESS;
}

CUptiResult cuptiUnsubscribe(CUpti_SubscriberHandle subscriber)
{
	if (subscriber != (void *)&mock_subscribed)
		return CUPTI_ERROR_INVALID_PARAMETER;
	mock_listen(NULL);
	mock_subscribed = 0;
	return CUPTI_SUCCESS;
}

CUptiResult cuptiGetCallbackName(CUpti_CallbackDomain domain, uint32_t id, const char **name)
{
	*name = domain == CUPTI_CB_DOMAIN_DRIVER_API && id < CUPTI_DRIVER_TRACE_CBID_SIZE
			? names[id]
			: NULL;
	return *name ? CUPTI_SUCCESS : CUPTI_ERROR_INVALID_PARAMETER;
}

CUptiResult cuptiEnableCallback(uint32_t enable, CUpti_SubscriberHandle subscriber,
				CUpti_CallbackDomain domain, CUpti_CallbackId id)
{
	if (mock_refuses_callbacks)
		return CUPTI_ERROR_NOT_INITIALIZED;
	if (!mock_subscribed || subscriber != (void *)&mock_subscribed ||
	    domain != CUPTI_CB_DOMAIN_DRIVER_API || id >= CUPTI_DRIVER_TRACE_CBID_SIZE)
		return CUPTI_ERROR_INVALID_PARAMETER;
	mock_callbacks += !!enable - wanted[id];
	wanted[id] = enable;
	return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityRegisterCallbacks(CUpti_BuffersCallbackRequestFunc requested,
					   CUpti_BuffersCallbackCompleteFunc completed)
{
	pthread_mutex_lock(&lock);
	request = requested;
	complete = completed;
	pthread_mutex_unlock(&lock);
	mock_observe(observe);
	return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityEnable(CUpti_ActivityKind kind)
{
	mock_enabled |= 1ULL << kind;
	return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityEnableAndDump(CUpti_ActivityKind kind)
{
	for (uint32_t id = 0; kind == CUPTI_ACTIVITY_KIND_DEVICE && id < DEVICE_COUNT; id++)
		add(&(CUpti_ActivityDevice5){ .kind = kind, .id = id });
	return cuptiActivityEnable(kind);
}

CUptiResult cuptiActivityDisable(CUpti_ActivityKind kind)
{
	mock_enabled &= ~(1ULL << kind);
	return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityFlushAll(uint32_t flag)
{
	mock_flushes++;
	while (mock_stuck)
		nanosleep(&(struct timespec){ .tv_nsec = 1000000 }, NULL);
	pthread_mutex_lock(&lock);
	deliver();
	pthread_mutex_unlock(&lock);
	return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityGetNextRecord(uint8_t *records, size_t valid, CUpti_Activity **record)
{
	uint8_t *next = *record ? (uint8_t *)*record + size_of(*record) : records;

	if (next >= records + valid)
		return CUPTI_ERROR_MAX_LIMIT_REACHED;
	*record = (CUpti_Activity *)next;
	return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityGetNumDroppedRecords(CUcontext context, uint32_t stream, size_t *count)
{
	*count = __atomic_exchange_n(&dropped, 0, __ATOMIC_SEQ_CST);
	return CUPTI_SUCCESS;
}

static void rival_request(uint8_t **lent, size_t *lent_size, size_t *most)
{
	*lent = malloc(*lent_size = 1 << 16);
}

static void rival_complete(CUcontext context, uint32_t stream, uint8_t *lent, size_t lent_size,
			   size_t valid)
{
	free(lent);
}

/* Another profiler, which goes ahead whether or not it could subscribe. */
void mock_start_rival(void)
{
	CUpti_SubscriberHandle subscriber;

	cuptiSubscribe(&subscriber, NULL, NULL);
	cuptiActivityRegisterCallbacks(rival_request, rival_complete);
	cuptiActivityEnable(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL);
}
