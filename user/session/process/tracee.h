/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#pragma once

#include <limits.h>

#include "session/attach/plan_cache.h"
#include "session/attach/room.h"
#include "session/loop.h"
#include "session/process/listing.h"
#include "session/stacks/python.h"
#include "session/stacks/stacks.h"
#include "symbols/unwinder.h"
#include "target/controller.h"

/* What all the tracees of a session share. */
struct tt_tracer {
	struct tt_loop_options options;
	struct tt_sink sink;
	struct tt_capture *capture;
	struct tt_plan_cache modules;
	struct tt_pythons pythons;
	struct tt_stacker stacker;
	struct tt_unwinder unwinder;
	struct tt_names warnings; /* those given */
	enum tt_level level;	  /* see shedding.h */
	uint64_t most_op_sites;	  /* a link of ops with more stays dormant; 0 for no limit */
	struct tt_room room;
	uint64_t room_looked_at;
	struct tt_map births; /* for tt_attach_check_obstacle() */
};

/* A mapped file that some pack wants, for as long as it stays mapped and unchanged. */
struct tt_file_seen {
	uint64_t device, inode;
	uint64_t purpose; /* tells one request from the others that the same file may get */
	uint64_t size, changed_ns;
	uint64_t seen_at;
	uint64_t start, end; /* of one of its mappings, at that time */
};

bool tt_file_is_unchanged(int file, const struct tt_file_seen *seen);

/* A runtime's file that was mapped, once or more, since the last scan. */
struct tt_arrival {
	uint64_t first, last;
	uint32_t fields;
	char file[NAME_MAX + 1];
};

struct tt_link {
	const struct tt_module *module;
	const struct tt_site_list *sites;
	uint64_t device, inode;
	int fd;		      /* -1 while it is dormant */
	uint64_t ahead_since; /* when it was made, if that was ahead of the mapping; else 0 */
	int file; /* open while the link is ahead, of ops, or a launched command's; else -1 */
};

/* A link on a file that the process is expected to map, since its @model has, or it has itself. */
struct tt_link_ahead {
	struct tt_link link;
	struct tt_file_seen seen;
	pid_t model;
	uint64_t kept_until; /* 0 if it has a model */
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

enum tt_probe_state {
	TT_PROBE_EXPECTED = TT_BIT(0), /* a module that should have it is loaded */
	TT_PROBE_FOUND = TT_BIT(1),
	TT_PROBE_REPORTED_MISSING = TT_BIT(2),
};

/* One traced process. */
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
	bool left_in_scan;   /* it exited during its last scan, so it may have only some links */
	uint64_t started_at; /* its fork or last exec, if it was seen and not held; else 0 */
	uint64_t program_device, program_inode;
	uint64_t changed_at;	/* its first notice since the last scan, or 0 */
	uint64_t loaded_at;	/* its last exec or dlopen for which it was not held, or 0 */
	uint64_t retry_at;	/* when a scan is due for a file that could not be probed, or 0 */
	uint64_t gone_at;	/* when it was found to have exited, or 0 */
	struct tt_map arrivals; /* by inode */
	uint32_t inherited_fields; /* until its first scan: what its parent's probes feed */

	uint64_t moved_sites; /* breakpoints that went in or out, since a budget last looked */

	bool knows_limit;
	uint64_t memory_limit; /* of its cgroup; 0 for none */
	struct tt_controller cpu, memory;
	uint64_t memory_found_at;

	enum tt_shortage shortage;
	struct tt_error shortage_reason; /* empty while its ops only wait their turn */
	uint64_t cpu_before_ns;		 /* at the attach */

	struct tt_listing listing;

	tt_pack_set packs;
	TT_VECTOR(struct tt_file_seen) files;
	TT_VECTOR(uint64_t) closing; /* inodes on which its old links may still be open */
	TT_VECTOR(struct tt_link) links;
	TT_VECTOR(struct tt_link_ahead) ahead;
	TT_VECTOR(struct tt_import) imports;
	TT_VECTOR(struct tt_destination) destinations;
	TT_VECTOR(uint8_t) probes; /* enum tt_probe_state, for each of the catalog's */
};

/* Its packs, but for the helpers. */
tt_pack_set tt_tracee_runtimes(const struct tt_tracer *tracer, const struct tt_tracee *tracee);

/*
 * Puts in the breakpoints of @link, on @file, which is @mapping among @mappings. Returns 0 with
 * @cause set if that cannot be done, and -ESRCH if the process is gone.
 */
int tt_tracee_place(struct tt_tracer *tracer, struct tt_tracee *tracee, const tt_mappings *mappings,
		    const struct tt_mapping *mapping, int file, struct tt_link *link,
		    struct tt_error *cause);

/* Gives up its links; the next scan makes them anew. */
void tt_tracee_detach(struct tt_tracer *tracer, struct tt_tracee *tracee);

/* Gives up one link, which is then dormant. */
void tt_tracee_close_link(struct tt_tracer *tracer, struct tt_tracee *tracee, struct tt_link *link);

/* The same for the link at @index, which leaves the list. */
void tt_tracee_drop_link(struct tt_tracer *tracer, struct tt_tracee *tracee, size_t index);

/* Returns when the links that it has given up are closed. */
void tt_tracee_await_closing(struct tt_tracer *tracer, struct tt_tracee *tracee);

void tt_tracee_clear(struct tt_tracer *tracer, struct tt_tracee *tracee);
