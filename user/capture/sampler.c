/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "capture/sampler.h"

#include <bpf/bpf.h>
#include <linux/perf_event.h>
#include <pthread.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include "base/clock.h"
#include "base/map.h"
#include "capture/features.h"
#include "sampler.skel.h"
#include "target/process.h"

/* Threads that are born during an attach may have been missed, so the list is read again. */
#define MAX_PASSES 4

/* At the edges of a window. Later polls ask for the stacks of the other threads. */
#define EDGE_SIGHTINGS 256

struct events {
	int timer, switches;
};

struct process {
	int iterator;	       /* a link */
	struct tt_map threads; /* by tid: struct events */
};

struct tt_sampler {
	struct tt_sampler_bpf *bpf;
	struct tt_ring ring;
	int epoll;
	pthread_mutex_t lock; /* over the polls, which share variables, and the list of processes */
	struct tt_map processes; /* by pid */
	size_t descriptors;	 /* of events */
};

static int load(struct tt_sampler *sampler, bool with_children)
{
	if (!tt_feature_is_allowed("iterators"))
		return -EOPNOTSUPP;
	sampler->bpf = tt_sampler_bpf__open();
	if (!sampler->bpf)
		return -errno;
	sampler->bpf->rodata->with_children = with_children;
	bpf_program__set_autoattach(sampler->bpf->progs.on_poll, false);
	return tt_sampler_bpf__load(sampler->bpf) ?: tt_sampler_bpf__attach(sampler->bpf);
}

/* Edge-triggered, because a ring counts as readable with a single record in it. */
static int open_ring(struct tt_sampler *sampler)
{
	int map = bpf_map__fd(sampler->bpf->maps.samples);

	sampler->epoll = epoll_create1(EPOLL_CLOEXEC);
	if (sampler->epoll < 0 || epoll_ctl(sampler->epoll, EPOLL_CTL_ADD, map,
					    &(struct epoll_event){ .events = EPOLLIN | EPOLLET }))
		return -errno;
	return tt_ring_map(&sampler->ring, map, TT_SAMPLE_RING_SIZE);
}

int tt_sampler_open(bool with_children, struct tt_sampler **out, struct tt_error *error)
{
	tt_cleanup(tt_sampler_close) struct tt_sampler *sampler = malloc(sizeof(*sampler));
	libbpf_print_fn_t previous;
	int result;

	if (!sampler)
		return tt_out_of_memory(error);
	*sampler = (struct tt_sampler){ .epoll = -1, .lock = PTHREAD_MUTEX_INITIALIZER };
	previous = libbpf_set_print(NULL);
	if (getenv("TENSORTAP_DEBUG"))
		libbpf_set_print(previous);
	result = load(sampler, with_children) ?: open_ring(sampler);
	libbpf_set_print(previous);
	if (result)
		return tt_fail(
			error, result,
			"the kernel refuses the sampler's BPF programs (%s); they need Linux "
			"6.1 with CONFIG_SCHED_INFO and CONFIG_FAIR_GROUP_SCHED",
			strerror(-result));
	*out = TT_TAKE(sampler);
	return 0;
}

static int link_iterator(struct tt_sampler *sampler, union bpf_iter_link_info only)
{
	LIBBPF_OPTS(bpf_link_create_opts, options, .iter_info = &only,
		    .iter_info_len = sizeof(only));

	return bpf_link_create(bpf_program__fd(sampler->bpf->progs.on_poll), 0, BPF_TRACE_ITER,
			       &options);
}

int tt_sampler_add(struct tt_sampler *sampler, pid_t pid)
{
	tt_autoclose int link =
		link_iterator(sampler, (union bpf_iter_link_info){ .task.pid = pid });
	struct process *process;

	if (link < 0)
		return link;
	pthread_mutex_lock(&sampler->lock);
	process = tt_map_obtain(&sampler->processes, pid, sizeof(*process));
	if (process)
		process->iterator = TT_TAKE_FD(link);
	pthread_mutex_unlock(&sampler->lock);
	return process ? 0 : -ENOMEM;
}

/* The events that threads have inherited from these go with them. */
static void close_events(struct tt_sampler *sampler, struct process *process)
{
	tt_map_each(struct events, events, &process->threads) {
		tt_close(&events->timer);
		tt_close(&events->switches);
		sampler->descriptors -= 2;
	}
	tt_map_clear(&process->threads);
}

void tt_sampler_remove(struct tt_sampler *sampler, pid_t pid)
{
	struct process *process = tt_map_find(&sampler->processes, pid);

	if (!process)
		return;
	close_events(sampler, process);
	pthread_mutex_lock(&sampler->lock);
	tt_close(&process->iterator);
	tt_map_remove(&sampler->processes, process);
	pthread_mutex_unlock(&sampler->lock);
}

