/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The kernel's side of a session: the BPF programs, their links, the window and the rings. */
#pragma once

#include <sys/types.h>

#include "base/error.h"
#include "bpf/key_records.h"
#include "bpf/python_records.h"
#include "capture/calibration.h"
#include "capture/features.h"
#include "capture/hold.h"
#include "trace/trace.h"

struct tt_capture;

struct tt_capture_options {
	size_t ring_size; /* 0 for the default */
	bool stacks, heap;
	bool holds;	/* for tt_capture_open_hold() */
	bool no_probes; /* it only follows processes: nothing can be linked, and all costs are 0 */
	struct tt_sink sink;
};

/* Sites of one file, numbered from @first_site up. */
struct tt_site_list {
	uint64_t *offsets;
	uint64_t *semaphores;
	uint16_t *recipes;
	size_t count;
	uint64_t bytes; /* of memory, that their breakpoints take in each process */
	uint32_t first_site;
	bool switches; /* linking it switches a collector on */
	bool notifies; /* they tell of new code */
	bool ops;      /* they serve ops alone */
};

/* Running totals of what has left no record. */
struct tt_unrecorded {
	uint64_t inside, outside; /* hits, in a window and not */
	uint64_t stacks_ns;
	uint64_t skipped_stacks; /* hits that wanted a native stack, and were over the limits */
	uint64_t lost_notices;
};

int tt_capture_open(const struct tt_capture_options *options, struct tt_capture **out,
		    struct tt_error *error);

const struct tt_features *tt_capture_features(const struct tt_capture *capture);
const struct tt_hit_costs *tt_capture_costs(const struct tt_capture *capture);
struct tt_unrecorded tt_capture_unrecorded(const struct tt_capture *capture);

/* Returns the recipe's number, the same for equal recipes, or a negative errno. */
int tt_capture_add_recipe(struct tt_capture *capture, const struct tt_recipe *recipe);

/*
 * Asks for notices of @pid and of its future children. With @inherited, fails with -ENOENT unless
 * the kernel watches it already as such a child, which shows that the pid is still that child's.
 */
int tt_capture_watch(struct tt_capture *capture, pid_t pid, uint32_t process, bool inherited);
void tt_capture_unwatch(struct tt_capture *capture, pid_t pid);

/* Asks for a notice of each process that enters the cgroup with @id, or one below it. */
void tt_capture_watch_cgroup(struct tt_capture *capture, uint64_t id);

/* Where the Python stacks of @process start. */
int tt_capture_set_python(struct tt_capture *capture, uint32_t process,
			  const struct tt_python *python);

/* Tells the probe on a jump what has become of one of its destinations. */
void tt_capture_judge_jump(struct tt_capture *capture, const struct tt_jump_key *key,
			   enum tt_jump_verdict verdict);

/* Has the code object copied again when a stack next holds it. */
void tt_capture_forget_code(struct tt_capture *capture, uint64_t key);

/* Has the key of a stack explained again when a hit next bears it. */
void tt_capture_forget_key(struct tt_capture *capture, uint64_t key);

/* NULL without the heap. */
struct tt_code_facts *tt_capture_code_facts(struct tt_capture *capture);

/* Sees to it that @process has an epoch, and none that began before @time. */
void tt_capture_renew_epoch(struct tt_capture *capture, uint32_t process, uint64_t time);
bool tt_capture_epoch_lasts(const struct tt_capture *capture, uint32_t process, uint64_t start);

/* Drops all that the probes know of the stacks of @process. */
void tt_capture_forget_stacks(struct tt_capture *capture, uint32_t process);

/* Since when a filling ring has made the probes leave out the heap's hits; 0 if it has not. */
uint64_t tt_capture_heap_shed_at(const struct tt_capture *capture);
void tt_capture_resume_heap(struct tt_capture *capture);

/* The caller closes @hold before the capture. */
int tt_capture_open_hold(struct tt_capture *capture, pid_t command, struct tt_hold **hold,
			 struct tt_error *error);

/*
 * Probes @file in @pid. Returns the link, or a negative errno. All
 * links of @sites must be on one file, and @sites must stay where it is for the whole session.
 */
int tt_capture_link(struct tt_capture *capture, int file, pid_t pid, uint32_t process,
		    const struct tt_site_list *sites);

/* Closes @link soon, on another thread. With @file, not -1, its memory is sure to be freed. */
void tt_capture_unlink(struct tt_capture *capture, int file, const struct tt_site_list *sites,
		       int link);

/* Gives up, and returns false, if the kernel has closed none for a long time. */
bool tt_capture_await_unlinks(struct tt_capture *capture);

/* Never gives up, for where the target's safety depends on it. */
void tt_capture_insist_on_unlinks(struct tt_capture *capture);

/* Whether a file with a link has been written to since the last call. See bpf/rewrites.h. */
bool tt_capture_saw_rewrite(struct tt_capture *capture);

/* Stops watching for that, once all links are given up. */
void tt_capture_unguard(struct tt_capture *capture);

/* All notices before @time are dealt with. A thread may be waiting for the ensuing unlinks. */
void tt_capture_note_followed(struct tt_capture *capture, uint64_t time);

/* Soon takes the breakpoints of @sites out of every process that has no link on them. */
void tt_capture_purge(struct tt_capture *capture, int file, const struct tt_site_list *sites);

/* Call this now and then: it lets go of files that have long had no link. */
void tt_capture_expire(struct tt_capture *capture);

int tt_capture_open_window(struct tt_capture *capture);

/* Readable when there is a notice, or the ring is filling. */
int tt_capture_fd(const struct tt_capture *capture);

/* Hands the sink every record written so far. */
int tt_capture_drain(struct tt_capture *capture);

/* The same in two steps: where those records end, and handing over all before that place. */
unsigned long tt_capture_records_end(const struct tt_capture *capture);
int tt_capture_drain_to(struct tt_capture *capture, unsigned long end);

/*
 * The newest record, of those not drained or looked at yet, that explains a stack which the probes
 * had to scan; else NULL. It is good until the next record is drained.
 */
const struct tt_record *tt_capture_newest_scan(struct tt_capture *capture);

/* A long drain calls @call every few records. That may drain too; its failure ends the drain. */
void tt_capture_call_amid_drains(struct tt_capture *capture, int (*call)(void *context),
				 void *context);

/* Where the notices sent so far end. */
unsigned long tt_capture_notices_end(const struct tt_capture *capture);

/* Takes the oldest notice, if there is one before @end. */
bool tt_capture_next_notice(struct tt_capture *capture, unsigned long end,
			    struct tt_notice *notice);

bool tt_capture_is_recording(const struct tt_capture *capture);

/* From now on only collectors write records. Returns since when that is so. */
uint64_t tt_capture_stop_recording(struct tt_capture *capture);

/* Does that if need be, and tells the sink. */
int tt_capture_shut_window(struct tt_capture *capture);

/* Shuts it if need be, drains the ring, and ends the capture. */
int tt_capture_close_window(struct tt_capture *capture);

void tt_capture_close(struct tt_capture **pointer);
