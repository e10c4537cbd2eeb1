/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Unwinds through calls of the OpenCL loader. Its status is 0 if that went as it should. */
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <dlfcn.h>
#include <pthread.h>
#include <unistd.h>

#include <cstdio>
#include <cstring>
#include <mutex>

static cl_context context;
static cl_command_queue queue;
static std::mutex lock;

static void *wait_for_ever(void *)
{
	std::lock_guard<std::mutex> guard(lock);
	cl_event never = clCreateUserEvent(context, nullptr);

	clEnqueueMarkerWithWaitList(queue, 1, &never, nullptr);
	clFinish(queue);
	return nullptr;
}

/* However early it is cancelled, the thread's first chance to notice is the wait in clFinish(). */
static bool cancelling_unlocks()
{
	/* No import shows that the program cancels. */
	auto cancel = (int (*)(pthread_t))dlsym(RTLD_DEFAULT, "pthread_cancel");
	pthread_t thread;

	return !pthread_create(&thread, nullptr, wait_for_ever, nullptr) && !cancel(thread) &&
	       !pthread_join(thread, nullptr) && lock.try_lock();
}

template <typename Call> static bool throws(Call call)
{
	try {
		call();
	} catch (int) {
		return true;
	}
	return false;
}

static bool callbacks_throw()
{
	auto on_event = [](cl_event, cl_int, void *) { throw 1; };
	auto on_release = [](cl_mem, void *) { throw 1; };
	cl_event pending = clCreateUserEvent(context, nullptr);
	cl_event complete = clCreateUserEvent(context, nullptr);
	cl_mem buffer = clCreateBuffer(context, 0, 64, nullptr, nullptr);

	clSetEventCallback(pending, CL_COMPLETE, on_event, nullptr);
	clSetUserEventStatus(complete, CL_COMPLETE);
	clSetMemObjectDestructorCallback(buffer, on_release, nullptr);
	return throws([&] { clSetUserEventStatus(pending, CL_COMPLETE); }) &&
	       throws([&] { clSetEventCallback(complete, CL_COMPLETE, on_event, nullptr); }) &&
	       throws([&] { clReleaseMemObject(buffer); });
}

/* With POCL_DEVICES=basic, the function runs inside the call that enqueues it. */
static bool kernel_throws()
{
	auto kernel = [](void *) { throw 1; };

	return throws([&] {
		clEnqueueNativeKernel(queue, kernel, nullptr, 0, 0, nullptr, nullptr, 0, nullptr,
				      nullptr);
	});
}

/* Usage: unwinding throw | kernel | cancel. It waits for a line first. */
int main(int, char **words)
{
	cl_platform_id platform;
	cl_device_id device;

	clGetPlatformIDs(1, &platform, nullptr);
	clGetDeviceIDs(platform, CL_DEVICE_TYPE_CPU, 1, &device, nullptr);
	context = clCreateContext(nullptr, 1, &device, nullptr, nullptr, nullptr);
	queue = clCreateCommandQueue(context, device, 0, nullptr);
	puts("ready");
	fflush(stdout);
	getchar();
	/* PoCL is left with locks held, so its own cleanup must not run. */
	if (!strcmp(words[1], "kernel"))
		_exit(!kernel_throws());
	_exit(!(strcmp(words[1], "throw") ? cancelling_unlocks() : callbacks_throw()));
}
