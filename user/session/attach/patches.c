/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "session/attach/patches.h"

#include "arch/architecture.h"
#include "session/attach/coverage_items.h"
#include "target/memory/pages.h"
#include "target/memory/peek.h"

/* A site may have slid from its function's start, and its instruction reaches beyond it. */
#define BEFORE 32
#define AFTER 15
#define BLOCK 4096

/* Some code around a site, as the file has it and as the process does. */
struct copies {
	uint64_t start, end; /* offsets */
	uint8_t of_file[BEFORE + BLOCK + AFTER], of_process[BEFORE + BLOCK + AFTER];
};

static bool holds(const struct tt_mapping *mapping, uint64_t offset)
{
	return offset - mapping->offset < mapping->end - mapping->start;
}

static uint64_t address_of(const struct tt_mapping *mapping, uint64_t offset)
{
	return mapping->start + offset - mapping->offset;
}

/* A write gives the process its own copy of a page. */
static bool has_own_page(const struct tt_peek *peek, uint64_t start, uint64_t end)
{
	uint64_t page = getpagesize(), entries[3];
	ssize_t got = pread(peek->pagemap, entries,
			    ((end - 1) / page - start / page + 1) * sizeof(*entries),
			    (off_t)(start / page * sizeof(*entries)));

	for (ssize_t i = 0; i < got / (ssize_t)sizeof(*entries); i++)
		if (entries[i] & (TT_PAGE_PRESENT | TT_PAGE_SWAPPED) &&
		    !(entries[i] & TT_PAGE_OF_FILE))
			return true;
	return got < 0;
}

/* What cannot be read passes for unchanged. */
static void copy(struct copies *copies, struct tt_peek *peek, const struct tt_mapping *mapping,
		 int file, uint64_t offset)
{
	uint64_t block = offset - offset % BLOCK;
	uint64_t end =
		TT_MIN(block + BLOCK + AFTER, mapping->offset + mapping->end - mapping->start);
	ssize_t got;

	copies->start = TT_MAX(block - TT_MIN(block, (uint64_t)BEFORE), mapping->offset);
	copies->end = copies->start;
	if (!has_own_page(peek, address_of(mapping, copies->start), address_of(mapping, end)))
		return;
	got = pread(file, copies->of_file, end - copies->start, (off_t)copies->start);
	copies->end += tt_peek(peek, address_of(mapping, copies->start), copies->of_process,
			       TT_MAX(got, 0));
}

/* The breakpoints of a parent, a debugger or another tracer do no harm. */
static bool differ(const struct copies *copies, uint64_t offset)
{
	uint64_t at = TT_MAX(offset - TT_MIN(offset, (uint64_t)BEFORE), copies->start);

	for (; at < TT_MIN(offset + AFTER, copies->end); at++) {
		uint8_t byte = copies->of_process[at - copies->start];

		if (byte != copies->of_file[at - copies->start] &&
		    byte != tt_architecture.breakpoint)
			return true;
	}
	return false;
}

static bool is_patched(pid_t pid, const struct tt_mapping *mapping, int file,
		       const struct tt_site_list *sites)
{
	tt_cleanup(tt_peek_close) struct tt_peek peek = tt_peek_open(pid);
	uint64_t block = UINT64_MAX;
	struct copies copies = { 0 };

	for (size_t i = 0; i < sites->count; i++) {
		uint64_t offset = sites->offsets[i];

		if (!holds(mapping, offset))
			continue;
		if (offset / BLOCK != block)
			copy(&copies, &peek, mapping, file, offset);
		block = offset / BLOCK;
		if (differ(&copies, offset))
			return true;
	}
	return false;
}

/* The process may have unloaded the file since @mapping was read, and put anything there. */
static bool is_still_there(pid_t pid, const struct tt_mapping *mapping, uint64_t offset,
			   tt_mappings *now)
{
	const struct tt_mapping *found = tt_mappings_read_all(pid, now, NULL)
						 ? NULL
						 : tt_mapping_at(now, address_of(mapping, offset));

	return found && TT_SAME_FILE(found, mapping);
}

static bool is_mapped(const tt_mappings *mappings, const struct tt_link *link, uint64_t offset)
{
	tt_vector_each(mapping, mappings)
		if (TT_SAME_FILE(mapping, link) && holds(mapping, offset))
			return true;
	return false;
}

/* Where there is no code at all, the linker has yet to map that part of the file. */
static bool is_moved(pid_t pid, const tt_mappings *mappings, const struct tt_link *link)
{
	const struct tt_mapping *rest = tt_mapping_of(mappings, link->device, link->inode), *found;
	tt_cleanup(tt_mappings_clear) tt_mappings now = { 0 };

	for (size_t i = 0; rest && i < link->sites->count; i++) {
		uint64_t offset = link->sites->offsets[i];

		if (is_mapped(mappings, link, offset))
			continue;
		if (!now.count && !is_still_there(pid, rest, rest->offset, &now))
			return false;
		found = tt_mapping_at(&now, address_of(rest, offset));
		if (found && !TT_SAME_FILE(found, link))
			return true;
	}
	return false;
}

const char *tt_find_patch(pid_t pid, const tt_mappings *mappings, int file,
			  const struct tt_link *link)
{
	tt_vector_each(mapping, mappings) {
		tt_cleanup(tt_mappings_clear) tt_mappings now = { 0 };

		if (TT_SAME_FILE(mapping, link) && is_patched(pid, mapping, file, link->sites) &&
		    is_still_there(pid, mapping, mapping->offset, &now))
			return "the process has patched that code, as the memory hooks of MPI and "
			       "UCX "
			       "do, and a breakpoint there could crash it";
	}
	return is_moved(pid, mappings, link) ? "the process runs a copy of that code, such as one "
					       "in huge pages, which probes do not reach"
					     : NULL;
}

/* The mprotect() that a patch needs leaves its page a mapping of its own. */
static const struct tt_mapping *split_mapping(const tt_mappings *mappings,
					      const struct tt_link *link)
{
	const struct tt_mapping *first = tt_mapping_of(mappings, link->device, link->inode);

	tt_vector_each(mapping, mappings)
		if (mapping != first && TT_SAME_FILE(mapping, link))
			return first;
	return NULL;
}

int tt_note_later_patches(struct tt_tracer *tracer, struct tt_tracee *tracee,
			  const tt_mappings *mappings)
{
	struct tt_error reason;
	int result = 0;

	tt_vector_each(link, &tracee->links) {
		const struct tt_mapping *mapping =
			link->fd < 0 || link->patched ? NULL : split_mapping(mappings, link);
		tt_autoclose int file = mapping ? tt_mapping_open(tracee->pid, mapping) : -1;

		if (result || file < 0 || !tt_find_patch(tracee->pid, mappings, file, link))
			continue;
		link->patched = true;
		tt_error_set(
			&reason,
			"the process has patched probed code of %s, as the memory hooks of MPI "
			"and UCX do, so calls of it are missed",
			mapping->file);
		result = tt_emit_flaw(tracer, tracee, link->cached, reason.message);
	}
	return result;
}