/* The program keeps each overflow to itself, so the event needs no buffer and wakes nobody. */
static int open_event(struct tt_sampler *sampler, pid_t tid, uint64_t kind, uint64_t period)
{
	struct perf_event_attr attributes = {
		.type = PERF_TYPE_SOFTWARE,
		.size = sizeof(attributes),
		.config = kind,
		.sample_period = period,
		.inherit = true,
		.inherit_thread = true,
	};
	tt_autoclose int fd = -1;

	if (!tt_feature_is_allowed("perf_events"))
		return -EACCES;
	fd = (int)syscall(SYS_perf_event_open, &attributes, tid, -1, -1, PERF_FLAG_FD_CLOEXEC);
	if (fd < 0 ||
	    ioctl(fd, PERF_EVENT_IOC_SET_BPF, bpf_program__fd(sampler->bpf->progs.on_event)))
		return -errno;
	return TT_TAKE_FD(fd);
}

/* Probes need descriptors more than samples do. */
static bool may_open_events(const struct tt_sampler *sampler)
{
	struct rlimit limit;

	return !getrlimit(RLIMIT_NOFILE, &limit) && sampler->descriptors < limit.rlim_cur / 4;
}

static int attach_thread(struct tt_sampler *sampler, struct process *process, pid_t tid,
			 uint64_t timer_ns)
{
	tt_autoclose int timer = -1;
	tt_autoclose int switches = -1;
	struct events *events;

	if (!may_open_events(sampler))
		return -EMFILE;
	timer = open_event(sampler, tid, PERF_COUNT_SW_CPU_CLOCK, timer_ns);
	switches = timer < 0 ? timer : open_event(sampler, tid, PERF_COUNT_SW_CONTEXT_SWITCHES, 1);
	if (switches < 0)
		return switches == -ESRCH ? 0 : switches;
	events = tt_map_obtain(&process->threads, tid, sizeof(*events));
	if (!events)
		return -ENOMEM;
	*events = (struct events){ TT_TAKE_FD(timer), TT_TAKE_FD(switches) };
	sampler->descriptors += 2;
	return 0;
}

/* Returns how many threads were new. One that has inherited events too tells of each only once. */
static int attach_new_threads(struct tt_sampler *sampler, pid_t pid, struct process *process,
			      uint64_t timer_ns)
{
	size_t before = tt_map_count(&process->threads);
	tt_pids threads = { 0 };
	int result = 0;

	tt_process_list_threads(pid, &threads);
	tt_vector_each(tid, &threads)
		if (!result && !tt_map_find(&process->threads, *tid))
			result = attach_thread(sampler, process, *tid, timer_ns);
	tt_vector_clear(&threads);
	return result ?: (int)(tt_map_count(&process->threads) - before);
}

int tt_sampler_attach(struct tt_sampler *sampler, pid_t pid, uint64_t timer_ns,
		      struct tt_error *error)
{
	struct process *process = tt_map_find(&sampler->processes, pid);
	int result = 1;

	if (!process)
		return 0;
	close_events(sampler, process);
	for (int pass = 0; result > 0 && pass < MAX_PASSES; pass++)
		result = attach_new_threads(sampler, pid, process, timer_ns);
	if (result == -EMFILE)
		return tt_fail(error, result,
			       "there are too few descriptors for all threads; raise ulimit -n");
	if (result < 0)
		return tt_fail(error, result,
			       "the kernel refuses perf_event_open (%s); allow it in the seccomp "
			       "profile or the security policy, and grant CAP_PERFMON",
			       strerror(-result));
	return (int)tt_map_count(&process->threads);
}

void tt_sampler_enable(struct tt_sampler *sampler, pid_t pid, bool on)
{
	const struct process *process = tt_map_find(&sampler->processes, pid);
	unsigned long request = on ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE;

	if (!process)
		return;
	tt_map_each(const struct events, events, &process->threads) {
		ioctl(events->timer, request, 0);
		ioctl(events->switches, request, 0);
	}
}

void tt_sampler_set_periods(struct tt_sampler *sampler, uint64_t tick_ns, uint64_t absence_ns,
			    uint64_t look_ns)
{
	sampler->bpf->bss->tick_period = tick_ns;
	sampler->bpf->bss->absence_period = absence_ns;
	sampler->bpf->bss->look_period = look_ns;
}

int tt_sampler_set_python(struct tt_sampler *sampler, uint32_t program,
			  const struct tt_python *python, uint64_t gil)
{
	int pythons = bpf_map__fd(sampler->bpf->maps.pythons);
	int gils = bpf_map__fd(sampler->bpf->maps.gils);

	if (python)
		return bpf_map_update_elem(pythons, &program, python, BPF_ANY)
			       ?: bpf_map_update_elem(gils, &program, &gil, BPF_ANY);
	bpf_map_delete_elem(pythons, &program);
	bpf_map_delete_elem(gils, &program);
	return 0;
}

