/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "output/text/memory.h"

static void write_if_known(struct tt_json *json, const char *key, bool known, uint64_t value)
{
	if (known)
		tt_json_number(json, key, value);
	else
		tt_json_null(json, key);
}

void tt_place_write_json(struct tt_json *json, struct tt_place place)
{
	tt_json_string(json, "memory", tt_memory_kind_name(place.memory));
	write_if_known(json, "device", place.memory != TT_MEMORY_HOST && place.device >= 0,
		       place.device);
}

void tt_memory_write_json(struct tt_json *json, const char *key, const struct tt_report *report)
{
	tt_json_array(json, key);
	tt_vector_each(row, &report->memory) {
		tt_json_row(json, NULL);
		tt_json_number(json, "pid", row->pid);
		tt_json_string(json, "tier", tt_tier_name(row->tier));
		tt_place_write_json(json, row->place);
		tt_json_number(json, "allocations", row->allocations);
		tt_json_number(json, "frees", row->frees);
		tt_json_number(json, "allocated_bytes", row->allocated_bytes);
		tt_json_number(json, "live_allocs", row->live_allocs);
		tt_json_number(json, "live_bytes", row->live_bytes);
		tt_json_number(json, "peak_bytes", row->peak_bytes);
		tt_json_end_object(json);
	}
	tt_json_end_array(json);
}

void tt_allocators_write_json(struct tt_json *json, const char *key, const struct tt_report *report)
{
	tt_json_array(json, key);
	tt_vector_each(row, &report->allocators) {
		struct tt_gauge allocated = row->allocated, reserved = row->reserved;

		tt_json_row(json, NULL);
		tt_json_number(json, "pid", row->pid);
		tt_place_write_json(json, row->place);
		write_if_known(json, "allocated_bytes", allocated.known, allocated.bytes);
		write_if_known(json, "reserved_bytes", reserved.known, reserved.bytes);
		write_if_known(json, "peak_allocated_bytes", allocated.known, allocated.peak_bytes);
		write_if_known(json, "peak_reserved_bytes", reserved.known, reserved.peak_bytes);
		tt_json_end_object(json);
	}
	tt_json_end_array(json);
}
