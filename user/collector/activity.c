/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * cuptiFinalize() is never called. It is safe only at the exit of a driver call or on an idle
 * device, it races with any other thread that is inside CUPTI, and starting again after it has
 * crashed programs that use graphs. So letting go means: nothing enabled, and no subscriber.
 *
 * A profiler that comes later cannot subscribe, but nothing stops it from taking the buffers, and
 * CUPTI does not say so. So we ask for the records of the devices, and listen for that echo.
 */
#include "collector/activity.h"

#include "base/common.h"
#include "collector/launches.h"
#include "collector/probes.h"
#include "collector/records.h"

/* Silence proves something only of a CUPTI that is known to answer more than once. */
#define ECHOES_NEEDED 2

static const CUpti_ActivityKind kinds[] = {
	CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL,
	CUPTI_ACTIVITY_KIND_MEMCPY,
	CUPTI_ACTIVITY_KIND_MEMCPY2,
};

static CUpti_SubscriberHandle subscriber;
static unsigned int echoes, seen_at_call;
static bool echo_awaited;

static void disable(size_t count)
{
	while (count--)
		tt_cupti.ActivityDisable(kinds[count]);
}

static CUptiResult enable(void)
{
	CUptiResult result =
		tt_cupti.ActivityRegisterCallbacks(tt_records_lend, tt_records_receive);

	if (!result)
		tt_records_set_clock(true);
	for (size_t i = 0; !result && i < TT_ARRAY_SIZE(kinds); i++) {
		result = tt_cupti.ActivityEnable(kinds[i]);
		if (result)
			disable(i);
	}
	return result;
}

struct tt_attempt tt_activity_start(void)
{
	struct tt_attempt loaded = tt_cupti_load();
	CUptiResult result;

	if (loaded.state != TT_COLLECTOR_IDLE)
		return loaded;
	/* Subscribing is also how the clients of CUPTI exclude each other. */
	result = tt_cupti.Subscribe(&subscriber, tt_launches_note, NULL);
	if (result == CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED)
		return (struct tt_attempt){ TT_COLLECTOR_BUSY, result };
	if (!result && tt_records_have_other_units()) {
		tt_cupti.Unsubscribe(subscriber);
		return (struct tt_attempt){ .state = TT_COLLECTOR_OTHER_UNITS };
	}
	if (!result && (result = enable()))
		tt_cupti.Unsubscribe(subscriber);
	if (!result)
		tt_launches_start(subscriber);
	echo_awaited = false;
	return (struct tt_attempt){ result ? TT_COLLECTOR_REFUSED : TT_COLLECTOR_RUNNING, result };
}

static bool call_for_echo(void)
{
	seen_at_call = tt_records_devices_seen();
	if (!tt_cupti.ActivityEnableAndDump ||
	    tt_cupti.ActivityEnableAndDump(CUPTI_ACTIVITY_KIND_DEVICE))
		return false;
	tt_cupti.ActivityDisable(CUPTI_ACTIVITY_KIND_DEVICE);
	return true;
}

static bool has_echoed(void)
{
	return tt_records_devices_seen() != seen_at_call;
}

void tt_activity_flush(void)
{
	tt_records_set_clock(false);
	do {
		if (echoes < ECHOES_NEEDED && !echo_awaited)
			echo_awaited = call_for_echo();
		tt_records_flush(false);
		if (!echo_awaited || !has_echoed())
			break;
		echo_awaited = false;
	} while (++echoes < ECHOES_NEEDED);
}

static bool is_displaced(void)
{
	if (echoes < ECHOES_NEEDED || !call_for_echo())
		return false;
	tt_records_flush(true);
	return !has_echoed();
}

void tt_activity_stop(void)
{
	tt_records_set_clock(false);
	tt_records_flush(false);
	/* What is enabled is then the other profiler's. */
	if (is_displaced()) {
		tt_records_abandon();
		tt_report_state(TT_COLLECTOR_DISPLACED);
	} else {
		disable(TT_ARRAY_SIZE(kinds));
		tt_records_flush(true);
	}
	tt_launches_stop(subscriber);
	tt_cupti.Unsubscribe(subscriber);
	tt_report_state(TT_COLLECTOR_STOPPED);
}
