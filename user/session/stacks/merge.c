/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * One call of the interpreter's loop executes a run of Python frames, and keeps a record of its
 * entry among its own variables. So the run takes the place of the native frame that holds that
 * address. This needs no symbol, and cannot slip by one as counting the loop's frames can.
 */
#include "session/stacks/merge.h"

#include "analysis/core/stacks.h"
#include "base/pattern.h"
#include "model/stack.h"
#include "symbols/python_semaphore.h"

/* The interpreter's functions that only pass a call on, and those that have no name. */
static const char *const glue[] = { "+*",	    "Py*",	   "_Py*",	   "_TAIL_CALL_*",
				    "*vectorcall*", "*_call",	   "*_call.*",	   "call_*",
				    "do_call*",	    "slot_*",	   "wrap*",	   "gen_*",
				    "method_*",	    "cfunction_*", "eval_frame_*", NULL };

/* Those that explain a pause, wherever they stand. */
static const char *const telling[] = {
	"gc_collect*",	  "_PyGC_Collect*",	    "take_gil*",
	"drop_gil*",	  "PyEval_RestoreThread",   "PyEval_AcquireThread",
	"_PyMutex_Lock*", "PyThread_acquire_lock*", NULL
};

/* What lies beneath the Python frames of any thread. */
static const char *const starters[] = { "+*", "__libc_start*", "start_thread", "*clone*", NULL };

enum part {
	LEAF,
	MIDDLE,
	ROOT
};

struct merge {
	struct tt_symbolizer *symbolizer;
	const struct tt_native_stack *native;
	struct tt_frame_role roles[TT_MAX_NATIVE_FRAMES]; /* of the native frames */
	bool has_python;
	size_t next; /* the first native frame that has not been dealt with */
	struct tt_merged *merged;
	size_t count;
	struct tt_named_frame frames[TT_MAX_NATIVE_FRAMES + TT_MAX_SAMPLED_PYTHON_FRAMES + 1];
};

static bool is_named(const struct tt_native_frame *frame, const char *const *patterns)
{
	while (*patterns)
		if (tt_pattern_match(*patterns++, frame->source->function, NULL))
			return true;
	return false;
}

static void add(struct merge *merge, struct tt_named_frame frame)
{
	merge->frames[merge->count++] = frame;
	merge->merged->roles |= frame.role ? TT_BIT(frame.role) : 0;
	if (frame.role == TT_ROLE_OP && !*merge->merged->op)
		merge->merged->op = frame.function;
}

static struct tt_named_frame name_native(const struct merge *merge, size_t index)
{
	struct tt_named_frame named = tt_name_native_frame(&merge->native->frames[index]);

	named.role = merge->roles[index].role;
	named.function = merge->roles[index].op ?: named.function;
	return named;
}

/* A function that has left by a jump is known by its name alone. */
static bool is_interpreters(const struct tt_native_frame *frame)
{
	static const char *const api[] = { "Py*", "_Py*", NULL };

	return frame->interpreter || (!frame->module && is_named(frame, api));
}

/* Whether the frame is the builtin that was called, such as a sort, and not one of its helpers. */
static bool is_builtin(const struct tt_native_frame *frame, const struct tt_native_frame *end)
{
	if (is_named(frame, glue))
		return false;
	while (++frame < end && is_interpreters(frame))
		if (!is_named(frame, glue))
			return false;
	return true;
}

static bool is_shown(const struct tt_native_frame *frame, const struct tt_native_frame *end,
		     enum part part)
{
	if (!is_interpreters(frame))
		return part != ROOT || frame->own || !is_named(frame, starters);
	return is_named(frame, telling) || (part == LEAF && is_builtin(frame, end));
}

/* Adds the native frames before @end, other than the interpreter's glue. */
static void add_native(struct merge *merge, size_t end, enum part part)
{
	const struct tt_native_frame *frames = merge->native->frames;

	for (; merge->next < end; merge->next++)
		if (merge->roles[merge->next].role ||
		    is_shown(&frames[merge->next], &frames[end], part))
			add(merge, name_native(merge, merge->next));
}

static bool holds(const struct tt_native_frame *frame, uint32_t entry)
{
	return entry && frame->stack_end != UINT64_MAX &&
	       (uint32_t)(entry - frame->stack_start) < frame->stack_end - frame->stack_start;
}

/*
 * Adds the native frames that a run has called. Returns whether they reach the interpreter. If the
 * run's place is not certain, then no native frame beyond it counts.
 */
