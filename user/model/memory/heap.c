/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "model/memory/heap.h"

#include "base/pattern.h"
#include "model/schema_macros.h"

void tt_heap_row_add(struct tt_heap_row *sum, const struct tt_heap_row *part)
{
	if (part->first_ns && (!sum->first_ns || part->first_ns < sum->first_ns))
		sum->first_ns = part->first_ns;
	sum->last_ns = TT_MAX(sum->last_ns, part->last_ns);
	tt_block_set_merge(&sum->all, &part->all);
	tt_block_set_merge(&sum->lasting, &part->lasting);
	tt_gains_merge(&sum->climbs, &part->climbs);
	sum->peak_bytes += part->peak_bytes;
	sum->resizes += part->resizes;
	sum->allocations += part->allocations;
	sum->unsure_bytes += part->unsure_bytes;
	sum->allocs += part->allocs;
	sum->bytes += part->bytes;
}

const struct tt_frame *tt_heap_native_site(struct tt_stack stack)
{
	const struct tt_frame *site = tt_stack_call_site(stack);
	struct tt_stack native = { stack.frames, 0 };

	if (!site || !site->python)
		return NULL;
	while (!stack.frames[native.count].python)
		native.count++;
	site = tt_stack_call_site(native);
	return site && !site->wrapper ? site : NULL;
}

static bool is_among(const char *name, const char *const *patterns)
{
	while (*patterns)
		if (tt_pattern_match(*patterns++, name, NULL))
			return true;
	return false;
}

/* By name, since a template or a static library is part of the user's own file. */
static bool is_wrapper(const struct tt_frame *frame)
{
	/* clang-format off */
	static const char *const anywhere[] = {
		"malloc", "calloc", "realloc", "posix_memalign", "aligned_alloc", "strdup",
		"xmalloc", "xcalloc", "xrealloc", "xstrdup", "operator new*", "std::*",
		"__gnu_cxx::*", "absl::*", "Eigen::*", "google::protobuf::*", "*llocator*::allocate",
		"__rust_*", "__rdl_*", "alloc::*", "<alloc::*", "hashbrown::*", NULL
	};
	/* The user's own function of such a name may well be the one to blame. */
	static const char *const in_libraries[] = {
		"*alloc", "*Alloc", "*alloc0", "*allocarray", "*memalign", "*strdup", "*strndup", NULL
	};
	/* clang-format on */
	/* These hold the code of a lambda. */
	static const char *const lambdas[] = { "*::_M_invoke", "*::_M_run", NULL };

	return !is_among(frame->function, lambdas) &&
	       (is_among(frame->function, anywhere) ||
		(!frame->own && is_among(frame->function, in_libraries)));
}

void tt_heap_mark_wrappers(struct tt_frame *frames, size_t count)
{
	size_t wrappers = 0;
	bool innermost = true;

	for (size_t index = 0; index < count; index++) {
		struct tt_frame *frame = &frames[index];

		if (frame->python) {
			innermost = false;
		} else if ((!index && !frame->own) ||
			   ((innermost || frame->own) && is_wrapper(frame))) {
			/* The first is the probed function, whatever its name. */
			frame->own = false;
			wrappers = innermost ? index + 1 : wrappers;
		} else {
			/* libstdc++ and libc have frames without a name between their wrappers. */
			innermost &= !frame->own && *frame->function == '+';
		}
	}
	while (wrappers--)
		frames[wrappers].wrapper = true;
}

/* clang-format off */
#define ROW struct tt_heap_totals_row
SHARED_FIELDS(heap_totals,
	PID,
	FIELD(allocator, "The pack of its allocator, or `\"\"` if that is not known."),
	OBJECT(coverage, tt_coverage_fields, "How far the figures can be trusted. If it is "
	       "unavailable, they are absent."),
	COUNT(allocations, "Blocks that were allocated, other than tensors.", IF(known)),
	COUNT(frees, "Blocks that were freed, older ones too.", IF(known)),
	COUNT(older_frees, "Those of them whose allocation was not seen.", IF(known)),
	COUNT(failures, "Calls that returned no block.", IF(known)),
	BYTES(allocated_bytes, "The summed sizes of the allocations.", IF(known)),
	COUNT(live_allocs, "Those of the allocations that were live at the end.", IF(known)),
	BYTES(live_bytes, "Their summed sizes.", IF(known)),
	BYTES(tensor_bytes, "Live blocks that are left out, as they hold tensors or a pool's "
	      "segments.", IF(known)));
#undef ROW

#define ROW struct tt_heap_row
SHARED_FIELDS(heap,
	PID,
	COUNT(allocs, "Blocks."),
	BYTES(bytes, "Their summed sizes, as they were asked for."),
	BYTES(unsure_bytes, "The part of that which may have been freed unseen, as when events "
	      "were lost. Absent if 0.", IF(unsure_bytes)),
	STACK);
#undef ROW
/* clang-format on */
