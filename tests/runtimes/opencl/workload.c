/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Runs the scenario that each line of stdin names, on PoCL, and answers with a line. */
#define CL_TARGET_OPENCL_VERSION 300
#define CL_USE_DEPRECATED_OPENCL_1_1_APIS
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include <CL/cl.h>
#include <err.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <string.h>

#define MUST(condition) ((condition) ? (void)0 : errx(1, "line %d: %s", __LINE__, #condition))
#define OK(call) MUST((call) == CL_SUCCESS)

enum {
	SMALL = 4096,
	LARGE = 32 << 20,
	ROUNDS = 10,
};

static const char *source = "kernel void spin(global uint *data, uint turns) {"
			    "  uint x = data[0];"
			    "  while (turns--) x = x * x + turns;"
			    "  data[1] = x; }"
			    "kernel void touch(global uint *data) { data[2] = 1; }";
static const size_t one = 1, origin[3];
static const cl_image_format rgba8 = { CL_RGBA, CL_UNSIGNED_INT8 };

static cl_platform_id platform;
static void *object;
static cl_device_id device;
static cl_context context;
static cl_program program;
static cl_command_queue first, second;
static cl_kernel spin, touch;
static cl_mem buffer, other, held;
static cl_event gate;
static char host[LARGE];
static sem_t fired;
static cl_ulong kernel_ns, copy_ns;

static cl_mem new_buffer(cl_mem_flags flags, size_t size)
{
	cl_mem made = clCreateBuffer(context, flags, size, NULL, NULL);

	MUST(made);
	return made;
}

static cl_command_queue new_queue(cl_queue_properties flags)
{
	cl_queue_properties list[] = { CL_QUEUE_PROPERTIES, flags, 0 };
	cl_command_queue made = clCreateCommandQueueWithProperties(context, device, list, NULL);

	MUST(made);
	return made;
}

static cl_kernel new_kernel(const char *name)
{
	cl_kernel made = clCreateKernel(program, name, NULL);

	OK(clSetKernelArg(made, 0, sizeof(cl_mem), &buffer));
	return made;
}

static void launch(cl_command_queue queue, cl_kernel kernel, cl_event after, cl_event *event)
{
	OK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &one, &one, !!after,
				  after ? &after : NULL, event));
}

static void notify(cl_event event, cl_int status, void *semaphore)
{
	(void)event;
	(void)status;
	sem_post(semaphore);
}

static void await_callbacks(int count)
{
	while (count)
		count -= !sem_wait(&fired);
}

static void in_order(void)
{
	cl_command_queue queue = clCreateCommandQueue(context, device, 0, NULL);
	cl_kernel kernel = new_kernel("touch"), clone = clCloneKernel(kernel, NULL);

	for (int i = 0; i < ROUNDS; i++) {
		OK(clEnqueueWriteBuffer(queue, buffer, i % 2, 0, 1000, host, 0, NULL, NULL));
		launch(queue, kernel, NULL, NULL);
		OK(clEnqueueTask(queue, clone, 0, NULL, NULL));
		OK(clEnqueueFillBuffer(queue, other, &i, sizeof(i), 0, SMALL, 0, NULL, NULL));
		OK(clEnqueueCopyBuffer(queue, buffer, other, 0, 0, 200, 0, NULL, NULL));
		OK(clFlush(queue));
		OK(clEnqueueReadBuffer(queue, other, CL_TRUE, 0, 30, host, 0, NULL, NULL));
	}
	OK(clFinish(queue));
}

