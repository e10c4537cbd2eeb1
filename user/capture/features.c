/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "capture/features.h"

#include <bpf/bpf.h>
#include <fcntl.h>
#include <string.h>

#include "capture/uprobes/uprobes.h"

static int load_calling(enum bpf_func_id helper, uint32_t flags)
{
	LIBBPF_OPTS(bpf_prog_load_opts, options, .expected_attach_type = TT_UPROBE_MULTI,
		    .prog_flags = flags);
	const struct bpf_insn instructions[] = {
		{ .code = BPF_JMP | BPF_CALL, .imm = helper },
		{ .code = BPF_ALU64 | BPF_MOV | BPF_K, .dst_reg = BPF_REG_0 },
		{ .code = BPF_JMP | BPF_EXIT },
	};

	return bpf_prog_load(BPF_PROG_TYPE_KPROBE, NULL, "Dual BSD/GPL", instructions,
			     TT_ARRAY_SIZE(instructions), &options);
}

/*
 * A kernel that knows the link type gets as far as refusing a folder, with EBADF. One whose pid
 * filter covers all threads refuses a negative pid before that, with EINVAL.
 */
static bool has_uprobe_multi(int program)
{
	tt_autoclose int folder = open("/", O_PATH | O_CLOEXEC);
	const uint64_t offset = 0;
	struct tt_uprobes uprobes = { .file = folder, .offsets = &offset, .count = 1 };

	if (tt_uprobes_link(program, &uprobes) != -EBADF)
		return false;
	uprobes.pid = -1;
	return tt_uprobes_link(program, &uprobes) == -EINVAL;
}

/* Moves @list to its next name, and returns the length of that. */
static size_t next_name(const char **list)
{
	*list += strspn(*list, ", ");
	return strcspn(*list, ", ");
}

static bool is_among(const char *list, const char *name, size_t length)
{
	for (size_t size; (size = next_name(&list)); list += size)
		if (size == length && !memcmp(list, name, length))
			return true;
	return false;
}

bool tt_feature_is_allowed(const char *feature)
{
	return !is_among(getenv("TENSORTAP_WITHOUT") ?: "", feature, strlen(feature));
}

int tt_features_check_names(struct tt_error *error)
{
	static const char known[] =
		"uprobe_multi, sleepable, iterators, perf_events, pagemap_scan, page_frames";
	const char *list = getenv("TENSORTAP_WITHOUT") ?: "";

	for (size_t size; (size = next_name(&list)); list += size)
		if (!is_among(known, list, size))
			return tt_fail(error, -EINVAL,
				       "TENSORTAP_WITHOUT has the unknown name '%.*s', which is "
				       "ignored; it takes %s",
				       (int)TT_MIN(size, 64), list, known);
	return 0;
}

int tt_features_probe(struct tt_features *features)
{
	tt_autoclose int plain = load_calling(BPF_FUNC_ktime_get_ns, 0);
	tt_autoclose int sleepable = load_calling(BPF_FUNC_ktime_get_ns, BPF_F_SLEEPABLE);

	if (plain < 0)
		return plain;
	features->uprobe_multi = tt_feature_is_allowed("uprobe_multi") && has_uprobe_multi(plain);
	features->sleepable_uprobes = tt_feature_is_allowed("sleepable") && sleepable >= 0;
	return 0;
}
