/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "session/stacks/keys.h"

#include "base/clock.h"
#include "base/hash.h"
#include "capture/code_facts.h"

/* More than the probes keep, so that a key is gone there before it is here. */
#define MAX_EXPLAINED (TT_KNOWN_KEYS * 3 / 2)
#define MAX_STACKS (1 << 16)
#define WORD sizeof(uint64_t)
#define SCANS_BETWEEN_LOOKS 8
#define EPOCH_CHECK_INTERVAL TT_MILLISECOND

/* A native frame under Python that is not the user's matters only as the allocator's caller. */
#define BRIEF_FOREIGN_FRAMES 4

/* Frames stay raw until a hit has both kinds, and it is known how many of them it may take. */
struct explained {
	uint32_t count;
	bool to_python;
	uint8_t uses;	      /* up to two */
	uint32_t brief_stack; /* of Python frames, once it has been made */
	uint64_t epoch;
	uint64_t identity; /* of the frames, which stale words may have given several keys */
	uint64_t words[];  /* addresses, or struct tt_python_frame */
};

struct known_stack {
	uint32_t stack;
	uint64_t brief_at; /* when it was made, if it is a brief one; else 0 */
};

static const struct tt_named_frame gap = { .function = TT_GAP_FRAME, .file = "" };

static void mark_code(struct tt_stack_keys *keys, const struct tt_regions *regions)
{
	struct tt_code_facts *facts = tt_capture_code_facts(keys->capture);

	tt_vector_each(region, &regions->files)
		keys->code_bits += tt_code_facts_mark(facts, region->start, region->end);
	tt_vector_each(region, &regions->others)
		keys->code_bits += tt_code_facts_mark(facts, region->start, region->end);
}

void tt_stack_keys_note_code(struct tt_stack_keys *keys, uint32_t process)
{
	const struct tt_regions *regions = tt_map_find(&keys->unwinder->processes, process);
	struct tt_code_facts *facts = tt_capture_code_facts(keys->capture);
	uint64_t last_seen = 0;

	if (!facts || !regions)
		return;
	/* The probes miss an unloading while they are out. */
	tt_vector_each(region, &regions->gone)
		last_seen = TT_MAX(last_seen, region->last_seen);
	tt_capture_renew_epoch(keys->capture, process, last_seen);
	mark_code(keys, regions);
	facts->marked_at[process % TT_MAX_PROCESSES] = regions->seen_at;
	if (keys->code_bits < 2 * keys->live_code_bits + TT_CODE_BITS / 16)
		return;
	/* Most of it is of processes that are gone, and makes data pass for code. */
	memset(facts->code, 0, sizeof(facts->code));
	keys->code_bits = 0;
	tt_map_each(const struct tt_regions, live, &keys->unwinder->processes)
		mark_code(keys, live);
	keys->live_code_bits = keys->code_bits;
}

/* Also after unwinding, which reads the mappings by itself where it meets unknown code. */
static void refresh(struct tt_stack_keys *keys, uint32_t process, uint64_t time)
{
	const struct tt_regions *regions = tt_unwinder_refresh(keys->unwinder, process, time);
	const struct tt_code_facts *facts = tt_capture_code_facts(keys->capture);

	if (regions && regions->seen_at != facts->marked_at[process % TT_MAX_PROCESSES])
		tt_stack_keys_note_code(keys, process);
}

/* A system call for each new stack would be a tenth of its cost. */
static bool epoch_lasts(struct tt_stack_keys *keys, uint32_t process, uint64_t epoch)
{
	uint64_t regions_at =
		tt_capture_code_facts(keys->capture)->marked_at[process % TT_MAX_PROCESSES];
	uint64_t salt = tt_epoch_salt(process, epoch), now = tt_now();

	if (keys->epoch.salt != salt || keys->epoch.regions_at != regions_at ||
	    now - keys->epoch.time > EPOCH_CHECK_INTERVAL)
		keys->epoch = (typeof(keys->epoch)){
			salt, regions_at, now, tt_capture_epoch_lasts(keys->capture, process, epoch)
		};
	return keys->epoch.lasts;
}

/* Where an address of @epoch is to be looked up. */
static struct tt_snapshot moment_of(struct tt_stack_keys *keys, const struct tt_record *record,
				    uint64_t epoch)
{
	struct tt_snapshot snapshot = { .time = record->time, .mapped.from = epoch };

	refresh(keys, record->process, epoch);
	if (!epoch_lasts(keys, record->process, epoch))
		snapshot.mapped.until = record->time;
	return snapshot;
}

