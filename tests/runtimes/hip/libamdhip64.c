/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* A mock for libamdhip64. A kernel runs for as many microseconds as its grid is wide. */
#include <hip/hip_runtime_api.h>

#include "mock.h"

#define STATUS hipError_t
#define BOTH(name, parameters, result) FORMS(name, _spt, parameters, result)

/* Like the real library's exports, these end in a jump through a pointer. */
#define DISPATCHED(name, parameters, arguments, result)                  \
	static hipError_t do_##name parameters                           \
	{                                                                \
		return result;                                           \
	}                                                                \
	static hipError_t(*volatile slot_##name) parameters = do_##name; \
	hipError_t name parameters                                       \
	{                                                                \
		return slot_##name arguments;                            \
	}

void __hipRegisterFunction(void *module, const void *stub, char *symbol, const char *name)
{
	((struct device_kernel *)stub)->name = name;
}

PLAIN(hipSetDevice, (int device),
      device < DEVICE_COUNT ? (device_current = device, hipSuccess) : hipErrorInvalidDevice)

DISPATCHED(hipMalloc, (void **address, size_t bytes), (address, bytes),
	   allocate(address, bytes, "device", NULL))
DISPATCHED(hipFree, (void *address), (address), device_free((uintptr_t)address, NULL))
PLAIN(hipMallocManaged, (void **address, size_t bytes, unsigned int flags),
      allocate(address, bytes, "managed", NULL))
PLAIN(hipHostMalloc, (void **address, size_t bytes, unsigned int flags),
      allocate(address, bytes, "pinned", NULL))
PLAIN(hipHostFree, (void *address), device_free((uintptr_t)address, NULL))
PLAIN(hipMallocAsync, (void **address, size_t bytes, hipStream_t stream),
      allocate(address, bytes, "device", stream))
PLAIN(hipFreeAsync, (void *address, hipStream_t stream), device_free((uintptr_t)address, stream))
PLAIN(hipMalloc3DArray,
      (hipArray_t * array, const hipChannelFormatDesc *bits, hipExtent extent, unsigned int flags),
      allocate(array,
	       extent.width *extent.height *extent.depth *(bits->x + bits->y + bits->z + bits->w) /
		       8,
	       "device", NULL))
PLAIN(hipFreeArray, (hipArray_t array), device_free((uintptr_t)array, NULL))

hipError_t hipMalloc3D(hipPitchedPtr *block, hipExtent extent)
{
	block->pitch = (extent.width + 255) & ~255UL;
	return allocate(&block->ptr, block->pitch * extent.height * extent.depth, "device", NULL);
}

static hipMemGenericAllocationHandle_t last_mapped;

PLAIN(hipMemCreate,
      (hipMemGenericAllocationHandle_t * handle, size_t bytes,
       const hipMemAllocationProp *properties, unsigned long long flags),
      device_allocate(handle, bytes, "device", properties->location.id, NULL))
PLAIN(hipMemAddressReserve,
      (void **address, size_t bytes, size_t alignment, void *hint, unsigned long long flags),
      (*address = &last_mapped, hipSuccess))
PLAIN(hipMemMap,
      (void *address, size_t bytes, size_t offset, hipMemGenericAllocationHandle_t handle,
       unsigned long long flags),
      device_map((uintptr_t)address, (uintptr_t)(last_mapped = handle)))
PLAIN(hipMemRetainAllocationHandle, (hipMemGenericAllocationHandle_t * handle, void *address),
      device_retain((uintptr_t)(*handle = last_mapped)))
PLAIN(hipMemUnmap, (void *address, size_t bytes), device_unmap((uintptr_t)address, bytes))
PLAIN(hipMemRelease, (hipMemGenericAllocationHandle_t handle), device_free((uintptr_t)handle, NULL))
PLAIN(hipMemAddressFree, (void *address, size_t bytes), hipSuccess)

#define LAUNCH const void *kernel, dim3 grid, dim3 block, void **arguments

PLAIN(hipModuleGetFunction, (hipFunction_t * function, hipModule_t module, const char *name),
      device_create_kernel(function, name))
DISPATCHED(hipLaunchKernel, (LAUNCH, size_t shared, hipStream_t stream),
	   (kernel, grid, block, arguments, shared, stream),
	   device_launch(stream ?: DEVICE_LEGACY_STREAM, kernel, grid.x))
DISPATCHED(hipLaunchKernel_spt, (LAUNCH, size_t shared, hipStream_t stream),
	   (kernel, grid, block, arguments, shared, stream),
	   device_launch(stream ?: DEVICE_THREAD_STREAM, kernel, grid.x))
BOTH(hipLaunchCooperativeKernel, (LAUNCH, unsigned int shared, hipStream_t stream),
     device_launch(OR_DEFAULT(stream), kernel, grid.x))
PLAIN(hipExtLaunchKernel,
      (LAUNCH, size_t shared, hipStream_t stream, hipEvent_t start, hipEvent_t stop, int flags),
      device_launch(stream, kernel, grid.x) ?: device_record(stop, stream))
PLAIN(hipLaunchKernelExC, (const hipLaunchConfig_t *config, const void *kernel, void **arguments),
      device_launch(config->stream, kernel, config->gridDim.x))
PLAIN(hipModuleLaunchKernel,
      (hipFunction_t function, unsigned int width, unsigned int height, unsigned int layers,
       unsigned int x, unsigned int y, unsigned int z, unsigned int shared, hipStream_t stream,
       void **arguments, void **extra),
      device_launch(stream, function, width))
BOTH(hipLaunchHostFunc, (hipStream_t stream, hipHostFn_t function, void *data),
     enqueue(OR_DEFAULT(stream), "host", function, data))
BOTH(hipMemsetAsync, (void *to, int value, size_t bytes, hipStream_t stream),
     enqueue(OR_DEFAULT(stream), "fill", NULL, NULL))
BOTH(hipMemset3DAsync, (hipPitchedPtr to, int value, hipExtent extent, hipStream_t stream),
     enqueue(OR_DEFAULT(stream), "fill", NULL, NULL))

static const char *const directions[] = {
	[hipMemcpyHostToHost] = "h2h",	 [hipMemcpyHostToDevice] = "h2d",
	[hipMemcpyDeviceToHost] = "d2h", [hipMemcpyDeviceToDevice] = "d2d",
	[hipMemcpyDefault] = "unknown",
};

#define COPY void *to, const void *from, size_t bytes, hipMemcpyKind kind

BOTH(hipMemcpy, (COPY), device_copy(fallback, directions[kind], bytes, true))
BOTH(hipMemcpyAsync, (COPY, hipStream_t stream),
     device_copy(OR_DEFAULT(stream), directions[kind], bytes, false))
PLAIN(hipMemcpyWithStream, (COPY, hipStream_t stream),
      device_copy(stream, directions[kind], bytes, true))
BOTH(hipMemcpy2DAsync,
     (void *to, size_t to_pitch, const void *from, size_t from_pitch, size_t width, size_t height,
      hipMemcpyKind kind, hipStream_t stream),
     device_copy(OR_DEFAULT(stream), directions[kind], width *height, false))
BOTH(hipMemcpy3D, (const hipMemcpy3DParms *copy),
     device_copy(fallback, directions[copy->kind],
		 copy->extent.width * copy->extent.height * copy->extent.depth, true))

PLAIN(hipStreamCreateWithFlags, (hipStream_t * stream, unsigned int flags),
      device_create_stream(stream, flags &hipStreamNonBlocking))
BOTH(hipStreamSynchronize, (hipStream_t stream), device_sync_stream(OR_DEFAULT(stream)))
BOTH(hipStreamQuery, (hipStream_t stream), device_query_stream(OR_DEFAULT(stream)))
BOTH(hipStreamWaitEvent, (hipStream_t stream, hipEvent_t event, unsigned int flags),
     device_wait(OR_DEFAULT(stream), event))
DISPATCHED(hipDeviceSynchronize, (void), (), device_sync_all(device_current))
PLAIN(hipEventCreateWithFlags, (hipEvent_t * event, unsigned int flags), device_create_event(event))
BOTH(hipEventRecord, (hipEvent_t event, hipStream_t stream),
     device_record(event, OR_DEFAULT(stream)))
PLAIN(hipEventSynchronize, (hipEvent_t event), device_sync_event(event))
PLAIN(hipEventQuery, (hipEvent_t event), device_query_event(event))

BOTH(hipStreamBeginCapture, (hipStream_t stream, hipStreamCaptureMode mode),
     device_begin_capture(OR_DEFAULT(stream)))
BOTH(hipStreamEndCapture, (hipStream_t stream, hipGraph_t *graph),
     device_end_capture(OR_DEFAULT(stream), graph))
PLAIN(hipGraphInstantiateWithFlags,
      (hipGraphExec_t * executable, hipGraph_t graph, unsigned long long flags),
      (*executable = (hipGraphExec_t)graph, hipSuccess))
BOTH(hipGraphLaunch, (hipGraphExec_t graph, hipStream_t stream),
     enqueue(OR_DEFAULT(stream), "graph", NULL, graph))
