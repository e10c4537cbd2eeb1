/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "target/memory/memory_map.h"

#include <fnmatch.h>

#include "base/files.h"
#include "target/process.h"

#define LONGEST_NAME 512

/* The first that fits decides. Programs name anonymous memory with prctl(). */
static const struct {
	const char *pattern;
	enum tt_resident_kind kind;
} known_names[] = {
	{ "\\[heap]", TT_RESIDENT_HEAP },
	{ "\\[stack]", TT_RESIDENT_STACK },
	{ "\\[anon:*malloc*", TT_RESIDENT_HEAP },
	{ "\\[anon:*pthread*stack*", TT_RESIDENT_STACK },
	{ "\\[anon:*", TT_RESIDENT_ANONYMOUS },
	{ "\\[anon_shmem:*", TT_RESIDENT_SHARED },
	{ "\\[uprobes*", TT_RESIDENT_CODE },
	{ "\\[*", TT_RESIDENT_FILE }, /* the kernel's own, such as the vDSO */
	{ "/dev/shm/*", TT_RESIDENT_SHARED },
	{ "/run/shm/*", TT_RESIDENT_SHARED },
	{ "/dev/hugepages/*", TT_RESIDENT_SHARED },
	{ "/memfd:*", TT_RESIDENT_SHARED },
	{ "/SYSV????????", TT_RESIDENT_SHARED },
	{ "/dev/*", TT_RESIDENT_DEVICE },
	{ "/dmabuf:*", TT_RESIDENT_DEVICE },
	{ "/sys/*", TT_RESIDENT_DEVICE },
	{ "/*", TT_RESIDENT_FILE },
	{ "*", TT_RESIDENT_DEVICE }, /* such as anon_inode:[io_uring] */
};

const char *tt_memory_map_name(struct tt_memory_map *map, const char *text)
{
	int number = tt_names_add(&map->names, text, strnlen(text, LONGEST_NAME));

	return number < 0 ? NULL : tt_names_text(&map->names, number);
}

/* By name alone: a stat() may hang on a file system that does not answer. */
static enum tt_resident_kind kind_of(const char *name)
{
	size_t i = 0;

	while (fnmatch(known_names[i].pattern, name, 0) && i + 1 < TT_ARRAY_SIZE(known_names))
		i++;
	return known_names[i].kind;
}

static const char *classify(struct tt_area *area, char *name, bool executable)
{
	size_t length = strlen(name);
	bool unnamed;

	tt_path_strip_deleted(name);
	unnamed = !*name || !strcmp(name, "/dev/zero") || !strcmp(name, "/anon_hugepage");
	if (unnamed)
		area->kind = area->shared ? TT_RESIDENT_SHARED : TT_RESIDENT_ANONYMOUS;
	else
		area->kind = kind_of(name);
	area->deleted = strlen(name) < length &&
			(area->kind == TT_RESIDENT_FILE || !strncmp(name, "/dev/shm/", 9));
	/* A compiler may map a memfd twice, to write to it and to run it. */
	if (executable && (area->kind == TT_RESIDENT_ANONYMOUS ||
			   (area->kind == TT_RESIDENT_SHARED && area->shared)))
		area->kind = TT_RESIDENT_CODE;
	area->unclaimed = unnamed && area->kind == TT_RESIDENT_ANONYMOUS;
	/* glibc puts the thread's id into the name. */
	if (area->kind == TT_RESIDENT_STACK && strcmp(name, "[stack]") != 0)
		return TT_THREAD_STACKS;
	return unnamed ? TT_UNNAMED : name;
}

int tt_memory_map_add(struct tt_memory_map *map, char *text)
{
	struct tt_maps_line line;
	struct tt_area area;

	if (!tt_maps_line_parse(text, &line))
		return 0;
	/* Mappings may have merged since the last page of text. [vsyscall] is the kernel's. */
	if (map->areas.count)
		line.start = TT_MAX(line.start, tt_vector_last(&map->areas)->end);
	if (line.start >= line.end || line.start >> 63)
		return 0;
	area = (struct tt_area){
		.start = line.start,
		.end = line.end,
		.file = line.inode ^ (uint64_t)line.device << 32,
		.offset = line.offset,
		.accessible = line.readable || line.writable || line.executable,
		.shared = line.shared,
	};
	area.name = tt_memory_map_name(map, classify(&area, line.name, line.executable));
	map->libraries += area.kind == TT_RESIDENT_FILE && line.executable;
	return area.name ? tt_vector_push(&map->areas, area) : -ENOMEM;
}

int tt_memory_map_read(pid_t tid, struct tt_walk_progress *progress, struct tt_memory_map *map)
{
	tt_autofclose FILE *maps = fopen(tt_proc_path(tid, "maps").text, "re");
	tt_autofree char *line = NULL;
	size_t size = 0;
	int result = 0;

	if (!maps)
		return -errno;
	while (!result && getline(&line, &size, maps) > 0) {
		atomic_fetch_add_explicit(&progress->steps, 1, memory_order_relaxed);
		result = tt_memory_map_add(map, line);
	}
	return result ?: ferror(maps) || !map->areas.count ? -ESRCH : 0;
}

const struct tt_area *tt_memory_map_find(const struct tt_memory_map *map, uint64_t address)
{
	const tt_areas *areas = &map->areas;
	size_t index = tt_bisect(i, areas->count, areas->items[i].end <= address);

	return index < areas->count && areas->items[index].start <= address ? &areas->items[index]
									    : NULL;
}

void tt_memory_map_clear(struct tt_memory_map *map)
{
	tt_vector_clear(&map->areas);
	tt_names_clear(&map->names);
}