static bool add_callees(struct merge *merge, uint32_t entry, enum part part, bool *placed)
{
	static const char *const loop[] = { "_PyEval_EvalFrameDefault*", NULL };
	const struct tt_native_stack *native = merge->native;
	size_t end = merge->next;

	while (end < native->count && !holds(&native->frames[end], entry))
		end++;
	*placed = end < native->count;
	if (!*placed)
		for (end = merge->next;
		     end < native->count && !is_named(&native->frames[end], loop);)
			end++;
	add_native(merge, end, part);
	while (merge->next < native->count &&
	       (!*placed || holds(&native->frames[merge->next], entry)))
		merge->next++;
	return end < native->count;
}

/* Returns false at a frame whose code is unknown. */
static bool add_python(struct merge *merge, const struct tt_python_frame *frames, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		struct tt_named_frame named;
		int found = tt_python_cache_name(&merge->symbolizer->python, &frames[i], &named);

		if (found < 0)
			return false;
		if (!found)
			continue;
		named.role = tt_find_python_role(merge->symbolizer->roles, named.file,
						 named.function, !merge->has_python);
		merge->has_python = true;
		add(merge, named);
	}
	return true;
}

/* It leaves the last place that a report has for a frame that says so. */
static void mark_cut(struct merge *merge)
{
	merge->count = TT_MIN(merge->count, (size_t)TT_MAX_STACK_DEPTH - 1);
	add(merge, (struct tt_named_frame){ .function = TT_CUT_FRAME, .file = "" });
	merge->merged->whole = false;
}

static void add_runs(struct merge *merge, const struct tt_python_sample *python, size_t count)
{
	bool reached = false, placed = false;

	for (size_t first = 0, last; first < count; first = last + 1) {
		for (last = first; last + 1 < count && !python->frames[last].entry;)
			last++;
		/* The sentinel beneath all frames is no run. */
		if (first == last && last + 1 == count && first && !python->frames[last].code)
			break;
		reached |= add_callees(
			merge, python->flags & TT_PYTHON_UNPLACED ? 0 : python->frames[last].entry,
			first ? MIDDLE : LEAF, &placed);
		if (!add_python(merge, &python->frames[first], last + 1 - first))
			return;
	}
	if (python->flags & TT_PYTHON_CUT)
		mark_cut(merge);
	if (python->flags & (TT_PYTHON_CUT | TT_PYTHON_SHORT))
		return;
	add_native(merge, merge->native->count, ROOT);
	merge->merged->whole = reached;
}

int tt_merge(struct tt_symbolizer *symbolizer, pid_t pid, const struct tt_snapshot *snapshot,
	     const struct tt_native_stack *native, const struct tt_python_sample *python,
	     struct tt_merged *merged)
{
	size_t count = python ? TT_MIN(python->count, TT_MAX_SAMPLED_PYTHON_FRAMES) : 0;
	struct merge merge;
	bool placed;

	merge.symbolizer = symbolizer;
	merge.native = native;
	merge.merged = merged;
	merge.next = merge.count = 0;
	merge.has_python = false;
	*merged = (struct tt_merged){ .op = "" };
	if (!symbolizer->roles &&
	    tt_frame_roles_create(symbolizer->python.catalog, symbolizer->ops, &symbolizer->roles))
		return -ENOMEM;
	tt_find_native_roles(symbolizer->roles, pid, snapshot, native, merge.roles);
	if (count && native->count && !merge.roles[0].role)
		merge.roles[0].role = tt_python_semaphore_role(pid, snapshot);
	if (python && python->flags & TT_PYTHON_TORN) {
		add_callees(&merge, 0, LEAF, &placed);
	} else if (count) {
		add_runs(&merge, python, count);
	} else {
		for (size_t i = 0; i < native->count; i++)
			add(&merge, name_native(&merge, i));
		merged->whole = native->whole;
	}
	if (merged->roles & TT_BIT(TT_ROLE_COMPILE))
		merged->op = "";
	if (merge.count > TT_MAX_STACK_DEPTH)
		mark_cut(&merge);
	return tt_symbolizer_note_warnings(symbolizer)
		       ?: tt_frame_table_intern(&symbolizer->frames, merge.frames, merge.count,
						&merged->stack);
}

int tt_merge_sample(struct tt_symbolizer *symbolizer, uint32_t process, pid_t pid,
		    const struct tt_snapshot *snapshot, const struct tt_python_sample *python,
		    struct tt_merged *merged)
{
	struct tt_native_stack native;

	tt_unwind(&symbolizer->unwinder, process, snapshot, &native);
	return tt_merge(symbolizer, pid, snapshot, &native, python, merged);
}
