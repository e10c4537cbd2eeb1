/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Another vendor's driver, which no pack knows. It has no device, and all of its work succeeds. */
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl_icd.h>
#include <string.h>

/* To the loader, an object is a pointer to its vendor's table of functions. */
static cl_icd_dispatch table, *objects[4] = { &table, &table, &table, &table };

static cl_int succeed(void)
{
	return CL_SUCCESS;
}

static cl_int find_no_device(void)
{
	return CL_DEVICE_NOT_FOUND;
}

static void *make_object(void)
{
	return &objects[0];
}

static cl_int enqueue_task(void *queue, void *kernel, cl_uint count, void *list, void **event)
{
	static size_t made;

	(void)queue, (void)kernel, (void)count, (void)list;
	*event = &objects[++made];
	return CL_SUCCESS;
}

static cl_int only_second_is_done(void *event, cl_uint what, size_t size, cl_int *status)
{
	(void)what, (void)size;
	*status = event == &objects[2] ? CL_COMPLETE : CL_RUNNING;
	return CL_SUCCESS;
}

static cl_int describe(void *platform, cl_uint what, size_t room, char *text, size_t *size)
{
	const char *answer = what == CL_PLATFORM_EXTENSIONS ? "cl_khr_icd" : "other";

	(void)platform;
	if (size)
		*size = strlen(answer) + 1;
	if (text)
		strncpy(text, answer, room);
	return CL_SUCCESS;
}

/* The table is filled only now, so the file does not show it. */
static cl_int list_platforms(cl_uint room, void **platforms, cl_uint *count)
{
	for (size_t i = 0; i < sizeof(table) / sizeof(void *); i++)
		((void **)&table)[i] = (void *)succeed;
	table.clGetPlatformInfo = (void *)describe;
	table.clGetDeviceIDs = (void *)find_no_device;
	table.clCreatePipe = (void *)make_object;
	table.clEnqueueTask = (void *)enqueue_task;
	table.clGetEventInfo = (void *)only_second_is_done;
	if (room)
		*platforms = make_object();
	if (count)
		*count = 1;
	return CL_SUCCESS;
}

void *clGetExtensionFunctionAddress(const char *name)
{
	if (!strcmp(name, "clIcdGetPlatformIDsKHR"))
		return (void *)list_platforms;
	return strcmp(name, "clGetPlatformInfo") ? NULL : (void *)describe;
}