void tt_sampler_forget_code(struct tt_sampler *sampler, uint64_t key)
{
	bpf_map_delete_elem(bpf_map__fd(sampler->bpf->maps.python_codes), &key);
}

/* With the lock held. Returns whether the iterator has answered. */
static bool iterate(struct tt_sampler *sampler, int link, uint32_t flags,
		    struct tt_thread_check *answer)
{
	tt_autoclose int reader = bpf_iter_create(link);

	sampler->bpf->bss->poll_flags = flags;
	/* Reading this clock brings that of our run queue up to date. */
	sampler->bpf->bss->clock_is_stale = tt_clock_ns(CLOCK_THREAD_CPUTIME_ID);
	return reader >= 0 && read(reader, answer, sizeof(*answer)) == sizeof(*answer);
}

static void poll_all(struct tt_sampler *sampler, uint32_t flags)
{
	struct tt_thread_check none;

	sampler->bpf->bss->sightings_left = EDGE_SIGHTINGS;
	tt_map_each(const struct process, process, &sampler->processes)
		iterate(sampler, process->iterator, flags, &none);
}

void tt_sampler_open_window(struct tt_sampler *sampler)
{
	pthread_mutex_lock(&sampler->lock);
	sampler->bpf->bss->window = tt_now();
	poll_all(sampler, TT_POLL_EVERYTHING | TT_POLL_SIGHTS);
	pthread_mutex_unlock(&sampler->lock);
}

/* An iterator may stop short if the thread that it stands on exits, so there is a second pass. */
void tt_sampler_close_window(struct tt_sampler *sampler)
{
	pthread_mutex_lock(&sampler->lock);
	for (int pass = 0; sampler->bpf->bss->window && pass < 2; pass++)
		poll_all(sampler, TT_POLL_EVERYTHING | TT_POLL_SIGHTS | TT_POLL_LAST);
	sampler->bpf->bss->window = 0;
	pthread_mutex_unlock(&sampler->lock);
}

bool tt_sampler_is_open(const struct tt_sampler *sampler)
{
	return sampler->bpf->bss->window;
}

void tt_sampler_poll(struct tt_sampler *sampler, pid_t pid, bool everything, int *sightings)
{
	const struct process *process = tt_map_find(&sampler->processes, pid);
	struct tt_thread_check none;

	pthread_mutex_lock(&sampler->lock);
	if (process && sampler->bpf->bss->window) {
		sampler->bpf->bss->sightings_left = *sightings;
		iterate(sampler, process->iterator,
			TT_POLL_SIGHTS | (everything ? TT_POLL_EVERYTHING : 0), &none);
		*sightings = sampler->bpf->bss->sightings_left;
	}
	pthread_mutex_unlock(&sampler->lock);
}

bool tt_sampler_check_thread(struct tt_sampler *sampler, pid_t tid, struct tt_thread_check *found)
{
	tt_autoclose int link =
		link_iterator(sampler, (union bpf_iter_link_info){ .task.tid = tid });
	bool answered;

	pthread_mutex_lock(&sampler->lock);
	answered = link >= 0 && iterate(sampler, link, TT_POLL_CHECK, found);
	pthread_mutex_unlock(&sampler->lock);
	return answered;
}

struct tt_ring *tt_sampler_ring(struct tt_sampler *sampler)
{
	return &sampler->ring;
}

int tt_sampler_arm(struct tt_sampler *sampler)
{
	struct epoll_event edge;

	if (!sampler->bpf->bss->wants_waking)
		epoll_wait(sampler->epoll, &edge, 1, 0);
	sampler->bpf->bss->wants_waking = true;
	return sampler->epoll;
}

struct tt_sampler_counts tt_sampler_counts(const struct tt_sampler *sampler)
{
	return sampler->bpf->bss->counts;
}

void tt_sampler_close(struct tt_sampler **pointer)
{
	struct tt_sampler *sampler = *pointer;

	if (!sampler)
		return;
	tt_map_each(struct process, process, &sampler->processes)
		tt_sampler_remove(sampler, (pid_t)tt_map_key(process));
	tt_map_clear(&sampler->processes);
	tt_ring_unmap(&sampler->ring);
	tt_close(&sampler->epoll);
	tt_sampler_bpf__destroy(sampler->bpf);
	tt_free(pointer);
}

int tt_sampler_check(struct tt_error *error)
{
	tt_cleanup(tt_sampler_close) struct tt_sampler *sampler = NULL;
	int result = tt_sampler_open(false, &sampler, error);

	if (result)
		return result;
	result = tt_fail_if(error, tt_sampler_add(sampler, getpid()), "cannot iterate over threads")
			 ?: tt_sampler_attach(sampler, getpid(), TT_SECOND, error);
	return TT_MIN(result, 0);
}