static int remember(struct tt_stack_keys *keys, uint64_t key, const struct explained *head,
		    const void *words, size_t size)
{
	struct explained *kept = tt_map_find(&keys->explained, key);

	if (!kept && tt_map_count(&keys->explained) == MAX_EXPLAINED)
		kept = tt_map_oldest(&keys->explained);
	/* One that the probes never found again has long been pushed out of their table. */
	if (kept && tt_map_key(kept) != key && kept->uses > 1)
		tt_capture_forget_key(keys->capture, tt_map_key(kept));
	if (kept)
		tt_map_remove(&keys->explained, kept);
	kept = tt_map_obtain(&keys->explained, key, sizeof(*head) + size);
	if (!kept)
		return -ENOMEM;
	*kept = *head;
	memcpy(kept->words, words, size);
	return 0;
}

static int explain_python(struct tt_stack_keys *keys, const struct tt_record *record)
{
	struct explained head = { .count = record->attached / sizeof(struct tt_python_frame) };

	return remember(keys, record->frame, &head, record->values, record->attached);
}

/* Unwinds on from the last of the @count @addresses. Returns how many there are then. */
static size_t unwind_scanned(struct tt_stack_keys *keys, const struct tt_record *record,
			     uint64_t addresses[TT_MAX_CALLS], size_t count)
{
	const __u64 *values = record->values, *words = values + TT_CALLS_VALUES;
	struct tt_snapshot snapshot = moment_of(keys, record, values[TT_CALLS_EPOCH]);
	uint64_t salt = tt_epoch_salt(record->process, values[TT_CALLS_EPOCH]);
	uint64_t stack[TT_MAX_SCANNED_BYTES / WORD];
	struct tt_native_stack native;

	snapshot.size = values[TT_CALLS_SCANNED_BYTES];
	memset(stack, 0, snapshot.size);
	for (size_t i = count; i < record->attached / WORD; i++)
		stack[words[i] >> TT_ADDRESS_BITS] = words[i] % (UINT64_C(1) << TT_ADDRESS_BITS);
	snapshot.bytes = stack;
	snapshot.in_call = --count;
	snapshot.instruction = addresses[count] + snapshot.in_call;
	snapshot.start = snapshot.stack_pointer = values[TT_CALLS_STACK_POINTER];
	snapshot.frame_pointer = values[TT_CALLS_FRAME_POINTER];
	/* The probe will stop there too, and the frames beyond are the most varied. */
	if (values[TT_CALLS_TO_PYTHON])
		snapshot.runtime_calls = TT_MAX_RUNTIME_CALLS - values[TT_CALLS_OF_RUNTIMES];
	tt_unwind(keys->unwinder, record->process, &snapshot, &native);
	for (size_t i = 0; i < native.count && count < TT_MAX_CALLS; i++) {
		const struct tt_native_frame *frame = &native.frames[i];
		bool untried = native.enough && frame->stack_end == UINT64_MAX;

		/* A function that was inlined, or has left by a jump, has no frame of its own. */
		if (!frame->address ||
		    (i && frame[-1].address && frame[-1].stack_start == frame->stack_start))
			continue;
		addresses[count++] = frame->address;
		if (frame->rule)
			tt_code_facts_teach(tt_capture_code_facts(keys->capture), salt,
					    frame->address, untried ? NULL : frame->rule,
					    frame->runtime);
		if (frame->stack_end == frame->stack_start)
			break;
	}
	refresh(keys, record->process, values[TT_CALLS_NEW_CODE]);
	return count;
}

/*
 * Until its rule is taught, each hit beneath a frame is scanned, and so adds to the backlog that
 * keeps the rule from being taught. The newest scan most likely has the frames that cost the most.
 */
static void teach_ahead(struct tt_stack_keys *keys)
{
	const struct tt_record *newest;
	uint64_t addresses[TT_MAX_CALLS];

	if (++keys->scans % SCANS_BETWEEN_LOOKS ||
	    !(newest = tt_capture_newest_scan(keys->capture)))
		return;
	memcpy(addresses, newest->values + TT_CALLS_VALUES, newest->values[TT_CALLS_COUNT] * WORD);
	unwind_scanned(keys, newest, addresses, newest->values[TT_CALLS_COUNT]);
}

