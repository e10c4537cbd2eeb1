/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Writes a trace stream by hand, about the functions of the packs in stream.c. */
#pragma once

#include <criterion/criterion.h>

#include "analysis/analysis.h"

#define UNREADABLE UINT64_C(0xdeadbeefdeadbeef)
#define PAGE UINT64_C(4096)
#define PID_OF(process) (100 + (process))
#define EMULATED_NS 1000 /* a hit of an entry */
#define STEPPED_NS 5000	 /* of any other site */
#define COOL_AFTER_NS 1000
#define COLD_AFTER_NS 100000

/* Frames, from the outermost in. */
enum {
	OUTER = 0x7000,
	MIDDLE = 0x6000,
	INNER = 0x5000,
};

/* Each record is stamped with these, and then the time moves on by one. */
extern struct stream {
	uint64_t time;
	uint32_t process, thread, losses;
	uint32_t cool_ns, cold_ns; /* for the next capture */
	struct tt_analysis *analysis;
	struct tt_sink sink;
} stream;

struct hit {
	const char *symbol;
	uint32_t flags;
	uint64_t frame;
	uint64_t arguments[3];
	uint64_t result;
	const char *name;   /* the attachment */
	size_t attached;    /* its length, if it is no string */
	const char *shared; /* another function whose exit this site is, too */
	bool unfollowed;
};

/* A new analysis with process 1, all probed; stream_open() also begins a capture at time 1000. */
void stream_prepare(void);
void stream_open(void);
void stream_open_with(const char *extra_pack);
void stream_close(void);

#define try_put(type, data, text) tt_sink_put(&stream.sink, type, (data), text)
#define must_put(type, data, text) cr_assert_eq(try_put(type, data, text), 0)

uint32_t spec_of(const char *symbol);
void add_process(uint32_t process, bool probed);
void set_status(const char *symbol, enum tt_probe_status how, const char *reason);
void note_coverage(enum tt_field field, enum tt_status status, const char *reason);
void blind(uint64_t start, uint64_t end, enum tt_field field);
void hide(uint32_t pack, const char *pattern);
void begin_capture(void);
void end_capture(void);
void load_code(void);
void exec_process(void);
void end_process(void);

void play(const struct hit *hit);

#define hit(...) play(&(struct hit){ __VA_ARGS__ })
#define enter(symbol, frame, ...) hit(symbol, TT_HOOK_ENTRY, frame, .arguments = { __VA_ARGS__ })
#define leave(symbol, frame, value) hit(symbol, TT_HOOK_EXIT, frame, .result = (value))
#define enter_op(text, frame) hit("run", TT_HOOK_ENTRY, frame, .name = (text))
#define leave_op(frame) leave("run", frame, 0)
#define catch_at(frame) enter("catch", frame, 0)

/* An entry and its exit, at the frame INNER. */
void call(const char *symbol, uint64_t first, uint64_t second, uint64_t result);

#define allocate(id, bytes) call("alloc", bytes, 0, id)
#define release(id) call("free", id, 0, 0)

/* Ends the capture if one is open. Valid until the next call. */
const struct tt_report *finish(void);

const struct tt_op_row *op_row(const struct tt_report *report, const char *name);

struct figures {
	uint64_t allocs, frees, live, bytes, pre_window, twice, nameless_allocs, nameless_frees;
	uint64_t unproven, replaced, failed;
};

/* Finishes, and checks every figure of one tier: those left out must be 0. */
void check_figures(enum tt_tier tier, const struct figures *expected, const char *where);

#define TEXT_OF(line) #line
#define WHERE(line) __FILE__ ":" TEXT_OF(line)
#define expect_requests(...) \
	check_figures(TT_TIER_REQUEST, &(struct figures){ __VA_ARGS__ }, WHERE(__LINE__))
#define expect_segments(...) \
	check_figures(TT_TIER_SEGMENT, &(struct figures){ __VA_ARGS__ }, WHERE(__LINE__))

/* splitmix64: a seed gives the same numbers everywhere. */
void seed_random(uint64_t seed);
uint64_t random_bits(void);
uint64_t random_below(uint64_t limit);
