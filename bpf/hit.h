/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The program behind every site, which runs the cookie's recipe and writes one record. */
#pragma once

#include "bpf/cookies.h"
#include "bpf/implied_call.h"
#include "bpf/jumps.h"
#include "bpf/notices.h"
#include "bpf/rewrites.h"
#include "bpf/stack_keys.h"
#include "bpf/stacks.h"
#include "bpf/state.h"
#include "bpf/tensors.h"
#include "bpf/wide_strings.h"

#pragma clang diagnostic ignored "-Wgnu-variable-sized-type-not-at-end"
struct hit {
	struct tt_record record;
	__u64 values[TT_MAX_VALUES];
};

/* The target may not have touched the page yet; a string that it only passes on, say. */
static __always_inline long read_target(void *into, __u32 size, __u64 address, const bool faults)
{
	long failed = bpf_probe_read_user(into, size, (void *)address);

	if (failed && faults && may_fault && address >= 4096)
		failed = bpf_copy_from_user(into, size, (void *)address);
	return failed;
}

struct scope {
	__u64 arguments[REGISTER_ARGUMENTS];
	__u64 returned;
	__u64 registers;
	struct kept_key key;
	/* The latest word that a value's first load read. The next value often starts from it too.
	 */
	__u64 shared_address, shared_word;
};

_Static_assert(__builtin_offsetof(struct scope, key) == __builtin_offsetof(struct tensor_call, key),
	       "a scope begins as a call does, which saves on_hit the stack for a copy");

static __always_inline long read_base(struct scope *scope, const struct tt_fetch *fetch,
				      __u64 *value, const bool faults)
{
	/* Before Linux 6.2 a map takes no key or value through a global function's argument. */
	struct kept_key key = { scope->key.frame, scope->key.process, fetch->tag };
	__u64 argument = fetch->argument, copy;
	__u64 *found;

	if (fetch->base == TT_BASE_RETURN) {
		*value = scope->returned;
	} else if (fetch->base == TT_BASE_CONSTANT) {
		*value = (__u64)fetch->offsets[1] << 32 | (__u32)fetch->offsets[0];
	} else if (fetch->base == TT_BASE_REGISTER) {
		return bpf_probe_read_kernel(value, sizeof(*value),
					     (__u64 *)scope->registers + argument);
	} else if (fetch->base == TT_BASE_HALF_REGISTER) {
		*value = 0;
		return bpf_probe_read_kernel(value, sizeof(__u32),
					     (__u64 *)scope->registers + argument);
	} else if (fetch->base == TT_BASE_KEPT) {
		found = bpf_map_lookup_elem(&kept, &key);
		*value = found ? *found : TT_NOT_KEPT;
		if (!found)
			return -1;
		bpf_map_delete_elem(&kept, &key);
	} else if (argument < REGISTER_ARGUMENTS) {
		*value = scope->arguments[argument];
	} else if (read_target(value, sizeof(*value),
			       scope->key.frame + STACK_ARGUMENTS_OFFSET +
				       (argument - REGISTER_ARGUMENTS) * sizeof(*value),
			       faults)) {
		return -1;
	}
	copy = *value;
	/* After a failure, the exit must not find what an earlier call left at this frame. */
	if (fetch->tag && fetch->base == TT_BASE_ARGUMENT &&
	    bpf_map_update_elem(&kept, &key, &copy, BPF_ANY))
		bpf_map_delete_elem(&kept, &key);
	return 0;
}

static __always_inline int fetch_value(struct scope *scope, const struct tt_fetch *fetch,
				       __u64 *value, const bool faults)
{
	if (!scope || !fetch || !value || read_base(scope, fetch, value, faults))
		return -1;
	for (__u32 i = 0; i < TT_MAX_LOADS && i < fetch->loads; i++) {
		__u64 width = i + 1 == fetch->loads ? fetch->width : sizeof(*value);
		__u64 address = *value + fetch->offsets[i], loaded = 0;
		bool shares = !i && width == sizeof(loaded);

		barrier_var(width);
		if (shares && address && address == scope->shared_address)
			loaded = scope->shared_word;
		else if (width > sizeof(loaded) || read_target(&loaded, width, address, faults))
			return -1;
		if (shares) {
			scope->shared_address = address;
			scope->shared_word = loaded;
		}
		*value = loaded;
	}
	return 0;
}

/*
 * Global, so that the verifier checks them once and not once for each value. There are two, since
 * recent kernels hold a function to be sleepable for a call that only its dead code makes.
 */
__noinline int fetch_faulting(struct scope *scope, const struct tt_fetch *fetch, __u64 *value)
{
	return fetch_value(scope, fetch, value, true);
}

