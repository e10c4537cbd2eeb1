/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "capture/capture.h"

#include <bpf/bpf.h>
#include <fcntl.h>
#include <linux/membarrier.h>
#include <signal.h>
#include <stdio.h>
#include <sys/epoll.h>
#include <sys/inotify.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "base/clock.h"
#include "base/files.h"
#include "base/names.h"
#include "capture/closer.h"
#include "capture/ring.h"
#include "capture/tracefs.h"
#include "tap.skel.h"
#include "target/cgroup_limits.h"

#define DEFAULT_RING_SIZE (32UL << 20)
#define HEAP_RING_SIZE (64UL << 20)
#define MAX_RING_SIZE (1UL << 31)

/* Without probes, the only records are of execs and exits. */
#define UNPROBED_RING_SIZE (256UL << 10)

/* More than the CPUs, for the probes that have been preempted. */
#define LEAST_WALKERS 128
#define WALKERS_A_CPU 4

/* A link takes a second to close, and for ever if a process that maps its file is stuck. */
#define UNLINKING_PATIENCE (30 * TT_SECOND)

#define CALIBRATION_PROCESS 1
#define CALIBRATION_SITE (TT_LAST_SITE - 1)

/* For the ring, and for planning a large runtime. */
#define NEEDED_MIB 128
#define UNPROBED_NEEDED_MIB 64

struct tt_capture {
	struct tt_features features;
	struct tt_tap_bpf *bpf;
	struct tt_tracefs *tracefs; /* NULL with uprobe_multi */
	struct tt_closer closer;
	struct tt_ring records, notices;
	struct tt_code_facts *facts; /* mapped; NULL without the heap */
	struct tt_names recipes;
	struct tt_capture_options options;
	struct tt_hit_costs costs;
	int calibration; /* its link, kept since closing one is slow */
	int rewrites;	 /* an inotify descriptor, open while there may be links on targets */
	int epoll;
	uint64_t shut_at;
};

/* libbpf reports through one callback with no context. Its first warning explains a failure. */
static __thread char libbpf_warning[512];

TT_PRINTF(2, 0)
static int keep_warning(enum libbpf_print_level level, const char *format, va_list arguments)
{
	if (getenv("TENSORTAP_DEBUG"))
		return vfprintf(stderr, format, arguments);
	if (level == LIBBPF_WARN && !*libbpf_warning) {
		vsnprintf(libbpf_warning, sizeof(libbpf_warning), format, arguments);
		libbpf_warning[strcspn(libbpf_warning, "\n")] = '\0';
	}
	return 0;
}

static int check_kernel(struct tt_features *features, struct tt_error *error)
{
	int result = tt_features_probe(features);

	if (result == -EPERM || result == -EACCES)
		return tt_fail(
			error, -EPERM,
			geteuid() ? "only root can attach probes; run this with sudo"
				  : "the kernel refuses BPF even to this root; a container must be "
				    "privileged, and lockdown must not be set to confidentiality");
	if (result)
		return tt_fail(error, result,
			       "the kernel loads no BPF tracing program (%s); it needs "
			       "CONFIG_BPF_EVENTS and CONFIG_UPROBE_EVENTS",
			       strerror(-result));
	return 0;
}

/* BPF reads the host's clock. By another, the window would hold none of its records. */
static int check_clock(struct tt_error *error)
{
	char text[128], *rest;

	if (!tt_read_start("/proc/self/timens_offsets", text, sizeof(text)))
		return 0;
	rest = text + strcspn(text, " ");
	if (!strtoll(rest, &rest, 10) && !strtoll(rest, NULL, 10))
		return 0;
	return tt_fail(error, -ENOTSUP,
		       "tensortap is in a time namespace whose monotonic clock is offset; run it "
		       "with the host's clock, as under nsenter --time --target 1");
}

