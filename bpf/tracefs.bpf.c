/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Tells whether anybody uses a tracefs event, which no file does. It runs when tensortap asks. */
#include "bpf/tasks.h"

/* @context has a descriptor of the event's "enable" file. Returns its id if it is idle, else 0. */
SEC("raw_tp")
int id_if_idle(struct bpf_raw_tracepoint_args *context)
{
	struct inode *inode = inode_of(context->args[0]);
	struct trace_event_file *entry = BPF_CORE_READ(inode, i_private);
	struct trace_event_call *call = BPF_CORE_READ(entry, event_call);
	struct trace_probe_event *probes = NULL;
	unsigned int flags;

	probes = (void *)call - __builtin_preserve_field_info(probes->call, BPF_FIELD_BYTE_OFFSET);
	if (bpf_core_read(&flags, sizeof(flags), &probes->flags) || flags)
		return 0;
	return BPF_CORE_READ(call, event.type);
}

char LICENSE[] SEC("license") = "Dual BSD/GPL";