__noinline int fetch_resident(struct scope *scope, const struct tt_fetch *fetch, __u64 *value)
{
	return fetch_value(scope, fetch, value, false);
}

static __always_inline int run_fetch(struct scope *scope, const struct tt_fetch *fetch,
				     __u64 *value)
{
	if (fetch->base == TT_BASE_PYTHON_CALL) {
		*value = python_call(scope->key.process, scope->arguments[0], fetch);
		return 0;
	}
	return may_fault ? fetch_faulting(scope, fetch, value)
			 : fetch_resident(scope, fetch, value);
}

/* Where value @slot points; 0 if it could not be read. */
static __always_inline __u64 address_in(const struct hit *hit, __u64 slot, __s32 offset)
{
	barrier_var(slot);
	if (slot >= TT_MAX_VALUES || (hit->record.unreadable & (1 << slot)))
		return 0;
	return hit->values[slot] + offset;
}

/* A second string that cannot be read is left out. */
static __always_inline long copy_two_strings(__u64 first, __u64 second, char *into)
{
	long size = bpf_probe_read_user_str(into, TT_SHORT_ATTACHMENT, (void *)first), more;

	barrier_var(size);
	if (size < 1 || size > TT_SHORT_ATTACHMENT)
		return -1;
	more = bpf_probe_read_user_str(into + size, TT_SHORT_ATTACHMENT, (void *)second);
	return size + (more > 0 ? more : 0) - 1;
}

/* Returns the bytes copied, or a negative number. */
static __always_inline long copy_attachment(const struct hit *hit,
					    const struct tt_attachment *attachment, __u64 address,
					    void *into, const __u32 capacity)
{
	__u64 slot = attachment->count, size;

	if (capacity == 2 * TT_SHORT_ATTACHMENT)
		return copy_two_strings(
			address, address_in(hit, attachment->second, attachment->second_offset),
			into);
	if (attachment->kind != TT_ATTACH_LIST) {
		long read = bpf_probe_read_user_str(into, capacity, (void *)address);

		/* Linux 6.1 does not count the terminator of an empty string. */
		return read - (read > 0);
	}
	if (slot >= TT_MAX_VALUES || (hit->record.unreadable & (1 << slot)))
		return -1;
	size = (__u32)hit->values[slot] * sizeof(__u64);
	barrier_var(size);
	if (size > capacity || bpf_probe_read_user(into, size, (void *)address))
		return -1;
	return (long)size;
}

/*
 * The attachment goes straight into the ring. Returns false, with nothing submitted, if it cannot
 * be read and this is not the @last try.
 */
static __always_inline bool try_attachment(const struct hit *hit,
					   const struct tt_attachment *attachment, __u64 address,
					   const __u32 capacity, const bool last)
{
	__u64 count = hit->record.count;
	struct hit *reserved;
	long copied;

	barrier_var(count);
	if (count > TT_MAX_VALUES)
		return true;
	reserved = bpf_ringbuf_reserve(&records, sizeof(*hit) + capacity, 0);
	if (!reserved) {
		__sync_fetch_and_add(&lost_records, 1);
		return true;
	}
	*reserved = *hit;
	if (capacity == TT_LONG_ATTACHMENT && attachment->kind == TT_ATTACH_WIDE_STRING)
		copied = copy_wide_string((struct long_record *)reserved, address);
	else
		copied = copy_attachment(hit, attachment, address, reserved->values + count,
					 capacity);
	if (copied < 0 && !last) {
		bpf_ringbuf_discard(reserved, BPF_RB_NO_WAKEUP);
		return false;
	}
	if (copied < 0)
		reserved->record.unreadable |= TT_UNREADABLE_ATTACHMENT;
	else
		reserved->record.attached = copied;
	bpf_ringbuf_submit(reserved, wake_flag());
	return true;
}

/* A fault may sleep, so the page is brought in between two tries, while no room is reserved. */
static __always_inline void submit_with_attachment(const struct hit *hit,
						   const struct tt_attachment *attachment,
						   const __u32 capacity)
{
	__u64 address = address_in(hit, attachment->pointer, attachment->offset);
	char first;

	if (may_fault && address) {
		if (try_attachment(hit, attachment, address, capacity, false))
			return;
		read_target(&first, 1, address, true);
	}
	try_attachment(hit, attachment, address, capacity, true);
}

static __always_inline bool wants_stacks(const struct tt_recipe *recipe, const struct hit *hit)
{
	if (recipe->stack != TT_STACK_ALWAYS)
		return with_stacks && (recipe->stack || recipe->made || recipe->freed);
	return with_heap && !recipe->attachment.kind &&
	       (!recipe->stack_for ||
		(hit->values[0] < 64 && recipe->stack_for >> hit->values[0] & 1));
}

