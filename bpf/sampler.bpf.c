/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Samples threads, and accounts for their time. One program runs on two perf events of each target
 * thread: a timer of its time on a CPU, and its context switches. An iterator polls the threads of
 * a process from outside. Nothing here runs for another process, except at a fork or an exit.
 */
#include "bpf/absences.h"
#include "bpf/pids.h"

/* A thread that sleeps on is read ever less often, but at least this often. */
#define LONGEST_SLICE 2000000000ULL

/* A poll spins for a moment, while the thread updates its own account. */
#define LOCK_TRIES 64

/* The wait for a thread's next look is drawn by lot, around this many parts of "look_period". */
#define LOOK_PARTS 256

const volatile bool with_children;

/* When sampling began, by bpf_ktime_get_ns(); 0 while it is off. */
volatile __u64 window;

volatile __u64 tick_period;

/* After a poll has looked at a thread for a stack to read, this passes before another may. */
volatile __u64 look_period;

/* What the poll in progress is to do. */
volatile __u32 poll_flags;
volatile __s32 sightings_left;

/* From the run queues' clock to bpf_ktime_get_ns(). They drift, so each poll measures it anew. */
volatile __u64 clock_offset;
volatile bool clock_is_stale;

struct tt_sampler_counts counts;
__u64 last_id;

struct thread {
	__u64 window; /* that all this is for */
	__u64 id, began;
	__u32 locked;
	bool ended, changed;
	struct account account;
	struct history history;
	__u64 gil;
	__u64 sleeps;				    /* its voluntary switches so far */
	__u64 last_switch, last_tick;		    /* that an event has told of */
	__u64 unsampled_ns;			    /* that ticks have told of */
	__u64 uncounted_switches;		    /* that "counts" has yet to get */
	__u64 read_at, read_switches, read_running; /* at the last poll that wrote a reading */
	__u64 looked_at, look_parts;
	__u64 code_pages; /* that the reader has been told of */
};

struct {
	__uint(type, BPF_MAP_TYPE_TASK_STORAGE);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__type(key, int);
	__type(value, struct thread);
} threads SEC(".maps");

/* The address of the GIL, by program, for the threads that no sample has told of theirs. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, TT_MAX_PROCESSES);
	__type(key, __u32);
	__type(value, __u64);
} gils SEC(".maps");

static __always_inline __u32 program_of(struct task_struct *task)
{
	return TT_PROGRAM(own_level ? local_pid(task) : task->tgid, task->self_exec_id);
}

static __always_inline __u64 gil_of(struct task_struct *task)
{
	__u32 program = program_of(task);
	__u64 *gil = bpf_map_lookup_elem(&gils, &program);

	return gil ? *gil : 0;
}

static __always_inline struct thread *thread_of(struct task_struct *task)
{
	struct thread *thread = bpf_task_storage_get(&threads, task, NULL, 0);

	return thread && window && thread->window == window && !thread->ended ? thread : NULL;
}

static __always_inline bool try_lock(struct thread *thread)
{
	return !__sync_lock_test_and_set(&thread->locked, 1);
}

__noinline int lock(struct thread *thread)
{
	for (int i = 0; thread && i < LOCK_TRIES; i++)
		if (try_lock(thread))
			return true;
	return false;
}

static __always_inline void unlock(struct thread *thread)
{
	__sync_lock_test_and_set(&thread->locked, 0);
}

static __always_inline void open_thread(struct thread *thread, struct task_struct *task,
					const struct observation *seen, __u64 time)
{
	open_account(&thread->account, seen);
	thread->window = window;
	thread->id = __sync_add_and_fetch(&last_id, 1);
	thread->began = time;
	thread->ended = false;
	thread->changed = true;
	thread->sleeps = task->nvcsw;
	thread->read_switches = seen->switches;
	thread->read_running = thread->looked_at = 0;
	thread->unsampled_ns = bpf_get_prandom_u32() % tick_period;
}

/* Brings the account up to date, for a thread that is on a CPU or whose absence has been seen. */
__noinline int advance(struct thread *thread, const struct observation *seen, bool missed)
{
	struct tt_times absent = { 0 };
	struct tt_absence *absence;

	if (!thread || !seen)
		return 0;
	absence = &thread->account.absence;
	update_account(&thread->account, seen, &absent, missed);
	if (absence->flags & TT_ABSENCE_OVER)
		return 0;
	if (!missed)
		add_times(&absence->times, &absent);
	if (!missed && !seen->on_cpu)
		return 0;
	absence->flags |= TT_ABSENCE_OVER;
	learn_length(&thread->history, total_of(&absence->times));
	return 0;
}

/* A real-time kernel has locks of another kind. */
static __always_inline bool is_locked(struct mm_struct *mm)
{
	return bpf_core_field_exists(mm->mmap_lock.count) &&
	       mm->mmap_lock.count.counter & (RWSEM_WRITER_LOCKED | RWSEM_FLAG_WAITERS);
}

