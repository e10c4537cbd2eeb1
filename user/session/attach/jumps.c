/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "session/attach/jumps.h"

#include <inttypes.h>

#include "session/attach/coverage_items.h"
#include "target/dispatch.h"

/* Of one process. Each that is found late costs a plan and a link. */
#define MAX_DESTINATIONS 4096
#define TOO_MANY_DESTINATIONS "calls end in jumps through pointers to too many functions to probe"

struct pass {
	struct tt_tracer *tracer;
	struct tt_tracee *tracee;
	const tt_mappings *mappings;
};

static void set_verdict(struct tt_tracer *tracer, const struct tt_tracee *tracee, uint32_t site,
			uint64_t address, enum tt_jump_verdict verdict)
{
	struct tt_jump_key key = { address, tracee->number, site };

	tt_capture_judge_jump(tracer->capture, &key, verdict);
}

static struct tt_destination *find(const struct tt_tracee *tracee, uint32_t site, uint64_t address)
{
	tt_vector_each(destination, &tracee->destinations)
		if (destination->site == site && destination->address == address)
			return destination;
	return NULL;
}

static int add(struct tt_tracee *tracee, uint32_t site, uint64_t address)
{
	if (tracee->destinations.count == MAX_DESTINATIONS || find(tracee, site, address))
		return 0;
	return tt_vector_push(&tracee->destinations,
			      (struct tt_destination){ .site = site, .address = address });
}

int tt_jumps_note(struct tt_tracer *tracer, struct tt_tracee *tracee, uint32_t site,
		  uint64_t address)
{
	int result = add(tracee, site, address);
	struct tt_destination *destination = find(tracee, site, address);

	if (destination) {
		*destination = (struct tt_destination){ address, site, .taken = true };
		return 0;
	}
	set_verdict(tracer, tracee, site, address, TT_JUMP_REFUSED);
	return result ?: tt_emit_unseen(tracer, tracee, TOO_MANY_DESTINATIONS);
}

int tt_jumps_inherit(struct tt_tracee *child, const struct tt_tracee *parent)
{
	tt_vector_each(destination, &parent->destinations)
		if (destination->followed && add(child, destination->site, destination->address))
			return -ENOMEM;
	return 0;
}

static struct tt_code_place place_of(const struct pass *pass, uint64_t address)
{
	const struct tt_mapping *mapping = tt_mapping_at(pass->mappings, address);

	if (!mapping)
		return (struct tt_code_place){ 0 };
	return (struct tt_code_place){ mapping->device, mapping->inode,
				       address - mapping->start + mapping->offset };
}

/* The jumps that share @site, one for each probe there. None if its file is not linked. */
static size_t jumps_at(const struct tt_tracee *tracee, uint32_t site,
		       const struct tt_cached_jump **first)
{
	size_t count = 0;

	for (size_t i = 0; !count && i < tracee->links.count; i++)
		tt_vector_each(jump, &tracee->links.items[i].cached->jumps)
			if (jump->site == site && !count++)
				*first = jump;
	return count;
}

static bool has_exits(const struct tt_tracee *tracee, struct tt_code_place place, uint32_t probe)
{
	tt_vector_each(link, &tracee->links) {
		if (link->device != place.device || link->inode != place.inode)
			continue;
		tt_vector_each(function, &link->cached->plan.functions)
			if (function->destination == place.offset && function->probe == probe)
				return place.offset;
	}
	return false;
}

static bool is_probed(const struct tt_tracee *tracee, const struct tt_destination *destination)
{
	const struct tt_cached_jump *jumps;
	size_t count = jumps_at(tracee, destination->site, &jumps);

	for (size_t i = 0; i < count; i++)
		if (!has_exits(tracee, destination->place, jumps[i].probe))
			return false;
	return count;
}

/*
 * After an exec or a dlclose, the same address may be another function's. One that has only lost
 * its links, as between two captures, is judged anew: it may be one that no guess would find.
 */
static void forget_stale(const struct pass *pass)
{
	struct tt_tracee *tracee = pass->tracee;

	for (size_t i = tracee->destinations.count; i--;) {
		struct tt_destination *destination = &tracee->destinations.items[i];
		struct tt_code_place now = place_of(pass, destination->address);
		bool moved = memcmp(&now, &destination->place, sizeof(now)) != 0;
		const struct tt_cached_jump *jumps;

		if (!destination->judged ||
		    (!moved && destination->followed == is_probed(tracee, destination)))
			continue;
		set_verdict(pass->tracer, tracee, destination->site, destination->address,
			    TT_JUMP_UNKNOWN);
		destination->judged = destination->taken = false;
		if (moved || !jumps_at(tracee, destination->site, &jumps))
			tt_vector_remove(&tracee->destinations, i);
	}
}

/* 0 unless the jump lies in @mapping. */
static uint64_t root_of(const struct tt_mapping *mapping, const struct tt_cached_jump *jump)
{
	uint64_t into = jump->point->offset - mapping->offset;

	return into < mapping->end - mapping->start ? mapping->start + into + jump->point->jump.root
						    : 0;
}

static int add_guess(const struct pass *pass, uint32_t site, uint64_t address)
{
	return tt_mapping_at(pass->mappings, address) ? add(pass->tracee, site, address) : 0;
}

