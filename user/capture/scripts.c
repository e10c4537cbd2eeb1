/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "capture/scripts.h"

#include <bpf/bpf.h>

#include "capture/state.h"

/* Each follows a TT_DO_END, and ends with one. */
int tt_capture_add_script(struct tt_capture *capture, const struct tt_operation *operations,
			  size_t count)
{
	struct tt_operation *room = capture->bpf->bss->scripts;
	size_t start = 1;

	for (size_t end; count && room[start].action; start = end + 1) {
		for (end = start; room[end].action; end++)
			;
		if (end - start == count &&
		    !memcmp(room + start, operations, count * sizeof(*room)))
			return (int)start;
	}
	if (!count)
		return 0;
	if (start + count + 1 >= TT_SCRIPT_ROOM)
		return -E2BIG;
	memcpy(room + start, operations, count * sizeof(*room));
	return (int)start;
}

int tt_capture_set_layout(struct tt_capture *capture, uint32_t process, uint32_t pack,
			  uint32_t script)
{
	int map = bpf_map__fd(capture->bpf->maps.layouts);
	struct tt_layout_key key = { process, pack };

	return script ? bpf_map_update_elem(map, &key, &script, BPF_ANY)
		      : bpf_map_delete_elem(map, &key);
}