/* A flood of allocations must not cost the other probes their records. */
static __always_inline bool is_heap_shed(void)
{
	if (!heap_shed_at && !ring_is_below(6))
		heap_shed_at = bpf_ktime_get_ns();
	return heap_shed_at;
}

SEC("uprobe")
int on_hit(struct pt_regs *registers)
{
	struct scope scope = { ARGUMENT_REGISTERS(registers), RETURN_VALUE(registers),
			       (__u64)registers };
	const struct tt_recipe *recipe;
	bool recording = window_open;
	struct hit hit = {};
	__u64 cookie, count;
	__u32 number;

	if (!read_cookie(registers, &cookie))
		return 0;
	number = TT_COOKIE_RECIPE(cookie);
	recipe = bpf_map_lookup_elem(&recipes, &number);
	if (!recipe)
		return 0;
	if (recipe->condition && !condition_holds(recipe->condition, CONDITION_FLAGS(registers))) {
		__sync_fetch_and_add(recording ? &passed_hits : &outside_hits, 1);
		return 0;
	}
	if (recipe->notifies) {
		if (recipe->before)
			before_loading(TT_COOKIE_PROCESS(cookie), STACK_POINTER(registers));
		else if (!is_code_noticed())
			hold_wait(notify_change(TT_NOTICE_LIBRARY, TT_COOKIE_PROCESS(cookie), 0),
				  STACK_POINTER(registers));
		return 0;
	}
	if (recipe->jump.base || recipe->jump.index) {
		__u64 address = jump_operand(registers, &recipe->jump);

		if ((recipe->jump.loads && read_target(&address, sizeof(address), address, true)) ||
		    !is_followed(cookie, address, STACK_POINTER(registers)))
			hit.record.unreadable = TT_UNFOLLOWED_JUMP;
	}
	recording |= recipe->late;
	if (!recording)
		__sync_fetch_and_add(&outside_hits, 1);
	if (!recording && !recipe->keeps)
		return 0;
	if (with_heap && recording && recipe->heap && is_heap_shed()) {
		__sync_fetch_and_add(&passed_hits, 1);
		return 0;
	}

	scope.key.process = TT_COOKIE_PROCESS(cookie);
	scope.key.frame = STACK_POINTER(registers);
	if (recipe->anchor)
		bpf_probe_read_kernel(&scope.key.frame, sizeof(scope.key.frame),
				      (__u64 *)scope.registers + recipe->anchor - 1);
	scope.key.frame += recipe->depth;
	for (__u32 i = 0; i < TT_MAX_VALUES && i < recipe->count; i++)
		hit.record.unreadable |=
			(run_fetch(&scope, &recipe->fetches[i], &hit.values[i]) & 1) << i;
	if (!recording)
		return 0;

	/* Before the hit's time is taken, so that the call is not charged for it. */
	if (recipe->script)
		read_tensors((struct tensor_call *)&scope, recipe, TT_COOKIE_SITE(cookie));
	stamp(&hit.record, scope.key.process);
	hit.record.frame = scope.key.frame;
	hit.record.site = TT_COOKIE_SITE(cookie);
	hit.record.count = recipe->count;
	if ((has_python_callers || recipe->python_call) && !recipe->heap)
		follow_python_calls(&hit.record, hit.values, recipe);
	if (wants_stacks(recipe, &hit)) {
		__u64 before = hit.record.time;

		if (with_heap && recipe->stack == TT_STACK_ALWAYS)
			add_stack_keys(registers, &hit.record);
		else if (with_stacks)
			submit_stacks(registers, recipe, &hit.record);
		/* The call that follows is not to be charged for them. */
		hit.record.time = bpf_ktime_get_ns();
		__sync_fetch_and_add(&stacks_ns, hit.record.time - before);
	}
	count = hit.record.count;
	barrier_var(count);
	if (recipe->attachment.kind == TT_ATTACH_SHORT_STRING)
		submit_with_attachment(&hit, &recipe->attachment, TT_SHORT_ATTACHMENT);
	else if (recipe->attachment.kind == TT_ATTACH_TWO_STRINGS)
		submit_with_attachment(&hit, &recipe->attachment, 2 * TT_SHORT_ATTACHMENT);
	else if (recipe->attachment.kind)
		submit_with_attachment(&hit, &recipe->attachment, TT_LONG_ATTACHMENT);
	else if (count <= TT_MAX_VALUES)
		submit(&hit, sizeof(hit.record) + count * sizeof(__u64));
	return 0;
}