static int guess_in(const struct pass *pass, const struct tt_cached_plan *cached,
		    const struct tt_mapping *mapping)
{
	struct tt_dispatcher dispatcher = { .pid = pass->tracee->pid, .mappings = pass->mappings };
	tt_addresses tables = { 0 };
	int result = 0;

	tt_vector_each(jump, &cached->jumps) {
		const struct tt_jump *path = &jump->point->jump;
		uint64_t value = root_of(mapping, jump);

		if (result || !value)
			continue;
		if (path->data_size) {
			dispatcher.data = value;
			dispatcher.data_size = path->data_size;
			if (!tt_vector_contains(&dispatcher.slots, path->offsets[0]))
				result = tt_vector_push(&dispatcher.slots, path->offsets[0]);
		} else if (path->loads) {
			for (size_t i = 0; value && i < path->loads; i++)
				value = tt_read_pointer(dispatcher.pid, value + path->offsets[i]);
			result = add_guess(pass, jump->site, value);
		}
	}
	result = result ?: tt_dispatcher_find_tables(&dispatcher, &tables);
	tt_vector_each(table, &tables)
		tt_vector_each(jump, &cached->jumps)
			if (!result && jump->point->jump.data_size)
				result = add_guess(
					pass, jump->site,
					tt_read_pointer(dispatcher.pid,
							*table + jump->point->jump.offsets[0]));
	tt_vector_clear(&tables);
	tt_vector_clear(&dispatcher.slots);
	return result;
}

static int guess(const struct pass *pass)
{
	int result = 0;

	tt_vector_each(link, &pass->tracee->links) {
		/* Once for each plan, whose links stand together. */
		if (!link->cached->jumps.count || link->sites != link->cached->lists.items)
			continue;
		tt_vector_each(mapping, pass->mappings)
			if (!result && TT_SAME_FILE(mapping, link))
				result = guess_in(pass, link->cached, mapping);
	}
	return result;
}

static int compare_wanted(const void *first, const void *second)
{
	const struct tt_plan_destination *a = first, *b = second;

	return TT_COMPARE(a->probe, b->probe) ?: TT_COMPARE(a->offset, b->offset);
}

static int want(tt_plan_destinations *wanted, struct tt_plan_destination added)
{
	tt_vector_each(known, wanted)
		if (!compare_wanted(known, &added))
			return 0;
	return tt_vector_push(wanted, added);
}

/* In order, so that processes with the same destinations share a plan. */
static int list_wanted(const struct pass *pass, const struct tt_mapping *mapping,
		       tt_plan_destinations *wanted)
{
	const struct tt_tracee *tracee = pass->tracee;

	tt_vector_each(destination, &tracee->destinations) {
		const struct tt_cached_jump *jumps;

		if (destination->judged || destination->address < mapping->start ||
		    destination->address >= mapping->end)
			continue;
		for (size_t i = jumps_at(tracee, destination->site, &jumps); i--;) {
			struct tt_code_place place = place_of(pass, destination->address);

			if (!has_exits(tracee, place, jumps[i].probe) &&
			    want(wanted,
				 (struct tt_plan_destination){ place.offset, jumps[i].probe }))
				return -ENOMEM;
		}
	}
	tt_vector_sort(wanted, compare_wanted);
	return 0;
}

static int link_wanted(const struct pass *pass, const struct tt_mapping *mapping,
		       tt_jump_linker *link, void *context)
{
	struct tt_plan_request request = { .catalog = pass->tracer->catalog,
					   .module = { .file = mapping->file,
						       .executable = mapping->executable } };
	int result = list_wanted(pass, mapping, &request.destinations);

	if (!result && request.destinations.count)
		result = link(context, mapping, &request);
	tt_vector_clear(&request.destinations);
	return result;
}

static int emit_refusal(const struct pass *pass, const struct tt_destination *destination)
{
	const struct tt_mapping *mapping = tt_mapping_at(pass->mappings, destination->address);
	const struct tt_cached_jump *jumps;
	struct tt_error where = { "code of no file, which cannot be probed" };
	int result = 0;

	if (mapping)
		tt_error_set(&where, "%s+%#" PRIx64 ", whose exits cannot be probed", mapping->file,
			     destination->place.offset);
	for (size_t i = jumps_at(pass->tracee, destination->site, &jumps); !result && i--;)
		result = tt_emit_jump(pass->tracer, pass->tracee, jumps[i].probe, where.message);
	return result;
}

/* A guess that is refused stays unknown to the probe, and so is heard of if it is ever taken. */
static int judge(const struct pass *pass, struct tt_destination *destination)
{
	destination->judged = true;
	destination->place = place_of(pass, destination->address);
	destination->followed = is_probed(pass->tracee, destination);
	if (!destination->followed && !destination->taken)
		return 0;
	set_verdict(pass->tracer, pass->tracee, destination->site, destination->address,
		    destination->followed ? TT_JUMP_FOLLOWED : TT_JUMP_REFUSED);
	return destination->followed ? 0 : emit_refusal(pass, destination);
}

int tt_jumps_follow(struct tt_tracer *tracer, struct tt_tracee *tracee, const tt_mappings *mappings,
		    tt_jump_linker *link, void *context)
{
	const struct pass pass = { tracer, tracee, mappings };
	int result;

	/* A process that is exiting shows no mappings. */
	if (!mappings->count)
		return 0;
	forget_stale(&pass);
	result = guess(&pass);
	tt_vector_each(mapping, mappings)
		result = result ?: link_wanted(&pass, mapping, link, context);
	tt_vector_each(destination, &tracee->destinations)
		if (!result && !destination->judged)
			result = judge(&pass, destination);
	return result;
}
