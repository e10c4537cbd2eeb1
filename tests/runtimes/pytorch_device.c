/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * As much of CUDA's runtime and driver as PyTorch needs to allocate, for LD_PRELOAD. It has two
 * devices, whose addresses have no memory behind them, and it serves one thread.
 */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <dlfcn.h>
#include <stddef.h>
#include <stdint.h>

#define DEVICES 2
#define DEVICE_BYTES (UINT64_C(1) << 30)
#define GRANULE (UINT64_C(2) << 20)
#define FIRST_ADDRESS (UINT64_C(1) << 44)
#define MAX_BLOCKS 4096

enum {
	SUCCESS,
	INVALID_VALUE,
	OUT_OF_MEMORY,
	NOT_SUPPORTED = 801
};

/* The beginnings of cudaDeviceProp and CUmemAllocationProp. */
struct device_properties {
	char name[288];
	uint64_t total_bytes;
	char rest[700];
};

struct allocation_properties {
	int type, handle_types, location_type, device;
};

static struct block {
	uint64_t id, bytes;
	int device;
} blocks[MAX_BLOCKS];

static uint64_t next_address = FIRST_ADDRESS, used_bytes[DEVICES];
static int current_device;

/* The driver's own counters. */
uint64_t device_allocations[DEVICES], device_frees[DEVICES];

static uint64_t reserve(uint64_t bytes)
{
	uint64_t address = next_address;

	next_address += (bytes / GRANULE + 1) * GRANULE;
	return address;
}

static struct block *find(uint64_t id)
{
	for (struct block *block = blocks; block < blocks + MAX_BLOCKS; block++)
		if (block->id == id)
			return block;
	return NULL;
}

static int take(uint64_t *id, uint64_t bytes, int device)
{
	struct block *block = find(0);

	if (!block || bytes > DEVICE_BYTES - used_bytes[device])
		return OUT_OF_MEMORY;
	*id = reserve(bytes);
	*block = (struct block){ *id, bytes, device };
	used_bytes[device] += bytes;
	device_allocations[device]++;
	return SUCCESS;
}

static int give_back(uint64_t id)
{
	struct block *block = id ? find(id) : NULL;

	if (!block)
		return INVALID_VALUE;
	used_bytes[block->device] -= block->bytes;
	device_frees[block->device]++;
	block->id = 0;
	return SUCCESS;
}

int cuMemAlloc_v2(uint64_t *address, uint64_t bytes)
{
	return take(address, bytes, current_device);
}

int cuMemFree_v2(uint64_t address)
{
	return give_back(address);
}

int cuMemCreate(uint64_t *handle, uint64_t bytes, const struct allocation_properties *properties)
{
	return take(handle, bytes, properties->device);
}

int cuMemRelease(uint64_t handle)
{
	return give_back(handle);
}

int cuMemAddressReserve(uint64_t *address, uint64_t bytes)
{
	*address = reserve(bytes);
	return SUCCESS;
}

int cudaMalloc(uint64_t *address, uint64_t bytes)
{
	return cuMemAlloc_v2(address, bytes);
}

int cudaFree(uint64_t address)
{
	return address ? cuMemFree_v2(address) : SUCCESS;
}

int cudaMallocAsync(uint64_t *address, uint64_t bytes)
{
	return cudaMalloc(address, bytes);
}

int cudaFreeAsync(uint64_t address)
{
	return cudaFree(address);
}

/* For torch.cuda.memory.CUDAPluggableAllocator. */
uint64_t plugged_allocate(uint64_t bytes)
{
	uint64_t address;

	return cudaMalloc(&address, bytes) ? 0 : address;
}

void plugged_free(uint64_t address)
{
	cudaFree(address);
}

int cudaMemGetInfo(uint64_t *free_bytes, uint64_t *total_bytes)
{
	*free_bytes = DEVICE_BYTES - used_bytes[current_device];
	*total_bytes = DEVICE_BYTES;
	return SUCCESS;
}

int cudaSetDevice(int device)
{
	current_device = device;
	return SUCCESS;
}

int cudaGetDeviceProperties(struct device_properties *properties)
{
	*properties = (struct device_properties){ .name = "mock", .total_bytes = DEVICE_BYTES };
	return SUCCESS;
}

int cudaGetDeviceProperties_v2(struct device_properties *properties)
{
	return cudaGetDeviceProperties(properties);
}

int cuDevicePrimaryCtxGetState(int device, int *flags, int *active)
{
	*flags = 0;
	*active = device < DEVICES;
	return SUCCESS;
}

int cudaStreamIsCapturing(void *stream, int *status)
{
	(void)stream;
	*status = 0;
	return SUCCESS;
}

int cudaStreamGetCaptureInfo(void *stream, int *status)
{
	return cudaStreamIsCapturing(stream, status);
}

static int unsupported(void)
{
	return NOT_SUPPORTED;
}

int cudaGetDriverEntryPointByVersion(const char *name, void **function, int version, uint64_t flags,
				     int *status)
{
	(void)version, (void)flags;
	*function = dlsym(RTLD_DEFAULT, name) ?: (void *)unsupported;
	if (status)
		*status = SUCCESS;
	return SUCCESS;
}

#define ANSWERS(name, value)     \
	int name(int *answer)    \
	{                        \
		*answer = value; \
		return SUCCESS;  \
	}

ANSWERS(cudaGetDevice, current_device)
ANSWERS(cudaGetDeviceCount, DEVICES)
ANSWERS(cudaDriverGetVersion, 13000)
ANSWERS(cuDeviceGet, 0)
ANSWERS(cuDeviceGetAttribute, 0)

#define RETURNS(name, status)  \
	int name(void)         \
	{                      \
		return status; \
	}

RETURNS(cudaGetLastError, SUCCESS)
RETURNS(cudaDeviceSynchronize, SUCCESS)
RETURNS(cudaStreamSynchronize, SUCCESS)
RETURNS(cudaDeviceGetStreamPriorityRange, SUCCESS)
RETURNS(cudaDeviceGetDefaultMemPool, SUCCESS)
RETURNS(cudaMemPoolSetAttribute, SUCCESS)
RETURNS(cudaMemPoolTrimTo, SUCCESS)
RETURNS(cudaStreamCreateWithPriority, SUCCESS)
RETURNS(cudaStreamCreateWithFlags, SUCCESS)
RETURNS(cuMemAddressFree, SUCCESS)
RETURNS(cuMemMap, SUCCESS)
RETURNS(cuMemSetAccess, SUCCESS)
RETURNS(cuMemUnmap, SUCCESS)
RETURNS(cuGetErrorString, NOT_SUPPORTED)
RETURNS(cuMemExportToShareableHandle, NOT_SUPPORTED)
RETURNS(cuMemGetAllocationGranularity, NOT_SUPPORTED)
RETURNS(cuMemImportFromShareableHandle, NOT_SUPPORTED)
