/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Loads the BPF programs, tries them on tensortap itself, and takes all down again. */
#include "capture/capture.h"

#include <bpf/bpf.h>
#include <stdio.h>
#include <sys/epoll.h>
#include <sys/mman.h>

#include "base/files.h"
#include "capture/state.h"
#include "target/cgroup_limits.h"

#define DEFAULT_RING_SIZE (32UL << 20)
#define HEAP_RING_SIZE (64UL << 20)
#define MAX_RING_SIZE (1UL << 31)

/* Without probes, the only records are of execs and exits. */
#define UNPROBED_RING_SIZE (256UL << 10)

/* More than the CPUs, for the probes that have been preempted. */
#define LEAST_WALKERS 128
#define WALKERS_A_CPU 4

#define CALIBRATION_PROCESS 1
#define CALIBRATION_SITE (TT_LAST_SITE - 1)

/* For the ring, and for planning a large runtime. */
#define NEEDED_MIB 128
#define UNPROBED_NEEDED_MIB 64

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
	if (!options->stacks && !options->heap)
		bpf_map__set_max_entries(bpf->maps.python_codes, 1);
	if (!options->stacks && !options->heap && options->no_probes)
		bpf_map__set_max_entries(bpf->maps.pythons, 1);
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
		bpf_map__set_max_entries(bpf->maps.layouts, 1);
		bpf_map__set_max_entries(bpf->maps.tensor_readers, 1);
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
