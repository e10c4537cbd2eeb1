/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "session/attach/tracee.h"

#include <sys/stat.h>

#include "base/clock.h"

bool tt_file_is_unchanged(int file, const struct tt_file_seen *seen)
{
	struct stat status;

	return !fstat(file, &status) && (uint64_t)status.st_size == seen->size &&
	       tt_timespec_ns(status.st_ctim) == seen->changed_ns;
}

const struct tt_file_seen *tt_tracee_file(const struct tt_tracee *tracee,
					  const struct tt_link *link)
{
	tt_vector_each(seen, &tracee->files)
		if (TT_SAME_FILE(seen, link))
			return seen;
	return NULL;
}

bool tt_is_denied(enum tt_denial denial, const struct tt_site_list *sites)
{
	if (sites->notifies)
		return false;
	return denial == TT_DENY_ALL || (denial == TT_DENY_OPS && sites->ops);
}

struct tt_site_counts tt_tracee_sites(const struct tt_tracee *tracee, enum tt_denial denial)
{
	struct tt_site_counts counts = { 0 };

	tt_vector_each(link, &tracee->links)
		if (!tt_is_denied(denial, link->sites))
			*(link->sites->ops ? &counts.ops : &counts.others) += link->sites->count;
	counts.processes = counts.ops > 0;
	return counts;
}

struct tt_site_counts tt_most_sites(const struct tt_map *tracees)
{
	struct tt_site_counts most = { 0 };

	tt_map_each(const struct tt_tracee, tracee, tracees) {
		struct tt_site_counts one = tt_tracee_sites(tracee, tracee->denial);

		most.ops = TT_MAX(most.ops, one.ops);
		most.others = TT_MAX(most.others, one.others);
		most.processes += one.processes;
	}
	return most;
}

void tt_tracee_clear(struct tt_tracee *tracee)
{
	tt_vector_clear(&tracee->closing);
	tt_vector_clear(&tracee->probes);
	tt_vector_clear(&tracee->destinations);
	tt_map_clear(&tracee->pending_files);
	tt_controller_clear(&tracee->memory);
	tt_close(&tracee->pidfd);
}