static void out_of_order(void)
{
	cl_command_queue queue = new_queue(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
	cl_event written, read;

	gate = clCreateUserEvent(context, NULL);
	launch(queue, touch, gate, NULL);
	OK(clEnqueueWriteBuffer(queue, other, CL_FALSE, 0, SMALL, host, 0, NULL, &written));
	OK(clEnqueueReadBuffer(queue, other, CL_FALSE, 0, SMALL, host, 1, &written, &read));
	OK(clWaitForEvents(1, &read));
}

static void wait_lists(void)
{
	for (int i = 0; i < ROUNDS; i++) {
		cl_event made, used, marker, last;

		launch(first, touch, NULL, &made);
		launch(first, touch, made, NULL);
		launch(second, touch, made, &used);
		OK(clEnqueueBarrierWithWaitList(first, 1, &used, NULL));
		OK(clEnqueueMarkerWithWaitList(first, 0, NULL, &marker));
		OK(clEnqueueReadBuffer(second, buffer, CL_FALSE, 0, 8, host, 1, &marker, &last));
		OK(clWaitForEvents(1, &last));
		OK(clReleaseEvent(made) | clReleaseEvent(used));
		OK(clReleaseEvent(marker) | clReleaseEvent(last));
	}
}

/* Four fire: two set in time, one set too late, one of a user event. A fifth never does. */
static void callbacks(void)
{
	cl_event user = clCreateUserEvent(context, NULL), done, stuck;

	launch(first, touch, user, &done);
	OK(clSetEventCallback(done, CL_COMPLETE, notify, &fired));
	OK(clSetEventCallback(done, CL_COMPLETE, notify, &fired));
	OK(clSetEventCallback(user, CL_COMPLETE, notify, &fired));
	OK(clSetUserEventStatus(user, CL_COMPLETE));
	OK(clFinish(first));
	OK(clSetEventCallback(done, CL_COMPLETE, notify, &fired));
	await_callbacks(4);

	launch(second, touch, clCreateUserEvent(context, NULL), &stuck);
	OK(clSetEventCallback(stuck, CL_COMPLETE, notify, &fired));
}

static void launch_next(cl_event event, cl_int status, void *semaphore)
{
	launch(first, touch, NULL, NULL);
	notify(event, status, semaphore);
}

/* PoCL calls back from inside clSetUserEventStatus(). */
static void chained(void)
{
	cl_event user = clCreateUserEvent(context, NULL);

	OK(clSetEventCallback(user, CL_COMPLETE, launch_next, &fired));
	OK(clSetUserEventStatus(user, CL_COMPLETE));
	await_callbacks(1);
	OK(clFinish(first));
}

static void references(void)
{
	cl_mem twice = new_buffer(0, 1000), kept = new_buffer(0, 200), part;
	cl_buffer_region region = { 0, 100 };

	OK(clRetainMemObject(twice) | clReleaseMemObject(twice) | clReleaseMemObject(twice));
	OK(clRetainMemObject(kept) | clReleaseMemObject(kept));
	part = clCreateSubBuffer(kept, 0, CL_BUFFER_CREATE_TYPE_REGION, &region, NULL);
	OK(clRetainMemObject(part) | clReleaseMemObject(part) | clReleaseMemObject(part));
	new_buffer(CL_MEM_ALLOC_HOST_PTR, 30);
	MUST(clCreateBufferWithProperties(context, NULL, 0, 4, NULL, NULL));
}

/* Of four buffers that have been released, two are kept by a view. */
static void views(void)
{
	cl_buffer_region region = { 0, 100 };

	for (int i = 0; i < 4; i++) {
		cl_mem whole = new_buffer(0, SMALL << i), view;
		cl_image_desc shape = { CL_MEM_OBJECT_IMAGE1D_BUFFER, 7, .buffer = whole };

		if (i % 2)
			view = clCreateImage(context, 0, &rgba8, &shape, NULL, NULL);
		else
			view = clCreateSubBuffer(whole, 0, CL_BUFFER_CREATE_TYPE_REGION, &region,
						 NULL);
		MUST(view);
		OK(clReleaseMemObject(whole));
		if (i >= 2)
			OK(clReleaseMemObject(view));
	}
}

static void images(void)
{
	cl_image_format single = { CL_R, CL_FLOAT }, halves = { CL_RGBA, CL_HALF_FLOAT };
	cl_image_desc shapes[] = {
		{ CL_MEM_OBJECT_IMAGE1D, 7, 99, 99, 99, 0, 0, 0, 0, { NULL } },
		{ CL_MEM_OBJECT_IMAGE1D_ARRAY, 7, 99, 99, 2, 0, 0, 0, 0, { NULL } },
		{ CL_MEM_OBJECT_IMAGE2D, 7, 5, 99, 99, 0, 0, 0, 0, { NULL } },
		{ CL_MEM_OBJECT_IMAGE2D_ARRAY, 7, 5, 99, 2, 0, 0, 0, 0, { NULL } },
		{ CL_MEM_OBJECT_IMAGE3D, 7, 5, 3, 99, 0, 0, 0, 0, { NULL } },
		{ CL_MEM_OBJECT_IMAGE1D_BUFFER, 7, 0, 0, 0, 0, 0, 0, 0, { other } },
	};

	for (size_t i = 0; i < sizeof(shapes) / sizeof(*shapes); i++)
		MUST(clCreateImage(context, 0, &rgba8, &shapes[i], NULL, NULL));
	MUST(clCreateImageWithProperties(context, NULL, 0, &halves, &shapes[2], NULL, NULL));
	MUST(clCreateImage2D(context, 0, &single, 11, 13, 0, NULL, NULL));
	MUST(clCreateImage3D(context, 0, &halves, 2, 3, 5, 0, 0, NULL, NULL));
}

static void shared_memory(void)
{
	void *blocks[3];

	for (int i = 0; i < 3; i++)
		MUST(blocks[i] = clSVMAlloc(context, CL_MEM_READ_WRITE, SMALL, 0));
	OK(clEnqueueSVMMemFill(first, blocks[0], host, 1, SMALL, 0, NULL, NULL));
	OK(clEnqueueSVMMemcpy(first, CL_FALSE, blocks[1], blocks[0], 100, 0, NULL, NULL));
	OK(clEnqueueSVMMap(first, CL_TRUE, CL_MAP_READ, blocks[1], SMALL, 0, NULL, NULL));
	OK(clEnqueueSVMUnmap(first, blocks[1], 0, NULL, NULL));
	OK(clEnqueueSVMFree(first, 2, blocks, NULL, NULL, 0, NULL, NULL));
	OK(clFinish(first));
	clSVMFree(context, blocks[2]);
	clSVMFree(context, NULL);
}

static void shapes_and_maps(void)
{
	cl_mem image = clCreateImage2D(context, 0, &rgba8, 8, 8, 0, NULL, NULL);
	const cl_map_flags maps[] = { CL_MAP_READ, CL_MAP_WRITE_INVALIDATE_REGION };
	const size_t box[] = { 5, 3, 2 }, square[] = { 8, 8, 1 };

	OK(clEnqueueWriteBufferRect(first, buffer, CL_FALSE, origin, origin, box, 0, 0, 0, 0, host,
				    0, NULL, NULL));
	OK(clEnqueueCopyBufferRect(first, buffer, other, origin, origin, box, 0, 0, 0, 0, 0, NULL,
				   NULL));
	OK(clEnqueueReadBufferRect(first, other, CL_TRUE, origin, origin, box, 0, 0, 0, 0, host, 0,
				   NULL, NULL));
	OK(clEnqueueFillImage(first, image, host, origin, square, 0, NULL, NULL));
	OK(clEnqueueWriteImage(first, image, CL_FALSE, origin, square, 0, 0, host, 0, NULL, NULL));
	OK(clEnqueueCopyImageToBuffer(first, image, other, origin, square, 0, 0, NULL, NULL));
	OK(clEnqueueReadImage(first, image, CL_TRUE, origin, square, 0, 0, host, 0, NULL, NULL));
	for (int i = 0; i < 2; i++) {
		void *mapped = clEnqueueMapBuffer(first, buffer, CL_TRUE, maps[i], 0, SMALL, 0,
						  NULL, NULL, NULL);

		OK(clEnqueueUnmapMemObject(first, buffer, mapped, 0, NULL, NULL));
	}
	OK(clEnqueueMigrateMemObjects(first, 1, &buffer, 0, 0, NULL, NULL));
	OK(clFinish(first));
}

static void failures(void)
{
	MUST(!clCreateBuffer(context, 0, 1UL << 60, NULL, NULL));
	MUST(!clSVMAlloc(context, CL_MEM_READ_WRITE, 1UL << 60, 0));
	MUST(!clCreateKernel(program, "absent", NULL));
	MUST(clReleaseMemObject(NULL));
	MUST(clEnqueueNDRangeKernel(first, touch, 9, NULL, &one, &one, 0, NULL, NULL));
	MUST(clEnqueueReadBuffer(first, buffer, CL_TRUE, SMALL, 1, host, 0, NULL, NULL));
	MUST(!clEnqueueMapBuffer(first, buffer, CL_TRUE, CL_MAP_READ, SMALL, 1, 0, NULL, NULL,
				 NULL));
	MUST(clFinish(NULL));
	MUST(clWaitForEvents(0, NULL));
	MUST(clSetEventCallback(NULL, CL_COMPLETE, notify, &fired));
}

static void hold(void)
{
	gate = clCreateUserEvent(context, NULL);
	held = new_buffer(0, SMALL);
	for (int i = 0; i < 3; i++)
		launch(first, touch, gate, NULL);
}

static void resume(void)
{
	launch(first, touch, NULL, NULL);
	OK(clSetUserEventStatus(gate, CL_COMPLETE));
	OK(clFinish(first));
	OK(clReleaseMemObject(held));
}

static cl_ulong duration(cl_event event)
{
	cl_ulong start, end;

	OK(clWaitForEvents(1, &event));
	OK(clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_START, sizeof(start), &start, NULL));
	OK(clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_END, sizeof(end), &end, NULL));
	OK(clReleaseEvent(event));
	return end - start;
}

