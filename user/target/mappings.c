/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "target/mappings.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/files.h"
#include "target/memory/mmap_lock.h"
#include "target/memory/procfs.h"

static int add_line(tt_mappings *mappings, char *text, const char *executable, bool all)
{
	struct tt_mapping mapping;
	struct tt_maps_line line;

	if (!tt_maps_line_parse(text, &line) || !line.executable ||
	    (!all && (!line.inode || *line.name != '/')))
		return 0;

	tt_path_strip_deleted(line.name);
	mapping = (struct tt_mapping){
		.start = line.start,
		.end = line.end,
		.offset = line.offset,
		.device = line.device,
		.inode = line.inode,
		.executable = *line.name && !strcmp(line.name, executable),
	};
	if (tt_vector_reserve(mappings, mappings->count + 1) || !(mapping.path = strdup(line.name)))
		return -ENOMEM;
	mapping.file = *line.name == '/' ? strrchr(mapping.path, '/') + 1 : mapping.path;
	mappings->items[mappings->count++] = mapping;
	return 0;
}

static int read_maps(pid_t pid, bool all, tt_mappings *mappings, struct tt_error *error)
{
	struct tt_proc_path path = tt_proc_path(pid, "maps");
	tt_autofclose FILE *maps = fopen(path.text, "re");
	tt_autofree char *line = NULL;
	char executable[PATH_MAX];
	size_t size = 0;
	int result = 0;

	if (!maps && (errno == ENOENT || errno == ESRCH))
		return 0;
	if (!maps)
		return tt_fail(error, -errno, "cannot read %s: %m%s", path.text,
			       geteuid() ? "; run this as root, with sudo"
					 : "; in a container, root needs CAP_SYS_PTRACE for that");
	if (tt_mmap_lock_is_stuck(pid))
		return tt_fail(error, -EAGAIN, "cannot read %s: " TT_MMAP_LOCK_STUCK, path.text);
	tt_process_program(pid, executable);
	while (!result && getline(&line, &size, maps) > 0)
		result = add_line(mappings, line, executable, all);
	return result ? tt_out_of_memory(error) : 0;
}

int tt_mappings_read(pid_t pid, tt_mappings *mappings, struct tt_error *error)
{
	return read_maps(pid, false, mappings, error);
}

int tt_mappings_read_all(pid_t pid, tt_mappings *mappings, struct tt_error *error)
{
	return read_maps(pid, true, mappings, error);
}

void tt_mappings_clear(tt_mappings *mappings)
{
	tt_vector_each(mapping, mappings) {
		free(mapping->path);
		if (mapping->held > 0)
			close(mapping->held);
	}
	tt_vector_clear(mappings);
}

#define MAP_FILE "map_files/%" PRIx64 "-%" PRIx64

bool tt_mapping_exists(pid_t pid, uint64_t start, uint64_t end)
{
	struct stat status;

	return !lstat(tt_proc_path(pid, MAP_FILE, start, end).text, &status);
}

const struct tt_mapping *tt_mapping_at(const tt_mappings *mappings, uint64_t address)
{
	tt_vector_each(mapping, mappings)
		if (address >= mapping->start && address < mapping->end)
			return mapping;
	return NULL;
}

const struct tt_mapping *tt_mapping_of(const tt_mappings *mappings, uint64_t device, uint64_t inode)
{
	tt_vector_each(mapping, mappings)
		if (mapping->device == device && mapping->inode == inode)
			return mapping;
	return NULL;
}

int tt_mapping_open(pid_t pid, const struct tt_mapping *mapping)
{
	int fd = mapping->held > 0
			 ? fcntl(mapping->held, F_DUPFD_CLOEXEC, 0)
			 : open(tt_proc_path(pid, MAP_FILE, mapping->start, mapping->end).text,
				O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);

	if (fd < 0)
		return errno == ESRCH ? -ENOENT : -errno;
	return fd;
}

bool tt_mapping_hold(pid_t pid, struct tt_mapping *mapping)
{
	tt_autoclose int fd = tt_mapping_open(pid, mapping);

	if (fd > 0)
		mapping->held = TT_TAKE_FD(fd);
	return mapping->held > 0;
}
