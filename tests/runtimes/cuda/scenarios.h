/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * What CUDA and HIP do alike, included by the workload of each. That defines the types and
 * functions used here; API(X), a function that both name alike; and OWN(X), its per-thread form.
 * The program runs the scenario that each line of stdin names, and prints the mock's log.
 */
#pragma once

#include <assert.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <stdio.h>
#include <string.h>

static stream_t new_stream(bool independent)
{
	stream_t stream;

	OK(create_stream(&stream, independent));
	return stream;
}

static event_t new_event(void)
{
	event_t event;

	OK(create_event(&event, 0));
	return event;
}

static address_t new_block(size_t bytes)
{
	address_t block;

	OK(allocate_device(&block, bytes));
	return block;
}

static void do_nothing(void *unused)
{
}

static void await_gate(void *gate)
{
	while (sem_wait(gate))
		;
}

static void memory(void)
{
	address_t block;
	void *pinned;

	for (int device = 0; device < DEVICE_COUNT; device++) {
		use_device(device);
		for (int round = 0; round < 5; round++)
			OK(free_device(new_block(4096 << device)));
		new_block(1000 + device);
	}
	use_device(0);
	OK(allocate_pinned(&pinned, 3000, 0));
	OK(free_pinned(pinned));
	OK(allocate_pinned(&pinned, 5000, 0));
	OK(allocate_managed(&block, 7000, 1));
	OK(allocate_async(&block, 100, new_stream(true)));
	OK(free_device(block));
	OK(free_async(new_block(200), new_stream(true)));
	OK(free_device(0));
}

static void double_free(void)
{
	address_t block = new_block(512);

	OK(free_device(block));
	assert((int)free_device(block) == DEVICE_INVALID_VALUE);
}

static void failures(void)
{
	stream_t stale = (stream_t)0x1000;
	address_t block = (address_t)0x2000;

	assert(allocate_device(&block, 1ULL << 40));
	assert(free_device(block));
	assert(launch(stale, new_kernel("lost")));
	assert(upload_async(stale, 64));
	assert(API(LaunchHostFunc)(stale, do_nothing, NULL));
	assert(API(StreamSynchronize)(stale));
	assert(API(StreamWaitEvent)(stale, new_event(), 0));
	assert(API(EventSynchronize)(NULL));
}

static void virtual_memory(void)
{
	properties_t properties = { .location = { .type = 1, .id = 1 } };
	const size_t bytes = 2 << 20;
	physical_t handle, again;
	address_t range;

	OK(API(MemAddressReserve)(&range, bytes, 0, 0, 0));
	for (int round = 0; round < 3; round++) {
		OK(API(MemCreate)(&handle, bytes, &properties, 0));
		OK(API(MemMap)(range, bytes, 0, handle, 0));
		OK(API(MemRetainAllocationHandle)(&again, (void *)range));
		OK(API(MemRelease)(again));
		OK(API(MemUnmap)(range, bytes));
		if (round < 2)
			OK(API(MemRelease)(handle));
	}
	OK(API(MemAddressFree)(range, bytes));
}

/* As ggml's pool grows: only its mapping keeps each block. One call unmaps the first three. */
static void mapped_pool(void)
{
	properties_t properties = { .location = { .type = 1, .id = 1 } };
	const size_t bytes = 2 << 20;
	physical_t handle;
	address_t range;

	OK(API(MemAddressReserve)(&range, 5 * bytes, 0, 0, 0));
	for (size_t i = 0; i < 5; i++) {
		OK(API(MemCreate)(&handle, bytes, &properties, 0));
		OK(API(MemMap)((address_t)((uintptr_t)range + i * bytes), bytes, 0, handle, 0));
		OK(API(MemRelease)(handle));
	}
	OK(API(MemUnmap)(range, 3 * bytes));
}

/* Only the last stream is waited for: the ends of the others follow from the events. */
static void pipeline(void)
{
	stream_t copier = new_stream(true), computer = new_stream(true);
	event_t copied = new_event();
	void *kernel = new_kernel("layer");

	OK(API(StreamWaitEvent)(computer, copied, 0));
	for (int step = 0; step < 20; step++) {
		OK(upload_async(copier, 1024));
		OK(API(EventRecord)(copied, copier));
		OK(API(StreamWaitEvent)(copier, copied, 0));
		OK(API(StreamWaitEvent)(computer, copied, 0));
		OK(launch(computer, kernel));
		OK(API(LaunchHostFunc)(computer, do_nothing, NULL));
	}
	OK(API(StreamSynchronize)(computer));
}