/* Ten steps of 24 layers, each of which looks at its result. */
static void layers(void)
{
	for (int layer = 0; layer < 10 * 24; layer++) {
		launch(first, spin, NULL, NULL);
		OK(clEnqueueReadBuffer(first, buffer, CL_TRUE, 0, 4, host, 0, NULL, NULL));
	}
}

static void timed(void)
{
	cl_mem large = new_buffer(0, LARGE);
	cl_event event;

	for (int i = 0; i < ROUNDS; i++) {
		OK(clEnqueueWriteBuffer(first, large, CL_FALSE, 0, LARGE, host, 0, NULL, &event));
		copy_ns += duration(event);
		launch(first, spin, NULL, &event);
		kernel_ns += duration(event);
		OK(clEnqueueReadBuffer(first, large, CL_FALSE, 0, LARGE, host, 0, NULL, &event));
		copy_ns += duration(event);
	}
	OK(clReleaseMemObject(large));
}

/* Handles are reused at once, and by other threads, with references held across any moment. */
static void *churn(void *queue)
{
	for (;;) {
		cl_mem memory = new_buffer(0, SMALL);
		char bytes[8] = "";

		OK(clRetainMemObject(memory) | clRetainMemObject(memory));
		OK(clEnqueueWriteBuffer(queue, memory, CL_FALSE, 0, 8, bytes, 0, NULL, NULL));
		OK(clReleaseMemObject(memory));
		OK(clEnqueueReadBuffer(queue, memory, CL_TRUE, 0, 8, bytes, 0, NULL, NULL));
		OK(clReleaseMemObject(memory) | clReleaseMemObject(memory));
		clSVMFree(context, clSVMAlloc(context, CL_MEM_READ_WRITE, SMALL, 0));
	}
	return NULL;
}

