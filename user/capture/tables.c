/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Reads and writes the maps and variables by which the BPF programs are told what to do. */
#include <bpf/bpf.h>

#include "base/clock.h"
#include "capture/state.h"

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
