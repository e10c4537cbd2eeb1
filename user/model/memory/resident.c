/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "model/memory/resident.h"

#include "base/clock.h"
#include "model/schema_macros.h"

const char *const tt_resident_kind_names[] = {
	"heap", "anonymous", "code", "file", "shared", "stack", "device", NULL,
};

#define LONGEST_TIME 1e18

void tt_outlooks_project(struct tt_outlook *first, size_t count, size_t stride)
{
	for (size_t i = 0; i < count; i++) {
		struct tt_outlook *outlook = (void *)((char *)first + i * stride);
		double rate = 0, ns;

		if (!outlook->has_headroom || outlook->bytes_per_second <= 0)
			continue;
		for (size_t j = 0; j < count; j++) {
			const struct tt_outlook *other = (void *)((char *)first + j * stride);

			if (i == j || (other->cgroup == outlook->cgroup && !other->exited))
				rate += other->bytes_per_second;
		}
		ns = (double)outlook->headroom_bytes / rate * TT_SECOND;
		outlook->until_limit_ns = (uint64_t)TT_MIN(ns, LONGEST_TIME) ?: 1;
	}
}

/* clang-format off */
#define KIND ONE_OF(kind, .names = tt_resident_kind_names)
#define IF_ANY(member) IF(member), .flags = TT_OR_ZERO

#define ROW struct tt_resident_row
SHARED_FIELDS(resident,
	PID,
	{ "kind", "What the memory is.", KIND },
	FIELD(name, "The file, or what else is known of it."),
	FIELD(deleted, "Present if the file has been removed.", IF(deleted)),
	BYTES(start_bytes, "Resident at the start."),
	BYTES(end_bytes, "Resident at the end."),
	BYTES(unique_bytes, "Its part of `resident_total.end_bytes`. A shared page counts in the "
	      "first row that has it."),
	BYTES(copied_bytes, "The part of a file's `end_bytes` that the process has written to, "
	      "and holds its own copy of. Absent if 0.", IF_ANY(copied_bytes)),
	BYTES(swap_bytes, "Swapped out at the end."),
	BYTES(hugetlb_bytes, "In hugetlb pages at the end, which are no part of the RSS or of "
	      "`end_bytes`. Absent if 0.", IF_ANY(hugetlb_bytes)),
	BYTES(mapped_bytes, "Mapped for any access at the end, touched or not."),
	{ "rise_bytes", "By how much it rose, if it kept rising; else 0.", OF(rise), UNIT(BYTES) });
#undef ROW

#define ROW struct tt_resident_reading_row
SHARED_FIELDS(resident_reading,
	PID,
	FIELD(start_ns, "The time of the first reading. Null for a process that came during the "
	      "window, whose rows start at 0.", IF(start_ns), .flags = TT_OR_NULL),
	FIELD(end_ns, "The time of the last."),
	TIME(age_ns, "How old the last was when the process exited, or else when the window ended.",
	     .flags = TT_HIGHEST),
	FIELD(exited, "Whether the process was gone by the end."),
	BYTES(start_rss_bytes, "The kernel's count of its RSS at the first reading."),
	BYTES(end_rss_bytes, "The same at the last."),
	BYTES(swap_bytes, "The kernel's count of its swapped memory at the last."),
	BYTES(hugetlb_bytes, "The same of its hugetlb pages."),
	COUNT(start_threads, "Its threads at the first reading."),
	COUNT(end_threads, "The same at the last."),
	BYTES(limit_bytes, "The limit of the cgroup that has the least headroom. Null if no limit "
	      "is seen.", IF(limit_bytes), .flags = TT_OR_NULL | TT_LOWEST),
	BYTES(cgroup_bytes, "What all processes of that cgroup use, with their page cache.",
	      IF(limit_bytes), .flags = TT_OR_NULL | TT_HIGHEST));
#undef ROW

#define ROW struct tt_resident_total
SHARED_FIELDS(resident_total,
	BYTES(start_bytes, "Resident at the start. A page that several of them map counts once."),
	BYTES(peak_bytes, "The same at the highest reading."),
	BYTES(end_bytes, "The same at the last reading, of the processes that were still there."),
	BYTES(swap_bytes, "Swapped out then."));
#undef ROW

#define ROW struct tt_outlook
SHARED_FIELDS(outlook,
	{ "growing_kind", "The kind of `resident` that kept growing most. Null if none did. A "
	  "mapping that is only being paged in does not count.", KIND, IF(growth_bytes),
	  .flags = TT_OR_NULL },
	{ "growing_name", "The name with most of that growth, or what several names begin with "
	  "and a `*`.", OF(name), IF(growth_bytes), .flags = TT_OR_NULL },
	BYTES(headroom_bytes, "How much more the process's cgroups and the host can give, at the "
	      "end. Page cache that can be reclaimed counts as free.", IF(has_headroom),
	      .flags = TT_OR_NULL | TT_LOWEST),
	TIME(until_limit_ns, "How long that lasts, at the rate at which the traced processes under "
	     "the same limit grow. Null unless this one's anonymous or shared memory kept rising.",
	     IF(until_limit_ns), .flags = TT_OR_NULL | TT_LOWEST));
#undef ROW
/* clang-format on */