/* What tensortap takes is charged to its cgroup, which may be its target's. */
static int choose_ring_size(const struct tt_capture_options *options, size_t *size,
			    struct tt_error *error)
{
	uint64_t headroom = tt_headroom_of_process(getpid());
	unsigned int needed = options->no_probes ? UNPROBED_NEEDED_MIB : NEEDED_MIB;
	size_t wanted = options->no_probes ? UNPROBED_RING_SIZE : options->ring_size;

	if (headroom >> 20 < needed)
		return tt_fail(
			error, -ENOMEM,
			"tensortap needs %u MiB of memory, and has %d left in its cgroup or on "
			"the host; run it from another cgroup, such as the host's",
			needed, (int)(headroom >> 20));
	/* Rounding up doubles it at most. */
	wanted =
		wanted ?: TT_MIN(options->heap ? HEAP_RING_SIZE : DEFAULT_RING_SIZE, headroom / 20);
	for (*size = getpagesize(); *size < wanted && *size < MAX_RING_SIZE;)
		*size *= 2;
	return 0;
}

static void size_stack_maps(struct tt_tap_bpf *bpf, const struct tt_capture_options *options)
{
	uint32_t walkers = options->heap ? LEAST_WALKERS : 1;

	while (options->heap && (int)walkers < WALKERS_A_CPU * libbpf_num_possible_cpus())
		walkers *= 2;
	bpf->rodata->walker_count = walkers;
	bpf_map__set_max_entries(bpf->maps.walkers, walkers);
	if (!options->heap) {
		bpf_map__set_value_size(bpf->maps.code_facts, sizeof(uint64_t));
		bpf_map__set_max_entries(bpf->maps.epochs, 1);
		bpf_map__set_max_entries(bpf->maps.known_keys, 1);
	}
	if (!options->stacks) {
		bpf_map__set_max_entries(bpf->maps.callers_due, 1);
		bpf_map__set_max_entries(bpf->maps.freed_blocks, 1);
	}
	if (!options->stacks && !options->heap) {
		bpf_map__set_max_entries(bpf->maps.pythons, 1);
		bpf_map__set_max_entries(bpf->maps.python_codes, 1);
	}
}

static int configure(struct tt_capture *capture, size_t ring_size)
{
	const struct tt_features *features = &capture->features;
	struct tt_tap_bpf *bpf = capture->bpf;
	int result = 0;

	bpf->rodata->may_fault = features->sleepable_uprobes;
	bpf->rodata->with_tracefs = !features->uprobe_multi;
	bpf->rodata->with_stacks = capture->options.stacks;
	bpf->rodata->with_heap = capture->options.heap;
	bpf->rodata->with_holds = capture->options.holds;
	bpf->rodata->wake_level = ring_size / 8;
	size_stack_maps(bpf, &capture->options);
	if (capture->options.no_probes) {
		bpf_program__set_autoload(bpf->progs.on_hit, false);
		bpf_program__set_autoload(bpf->progs.guard_file, false);
		bpf_map__set_max_entries(bpf->maps.recipes, 1);
		bpf_map__set_max_entries(bpf->maps.kept, 1);
		bpf_map__set_max_entries(bpf->maps.jumps, 1);
		bpf_map__set_max_entries(bpf->maps.guarded, 1);
	}
	if (features->uprobe_multi)
		result = bpf_program__set_expected_attach_type(bpf->progs.on_hit, TT_UPROBE_MULTI);
	if (!result && features->sleepable_uprobes)
		result = bpf_program__set_flags(bpf->progs.on_hit, BPF_F_SLEEPABLE);
	return result ?: bpf_map__set_max_entries(bpf->maps.records, ring_size);
}

static int load(struct tt_capture *capture, size_t ring_size)
{
	LIBBPF_OPTS(bpf_test_run_opts, run);
	int result;

	capture->bpf = tt_tap_bpf__open();
	if (!capture->bpf)
		return -errno;
	result = configure(capture, ring_size) ?: tt_tap_bpf__load(capture->bpf);
	if (result)
		return result;
	result = bpf_prog_test_run_opts(bpf_program__fd(capture->bpf->progs.identify_tracer), &run);
	return result ?: tt_tap_bpf__attach(capture->bpf);
}