static int explain_native(struct tt_stack_keys *keys, const struct tt_record *record)
{
	struct explained head = { .count = record->values[TT_CALLS_COUNT],
				  .to_python = record->values[TT_CALLS_TO_PYTHON],
				  .epoch = record->values[TT_CALLS_EPOCH] };
	uint64_t addresses[TT_MAX_CALLS];

	memcpy(addresses, record->values + TT_CALLS_VALUES, head.count * WORD);
	if (record->values[TT_CALLS_STACK_POINTER]) {
		head.count = unwind_scanned(keys, record, addresses, head.count);
		teach_ahead(keys);
	}
	head.identity = tt_mix(tt_epoch_salt(record->process, head.epoch), head.to_python);
	for (size_t i = 0; i < head.count; i++)
		head.identity = tt_mix(head.identity, addresses[i]);
	return remember(keys, record->frame, &head, addresses, head.count * WORD);
}

int tt_stack_keys_explain(struct tt_stack_keys *keys, const struct tt_record *record)
{
	return record->kind == TT_RECORD_PYTHON_KEY ? explain_python(keys, record)
						    : explain_native(keys, record);
}

/*
 * Under Python frames, the interpreter's own are left out, but for the one that has called the
 * allocator: it tells Python's objects from a library's blocks. An extension may lie beyond them.
 */
static size_t name_frames(const struct tt_native_stack *native, bool has_python, bool to_python,
			  struct tt_named_frame *named)
{
	bool in_allocator = true, interprets = false;
	size_t count = 0, runtime_calls = 0;

	for (size_t i = 0; i < native->count && (to_python || !interprets); i++) {
		const struct tt_native_frame *frame = &native->frames[i];

		/* The probe stops there, once it has learnt the rules. */
		if (to_python && runtime_calls == TT_MAX_RUNTIME_CALLS &&
		    frame->address != frame[-1].address)
			break;
		runtime_calls += frame->runtime && (!i || frame->address != frame[-1].address);
		interprets = i && has_python && frame->interpreter;
		if (in_allocator || !interprets)
			named[count++] = tt_name_native_frame(frame);
		if (interprets || (frame->module && frame->module != native->frames->module))
			in_allocator = false;
	}
	if (has_python && count && !interprets)
		named[count++] = gap;
	return count;
}

static size_t frames_used(const struct tt_stack_keys *keys)
{
	return keys->python->frames->frames.by_number.count;
}

static bool has_own_frame(const struct tt_native_stack *native)
{
	for (size_t i = 0; i < native->count; i++)
		if (native->frames[i].own)
			return true;
	return false;
}

static bool may_have_own_frame(const struct tt_stack_keys *keys, uint32_t process,
			       const struct tt_snapshot *moment, const uint64_t *addresses,
			       size_t count)
{
	const struct tt_regions *regions = tt_map_find(&keys->unwinder->processes, process);

	for (size_t i = 0; regions && i < count; i++) {
		const struct tt_region *region =
			tt_region_at(regions, addresses[i], moment->time, moment->mapped);

		if (!region || region->own)
			return true;
	}
	return false;
}

/* Puts its frames on top of *@stack, which holds the Python ones. */
static int intern_native(struct tt_stack_keys *keys, const struct tt_record *hit,
			 const struct explained *calls, bool brief, uint32_t *stack)
{
	size_t few =
		frames_used(keys) < TT_MAX_TABLE_FRAMES / 2 ? TT_SHORT_STACK : TT_SHORTEST_STACK;
	struct tt_snapshot moment = moment_of(keys, hit, calls->epoch);
	struct tt_named_frame named[TT_MAX_NATIVE_FRAMES + 1];
	size_t count = brief ? TT_MIN(calls->count, few) : calls->count;
	struct tt_native_stack native;

	if (brief && *stack &&
	    !may_have_own_frame(keys, hit->process, &moment, calls->words, count))
		count = TT_MIN(count, (size_t)BRIEF_FOREIGN_FRAMES);
	tt_name_addresses(keys->unwinder, hit->process, &moment, calls->words, count, &native);
	if (brief && *stack && !has_own_frame(&native))
		native.count = TT_MIN(native.count, (size_t)BRIEF_FOREIGN_FRAMES);
	/* The probed function alone is no site. */
	if (!*stack && native.count &&
	    native.frames->address == native.frames[native.count - 1].address)
		return 0;
	return tt_frame_table_intern(keys->python->frames, named,
				     name_frames(&native, *stack, calls->to_python, named), stack);
}

