/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Each of the four arrays follows its count. The names come last, in order, each with its NUL. */
#include "packs/planner/plan_codec.h"

#include "arch/architecture.h"

#define MAX_ITEMS (1 << 17) /* of each kind */
#define MAX_NAME 8192

/* Whether a hook has an attachment is for the attach plan to say. */
#define PLANNED_FLAGS                                                                          \
	(TT_HOOK_ENTRY | TT_HOOK_EXIT | TT_HOOK_TAIL_CALLS | TT_HOOK_LEAVES | TT_HOOK_IMPORT | \
	 TT_HOOK_THREAD_STREAM)

struct reader {
	const char *rest;
	size_t size;
	const struct tt_plan_request *request;
	uint64_t file_size;
	struct tt_plan *plan;
};

static int write_items(tt_answer *answer, const void *items, size_t count, size_t item_size)
{
	return tt_answer_add(answer, &count, sizeof(count))
		       ?: tt_answer_add(answer, items, count * item_size);
}

#define write_vector(answer, vector) \
	write_items(answer, (vector)->items, (vector)->count, sizeof(*(vector)->items))

int tt_plan_write(const struct tt_plan *plan, tt_answer *answer)
{
	int result = write_vector(answer, &plan->functions) ?: write_vector(answer, &plan->points);

	result = result ?: write_vector(answer, &plan->gaps);
	result = result ?: write_vector(answer, &plan->entries);
	for (uint32_t number = 1; !result && number <= plan->names.by_number.count; number++) {
		const char *name = tt_names_text(&plan->names, number);

		result = tt_answer_add(answer, name, strlen(name) + 1);
	}
	return result;
}

static bool take(struct reader *reader, void *to, size_t size)
{
	if (size > reader->size)
		return false;
	memcpy(to, reader->rest, size);
	reader->rest += size;
	reader->size -= size;
	return true;
}

static int read_items(struct reader *reader, void **items, size_t *count, size_t *capacity,
		      size_t item_size)
{
	size_t wanted;

	if (!take(reader, &wanted, sizeof(wanted)) || wanted > MAX_ITEMS ||
	    wanted * item_size > reader->size)
		return -EBADMSG;
	if (!wanted)
		return 0;
	if (tt_vector_grow(items, capacity, wanted, item_size))
		return -ENOMEM;
	take(reader, *items, wanted * item_size);
	*count = wanted;
	return 0;
}

#define read_vector(reader, vector)                                                          \
	read_items(reader, (void **)&(vector)->items, &(vector)->count, &(vector)->capacity, \
		   sizeof(*(vector)->items))

static int read_names(struct reader *reader)
{
	for (int expected = 1; reader->size; expected++) {
		size_t room = TT_MIN(reader->size, MAX_NAME), length = strnlen(reader->rest, room);
		int number;

		if (length == room || expected > MAX_ITEMS)
			return -EBADMSG;
		number = tt_names_add(&reader->plan->names, reader->rest, length);
		if (number != expected)
			return number < 0 ? number : -EBADMSG;
		reader->rest += length + 1;
		reader->size -= length + 1;
	}
	return 0;
}

static bool is_name(const struct reader *reader, uint32_t number)
{
	return number <= reader->plan->names.by_number.count;
}

static bool is_probe(const struct reader *reader, uint32_t number)
{
	const struct tt_plan_request *request = reader->request;

	tt_vector_each(destination, &request->destinations)
		if (destination->probe == number)
			return true;
	if (request->finds_packs)
		return number < request->catalog->probes.count;
	if (request->import)
		return number == request->probe;
	return request->pack && number - request->pack->first_probe < request->pack->probe_count;
}

/* Not read as a bool, since no other value of one is defined. */
static bool is_bool(const void *byte)
{
	return *(const uint8_t *)byte <= 1;
}

static bool is_sound_jump(const struct tt_jump *jump)
{
	return jump->source.base <= tt_architecture.saved_registers &&
	       jump->source.index <= tt_architecture.saved_registers &&
	       jump->loads <= TT_MAX_JUMP_LOADS && jump->data_size <= TT_MAX_DISPATCHER_DATA;
}

static bool is_sound_point(const struct reader *reader, const struct tt_probe *probe,
			   const struct tt_plan_point *point)
{
	const struct tt_plan_request *request = reader->request;

	if (!is_sound_jump(&point->jump))
		return false;
	if ((point->semaphore && !probe->usdt) || (point->import && request->import))
		return false;
	for (size_t i = 0; i < TT_ARGUMENT_REGISTERS; i++)
		if (point->arguments[i] > tt_architecture.saved_registers)
			return false;
	if (point->anchor > tt_architecture.saved_registers ||
	    point->result > tt_architecture.saved_registers ||
	    point->stored > tt_architecture.saved_registers)
		return false;
	return point->offset < reader->file_size && point->semaphore < reader->file_size &&
	       point->flags & (TT_HOOK_ENTRY | TT_HOOK_EXIT) && !(point->flags & ~PLANNED_FLAGS) &&
	       is_name(reader, point->import) && is_bool(&point->emulated) &&
	       is_bool(&point->narrow) && is_bool(&point->returns_zero);
}

/* The functions share out the points in order, with none left over. */
static bool has_sound_functions(const struct reader *reader)
{
	const struct tt_plan *plan = reader->plan;
	size_t next = 0;

	tt_vector_each(function, &plan->functions) {
		const struct tt_probe *probe;

		if (!is_probe(reader, function->probe) || !is_name(reader, function->symbol) ||
		    !is_name(reader, function->name) || !is_name(reader, function->arguments) ||
		    !is_name(reader, function->places) || function->first_point != next ||
		    function->point_count > plan->points.count - next)
			return false;
		probe = &reader->request->catalog->probes.items[function->probe];
		if (probe->usdt != !!function->arguments)
			return false;
		for (size_t i = 0; i < function->point_count; i++)
			if (!is_sound_point(reader, probe, &plan->points.items[next++]))
				return false;
	}
	return next == plan->points.count;
}

static bool is_sound(const struct reader *reader)
{
	if (reader->request->finds_packs &&
	    (reader->plan->functions.count || reader->plan->gaps.count))
		return false;
	tt_vector_each(gap, &reader->plan->gaps)
		if (!is_probe(reader, gap->probe) || !is_name(reader, gap->symbol) ||
		    !is_name(reader, gap->reason) || (unsigned int)gap->kind > TT_GAP_FLAW)
			return false;
	tt_vector_each(entry, &reader->plan->entries)
		if (!is_probe(reader, entry->probe) || !is_name(reader, entry->name))
			return false;
	return has_sound_functions(reader);
}

int tt_plan_read(const void *bytes, size_t size, const struct tt_plan_request *request,
		 uint64_t file_size, struct tt_plan *plan)
{
	struct reader reader = { bytes, size, request, file_size, plan };
	int result = read_vector(&reader, &plan->functions) ?: read_vector(&reader, &plan->points);

	result = result ?: read_vector(&reader, &plan->gaps);
	result = result ?: read_vector(&reader, &plan->entries) ?: read_names(&reader);
	if (result)
		return result;
	return is_sound(&reader) ? 0 : -EBADMSG;
}
