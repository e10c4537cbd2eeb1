/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "symbols/generated.h"

#include <zlib.h>

#include "base/confinement.h"
#include "base/sandbox.h"
#include "binary/unwind/code.h"
#include "target/memory/peek.h"

/* The code is sent from an eighth of this before the address. The larger one is a second try. */
#define SMALL_WINDOW (32 << 10)
#define LARGE_WINDOW (512 << 10)

#define MAX_ANSWERS 16384
#define MAX_SPAN 4096
#define CHECKED_AHEAD 64 /* bytes past an answer's own */
#define ADDRESS_BITS 48
#define TIME_BURST (10 * TT_SECOND)
#define TIME_PARTS 100

/* The code follows it, and then the address. */
struct window {
	uint64_t start, size, of_call;
};

struct remembered {
	struct tt_generated_answer answer;
	uint64_t checksum; /* other code may take its place */
};

static bool read_all(void *bytes, size_t size)
{
	ssize_t count = 1;

	for (size_t done = 0; done < size && count > 0; done += count)
		count = read(TT_CONFINED_CHANNEL, (char *)bytes + done, size - done);
	return count > 0;
}

/* Runs in the sandbox. */
static int decode(const void *context, int file, tt_answer *unused, struct tt_error *error)
{
	tt_autofree uint8_t *bytes = malloc(LARGE_WINDOW);
	struct window window;
	uint64_t address;

	(void)context;
	(void)file;
	(void)unused;
	(void)error;
	while (bytes && read_all(&window, sizeof(window)) && read_all(bytes, window.size) &&
	       read_all(&address, sizeof(address))) {
		struct tt_machine_code code = { { bytes, window.size }, window.start };
		struct tt_generated_answer answer = { 0 };

		address += window.of_call;
		answer.ends_call = window.of_call && tt_follows_call(code, address);
		answer.rule = tt_rule_from_code(code, address, window.of_call, &answer.end);
		if (write(TT_CONFINED_CHANNEL, &answer, sizeof(answer)) != sizeof(answer))
			break;
	}
	return -EIO;
}

static bool ask(struct tt_generated *generated, const struct tt_generated_question *question,
		size_t size, struct tt_generated_answer *answer)
{
	struct tt_sandbox_job job = {
		.work = decode,
		.file = -1,
		.limits = { .cpu_seconds = 60, .wall_ns = TT_SECOND, .memory = 64 << 20 }
	};
	struct window window = { .start = question->address -
					  TT_MIN(question->address - question->start, size / 8),
				 .of_call = question->of_call };
	tt_autofree void *bytes = malloc(size);
	uint64_t start = tt_now();
	int result = -EAGAIN;

	if (!bytes || !tt_ration_allows(&generated->ration, TIME_BURST, TIME_PARTS))
		return false;
	window.size = tt_peek_once(question->pid, window.start, bytes,
				   TT_MIN(size, question->end - window.start));
	if (window.start + window.size <= question->address)
		return false;
	/* The decoder dies of age, or with the thread that started it. */
	for (int tries = 0; result && tries < 2; tries++) {
		result = (generated->decoder ? 0 : tt_sandbox_open(&job, &generated->decoder))
			?: tt_sandbox_tell(generated->decoder, &window, sizeof(window))
			?: tt_sandbox_tell(generated->decoder, bytes, window.size)
			?: tt_sandbox_ask(generated->decoder, question->address, answer, sizeof(*answer));
		if (result)
			tt_sandbox_close(&generated->decoder);
	}
	tt_ration_charge(&generated->ration, tt_now() - start, TIME_PARTS);
	return !result;
}

/* Processes share one table. Should two get the same key, the checksum tells their code apart. */
static uint64_t key_of(const struct tt_generated_question *question)
{
	return question->address ^ (uint64_t)(question->pid & INT16_MAX) << ADDRESS_BITS;
}

/* 0 if the process is gone. */
static uint64_t checksum_of(const struct tt_generated_question *question,
			    const struct tt_answer_span *span)
{
	tt_cleanup(tt_peek_close) struct tt_peek peek = tt_peek_open(question->pid);
	uint8_t bytes[MAX_SPAN + CHECKED_AHEAD];
	size_t size = tt_peek_resident(&peek, question->address - (key_of(question) - span->start),
				       bytes, span->end - span->start + CHECKED_AHEAD);

	return size ? crc32(0, bytes, size) + 1 : 0;
}

struct tt_generated_answer tt_generated_look_up(struct tt_generated *generated,
						const struct tt_generated_question *question)
{
	tt_spans *answers = &generated->answers[question->of_call];
	uint64_t key = key_of(question), length;
	const struct tt_answer_span *span = tt_spans_find(answers, key);
	struct tt_generated_answer answer;

	if (span) {
		const struct remembered *known = span->answer;
		uint64_t checksum = checksum_of(question, span);

		if (!checksum || checksum == known->checksum)
			return known->answer;
		tt_spans_remove(answers, span);
	}
	if (!ask(generated, question, SMALL_WINDOW, &answer) ||
	    (!answer.rule.origin && !ask(generated, question, LARGE_WINDOW, &answer)))
		return (struct tt_generated_answer){ 0 };
	if (answers->count == MAX_ANSWERS)
		tt_spans_clear(answers);
	length = question->of_call ? 1 : TT_MIN(answer.end - question->address, MAX_SPAN);
	span = tt_spans_add(answers, key, key, key + length, sizeof(struct remembered));
	if (span)
		*(struct remembered *)span->answer =
			(struct remembered){ answer, checksum_of(question, span) };
	return answer;
}

void tt_generated_clear(struct tt_generated *generated)
{
	tt_sandbox_close(&generated->decoder);
	for (size_t i = 0; i < TT_ARRAY_SIZE(generated->answers); i++)
		tt_spans_clear(&generated->answers[i]);
}