/*
 * Records are edge-triggered, because a ring counts as readable with a single one in it. Notices
 * are not: a drain takes all edges, and would leave a notice to wait for the next tick.
 */
static int open_ring(struct tt_capture *capture, struct tt_ring *ring, const struct bpf_map *map)
{
	struct epoll_event event = { .events = EPOLLIN };

	if (ring == &capture->records)
		event.events |= EPOLLET;
	if (epoll_ctl(capture->epoll, EPOLL_CTL_ADD, bpf_map__fd(map), &event))
		return -errno;
	return tt_ring_map(ring, bpf_map__fd(map), bpf_map__max_entries(map));
}

static int map_facts(struct tt_capture *capture)
{
	void *area = mmap(NULL, sizeof(*capture->facts), PROT_READ | PROT_WRITE, MAP_SHARED,
			  bpf_map__fd(capture->bpf->maps.code_facts), 0);

	if (area == MAP_FAILED)
		return -errno;
	capture->facts = area;
	return 0;
}

static int link_calibration(struct tt_capture *capture)
{
	uint64_t offsets[TT_CALIBRATION_SITES];
	tt_autoclose int file = tt_calibration_open(offsets);
	int recipe = tt_capture_add_recipe(capture, &(struct tt_recipe){ .count = 1 });
	struct tt_site_list sites = { .offsets = offsets,
				      .recipes = (uint16_t[]){ recipe, recipe },
				      .count = TT_CALIBRATION_SITES,
				      .first_site = CALIBRATION_SITE };

	if (recipe < 0 || file < 0)
		return TT_MIN(recipe, file);
	return tt_capture_link(capture, file, getpid(), CALIBRATION_PROCESS, &sites);
}

/* No target is linked yet, so the records and the losses are all of the trial. */
static int calibrate(struct tt_capture *capture, struct tt_error *error)
{
	const struct tt_record *record;
	bool recognised = false;
	size_t size;
	int result;

	capture->calibration = link_calibration(capture);
	result = capture->calibration < 0
			 ? capture->calibration
			 : tt_capture_watch(capture, getpid(), CALIBRATION_PROCESS, false);
	if (result)
		return tt_fail(error, result,
			       "cannot attach a trial probe to tensortap itself: %s; /proc must be "
			       "mounted%s",
			       strerror(-result),
			       capture->tracefs ? ", and perf_event_open allowed" : "");
	capture->bpf->bss->window_open = true;
	capture->costs = tt_calibration_measure();
	capture->bpf->bss->window_open = false;
	tt_capture_unwatch(capture, getpid());
	capture->bpf->bss->lost_records = 0;
	while ((record = tt_ring_peek(&capture->records, tt_ring_end(&capture->records), &size))) {
		recognised |= record->site == CALIBRATION_SITE;
		tt_ring_release(&capture->records, size);
	}
	if (!recognised)
		return tt_fail(error, -ENOTSUP,
			       "the kernel takes a trial probe, but its hits do not arrive; use a "
			       "kernel with uprobe_multi, and a tensortap file that has not been "
			       "changed since it started");
	return 0;
}

static int prepare_probes(struct tt_capture *capture, struct tt_error *error)
{
	int result = 0;

	if (!capture->features.uprobe_multi)
		result = tt_tracefs_open(bpf_program__fd(capture->bpf->progs.on_hit),
					 &capture->tracefs, error);
	if (result)
		return tt_fail_within(error, result,
				      "without a working uprobe_multi, probes need tracefs");
	return calibrate(capture, error);
}

int tt_capture_open(const struct tt_capture_options *options, struct tt_capture **out,
		    struct tt_error *error)
{
	tt_cleanup(tt_capture_close) struct tt_capture *capture = calloc(1, sizeof(*capture));
	libbpf_print_fn_t previous;
	size_t ring_size = 0;
	int result;