/* Holds the stream up for good, so that no later sync may be taken to cover it. */
static void jam(stream_t stream)
{
	static sem_t gate;

	sem_init(&gate, 0, 0);
	OK(API(LaunchHostFunc)(stream, await_gate, &gate));
	OK(launch(stream, new_kernel("stuck")));
}

static void queries(void)
{
	stream_t stream = new_stream(true), other = new_stream(true);
	event_t event = new_event();

	OK(launch(other, new_kernel("polled")));
	while (API(StreamQuery)(other))
		sched_yield();
	OK(launch(stream, new_kernel("marked")));
	OK(API(EventRecord)(event, stream));
	jam(stream);
	while (API(EventQuery)(event))
		sched_yield();
	assert((int)API(StreamQuery)(stream) == DEVICE_NOT_READY);
	OK(API(EventSynchronize)(event));
}

static void *use_own_stream(void *kernel)
{
	use_device(0);
	for (int i = 0; i < 4; i++)
		OK(launch_on_own(kernel));
	OK(OWN(StreamSynchronize)(NULL));
	return NULL;
}

/* A blocking read waits for the streams that keep in step with the legacy one, and no others. */
static void default_streams(void)
{
	void *kernel = new_kernel("step");
	pthread_t threads[3];

	for (int i = 0; i < 3; i++)
		OK(pthread_create(&threads[i], NULL, use_own_stream, kernel));
	for (int i = 0; i < 3; i++)
		OK(pthread_join(threads[i], NULL));
	jam(new_stream(true));
	OK(launch(new_stream(false), kernel));
	OK(launch(DEVICE_THREAD_STREAM, kernel));
	OK(launch(DEVICE_LEGACY_STREAM, kernel));
	OK(launch(NULL, kernel));
	OK(download(4));
}

static void two_devices(void)
{
	void *kernel = new_kernel("shard");

	OK(launch(NULL, kernel));
	use_device(1);
	jam(NULL);
	use_device(0);
	OK(launch(new_stream(true), kernel));
	OK(synchronize());
}

static void graph(void)
{
	stream_t origin = new_stream(true), branch = new_stream(true);
	void *kernel = new_kernel("node");
	event_t event = new_event();
	executable_t executable;
	graph_t captured;
	address_t block;

	OK(begin_capture(origin, 0));
	OK(allocate_async(&block, 256, origin));
	OK(API(EventRecord)(event, origin));
	OK(API(StreamWaitEvent)(branch, event, 0));
	for (int i = 0; i < 10; i++)
		OK(launch(i % 2 ? origin : branch, kernel));
	OK(API(EventRecord)(event, branch));
	OK(API(StreamWaitEvent)(origin, event, 0));
	OK(free_async(block, origin));
	OK(API(StreamEndCapture)(origin, &captured));
	OK(API(GraphInstantiateWithFlags)(&executable, captured, 0));
	for (int i = 0; i < 100; i++)
		OK(API(GraphLaunch)(executable, branch));
	OK(API(StreamSynchronize)(branch));
}

static void launches(void);
static void copies(void);
static void shapes(void);

#define SCENARIO(name)           \
	{                        \
#name "\n", name \
	}

int main(void)
{
	static const struct {
		const char *line;
		void (*run)(void);
	} scenarios[] = {
		SCENARIO(memory),	   SCENARIO(double_free), SCENARIO(failures),
		SCENARIO(virtual_memory),  SCENARIO(pipeline),	  SCENARIO(queries),
		SCENARIO(default_streams), SCENARIO(two_devices), SCENARIO(graph),
		SCENARIO(launches),	   SCENARIO(copies),	  SCENARIO(shapes),
		SCENARIO(mapped_pool),
	};
	char line[64];

	mock_print_log();
	while (fgets(line, sizeof(line), stdin)) {
		use_device(0);
		for (size_t i = 0; i < sizeof(scenarios) / sizeof(*scenarios); i++)
			if (!strcmp(line, scenarios[i].line))
				scenarios[i].run();
		mock_print_log();
	}
	return 0;
}
