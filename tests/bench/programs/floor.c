/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Usage: floor PID FILE OFFSET...
 * Holds an empty BPF program on those sites until stdin ends, attached as tensortap's own is.
 */
#include <bpf/bpf.h>
#include <err.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "capture/uprobes/uprobes.h"

#define FIRST_OFFSET 3

static int load_empty_program(void)
{
	LIBBPF_OPTS(bpf_prog_load_opts, options, .expected_attach_type = TT_UPROBE_MULTI,
		    .prog_flags = BPF_F_SLEEPABLE);
	const struct bpf_insn instructions[] = {
		{ .code = BPF_ALU64 | BPF_MOV | BPF_K, .dst_reg = BPF_REG_0 },
		{ .code = BPF_JMP | BPF_EXIT },
	};

	return bpf_prog_load(BPF_PROG_TYPE_KPROBE, "floor", "Dual BSD/GPL", instructions,
			     sizeof(instructions) / sizeof(*instructions), &options);
}

int main(int count, char **arguments)
{
	struct tt_uprobes uprobes = { 0 };
	uint64_t *offsets;
	int result;

	if (count <= FIRST_OFFSET)
		errx(2, "usage: floor PID FILE OFFSET...");
	uprobes.pid = (pid_t)strtol(arguments[1], NULL, 10);
	uprobes.file = open(arguments[2], O_RDONLY | O_CLOEXEC);
	uprobes.count = count - FIRST_OFFSET;
	uprobes.offsets = offsets = calloc(uprobes.count, sizeof(*offsets));
	if (uprobes.file < 0 || !offsets)
		err(1, "%s", arguments[2]);
	for (size_t i = 0; i < uprobes.count; i++)
		offsets[i] = strtoull(arguments[FIRST_OFFSET + i], NULL, 10);

	result = load_empty_program();
	if (result >= 0)
		result = tt_uprobes_link(result, &uprobes);
	free(offsets);
	if (result < 0)
		errx(1, "cannot attach with uprobe_multi: %s", strerror(-result));
	puts("ready");
	fflush(stdout);
	while (getchar() != EOF)
		;
	return 0;
}