static __always_inline void write_head(struct sample_head *head, const struct thread *thread,
				       struct task_struct *task, enum tt_occasion occasion,
				       __u64 time)
{
	struct pid *pid = task->thread_pid;

	head->record = (struct tt_record){ .time = time,
					   .process = program_of(task),
					   .thread = own_level ? local_id(task) : task->pid,
					   .kind = TT_RECORD_READING,
					   .attached = sizeof(head->reading) };
	head->reading.id = thread->id;
	head->reading.began = thread->began;
	head->reading.times = thread->account.times;
	head->reading.absence = thread->account.absence;
	head->reading.switches = thread->account.switches;
	head->reading.new_switches = head->reading.new_running = 0;
	head->reading.code_pages = task->mm->exec_vm;
	head->reading.own_tid = pid_at_level(pid, pid->level).nr;
	head->reading.occasion = occasion;
	head->reading.flags = (task->group_leader->flags & PF_FORKNOEXEC ? TT_READING_FORKED : 0) |
			      (thread->account.inferred ? TT_READING_INFERRED : 0) |
			      (is_locked(task->mm) ? TT_READING_LOCKED : 0);
	bpf_probe_read_kernel(head->reading.name, sizeof(head->reading.name), task->comm);
}

static __always_inline struct scratch *own_scratch(void)
{
	return bpf_map_lookup_elem(&scratches, &(__u32){ 0 });
}

/* Sends the head in @scratch. Returns whether the stack went with it. */
__noinline int send(struct scratch *scratch, struct thread *thread, bool with_stack, bool in_kernel)
{
	struct sample_head *head;
	bool has_new_code;

	if (!scratch || !thread)
		return false;
	head = &scratch->sample.head;
	has_new_code = head->reading.code_pages != thread->code_pages;
	thread->code_pages = head->reading.code_pages;
	if (with_stack && !submit_with_stack(scratch, in_kernel, has_new_code)) {
		thread->gil = scratch->sample.copy.python.gil;
		__sync_fetch_and_add(&counts.copying_ns, bpf_ktime_get_ns() - head->record.time);
		__sync_fetch_and_add(&counts.copied_bytes, scratch->sample.copy.size);
		return true;
	}
	if (with_stack)
		__sync_fetch_and_add(&counts.lost, 1);
	bpf_ringbuf_output(&samples, head, sizeof(*head), wake_flag(false));
	return false;
}

static __always_inline void on_tick(struct thread *thread, struct task_struct *task, __u64 ns,
				    bool in_kernel)
{
	__u64 time = bpf_ktime_get_ns(), period = tick_period > ns ? tick_period : ns;
	struct scratch *scratch = own_scratch();
	struct observation seen = { 0 };

	/* A thread that was born during the attach has its own timer, and one that it inherited. */
	if (time - thread->last_tick < ns / 2)
		return;
	thread->last_tick = time;
	__sync_fetch_and_add(&counts.ticks, 1);
	__sync_fetch_and_add(&counts.ticks_ns, ns);
	thread->unsampled_ns += ns;
	if (thread->unsampled_ns < period || !scratch || !try_lock(thread))
		return;
	thread->unsampled_ns %= period;
	thread->changed = true;
	observe(&seen, task, time - clock_offset);
	advance(thread, &seen, has_missed(&thread->account, &seen, false));
	write_head(&scratch->sample.head, thread, task, TT_AT_TICK, time);
	unlock(thread);
	scratch->sample.copy.ns = period;
	__sync_fetch_and_add(&counts.tick_copies, 1);
	send(scratch, thread, true, in_kernel);
}

/* This runs in the scheduler, at each switch, so the common case reads no clock and no map. */
static __always_inline void on_switch(struct thread *thread, struct task_struct *task)
{
	const struct pt_regs *registers = (void *)bpf_task_pt_regs(task);
	struct account *account = &thread->account;
	__u32 flags = TT_ABSENCE_PREEMPTED, chance;
	struct observation seen = { 0 };
	struct scratch *scratch = NULL;
	bool copies, owes_end;
	__u64 futex = 0;

	if (switches_of(task) == thread->last_switch || !try_lock(thread))
		return;
	observe(&seen, task, queue_clock(task));
	owes_end = !(account->absence.flags & TT_ABSENCE_OVER) &&
		   account->absence.flags & (TT_ABSENCE_COPIED | TT_ABSENCE_SIGHTED);
	advance(thread, &seen, has_missed(account, &seen, true));
	if (task->nvcsw != thread->sleeps)
		flags = kind_of_sleep(registers, thread->gil, &futex);
	thread->sleeps = task->nvcsw;
	thread->last_switch = seen.switches;
	thread->uncounted_switches++;
	thread->changed = true;

	chance = chance_at(&thread->history, place_key(registers, flags), seen.now);
	copies = bpf_get_prandom_u32() % TT_CERTAIN < chance;
	if (copies || owes_end)
		scratch = own_scratch();
	if (scratch)
		write_head(&scratch->sample.head, thread, task, TT_AT_SWITCH, bpf_ktime_get_ns());
	begin_absence(account, flags, futex);
	account->absence.chance = chance;
	unlock(thread);
	if (copies)
		__sync_fetch_and_add(&counts.switch_copies, 1);
	if (scratch && send(scratch, thread, copies, true))
		account->absence.flags |= TT_ABSENCE_COPIED;
}

