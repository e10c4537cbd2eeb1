/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "symbols/regions.h"

#include <elf.h>

#include "base/pattern.h"
#include "symbols/owner.h"

/* Stacks that were taken before a file was unmapped may still be in the ring. */
#define GRACE_PERIOD (10 * TT_SECOND)

static struct tt_region *find(const tt_region_list *list, uint64_t address)
{
	size_t next = tt_bisect(i, list->count, list->items[i].start <= address);

	return next && address < list->items[next - 1].end ? &list->items[next - 1] : NULL;
}

static void release(struct tt_images *images, struct tt_region *region)
{
	if (region->image)
		tt_images_release(images, TT_TAKE(region->image));
}

/* Some generators write their code to a file in memory, and some write whole libraries there. */
static bool is_generated(pid_t pid, const struct tt_mapping *mapping)
{
	tt_autoclose int fd = -1;
	char magic[SELFMAG];

	if (!mapping->inode || !strcmp(mapping->path, "/dev/zero") ||
	    !strcmp(mapping->path, "/anon_hugepage"))
		return true;
	if (!tt_pattern_match("/memfd:*", mapping->path, NULL))
		return false;
	fd = tt_mapping_open(pid, mapping);
	return pread(fd, magic, SELFMAG, 0) != SELFMAG || memcmp(magic, ELFMAG, SELFMAG) != 0;
}

static bool describe(const struct tt_regions *regions, struct tt_images *images,
		     const struct tt_mapping *mapping, struct tt_region *region)
{
	*region = (struct tt_region){ .start = mapping->start,
				      .end = mapping->end,
				      .offset = mapping->offset,
				      .inode = mapping->inode,
				      .first_seen = tt_now(),
				      .last_seen = regions->seen_at };
	if (!strcmp(mapping->path, "[vdso]")) {
		region->kind = TT_REGION_VDSO;
		/* That of a 32-bit process is another. */
		if (mapping->start > UINT32_MAX)
			region->image = tt_images_hold_vdso(images, mapping->end - mapping->start);
		return region->image;
	}
	if (is_generated(regions->pid, mapping)) {
		region->kind = tt_pattern_match("[uprobes*", mapping->path, NULL)
				       ? TT_REGION_PROBE
				       : TT_REGION_GENERATED;
		return true;
	}
	region->image = tt_images_hold(images, regions->pid, mapping);
	region->own = tt_is_users_own(regions->catalog, mapping);
	region->interpreter = tt_is_interpreter(mapping);
	region->runtime = tt_is_runtime_library(regions->catalog, mapping);
	region->executable = mapping->executable;
	return region->image;
}

static bool is_same(const struct tt_region *region, const struct tt_mapping *mapping)
{
	return region->start == mapping->start && region->end == mapping->end &&
	       region->offset == mapping->offset && region->inode == mapping->inode;
}

/* Makes @list those of @mappings that have an inode, or those that have none. */
static void update(struct tt_regions *regions, struct tt_images *images,
		   const tt_mappings *mappings, tt_region_list *list)
{
	tt_region_list fresh = { 0 };
	uint64_t now = tt_now();

	if (!mappings->count || tt_vector_reserve(&fresh, mappings->count))
		return;
	regions->seen_at = mappings->read_at;
	tt_vector_each(mapping, mappings) {
		struct tt_region *known = find(list, mapping->start);

		if (!!mapping->inode != (list == &regions->files))
			continue;
		if (known && is_same(known, mapping)) {
			known->last_seen = mappings->read_at;
			fresh.items[fresh.count++] = *known;
			known->image = NULL;
		} else {
			fresh.count +=
				describe(regions, images, mapping, &fresh.items[fresh.count]);
		}
	}
	tt_vector_each(region, list) {
		region->gone_at = now;
		if (region->image && tt_vector_push(&regions->gone, *region))
			release(images, region);
	}
	tt_vector_clear(list);
	*list = fresh;
	while (regions->gone.count && now - regions->gone.items->gone_at > GRACE_PERIOD) {
		release(images, regions->gone.items);
		tt_vector_remove(&regions->gone, 0);
	}
}

void tt_regions_learn(struct tt_regions *regions, struct tt_images *images,
		      const tt_mappings *mappings)
{
	update(regions, images, mappings, &regions->files);
}

void tt_regions_read(struct tt_regions *regions, struct tt_images *images)
{
	tt_cleanup(tt_mappings_clear) tt_mappings mappings = { .read_at = tt_now() };

	regions->read_at = mappings.read_at;
	if (tt_mappings_read_all(regions->pid, &mappings, NULL))
		return;
	update(regions, images, &mappings, &regions->files);
	update(regions, images, &mappings, &regions->others);
}

const struct tt_region *tt_region_at(const struct tt_regions *regions, uint64_t address,
				     uint64_t time, struct tt_quiet_span span)
{
	const struct tt_region *found = NULL;

	tt_vector_each(region, &regions->gone)
		if (!found && address >= region->start && address < region->end &&
		    time < region->gone_at && region->last_seen >= span.from)
			found = region;
	found = found ?: find(&regions->files, address) ?: find(&regions->others, address);
	return found && span.until && found->first_seen > span.until ? NULL : found;
}

void tt_regions_clear(struct tt_regions *regions, struct tt_images *images)
{
	tt_region_list *lists[] = { &regions->files, &regions->others, &regions->gone };

	for (size_t i = 0; i < TT_ARRAY_SIZE(lists); i++) {
		tt_vector_each(region, lists[i])
			release(images, region);
		tt_vector_clear(lists[i]);
	}
}
