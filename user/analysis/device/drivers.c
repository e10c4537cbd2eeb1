/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "analysis/device/drivers.h"

#include "analysis/reducers.h"

TT_PROCESS_STATE(drivers, struct tt_map, state_of);

struct tt_map *tt_drivers_of(const struct tt_process *process)
{
	return state_of(process);
}

struct tt_driver *tt_driver_find(const struct tt_process *process,
				 const struct tt_known_spec *known)
{
	return tt_map_find(tt_drivers_of(process), known->spec.pack);
}

struct tt_driver *tt_driver_of(const struct tt_process *process, const struct tt_known_spec *known)
{
	return tt_map_obtain(tt_drivers_of(process), known->spec.pack, sizeof(struct tt_driver));
}

void *tt_driver_remember(struct tt_map *map, uint64_t key, size_t size)
{
	if (tt_map_count(map) == TT_MAX_HANDLES && !tt_map_find(map, key))
		tt_map_remove(map, tt_map_oldest(map));
	return tt_map_obtain(map, key, size);
}

struct tt_handle *tt_driver_handle(struct tt_driver *driver, uint64_t id)
{
	struct tt_handle *oldest = tt_map_oldest(&driver->handles);

	if (tt_map_count(&driver->handles) == TT_MAX_HANDLES && !tt_map_find(&driver->handles, id))
		tt_vector_clear(&oldest->clock);
	return tt_driver_remember(&driver->handles, id, sizeof(struct tt_handle));
}

/* Forgets all but the figures and, unless the program is gone, the names of kernels. */
static void reset(struct tt_driver *driver, bool program_gone)
{
	tt_map_each(struct tt_stream, stream, &driver->streams) {
		stream->completed = stream->submitted;
		stream->graph = NULL;
		/* Its handle may stand for another kind of stream by the next capture. */
		stream->dependent = stream->listed = stream->unordered = false;
		tt_vector_clear(&stream->after);
	}
	tt_map_each(struct tt_handle, handle, &driver->handles)
		tt_vector_clear(&handle->clock);
	tt_map_clear(&driver->handles);
	tt_map_clear(&driver->threads);
	tt_vector_clear(&driver->dependent);
	tt_vector_clear(&driver->awaited);
	tt_vector_clear(&driver->enqueues);
	if (!program_gone)
		return;
	tt_map_clear(&driver->contexts);
	tt_map_clear(&driver->kernels);
	driver->first_context = 0;
	driver->timed = false;
}

static int end(struct tt_process *process, enum tt_end why)
{
	tt_map_each(struct tt_driver, driver, tt_drivers_of(process))
		reset(driver, why != TT_END_CAPTURE);
	return 0;
}

static void destroy_process(struct tt_process *process)
{
	tt_map_each(struct tt_driver, driver, tt_drivers_of(process)) {
		reset(driver, true);
		tt_map_clear(&driver->streams);
	}
	tt_map_clear(tt_drivers_of(process));
}

const struct tt_reducer tt_drivers_reducer = {
	.size.process = sizeof(struct tt_map),
	.end = end,
	.destroy_process = destroy_process,
};