/* One program, so that the verifier goes through the walk of Python's frames only once. */
SEC("perf_event")
int on_event(struct bpf_perf_event_data *event)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct thread *thread = thread_of(task);
	__u64 period = event->sample_period;

	if (!thread || task->flags & PF_EXITING)
		return 0;
	if (period == 1)
		on_switch(thread, task);
	else
		on_tick(thread, task, period, !IS_USER_MODE(&event->regs));
	return 0;
}

/* The thread is off its CPU, and nobody saw it leave. What it does now must do for the interval. */
static __always_inline void find_absence(struct thread *thread, struct task_struct *task,
					 const struct observation *seen)
{
	struct account *account = &thread->account;
	__u32 flags = TT_ABSENCE_PREEMPTED;
	struct tt_times absent = { 0 };
	__u64 futex = 0;

	if (task->__state)
		flags = kind_of_sleep((void *)bpf_task_pt_regs(task), thread->gil, &futex);
	else /* its sleep is likely to have been of the kind that was last seen */
		flags |= account->absence.flags & TT_ABSENCE_GIL;
	account->absence.flags = flags;
	update_account(account, seen, &absent, true);
	begin_absence(account, flags | TT_ABSENCE_FOUND, futex);
	account->absence.times = absent;
	thread->sleeps = task->nvcsw;
}

static __always_inline void update_from_outside(struct thread *thread, struct task_struct *task,
						struct observation *seen)
{
	struct account *account = &thread->account;
	bool missed;

	/* It has told of its absence, but the scheduler has yet to take it off. */
	if (!(account->absence.flags & TT_ABSENCE_OVER) && seen->switches == account->switches &&
	    seen->arrived_at <= account->left_at && task->se.sum_exec_runtime <= account->runtime)
		seen->on_cpu = false;
	missed = has_missed(account, seen, false);
	thread->changed |= missed || seen->on_cpu;
	if (missed && !seen->on_cpu)
		find_absence(thread, task, seen);
	else
		advance(thread, seen, missed);
}

/* Each thread has its own turn, so that all get as many, and no poll has to read them all. */
static __always_inline bool takes_look(struct thread *thread, __u64 time)
{
	__u32 lot = bpf_get_prandom_u32();

	if (!(poll_flags & TT_POLL_SIGHTS) || sightings_left <= 0)
		return false;
	if (!(poll_flags & TT_POLL_LAST) && thread->looked_at &&
	    time - thread->looked_at < look_period / LOOK_PARTS * thread->look_parts)
		return false;
	thread->look_parts =
		thread->looked_at ? LOOK_PARTS * 3 / 4 + lot % (LOOK_PARTS / 2) : lot % LOOK_PARTS;
	thread->looked_at = time;
	return true;
}

static __always_inline bool needs_sighting(const struct account *account)
{
	__u32 flags = account->absence.flags;

	if (flags & (TT_ABSENCE_OVER | TT_ABSENCE_SIGHTED))
		return false;
	return flags & TT_ABSENCE_FOUND || account->at - account->left_at >= TT_SIGHTING_AGE;
}

static __always_inline bool is_due(const struct thread *thread)
{
	const struct account *account = &thread->account;

	return thread->changed || poll_flags & TT_POLL_EVERYTHING ||
	       account->at - thread->read_at >=
		       least((account->at - account->left_at) / 4, LONGEST_SLICE);
}

/* Sends a reading from a program that has no scratch. With @asks, user space reads the stack. */
static __always_inline bool send_reading(struct thread *thread, struct task_struct *task,
					 enum tt_occasion occasion, __u64 time, const bool asks)
{
	struct sample *sample = bpf_ringbuf_reserve(
		&samples, sizeof(sample->head) + (asks ? TT_REGISTERS_ONLY : 0), 0);