	if (!capture)
		return tt_out_of_memory(error);
	capture->options = *options;
	capture->calibration = capture->rewrites = -1;
	capture->epoll = epoll_create1(EPOLL_CLOEXEC);
	capture->closer = (struct tt_closer)TT_CLOSER_INITIALIZER;
	result = check_kernel(&capture->features, error) ?: check_clock(error);
	result = result ?: choose_ring_size(options, &ring_size, error);
	if (result)
		return result;

	*libbpf_warning = '\0';
	previous = libbpf_set_print(keep_warning);
	result = load(capture, ring_size);
	libbpf_set_print(previous);
	if (result)
		return tt_fail(error, result,
			       "cannot load the BPF programs: %s (%s); set TENSORTAP_DEBUG=1 to "
			       "see libbpf's whole log",
			       strerror(-result), libbpf_warning);

	result = open_ring(capture, &capture->records, capture->bpf->maps.records)
			 ?: open_ring(capture, &capture->notices, capture->bpf->maps.notices);
	if (!result && options->heap)
		result = map_facts(capture);
	if (result)
		return tt_fail(error, result, "cannot map the ring: %s; try a smaller --ring-size",
			       strerror(-result));
	result = options->no_probes ? 0 : prepare_probes(capture, error);
	if (result)
		return result;
	*out = TT_TAKE(capture);
	return 0;
}

const struct tt_features *tt_capture_features(const struct tt_capture *capture)
{
	return &capture->features;
}

const struct tt_hit_costs *tt_capture_costs(const struct tt_capture *capture)
{
	return &capture->costs;
}

struct tt_unrecorded tt_capture_unrecorded(const struct tt_capture *capture)
{
	return (struct tt_unrecorded){
		.inside = capture->bpf->bss->lost_records + capture->bpf->bss->passed_hits,
		.outside = capture->bpf->bss->outside_hits,
		.stacks_ns = capture->bpf->bss->stacks_ns,
		.skipped_stacks = capture->bpf->bss->skipped_stacks,
		.lost_notices = capture->bpf->bss->lost_notices,
	};
}

int tt_capture_add_recipe(struct tt_capture *capture, const struct tt_recipe *recipe)
{
	int map = bpf_map__fd(capture->bpf->maps.recipes);
	size_t known = capture->recipes.by_number.count;
	int number = tt_names_add(&capture->recipes, (const char *)recipe, sizeof(*recipe));

	if (number >= TT_MAX_RECIPES)
		return -E2BIG;
	if (number < 0 || (size_t)number <= known)
		return number;
	return bpf_map_update_elem(map, &number, recipe, BPF_ANY) ?: number;
}

int tt_capture_watch(struct tt_capture *capture, pid_t pid, uint32_t process, bool inherited)
{
	return bpf_map_update_elem(bpf_map__fd(capture->bpf->maps.watched), &pid, &process,
				   inherited ? BPF_EXIST : BPF_ANY);
}

void tt_capture_unwatch(struct tt_capture *capture, pid_t pid)
{
	bpf_map_delete_elem(bpf_map__fd(capture->bpf->maps.watched), &pid);
}

void tt_capture_watch_cgroup(struct tt_capture *capture, uint64_t id)
{
	capture->bpf->bss->watched_cgroup = id;
}

int tt_capture_set_python(struct tt_capture *capture, uint32_t process,
			  const struct tt_python *python)
{
	return bpf_map_update_elem(bpf_map__fd(capture->bpf->maps.pythons), &process, python,
				   BPF_ANY);
}

void tt_capture_judge_jump(struct tt_capture *capture, const struct tt_jump_key *key,
			   enum tt_jump_verdict verdict)
{
	uint64_t value = verdict;

	bpf_map_update_elem(bpf_map__fd(capture->bpf->maps.jumps), key, &value, BPF_ANY);
}

void tt_capture_forget_code(struct tt_capture *capture, uint64_t key)
{
	bpf_map_delete_elem(bpf_map__fd(capture->bpf->maps.python_codes), &key);
}

void tt_capture_forget_key(struct tt_capture *capture, uint64_t key)
{
	bpf_map_delete_elem(bpf_map__fd(capture->bpf->maps.known_keys), &key);
}

