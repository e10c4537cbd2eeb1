/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "capture/uprobes/uprobes.h"

#include <bpf/bpf.h>
#include <sys/syscall.h>

#include "target/process.h"

/* BPF_LINK_CREATE's attributes for uprobe_multi, which libbpf learnt only in 1.3. */
struct link_attributes {
	uint32_t program, target, attach_type, link_flags;
	uint64_t path, offsets, reference_counters, cookies;
	uint32_t count, flags, pid, unused;
};

int tt_uprobes_link(int program, const struct tt_uprobes *uprobes)
{
	/* The very file that was decoded, whatever has become of its name since. */
	struct tt_proc_path path = tt_proc_path(0, "fd/%d", uprobes->file);
	struct link_attributes attributes = {
		.program = program,
		.attach_type = TT_UPROBE_MULTI,
		.path = (uintptr_t)path.text,
		.offsets = (uintptr_t)uprobes->offsets,
		.reference_counters = (uintptr_t)uprobes->semaphores,
		.cookies = (uintptr_t)uprobes->cookies,
		.count = uprobes->count,
		.pid = uprobes->pid,
	};
	long link = syscall(SYS_bpf, BPF_LINK_CREATE, &attributes, sizeof(attributes));

	return link < 0 ? -errno : (int)link;
}
