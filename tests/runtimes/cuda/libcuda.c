/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* A mock for libcuda. A kernel runs for as many microseconds as its grid is wide. */
#define __CUDA_API_VERSION_INTERNAL /* declares every form under its own name */
#include <cuda.h>
#include <dlfcn.h>
#include <stdlib.h>

#include "mock.h"

#define STATUS CUresult
#define ASYNC(name, parameters, result) FORMS(name, _ptsz, parameters, result)
#define BLOCKING(name, parameters, result) FORMS(name, _ptds, parameters, result)

struct CUctx_st {
	int device;
};

static struct CUctx_st primary[DEVICE_COUNT] = { { 0 }, { 1 } };
static __thread CUcontext contexts[16];
static __thread size_t depth;

CUresult cuInit(unsigned int flags)
{
	static bool done;
	const char *path = done ? NULL : getenv("CUDA_INJECTION64_PATH");
	void *library = path ? dlopen(path, RTLD_NOW) : NULL;
	int (*initialize)(void) = library ? dlsym(library, "InitializeInjection") : NULL;

	done = true;
	if (initialize)
		initialize();
	return CUDA_SUCCESS;
}

static CUresult set_context(CUcontext context)
{
	contexts[depth] = context;
	device_current = context ? context->device : 0;
	return CUDA_SUCCESS;
}

static CUresult push_context(CUcontext context)
{
	depth++;
	return set_context(context);
}

CUresult cuCtxPopCurrent_v2(CUcontext *context)
{
	if (!depth)
		return CUDA_ERROR_INVALID_CONTEXT;
	*context = contexts[depth--];
	return set_context(contexts[depth]);
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice device)
{
	if (device >= DEVICE_COUNT)
		return CUDA_ERROR_INVALID_DEVICE;
	*context = &primary[device];
	return CUDA_SUCCESS;
}

PLAIN(cuDeviceGet, (CUdevice * device, int ordinal), (*device = ordinal, CUDA_SUCCESS))
PLAIN(cuCtxCreate_v4,
      (CUcontext * context, CUctxCreateParams *options, unsigned int flags, CUdevice device),
      push_context(*context = &primary[device]))
PLAIN(cuCtxSetCurrent, (CUcontext context), set_context(context))
PLAIN(cuCtxPushCurrent_v2, (CUcontext context), push_context(context))

CUresult cuMemAllocPitch_v2(CUdeviceptr *address, size_t *pitch, size_t width, size_t height,
			    unsigned int element)
{
	*pitch = (width + 511) & ~511UL;
	return allocate(address, *pitch * height, "device", NULL);
}

static size_t channel_size(CUarray_format format)
{
	if (format == CU_AD_FORMAT_UNSIGNED_INT8 || format == CU_AD_FORMAT_SIGNED_INT8)
		return 1;
	if (format == CU_AD_FORMAT_UNSIGNED_INT16 || format == CU_AD_FORMAT_SIGNED_INT16)
		return 2;
	return format == CU_AD_FORMAT_HALF ? 2 : 4;
}

PLAIN(cuMemAlloc_v2, (CUdeviceptr * address, size_t bytes),
      allocate(address, bytes, "device", NULL))
PLAIN(cuMemAllocManaged, (CUdeviceptr * address, size_t bytes, unsigned int flags),
      allocate(address, bytes, "managed", NULL))
PLAIN(cuMemAllocHost_v2, (void **address, size_t bytes), allocate(address, bytes, "pinned", NULL))
PLAIN(cuMemHostAlloc, (void **address, size_t bytes, unsigned int flags),
      allocate(address, bytes, "pinned", NULL))
ASYNC(cuMemAllocAsync, (CUdeviceptr * address, size_t bytes, CUstream stream),
      allocate(address, bytes, "device", OR_DEFAULT(stream)))
ASYNC(cuMemAllocFromPoolAsync,
      (CUdeviceptr * address, size_t bytes, CUmemoryPool pool, CUstream stream),
      allocate(address, bytes, "device", OR_DEFAULT(stream)))
PLAIN(cuArrayCreate_v2, (CUarray * array, const CUDA_ARRAY_DESCRIPTOR *shape),
      allocate(array,
	       shape->Width *(shape->Height ?: 1) * shape->NumChannels *
		       channel_size(shape->Format),
	       "device", NULL))