struct tt_code_facts *tt_capture_code_facts(struct tt_capture *capture)
{
	return capture->facts;
}

void tt_capture_renew_epoch(struct tt_capture *capture, uint32_t process, uint64_t time)
{
	int map = bpf_map__fd(capture->bpf->maps.epochs);
	struct tt_epoch epoch = { 0 };

	if (bpf_map_lookup_elem(map, &process, &epoch) || epoch.start < time)
		bpf_map_update_elem(map, &process,
				    &(struct tt_epoch){ .start = time ? tt_now() : 0 }, BPF_ANY);
}

bool tt_capture_epoch_lasts(const struct tt_capture *capture, uint32_t process, uint64_t start)
{
	struct tt_epoch epoch;

	return !bpf_map_lookup_elem(bpf_map__fd(capture->bpf->maps.epochs), &process, &epoch) &&
	       epoch.start == start;
}

void tt_capture_forget_stacks(struct tt_capture *capture, uint32_t process)
{
	bpf_map_delete_elem(bpf_map__fd(capture->bpf->maps.pythons), &process);
	bpf_map_delete_elem(bpf_map__fd(capture->bpf->maps.epochs), &process);
}

uint64_t tt_capture_heap_shed_at(const struct tt_capture *capture)
{
	return capture->bpf->bss->heap_shed_at;
}

void tt_capture_resume_heap(struct tt_capture *capture)
{
	capture->bpf->bss->heap_shed_at = 0;
}

int tt_capture_open_hold(struct tt_capture *capture, pid_t command, struct tt_hold **hold,
			 struct tt_error *error)
{
	const struct bpf_map *wakeups = capture->bpf->maps.watchdog_wakeups;

	return tt_hold_open(&capture->bpf->bss->hold, bpf_map__fd(wakeups),
			    bpf_map__max_entries(wakeups), command, hold, error);
}

/* Around what may wait for a grace period, which a thread that spins in a hold would prolong. */
static void mark_blocked(struct tt_capture *capture, bool blocked)
{
	capture->bpf->bss->hold.closing = !tt_closer_is_idle(&capture->closer);
	capture->bpf->bss->hold.blocked_since = blocked ? tt_now() : 0;
}

/*
 * The links of a file that is written to must be closed before it is mapped again, and only a
 * running tensortap can do that. So the write also sends it SIGCONT.
 */
static void watch_for_rewrites(struct tt_capture *capture)
{
	tt_autoclose int fd = inotify_init1(IN_CLOEXEC);

	/* Setting O_ASYNC makes the calling thread the owner, so that comes first. */
	if (fd < 0 || fcntl(fd, F_SETFL, O_ASYNC | O_NONBLOCK) || fcntl(fd, F_SETOWN, getpid()) ||
	    fcntl(fd, F_SETSIG, SIGCONT))
		return;
	epoll_ctl(capture->epoll, EPOLL_CTL_ADD, fd, &(struct epoll_event){ .events = EPOLLIN });
	capture->rewrites = TT_TAKE_FD(fd);
}

/* See bpf/rewrites.h. Each call is good for one write. */
static int guard_file(struct tt_capture *capture, uint32_t process, int file)
{
	uint64_t arguments[] = { process, file };
	LIBBPF_OPTS(bpf_test_run_opts, run, .ctx_in = arguments, .ctx_size_in = sizeof(arguments));

	if (capture->rewrites < 0)
		watch_for_rewrites(capture);
	inotify_add_watch(capture->rewrites, tt_proc_path(0, "fd/%d", file).text,
			  IN_MODIFY | IN_ONESHOT);
	return bpf_prog_test_run_opts(bpf_program__fd(capture->bpf->progs.guard_file), &run);
}

bool tt_capture_saw_rewrite(struct tt_capture *capture)
{
	struct inotify_event event; /* of a file, so it has no name */
	bool written = false;

	while (read(capture->rewrites, &event, sizeof(event)) > 0)
		written |= (event.mask & (IN_MODIFY | IN_Q_OVERFLOW)) != 0;
	return written;
}

