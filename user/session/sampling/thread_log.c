/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "session/sampling/thread_log.h"

#include <stdio.h>

static uint64_t total_of(const struct tt_times *times)
{
	return times->running + times->runnable + times->throttled + times->gil + times->blocked;
}

/* A reading from the thread may overtake an earlier one from a poll. */
static uint64_t take_growth(__u64 *known, uint64_t now)
{
	uint64_t growth = now > *known ? now - *known : 0;

	*known += growth;
	return growth;
}

static void take_times(struct tt_times *known, const struct tt_times *now,
		       uint64_t ns[TT_STATE_COUNT])
{
	ns[TT_STATE_RUNNING] = take_growth(&known->running, now->running);
	ns[TT_STATE_RUNNABLE] = take_growth(&known->runnable, now->runnable);
	ns[TT_STATE_THROTTLED] = take_growth(&known->throttled, now->throttled);
	ns[TT_STATE_GIL] = take_growth(&known->gil, now->gil);
	ns[TT_STATE_SYNC] = 0;
	ns[TT_STATE_BLOCKED] = take_growth(&known->blocked, now->blocked);
}

static enum tt_time_state largest(const uint64_t ns[TT_STATE_COUNT])
{
	enum tt_time_state found = 0;

	for (enum tt_time_state state = 0; state < TT_STATE_COUNT; state++)
		if (ns[state] > ns[found])
			found = state;
	return found;
}

static int put_sample(struct tt_thread_log *log, const struct tt_log_entry *entry,
		      const struct tt_place *place, struct tt_sample_item item)
{
	log->sampled_until = item.time = TT_MAX(item.time, log->sampled_until);
	item.ns = TT_MIN(item.ns, item.time);
	item.since = TT_MIN(item.since, item.time);
	item.process = entry->process;
	item.tid = entry->record->thread;
	item.stack = place->stack;
	item.flags |= place->flags;
	item.turn = place->turn;
	return tt_sink_put(entry->sink, TT_ITEM_SAMPLE, &item, *place->op ? place->op : NULL);
}

/* The chance that an absence had of getting a stack, as it began or from a poll. */
static double chance_of(const struct tt_absence *absence, uint64_t sighting_ns)
{
	double copied = (double)absence->chance / TT_CERTAIN;
	double sighted =
		((double)total_of(&absence->times) - TT_SIGHTING_AGE) / (double)sighting_ns;

	if (absence->flags & TT_ABSENCE_FOUND || sighted >= 1 || !absence->chance)
		return 1;
	return sighted > 0 ? 1 - (1 - copied) * (1 - sighted) : copied;
}

static void count_sleep(struct tt_thread_log *log, uint64_t ns)
{
	if (!log->slice_has_sleep)
		log->sleep_ns = log->sync_ns = 0;
	log->slice_has_sleep = true;
	log->sleep_ns += ns;
	log->sync_ns += log->place.in_sync ? ns : 0;
}

/* A sleep comes first, and then the wait for a CPU that follows it. */
static int put_stretch(struct tt_thread_log *log, const struct tt_log_entry *entry, double chance)
{
	static const enum tt_time_state order[] = { TT_STATE_BLOCKED, TT_STATE_GIL,
						    TT_STATE_THROTTLED, TT_STATE_RUNNABLE };
	const struct tt_absence *absence = &tt_reading_of(entry->record)->absence;
	uint64_t told = total_of(&log->told), ns[TT_STATE_COUNT];
	bool is_first = !told;
	int result = 0;

	take_times(&log->told, &absence->times, ns);
	for (size_t i = 0; !result && i < TT_ARRAY_SIZE(order); i++) {
		enum tt_time_state state = order[i];
		struct tt_sample_item item = {
			.time = TT_MIN(log->since + told + ns[state], entry->record->time),
			.ns = (uint64_t)((double)ns[state] / chance),
			.state = state,
			.samples = (told + ns[state]) / entry->odds.absence_ns -
				   told / entry->odds.absence_ns,
		};

		told += ns[state];
		if (!ns[state])
			continue;
		/* One that was drawn by lot is one sample, however long it was. */
		if (chance < 1 || (is_first && !item.samples))
			item.samples = state == largest(ns);
		if (state == TT_STATE_BLOCKED) {
			count_sleep(log, item.ns);
			item.state = log->place.in_sync ? TT_STATE_SYNC : TT_STATE_BLOCKED;
			item.holder = entry->holder;
		}
		if (state == TT_STATE_BLOCKED || state == TT_STATE_GIL) {
			item.since = log->since;
			item.flags = (absence->flags & TT_ABSENCE_TIMED ? TT_SAMPLE_TIMED : 0) |
				     (absence->flags & TT_ABSENCE_FUTEX ? TT_SAMPLE_FUTEX : 0) |
				     (absence->flags & TT_ABSENCE_SHARED ? TT_SAMPLE_SHARED : 0);
		}
		result = put_sample(log, entry, &log->place, item);
	}
	return result;
}