PLAIN(cuArray3DCreate_v2, (CUarray * array, const CUDA_ARRAY3D_DESCRIPTOR *shape),
      allocate(array,
	       shape->Width *(shape->Height ?: 1) * (shape->Depth ?: 1) * shape->NumChannels *
		       channel_size(shape->Format),
	       "device", NULL))
PLAIN(cuArrayDestroy, (CUarray array), device_free((uintptr_t)array, NULL))
PLAIN(cuMemFree_v2, (CUdeviceptr address), device_free(address, NULL))
PLAIN(cuMemFreeHost, (void *address), device_free((uintptr_t)address, NULL))
ASYNC(cuMemFreeAsync, (CUdeviceptr address, CUstream stream),
      device_free(address, OR_DEFAULT(stream)))

static CUmemGenericAllocationHandle last_mapped;

PLAIN(cuMemCreate,
      (CUmemGenericAllocationHandle * handle, size_t bytes, const CUmemAllocationProp *properties,
       unsigned long long flags),
      device_allocate(handle, bytes,
		      properties->location.type == CU_MEM_LOCATION_TYPE_DEVICE ? "device"
									       : "pinned",
		      properties->location.id, NULL))
PLAIN(cuMemAddressReserve,
      (CUdeviceptr * address, size_t bytes, size_t alignment, CUdeviceptr hint,
       unsigned long long flags),
      (*address = 1ULL << 40, CUDA_SUCCESS))
PLAIN(cuMemMap,
      (CUdeviceptr address, size_t bytes, size_t offset, CUmemGenericAllocationHandle handle,
       unsigned long long flags),
      device_map(address, last_mapped = handle))
PLAIN(cuMemRetainAllocationHandle, (CUmemGenericAllocationHandle * handle, void *address),
      device_retain(*handle = last_mapped))
PLAIN(cuMemUnmap, (CUdeviceptr address, size_t bytes), device_unmap(address, bytes))
PLAIN(cuMemRelease, (CUmemGenericAllocationHandle handle), device_free(handle, NULL))
PLAIN(cuMemAddressFree, (CUdeviceptr address, size_t bytes), CUDA_SUCCESS)

/* Enumerating gives handles without a word of their names. */
PLAIN(cuModuleEnumerateFunctions, (CUfunction * functions, unsigned int count, CUmodule module),
      device_create_kernel(functions, "enumerated"))
PLAIN(cuModuleGetFunction, (CUfunction * function, CUmodule module, const char *name),
      device_create_kernel(function, name))
PLAIN(cuLibraryGetKernel, (CUkernel * kernel, CUlibrary library, const char *name),
      device_create_kernel(kernel, name))
PLAIN(cuKernelGetFunction, (CUfunction * function, CUkernel kernel),
      device_create_kernel(function, ((struct device_kernel *)kernel)->name))

#define LAUNCH                                                                             \
	CUfunction function, unsigned int width, unsigned int height, unsigned int layers, \
		unsigned int x, unsigned int y, unsigned int z, unsigned int shared,       \
		CUstream stream, void **arguments

ASYNC(cuLaunchKernel, (LAUNCH, void **extra), device_launch(OR_DEFAULT(stream), function, width))
ASYNC(cuLaunchCooperativeKernel, (LAUNCH), device_launch(OR_DEFAULT(stream), function, width))
ASYNC(cuLaunchKernelEx,
      (const CUlaunchConfig *config, CUfunction function, void **arguments, void **extra),
      device_launch(OR_DEFAULT(config->hStream), function, config->gridDimX))
ASYNC(cuLaunchHostFunc, (CUstream stream, CUhostFn function, void *data),
      enqueue(OR_DEFAULT(stream), "host", function, data))
ASYNC(cuMemsetD8Async, (CUdeviceptr to, unsigned char value, size_t count, CUstream stream),
      enqueue(OR_DEFAULT(stream), "fill", NULL, NULL))
BLOCKING(cuMemsetD32_v2, (CUdeviceptr to, unsigned int value, size_t count),
	 enqueue(fallback, "fill", NULL, NULL))

static const char *direction(CUmemorytype from, CUmemorytype to)
{
	if (from == CU_MEMORYTYPE_UNIFIED || to == CU_MEMORYTYPE_UNIFIED)
		return "unknown";
	if (from == CU_MEMORYTYPE_HOST)
		return to == CU_MEMORYTYPE_HOST ? "h2h" : "h2d";
	return to == CU_MEMORYTYPE_HOST ? "d2h" : "d2d";
}

