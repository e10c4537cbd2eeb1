/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* One traced process: its files, its links, and what is known of it since the last scan. */
#pragma once

#include "session/attach/plan_cache.h"
#include "target/controller.h"
#include "target/mappings.h"

/* A mapped file that some pack wants, for as long as it stays mapped and unchanged. */
struct tt_file_seen {
	uint64_t device, inode;
	uint64_t purpose; /* tells one request from the others that the same file may get */
	uint64_t size, changed_ns;
	uint64_t seen_at;
	uint64_t start, end; /* of one of its mappings, at that time */
};

bool tt_file_is_unchanged(int file, const struct tt_file_seen *seen);

struct tt_link {
	const struct tt_cached_plan *cached;
	const struct tt_site_list *sites;
	uint64_t device, inode;
	int fd;			 /* -1 while it is suspended */
	uint64_t preattached_at; /* when it was made, if that was before the mapping; else 0 */
	int file;     /* open if it is preattached, of ops, or a launched command's; else -1 */
	bool patched; /* since it was placed, and coverage has been told */
};

/* A link on a file that the process is expected to map: see preattach.h. */
struct tt_preattached {
	struct tt_link link;
	struct tt_file_seen seen;
	pid_t peer;	     /* the process whose link it is a copy of */
	uint64_t kept_until; /* 0 if it has a peer */
};

/* A function of another module, in which calls of a probed function end. */
struct tt_import {
	const char *name;
	uint32_t probe;
	bool followed, reported;
};

/* All zeros for code of no file. */
struct tt_code_place {
	uint64_t device, inode, offset;
};

/* Where the jump through a pointer at a site leads, or may lead: see jumps.h. */
struct tt_destination {
	uint64_t address;
	uint32_t site;
	bool taken; /* by a thread, so it is no mere guess */
	bool judged, followed;
	struct tt_code_place place; /* when it was judged */
};

/* Which probes a process has to do without: see admission.h. */
enum tt_denial {
	TT_DENY_NOTHING,
	TT_DENY_OPS,
	TT_DENY_ALL, /* but for the linker's one page */
};

bool tt_is_denied(enum tt_denial denial, const struct tt_site_list *sites);

struct tt_tracee {
	uint32_t number; /* 0 for a process that is linked only to clear its breakpoints */
	pid_t pid;
	int pidfd;
	char name[32];
	bool named;	     /* by the user, not found as a descendant */
	bool launched;	     /* it is the command, which may be held */
	bool in_linker;	     /* it is held there, for the scan that is under way */
	bool leaderless;     /* its main thread has exited */
	bool borrows_memory; /* a vfork child, with nothing to probe until it execs */
	bool has_joined;     /* the cgroup, since the last scan */
	bool mapped_wanted;  /* a file that some pack names, since the last scan */
	bool awaits_samples; /* it has exited, and only its last samples keep it in the table */
	bool left_in_scan;   /* it exited during its last scan, so it may have only some links */
	uint64_t started_at; /* its fork or last exec, if it was seen and not held; else 0 */
	uint64_t program_device, program_inode;
	uint64_t changed_at; /* its first notice since the last scan, or 0 */
	uint64_t loaded_at;  /* its last exec or dlopen for which it was not held, or 0 */
	uint64_t retry_at;   /* when a scan is due for a file that could not be probed, or 0 */
	uint64_t gone_at;    /* when it was found to have exited, or 0 */
	struct tt_map pending_files; /* by inode: see pending_files.h */
	uint32_t inherited_fields;   /* until its first scan: what its parent's probes feed */

	uint64_t moved_sites; /* breakpoints that went in or out, since a budget last looked */

	struct tt_controller memory; /* its cgroup */
	uint64_t memory_found_at;
	enum tt_denial denial;
	struct tt_error denial_reason;	/* empty while its ops only wait their turn */
	uint64_t cpu_before_ns, cpu_ns; /* until the attach, and since */

	tt_pack_set packs;
	TT_VECTOR(struct tt_file_seen) files;
	TT_VECTOR(uint64_t) closing; /* inodes on which its old links may still be open */
	TT_VECTOR(struct tt_link) links;
	TT_VECTOR(struct tt_preattached) preattached;
	TT_VECTOR(struct tt_import) imports;
	TT_VECTOR(struct tt_destination) destinations;
	TT_VECTOR(uint8_t) probes; /* what the trace knows of each of the catalog's */
};

/* The first look that a scan took at the file of @link, or NULL. */
const struct tt_file_seen *tt_tracee_file(const struct tt_tracee *tracee,
					  const struct tt_link *link);

struct tt_site_counts {
	uint64_t ops, others;
	uint64_t processes; /* that have any of ops */
};

/* Those that @tracee would have with @denial, suspended or not. */
struct tt_site_counts tt_tracee_sites(const struct tt_tracee *tracee, enum tt_denial denial);

/* Those of the process that has most. */
struct tt_site_counts tt_most_sites(const struct tt_map *tracees);

/* With its links given up. */
void tt_tracee_clear(struct tt_tracee *tracee);