/* Until an absence is over, or has grown too long to be missed, its weight is not known. */
static int follow_absence(struct tt_thread_log *log, const struct tt_log_entry *entry)
{
	const struct tt_reading *reading = tt_reading_of(entry->record);
	const struct tt_absence *absence = &reading->absence;
	double chance = chance_of(absence, entry->odds.sighting_ns);
	bool is_over = absence->flags & TT_ABSENCE_OVER || reading->occasion == TT_AT_END;

	if (!log->is_absent || absence->number != log->absence)
		return 0;
	/* The time between polls may have grown since its first stretch. */
	if (total_of(&log->told))
		chance = 1;
	log->is_absent = !is_over;
	return is_over || chance >= 1 ? put_stretch(log, entry, chance) : 0;
}

static void begin_absence(struct tt_thread_log *log, const struct tt_log_entry *entry,
			  uint64_t number, uint64_t since)
{
	if (log->is_absent && log->absence == number)
		return;
	log->is_absent = true;
	log->absence = number;
	log->since = since;
	log->place = *entry->place;
	log->told = (struct tt_times){ 0 };
}

/* The kernel's times are by the scheduler's clock, which drifts from that of the trace. */
static void fit(uint64_t ns[TT_STATE_COUNT], uint64_t span)
{
	uint64_t sum = 0;

	for (int state = 0; state < TT_STATE_COUNT; state++)
		sum += ns[state];
	if (sum < span)
		ns[sum ? largest(ns) : TT_STATE_RUNNABLE] += span - sum;
	while (sum > span) {
		uint64_t *most = &ns[largest(ns)], cut = TT_MIN(*most, sum - span);

		*most -= cut;
		sum -= cut;
	}
}

static int put_slice(struct tt_thread_log *log, const struct tt_log_entry *entry)
{
	const struct tt_reading *reading = tt_reading_of(entry->record);
	struct tt_thread_time_item item = { .start = log->sliced_until ?: reading->began,
					    .process = entry->process,
					    .tid = entry->record->thread };
	char name[sizeof(reading->name) + 1];

	item.end = TT_MAX(entry->record->time, item.start);
	if (item.end == item.start && reading->occasion == TT_AT_POLL)
		return 0;
	take_times(&log->sliced, &reading->times, item.ns);
	fit(item.ns, item.end - item.start);
	if (log->sync_ns) {
		item.ns[TT_STATE_SYNC] = (uint64_t)((double)log->sync_ns / (double)log->sleep_ns *
						    (double)item.ns[TT_STATE_BLOCKED]);
		item.ns[TT_STATE_BLOCKED] -= item.ns[TT_STATE_SYNC];
	}
	item.flags = (reading->occasion == TT_AT_EXIT ? TT_THREAD_EXITED : 0) |
		     (reading->flags & TT_READING_FORKED ? TT_THREAD_FORKED : 0) |
		     (reading->flags & TT_READING_INFERRED ? TT_THREAD_INFERRED : 0);
	log->sliced_until = item.end;
	log->slice_has_sleep = false;
	snprintf(name, sizeof(name), "%.*s", (int)sizeof(reading->name), reading->name);
	return tt_sink_put(entry->sink, TT_ITEM_THREAD_TIME, &item, name);
}

int tt_thread_log_put(struct tt_thread_log *log, const struct tt_log_entry *entry)
{
	const struct tt_reading *reading = tt_reading_of(entry->record);
	uint64_t time = entry->record->time;
	int result;

	if (reading->occasion != TT_AT_TICK && reading->occasion != TT_AT_SWITCH) {
		if (entry->place)
			begin_absence(log, entry, reading->absence.number,
				      time - TT_MIN(total_of(&reading->absence.times),
						    time - reading->began));
		return follow_absence(log, entry) ?: put_slice(log, entry);
	}
	result = follow_absence(log, entry);
	if (result || !entry->place)
		return result;
	if (reading->occasion == TT_AT_SWITCH) {
		begin_absence(log, entry, reading->switches, time);
		return 0;
	}
	return put_sample(log, entry, entry->place,
			  (struct tt_sample_item){
				  .time = time,
				  .ns = (uint64_t)((double)entry->tick_ns / entry->odds.duty),
				  .state = TT_STATE_RUNNING,
				  .samples = 1 });
}