#define COPY_SHAPE(stream, layers, blocking)                                     \
	device_copy(stream, direction(copy->srcMemoryType, copy->dstMemoryType), \
		    copy->WidthInBytes * copy->Height * (layers), blocking)

BLOCKING(cuMemcpyHtoD_v2, (CUdeviceptr to, const void *from, size_t bytes),
	 device_copy(fallback, "h2d", bytes, true))
BLOCKING(cuMemcpyDtoH_v2, (void *to, CUdeviceptr from, size_t bytes),
	 device_copy(fallback, "d2h", bytes, true))
BLOCKING(cuMemcpyDtoD_v2, (CUdeviceptr to, CUdeviceptr from, size_t bytes),
	 device_copy(fallback, "d2d", bytes, true))
BLOCKING(cuMemcpy2D_v2, (const CUDA_MEMCPY2D *copy), COPY_SHAPE(fallback, 1, true))
BLOCKING(cuMemcpy3D_v2, (const CUDA_MEMCPY3D *copy), COPY_SHAPE(fallback, copy->Depth, true))
ASYNC(cuMemcpyAsync, (CUdeviceptr to, CUdeviceptr from, size_t bytes, CUstream stream),
      device_copy(OR_DEFAULT(stream), "unknown", bytes, false))
ASYNC(cuMemcpyHtoDAsync_v2, (CUdeviceptr to, const void *from, size_t bytes, CUstream stream),
      device_copy(OR_DEFAULT(stream), "h2d", bytes, false))
ASYNC(cuMemcpyDtoHAsync_v2, (void *to, CUdeviceptr from, size_t bytes, CUstream stream),
      device_copy(OR_DEFAULT(stream), "d2h", bytes, false))
ASYNC(cuMemcpyDtoDAsync_v2, (CUdeviceptr to, CUdeviceptr from, size_t bytes, CUstream stream),
      device_copy(OR_DEFAULT(stream), "d2d", bytes, false))
ASYNC(cuMemcpyPeerAsync,
      (CUdeviceptr to, CUcontext to_context, CUdeviceptr from, CUcontext from_context, size_t bytes,
       CUstream stream),
      device_copy(OR_DEFAULT(stream), "d2d", bytes, false))
ASYNC(cuMemcpy2DAsync_v2, (const CUDA_MEMCPY2D *copy, CUstream stream),
      COPY_SHAPE(OR_DEFAULT(stream), 1, false))
ASYNC(cuMemcpy3DPeerAsync, (const CUDA_MEMCPY3D_PEER *copy, CUstream stream),
      COPY_SHAPE(OR_DEFAULT(stream), copy->Depth, false))

PLAIN(cuStreamCreate, (CUstream * stream, unsigned int flags),
      device_create_stream(stream, flags &CU_STREAM_NON_BLOCKING))
ASYNC(cuStreamSynchronize, (CUstream stream), device_sync_stream(OR_DEFAULT(stream)))
ASYNC(cuStreamQuery, (CUstream stream), device_query_stream(OR_DEFAULT(stream)))
ASYNC(cuStreamWaitEvent, (CUstream stream, CUevent event, unsigned int flags),
      device_wait(OR_DEFAULT(stream), event))
PLAIN(cuCtxSynchronize, (void), device_sync_all(device_current))
PLAIN(cuCtxSynchronize_v2, (CUcontext context),
      device_sync_all(context ? context->device : device_current))
PLAIN(cuEventCreate, (CUevent * event, unsigned int flags), device_create_event(event))
ASYNC(cuEventRecord, (CUevent event, CUstream stream), device_record(event, OR_DEFAULT(stream)))
PLAIN(cuEventSynchronize, (CUevent event), device_sync_event(event))
PLAIN(cuEventQuery, (CUevent event), device_query_event(event))

ASYNC(cuStreamBeginCapture_v2, (CUstream stream, CUstreamCaptureMode mode),
      device_begin_capture(OR_DEFAULT(stream)))
ASYNC(cuStreamEndCapture, (CUstream stream, CUgraph *graph),
      device_end_capture(OR_DEFAULT(stream), graph))
PLAIN(cuGraphInstantiateWithFlags,
      (CUgraphExec * executable, CUgraph graph, unsigned long long flags),
      (*executable = (CUgraphExec)graph, CUDA_SUCCESS))
ASYNC(cuGraphLaunch, (CUgraphExec graph, CUstream stream),
      enqueue(OR_DEFAULT(stream), "graph", NULL, graph))