static void busy(void)
{
	pthread_t thread;

	MUST(!pthread_create(&thread, NULL, churn, first));
	MUST(!pthread_create(&thread, NULL, churn, second));
}

/* The platform of vendor.c stands for each of that vendor's objects. */
static void find_platforms(void)
{
	cl_platform_id platforms[2];
	cl_uint count;
	char name[64];

	OK(clGetPlatformIDs(2, platforms, &count));
	for (cl_uint i = 0; i < count; i++) {
		OK(clGetPlatformInfo(platforms[i], CL_PLATFORM_NAME, sizeof(name), name, NULL));
		if (strcmp(name, "other") != 0)
			platform = platforms[i];
		else
			object = platforms[i];
	}
}

static void other_vendor(void)
{
	for (int i = 0; i < ROUNDS; i++)
		launch(object, object, NULL, NULL);
	OK(clFinish(object));
}

/* What PoCL cannot show: pipes, and ends that only a query reveals. */
static void other_vendor_polls(void)
{
	cl_event events[3];
	cl_int status;

	MUST(clCreatePipe(object, 0, 12, 100, NULL, NULL));
	for (int i = 0; i < 3; i++)
		OK(clEnqueueTask(object, object, 0, NULL, &events[i]));
	for (int i = 1; i < 3; i++)
		OK(clGetEventInfo(events[i], CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof(status),
				  &status, NULL));
}

static void start(void)
{
	cl_uint turns = 10000000;

	find_platforms();
	OK(clGetDeviceIDs(platform, CL_DEVICE_TYPE_CPU, 1, &device, NULL));
	context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
	program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
	OK(clBuildProgram(program, 0, NULL, NULL, NULL, NULL));
	first = new_queue(CL_QUEUE_PROFILING_ENABLE);
	second = new_queue(0);
	buffer = new_buffer(0, SMALL);
	other = new_buffer(0, SMALL);
	touch = new_kernel("touch");
	spin = new_kernel("spin");
	OK(clSetKernelArg(spin, 1, sizeof(turns), &turns));
	launch(first, touch, NULL, NULL);
	launch(first, spin, NULL, NULL);
	OK(clFinish(first));
}

#define SCENE(function)                  \
	{                                \
#function "\n", function \
	}

static const struct {
	const char *line;
	void (*run)(void);
} scenarios[] = {
	SCENE(start),		SCENE(in_order),   SCENE(out_of_order), SCENE(wait_lists),
	SCENE(callbacks),	SCENE(references), SCENE(images),	SCENE(shared_memory),
	SCENE(shapes_and_maps), SCENE(failures),   SCENE(hold),		SCENE(resume),
	SCENE(timed),		SCENE(busy),	   SCENE(other_vendor), SCENE(other_vendor_polls),
	SCENE(chained),		SCENE(layers),	   SCENE(views),	SCENE(find_platforms),
};

int main(void)
{
	char line[64];

	sem_init(&fired, 0, 0);
	setlinebuf(stdout);
	puts("ready");
	while (fgets(line, sizeof(line), stdin)) {
		size_t i = 0;

		while (strcmp(line, scenarios[i].line) != 0)
			MUST(++i < sizeof(scenarios) / sizeof(*scenarios));
		kernel_ns = copy_ns = 0;
		scenarios[i].run();
		printf("{ \"kernel_ns\": %lu, \"memcpy_ns\": %lu }\n", kernel_ns, copy_ns);
	}
	return 0;
}