/* Keeps those that may be the site: the innermost, and the innermost of each kind of owner. */
static int intern_python_briefly(struct tt_stack_keys *keys, const struct tt_python_frame *frames,
				 size_t count, uint32_t *stack)
{
	struct tt_named_frame named[TT_MAX_PYTHON_FRAMES];
	size_t kept = 0;
	int flags = 0;

	for (size_t i = 0; i < count && !(flags & TT_FRAME_OWN); i++) {
		int found = tt_python_cache_flags(keys->python, &frames[i]);

		if (found < 0)
			return 0;
		if (found & ~flags)
			tt_python_cache_name(keys->python, &frames[i], &named[kept++]);
		else if (found && named[kept - 1].flags)
			named[kept++] = gap;
		flags |= found;
	}
	return tt_frame_table_intern(keys->python->frames, named, kept, stack);
}

static int intern_both(struct tt_stack_keys *keys, const struct tt_record *hit,
		       struct explained *python, const struct explained *native, bool brief,
		       uint32_t *stack)
{
	uint32_t outer = 0;
	int result = 0;

	if (python && brief) {
		if (!python->brief_stack)
			result = intern_python_briefly(keys, (const void *)python->words,
						       python->count, &python->brief_stack);
		outer = python->brief_stack;
	} else if (python) {
		result = tt_python_cache_intern(keys->python, (const void *)python->words,
						python->count, &outer);
	}
	*stack = outer;
	if (!result && native && (outer || !python))
		result = intern_native(keys, hit, native, brief, stack);
	*stack = *stack ?: outer;
	return result;
}

/* The copy of a code object may have found no room in the ring, or have been dropped since. */
static bool lacks_code(const struct tt_stack_keys *keys, const struct explained *python)
{
	const struct tt_python_frame *frames = (const void *)python->words;

	for (size_t i = 0; i < python->count; i++)
		if (tt_python_cache_flags(keys->python, &frames[i]) < 0)
			return true;
	return false;
}

/* NULL for the key 0, and for one that has been forgotten and must be explained again. */
static struct explained *use(struct tt_stack_keys *keys, uint64_t key)
{
	struct explained *explained = key ? tt_map_find(&keys->explained, key) : NULL;

	if (explained) {
		tt_map_renew(&keys->explained, explained);
		explained->uses += explained->uses < 2;
	} else if (key) {
		tt_capture_forget_key(keys->capture, key);
	}
	return explained;
}

/*
 * The import of one large package has more stacks than the table has room for, and nearly all occur
 * in one burst. So past a quarter of the table, a stack is brief until it comes again a while
 * later.
 */
int tt_stack_keys_find(struct tt_stack_keys *keys, const struct tt_record *hit, uint32_t *stack)
{
	const __u64 *key = hit->values + hit->count - TT_KEYS;
	struct explained *python = use(keys, key[TT_PYTHON_KEY]);
	const struct explained *native = use(keys, key[TT_NATIVE_KEY]);
	uint64_t both = tt_mix(tt_mix(0, key[TT_PYTHON_KEY]), native ? native->identity : 0);
	struct known_stack *known = tt_map_find(&keys->stacks, both);
	bool brief = !known && frames_used(keys) >= TT_MAX_TABLE_FRAMES / 4;
	int result;

	*stack = known ? known->stack : 0;
	if (known)
		tt_map_renew(&keys->stacks, known);
	if (key[TT_PYTHON_KEY] && !python)
		return 0;
	if (known && (!known->brief_at || hit->time < known->brief_at + TT_SECOND ||
		      frames_used(keys) >= TT_MAX_TABLE_FRAMES / 4 * 3))
		return 0;
	result = intern_both(keys, hit, python, native, brief, stack);
	if (result)
		return result;
	if (python && !*stack && lacks_code(keys, python)) {
		tt_capture_forget_key(keys->capture, key[TT_PYTHON_KEY]);
		return 0;
	}
	if (!known && tt_map_count(&keys->stacks) == MAX_STACKS)
		tt_map_remove(&keys->stacks, tt_map_oldest(&keys->stacks));
	known = tt_map_obtain(&keys->stacks, both, sizeof(*known));
	if (!known)
		return -ENOMEM;
	*known = (struct known_stack){ *stack, brief ? hit->time : 0 };
	return 0;
}

void tt_stack_keys_clear(struct tt_stack_keys *keys)
{
	tt_map_clear(&keys->explained);
	tt_map_clear(&keys->stacks);
}