void tt_capture_unguard(struct tt_capture *capture)
{
	if (capture->rewrites < 0)
		return;
	epoll_ctl(capture->epoll, EPOLL_CTL_DEL, capture->rewrites, NULL);
	tt_closer_put(&capture->closer, TT_TAKE_FD(capture->rewrites));
}

int tt_capture_link(struct tt_capture *capture, int file, pid_t pid, uint32_t process,
		    const struct tt_site_list *sites)
{
	tt_autofree uint64_t *cookies = calloc(sites->count, sizeof(*cookies));
	struct tt_uprobes uprobes = {
		.file = file,
		.pid = pid,
		.offsets = sites->offsets,
		.cookies = cookies,
		.count = sites->count,
		.semaphores = sites->semaphores,
	};
	int link;

	if (!cookies)
		return -ENOMEM;
	for (size_t i = 0; i < sites->count; i++)
		cookies[i] = TT_COOKIE(capture->tracefs ? 0 : process, sites->first_site + i,
				       sites->recipes[i]);
	link = guard_file(capture, process, file);
	if (link)
		return link;
	mark_blocked(capture, true);
	link = capture->tracefs
		       ? tt_tracefs_link(capture->tracefs, (uintptr_t)sites, &uprobes)
		       : tt_uprobes_link(bpf_program__fd(capture->bpf->progs.on_hit), &uprobes);
	mark_blocked(capture, false);
	return link;
}

/* The kernel frees a page's copy with its last breakpoint, but only if the original is cached. */
static void cache_pages(int file, const struct tt_site_list *sites)
{
	uint64_t page = getpagesize();
	char byte;

	for (size_t i = 0; file >= 0 && i < sites->count; i++)
		if ((!i || sites->offsets[i] / page != sites->offsets[i - 1] / page) &&
		    pread(file, &byte, 1, (off_t)sites->offsets[i]) < 0)
			return;
}

void tt_capture_unlink(struct tt_capture *capture, int file, const struct tt_site_list *sites,
		       int link)
{
	cache_pages(file, sites);
	if (capture->tracefs)
		tt_tracefs_unlink(capture->tracefs, (uintptr_t)sites);
	tt_closer_put(&capture->closer, link);
}

/* The closing of any link does that. One on a forked child would first give it its own copies. */
void tt_capture_purge(struct tt_capture *capture, int file, const struct tt_site_list *sites)
{
	int link = tt_capture_link(capture, file, getpid(), 0, sites);

	if (link >= 0)
		tt_capture_unlink(capture, file, sites, link);
}

static bool await_unlinks(struct tt_capture *capture, uint64_t patience)
{
	mark_blocked(capture, true);
	tt_closer_wait(&capture->closer, patience);
	mark_blocked(capture, false);
	return tt_closer_is_idle(&capture->closer);
}

void tt_capture_insist_on_unlinks(struct tt_capture *capture)
{
	await_unlinks(capture, UINT64_MAX / 2);
}

bool tt_capture_await_unlinks(struct tt_capture *capture)
{
	return await_unlinks(capture, UNLINKING_PATIENCE);
}

void tt_capture_note_followed(struct tt_capture *capture, uint64_t time)
{
	if (tt_closer_is_idle(&capture->closer))
		capture->bpf->bss->closed_until = time;
}

void tt_capture_expire(struct tt_capture *capture)
{
	if (!capture->tracefs)
		return;
	mark_blocked(capture, true);
	tt_tracefs_expire(capture->tracefs);
	mark_blocked(capture, false);
}

int tt_capture_open_window(struct tt_capture *capture)
{
	struct tt_capture_begin_item item = capture->costs.hits;

	item.time = tt_now();
	capture->bpf->bss->wants_waking = true;
	__atomic_store_n(&capture->bpf->bss->window_open, true, __ATOMIC_SEQ_CST);
	return tt_sink_put(&capture->options.sink, TT_ITEM_CAPTURE_BEGIN, &item, NULL);
}