	if (!sample)
		return false;
	write_head(&sample->head, thread, task, occasion, time);
	if (asks) {
		copy_registers(&sample->copy, task);
		sample->head.record.attached += TT_REGISTERS_ONLY;
	}
	sample->head.reading.new_switches = thread->account.switches - thread->read_switches;
	sample->head.reading.new_running = thread->account.times.running - thread->read_running;
	thread->read_switches = thread->account.switches;
	thread->read_running = thread->account.times.running;
	thread->code_pages = sample->head.reading.code_pages;
	bpf_ringbuf_submit(sample, wake_flag(false));
	__sync_fetch_and_add(&counts.switches, thread->uncounted_switches);
	thread->uncounted_switches = 0;
	thread->read_at = thread->account.at;
	thread->changed = thread->account.inferred = false;
	return true;
}

static __always_inline void report(struct thread *thread, struct task_struct *task, __u64 time)
{
	enum tt_occasion occasion = poll_flags & TT_POLL_LAST ? TT_AT_END : TT_AT_POLL;
	struct tt_absence *absence = &thread->account.absence;
	bool sighted = takes_look(thread, time) && needs_sighting(&thread->account);

	if (sighted)
		absence->flags |= TT_ABSENCE_SIGHTED;
	if (sighted && !(absence->flags & TT_ABSENCE_COPIED)) {
		sightings_left--;
		if (!send_reading(thread, task, occasion, time, true))
			absence->flags &= ~TT_ABSENCE_SIGHTED;
	} else if (sighted || is_due(thread)) {
		send_reading(thread, task, occasion, time, false);
	}
	thread->ended = occasion == TT_AT_END;
}

static __always_inline void check(struct seq_file *answer, struct task_struct *task)
{
	struct tt_thread_check found = { .program = program_of(task), .on_cpu = is_on_cpu(task) };

	/* In this order, a thread that has run since it was seen fails one test or the other. */
	barrier();
	found.switches = switches_of(task);
	found.code_pages = task->mm->exec_vm;
	bpf_seq_write(answer, &found, sizeof(found));
}

/* It runs in tensortap, which has just made the scheduler update the clock of its own queue. */
SEC("iter/task")
int on_poll(struct bpf_iter__task *context)
{
	struct task_struct *task = context->task;
	struct observation seen = { 0 };
	struct thread *thread;
	bool is_new;
	__u64 time;

	if (clock_is_stale) {
		clock_offset = bpf_ktime_get_ns() - queue_clock(bpf_get_current_task_btf());
		clock_is_stale = false;
		learn_own_namespace();
	}
	if (!task || task->flags & PF_EXITING)
		return 0;
	if (poll_flags & TT_POLL_CHECK) {
		check(context->meta->seq, task);
		return 0;
	}
	thread = bpf_task_storage_get(&threads, task, NULL, BPF_LOCAL_STORAGE_GET_F_CREATE);
	if (!thread || !lock(thread))
		return 0;
	is_new = thread->window != window;
	time = bpf_ktime_get_ns();
	observe(&seen, task, time - clock_offset);
	if (is_new)
		open_thread(thread, task, &seen, time);
	if (!thread->ended) {
		thread->gil = thread->gil ?: gil_of(task);
		update_from_outside(thread, task, &seen);
		thread->account.inferred &= !is_new;
		report(thread, task, time);
	}
	unlock(thread);
	return 0;
}

/* A thread's account opens at its birth, and a child's too: the session meets that only later. */
SEC("tp_btf/sched_process_fork")
int on_birth(__u64 *arguments)
{
	struct task_struct *parent = (void *)arguments[0], *child = (void *)arguments[1];
	struct thread *maker = thread_of(parent), *thread;
	struct observation seen = { 0 };
	__u64 time;

	if (!maker || (!with_children && child->tgid != parent->tgid))
		return 0;
	thread = bpf_task_storage_get(&threads, child, NULL, BPF_LOCAL_STORAGE_GET_F_CREATE);
	if (!thread || !try_lock(thread))
		return 0;
	time = bpf_ktime_get_ns();
	observe(&seen, child, time - clock_offset);
	open_thread(thread, child, &seen, time);
	thread->gil = maker->gil;
	thread->code_pages = maker->code_pages;
	begin_absence(&thread->account, TT_ABSENCE_PREEMPTED, 0);
	unlock(thread);
	return 0;
}

SEC("tp_btf/sched_process_exit")
int on_death(__u64 *arguments)
{
	struct task_struct *task = (void *)arguments[0];
	struct thread *thread = thread_of(task);
	struct observation seen = { 0 };
	bool locked;
	__u64 time;

	if (!thread)
		return 0;
	/* There is no later chance, so this goes on even if a poll is stuck on the account. */
	locked = lock(thread);
	thread->ended = true;
	time = bpf_ktime_get_ns();
	observe(&seen, task, time - clock_offset);
	advance(thread, &seen, has_missed(&thread->account, &seen, false));
	send_reading(thread, task, TT_AT_EXIT, time, false);
	if (locked)
		unlock(thread);
	return 0;
}

char LICENSE[] SEC("license") = "Dual BSD/GPL";
