/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "target/connections.h"

#include "base/files.h"
#include "base/hash.h"
#include "base/map.h"

#define ESTABLISHED 1
#define MAPPED_IPV4 "0000000000000000FFFF0000"
#define IPV6_LOOPBACK "00000000000000000000000001000000:"

int tt_connections_add(tt_connection_ends *ends, pid_t pid)
{
	tt_autoclosedir DIR *folder = opendir(tt_proc_path(pid, "fd").text);
	const struct dirent *entry;
	struct stat network;

	if (!folder || stat(tt_proc_path(pid, "ns/net").text, &network))
		return 0;
	for (size_t seen = 0; seen < TT_MAX_DESCRIPTORS && (entry = readdir(folder)); seen++) {
		struct tt_connection_end end = { .network = network.st_ino, .pid = pid };
		char target[32] = "";

		if (readlinkat(dirfd(folder), entry->d_name, target, sizeof(target) - 1) < 0 ||
		    strncmp(target, "socket:[", strlen("socket:[")) != 0)
			continue;
		end.inode = strtoull(target + strlen("socket:["), NULL, 10);
		if (tt_vector_push(ends, end))
			return -ENOMEM;
	}
	return 0;
}

/* @text is an address and a port as /proc writes them. Each network has a loopback of its own. */
static uint64_t hash_address(const char *text, uint64_t network)
{
	uint64_t hash = 0;

	if (!strncmp(text, MAPPED_IPV4, strlen(MAPPED_IPV4)))
		text += strlen(MAPPED_IPV4);
	if (!strncmp(text, IPV6_LOOPBACK, strlen(IPV6_LOOPBACK)) ||
	    (strlen(text) > 8 && !strncmp(text + 6, "7F:", 3)))
		hash = network;
	while (*text)
		hash = tt_mix(hash, *text++);
	return hash;
}

static void read_table(tt_connection_ends *ends, const struct tt_connection_end *of,
		       const char *name)
{
	tt_autofclose FILE *table = fopen(tt_proc_path(of->pid, "net/%s", name).text, "re");
	char line[512], local[48], remote[48], state[8], number[24];

	while (table && fgets(line, sizeof(line), table)) {
		uint64_t inode, here, there;

		if (sscanf(line, "%*s %47s %47s %7s %*s %*s %*s %*s %*s %23s", local, remote, state,
			   number) != 4 ||
		    strtoul(state, NULL, 16) != ESTABLISHED)
			continue;
		inode = strtoull(number, NULL, 10);
		here = hash_address(local, of->network);
		there = hash_address(remote, of->network);
		for (size_t i = tt_bisect(at, ends->count, ends->items[at].inode < inode);
		     i < ends->count && ends->items[i].inode == inode; i++) {
			ends->items[i].key = tt_mix(tt_mix(0, here), there);
			ends->items[i].other_key = tt_mix(tt_mix(0, there), here);
		}
	}
}

static int compare_inodes(const void *left, const void *right)
{
	const struct tt_connection_end *a = left, *b = right;

	return TT_COMPARE(a->inode, b->inode);
}

static int compare_keys(const void *left, const void *right)
{
	const struct tt_connection_end *a = left, *b = right;

	return TT_COMPARE(a->key, b->key);
}

/* A network's tables list all of its connections, so each is read once, and only if need be. */
static int read_tables(tt_connection_ends *ends)
{
	tt_cleanup(tt_map_clear) struct tt_map networks = { 0 };

	if (!ends->count || ends->items[0].pid == tt_vector_last(ends)->pid)
		return 0;
	tt_vector_sort(ends, compare_inodes);
	tt_vector_each(end, ends) {
		if (tt_map_find(&networks, end->network))
			continue;
		if (!tt_map_obtain(&networks, end->network, sizeof(bool)))
			return -ENOMEM;
		read_table(ends, end, "tcp");
		read_table(ends, end, "tcp6");
	}
	return 0;
}

int tt_connections_match(tt_connection_ends *ends, tt_connection_visitor *visit, void *context)
{
	int result = read_tables(ends);

	tt_vector_sort(ends, compare_keys);
	tt_vector_each(end, ends) {
		if (!end->other_key)
			continue;
		for (size_t i = tt_bisect(at, ends->count, ends->items[at].key < end->other_key);
		     !result && i < ends->count && ends->items[i].key == end->other_key; i++)
			if (ends->items[i].pid != end->pid)
				result = visit(context, end->pid, ends->items[i].pid);
	}
	return result;
}
