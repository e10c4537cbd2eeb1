/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The pretend device's memory, and its log. */
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "device.h"

#define CAPACITY (1ULL << 34)
#define MAX_MAPPINGS 64

struct block {
	struct block *next;
	uint64_t address;
	size_t bytes;
	const char *memory;
	int device, references;
};

struct mapping {
	uint64_t address, handle;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER, log_lock = PTHREAD_MUTEX_INITIALIZER;
static struct block *blocks;
static struct mapping mappings[MAX_MAPPINGS]; /* one thread maps */
static uint64_t next_address = 0x7a0000000000;
static FILE *log_file;
static char *log_text;
static size_t log_length;

void device_log(const char *format, ...)
{
	va_list arguments;

	pthread_mutex_lock(&log_lock);
	if (!log_file)
		log_file = open_memstream(&log_text, &log_length);
	fputs("{", log_file);
	va_start(arguments, format);
	vfprintf(log_file, format, arguments);
	va_end(arguments);
	fputs("}, ", log_file);
	pthread_mutex_unlock(&log_lock);
}

void mock_print_log(void)
{
	pthread_mutex_lock(&log_lock);
	if (log_file)
		fclose(log_file);
	printf("[%s]\n", log_text ?: "");
	fflush(stdout);
	free(log_text);
	log_file = NULL;
	log_text = NULL;
	pthread_mutex_unlock(&log_lock);
}

static void log_block(const char *what, const struct block *block)
{
	device_log("'what': '%s', 'id': %lu, 'bytes': %zu, 'memory': '%s', 'device': %d", what,
		   block->address, block->bytes, block->memory, block->device);
}

/* Addresses come back, as they do from a real driver. */
static struct block *take_block(size_t bytes)
{
	struct block *block;

	for (block = blocks; block; block = block->next)
		if (!block->references && block->bytes == bytes)
			return block;
	block = malloc(sizeof(*block));
	*block = (struct block){ .next = blocks, .address = next_address, .bytes = bytes };
	next_address += (bytes + 511) & ~511UL;
	return blocks = block;
}

int device_allocate(void *result, size_t bytes, const char *memory, int device, void *stream)
{
	bool captured = stream && device_is_capturing(stream);
	struct block *block;

	if (bytes > CAPACITY) {
		device_log("'what': 'failure', 'bytes': %zu", bytes);
		return DEVICE_OUT_OF_MEMORY;
	}
	pthread_mutex_lock(&lock);
	block = take_block(bytes);
	block->memory = memory;
	block->device = device;
	block->references = 1;
	if (!captured)
		log_block("alloc", block);
	memcpy(result, &block->address, sizeof(block->address));
	pthread_mutex_unlock(&lock);
	return DEVICE_OK;
}

static struct block *find_block(uint64_t address)
{
	struct block *block = blocks;

	while (block && block->address != address)
		block = block->next;
	return block;
}

int device_retain(uint64_t address)
{
	struct block *block;

	pthread_mutex_lock(&lock);
	block = find_block(address);
	if (block)
		block->references++;
	pthread_mutex_unlock(&lock);
	return block ? DEVICE_OK : DEVICE_INVALID_VALUE;
}

int device_free(uint64_t address, void *stream)
{
	bool captured = stream && device_is_capturing(stream);
	int status = address ? DEVICE_INVALID_VALUE : DEVICE_OK;
	struct block *block;

	pthread_mutex_lock(&lock);
	block = find_block(address);
	if (block && block->references) {
		if (!--block->references && !captured)
			log_block("free", block);
		status = DEVICE_OK;
	} else if (block) {
		log_block("double_free", block);
	}
	pthread_mutex_unlock(&lock);
	return status;
}

int device_map(uint64_t address, uint64_t handle)
{
	for (struct mapping *slot = mappings; slot < mappings + MAX_MAPPINGS; slot++)
		if (!slot->handle) {
			*slot = (struct mapping){ address, handle };
			return device_retain(handle);
		}
	return DEVICE_OUT_OF_MEMORY;
}

int device_unmap(uint64_t address, size_t bytes)
{
	for (struct mapping *slot = mappings; slot < mappings + MAX_MAPPINGS; slot++)
		if (slot->handle && slot->address - address < bytes) {
			device_free(slot->handle, NULL);
			slot->handle = 0;
		}
	return DEVICE_OK;
}