int tt_capture_fd(const struct tt_capture *capture)
{
	return capture->epoll;
}

static int drain_to(struct tt_capture *capture, unsigned long end)
{
	const struct tt_record *record;
	size_t size;

	while ((record = tt_ring_peek(&capture->records, end, &size))) {
		/* Room for the longest attachment was reserved; leave out what stayed empty. */
		struct tt_item item = { TT_ITEM_RECORD, record, tt_record_size(record), NULL };
		int result = capture->options.sink.put(capture->options.sink.context, &item);

		tt_ring_release(&capture->records, size);
		if (result)
			return result;
	}
	return 0;
}

int tt_capture_drain(struct tt_capture *capture)
{
	struct epoll_event events[3];
	unsigned long end;
	int result;

	/* In this order, so that no wake-up is taken for records that lie past the end. */
	epoll_wait(capture->epoll, events, TT_ARRAY_SIZE(events), 0);
	end = tt_ring_end(&capture->records);
	/* A record that is still being written holds up those behind it, for a moment. */
	while (!(result = drain_to(capture, end)) && !tt_ring_has_reached(&capture->records, end))
		usleep(20);
	capture->bpf->bss->wants_waking = true;
	return result;
}

unsigned long tt_capture_notices_end(const struct tt_capture *capture)
{
	return tt_ring_end(&capture->notices);
}

bool tt_capture_next_notice(struct tt_capture *capture, unsigned long end, struct tt_notice *notice)
{
	const struct tt_notice *oldest;
	size_t size;

	/* One that is still being written has its time already, and must not be passed over. */
	while (!(oldest = tt_ring_peek(&capture->notices, end, &size))) {
		if (tt_ring_has_reached(&capture->notices, end))
			return false;
		usleep(20);
	}
	*notice = *oldest;
	tt_ring_release(&capture->notices, size);
	return true;
}

int tt_capture_shut_window(struct tt_capture *capture)
{
	struct tt_window_shut_item item = { tt_now() };

	if (!__atomic_exchange_n(&capture->bpf->bss->window_open, false, __ATOMIC_SEQ_CST))
		return 0;
	capture->shut_at = item.time;
	return tt_sink_put(&capture->options.sink, TT_ITEM_WINDOW_SHUT, &item, NULL);
}

int tt_capture_close_window(struct tt_capture *capture)
{
	int result = tt_capture_shut_window(capture);
	struct tt_capture_end_item item = { .time = capture->shut_at };

	/* A probe that saw the window open may not have written yet. One grace period lets it. */
	if (!capture->options.no_probes && syscall(SYS_membarrier, MEMBARRIER_CMD_GLOBAL, 0, 0))
		usleep(10000);
	result = result ?: tt_capture_drain(capture);
	item.losses = capture->bpf->bss->lost_records;
	item.skipped_stacks = capture->bpf->bss->skipped_stacks;
	return result ?: tt_sink_put(&capture->options.sink, TT_ITEM_CAPTURE_END, &item, NULL);
}

void tt_capture_close(struct tt_capture **pointer)
{
	struct tt_capture *capture = *pointer;

	if (!capture)
		return;
	if (capture->calibration >= 0)
		tt_closer_put(&capture->closer, capture->calibration);
	tt_capture_unguard(capture);
	if (capture->tracefs)
		tt_tracefs_release(capture->tracefs, &capture->closer);
	/* Each of these waits for a grace period too. */
	if (capture->bpf)
		tt_tap_bpf__detach(capture->bpf);
	tt_closer_finish(&capture->closer);
	tt_tracefs_close(&capture->tracefs);
	tt_ring_unmap(&capture->records);
	tt_ring_unmap(&capture->notices);
	if (capture->facts)
		munmap(capture->facts, sizeof(*capture->facts));
	tt_tap_bpf__destroy(capture->bpf);
	tt_names_clear(&capture->recipes);
	tt_close(&capture->epoll);
	tt_free(pointer);
}
