/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * The ranks of a group number its collectives alike, so a window may open anywhere. Which processes
 * share a group is known only once their connections have been read. Each member therefore keeps
 * its latest collectives in a ring, and they are matched some time later.
 */
#include "analysis/collectives/ranks.h"

#include "analysis/core/reducer.h"
#include "base/hash.h"

#define RING 2048
#define MAX_MEMBERS 256
#define MAX_LINKS 65536

struct visit {
	uint64_t start, end; /* the second is 0 while it is open */
	uint32_t sequence, name;
	bool settled; /* it is in its member's sums */
};

/* One process in one group. */
struct member {
	uint64_t process;
	struct tt_rank_row row;
	uint32_t latest;
	struct visit ring[RING];
};

struct ranks {
	struct tt_map members;
	struct tt_map links; /* struct tt_peer_row by the numbers of two processes */
	uint64_t joins;
	bool full;
};

/* A member, and the others of its group. */
struct group {
	const struct member *members[MAX_MEMBERS];
	size_t count;
};

TT_ANALYSIS_STATE(ranks, struct ranks, ranks_of);
TT_PROCESS_STATE(ranks, bool, has_links); /* a connection to another was found */

uint64_t tt_ranks_joins(const struct tt_analysis *analysis)
{
	return ranks_of(analysis)->joins;
}

static uint64_t link_key(uint64_t process, uint64_t peer)
{
	return process << 32 | peer;
}

static int put_peer(const struct tt_input *input)
{
	const struct tt_peer_item *item = input->data;
	const struct tt_process *peer = tt_map_find(&input->analysis->processes, item->peer);
	struct tt_map *links = &ranks_of(input->analysis)->links;
	struct tt_peer_row *link;

	if (!peer || peer == input->process)
		return 0;
	if (tt_map_count(links) == MAX_LINKS)
		tt_map_remove(links, tt_map_oldest(links));
	link = tt_map_obtain(links, link_key(item->process, item->peer), sizeof(*link));
	if (!link)
		return -ENOMEM;
	*link = (struct tt_peer_row){ input->process->pid, peer->pid };
	*has_links(input->process) = true;
	return 0;
}

/* A job may end before its connections are read. Ranks of one collective then still overlap. */
static bool move_in_step(const struct member *a, const struct member *b)
{
	size_t together = 0, apart = 0;

	for (size_t slot = 0; slot < RING; slot++) {
		const struct visit *one = &a->ring[slot], *other = &b->ring[slot];

		if (!one->end || !other->end || one->sequence != other->sequence)
			continue;
		if (one->name == other->name && one->start < other->end && other->start < one->end)
			together++;
		else
			apart++;
	}
	return together > 4 * apart;
}

static bool share_a_group(const struct tt_analysis *analysis, const struct member *a,
			  const struct member *b)
{
	const struct tt_process *one = tt_map_find(&analysis->processes, a->process);
	const struct tt_process *other = tt_map_find(&analysis->processes, b->process);

	if (a->process == b->process || a->row.group != b->row.group ||
	    a->row.place.size != b->row.place.size)
		return false;
	if (*has_links(one) || *has_links(other))
		return tt_map_find(&ranks_of(analysis)->links, link_key(a->process, b->process));
	return one->exited && other->exited && move_in_step(a, b);
}

/* If two claim one rank, there is no telling who belongs, and @member stands alone. */
static void find_group(const struct tt_analysis *analysis, const struct member *member,
		       struct group *group)
{
	group->members[0] = member;
	group->count = 1;
	tt_map_each(const struct member, other, &ranks_of(analysis)->members) {
		if (!share_a_group(analysis, member, other))
			continue;
		for (size_t i = 0; i < group->count; i++) {
			if (group->members[i]->row.place.rank != other->row.place.rank)
				continue;
			group->count = 1;
			return;
		}
		group->members[group->count++] = other;
	}
}

static uint64_t waited(const struct visit *visit, const struct visit *last)
{
	return TT_MIN(last->start, visit->end) - visit->start;
}

/* Adds the first member's part in the collective at @slot to @row. */
static void add_visit(const struct group *group, size_t slot, struct tt_rank_row *row)
{
	const struct visit *own = &group->members[0]->ring[slot], *last = own;
	uint64_t longest = 0;

	if (group->count == 1)
		return;
	for (size_t i = 1; i < group->count; i++) {
		const struct visit *visit = &group->members[i]->ring[slot];

		if (!visit->end || visit->sequence != own->sequence || visit->name != own->name)
			return;
		last = visit->start > last->start ? visit : last;
	}
	row->matched++;
	row->total_ns += own->end - own->start;
	row->waited_ns += waited(own, last);
	for (size_t i = 1; last == own && i < group->count; i++) {
		const struct visit *visit = &group->members[i]->ring[slot];

		if (visit->end > last->start)
			longest = TT_MAX(longest, waited(visit, last));
	}
	row->last += longest > 0;
	row->awaited_ns += longest;
}

static void note_group(const struct group *group, struct tt_rank_row *row)
{
	row->traced = TT_MAX(row->traced, group->count);
	for (size_t i = 0; i < group->count; i++)
		row->first_pid = TT_MIN(row->first_pid, group->members[i]->row.pid);
}

/* Sums up the collectives that lie at least @lag behind the latest. */
static void settle(const struct tt_analysis *analysis, struct member *member, uint32_t lag)
{
	struct group group;

	find_group(analysis, member, &group);
	note_group(&group, &member->row);
	for (size_t slot = 0; slot < RING; slot++) {
		struct visit *visit = &member->ring[slot];

		if (!visit->end || visit->settled || member->latest - visit->sequence < lag)
			continue;
		add_visit(&group, slot, &member->row);
		visit->settled = true;
	}
}

/* Before the ring of @member goes, which the others need. */
static void settle_group(const struct tt_analysis *analysis, const struct member *member)
{
	tt_map_each(struct member, other, &ranks_of(analysis)->members)
		if (other == member || share_a_group(analysis, member, other))
			settle(analysis, other, 0);
}

static uint64_t member_key(const struct tt_process *process, const struct tt_arrival *arrival)
{
	return tt_mix(tt_mix(tt_mix(0, tt_map_key(process)), (uintptr_t)arrival->group),
		      (uint64_t)arrival->place.size << 32 | arrival->place.rank);
}

int tt_ranks_arrive(const struct tt_process *process, const struct tt_arrival *arrival)
{
	struct ranks *ranks = ranks_of(process->analysis);
	struct member *member = tt_map_find(&ranks->members, member_key(process, arrival));

	if (!member && tt_map_count(&ranks->members) == MAX_MEMBERS) {
		ranks->full = true;
		return 0;
	}
	if (!member) {
		member = tt_map_obtain(&ranks->members, member_key(process, arrival),
				       sizeof(*member));
		if (!member)
			return -ENOMEM;
		member->process = tt_map_key(process);
		member->row = (struct tt_rank_row){ .pid = process->pid,
						    .group = arrival->group,
						    .place = arrival->place,
						    .first_pid = process->pid };
		ranks->joins++;
	} else if (arrival->sequence - member->latest > RING / 4) {
		/* The group was made anew, or much has happened between two captures. */
		settle_group(process->analysis, member);
		memset(member->ring, 0, sizeof(member->ring));
	} else if (arrival->sequence / (RING / 4) != member->latest / (RING / 4)) {
		settle(process->analysis, member, RING / 4);
	}
	member->latest = arrival->sequence;
	member->row.count++;
	member->row.tid = arrival->tid;
	member->ring[arrival->sequence % RING] = (struct visit){ .start = arrival->start,
								 .sequence = arrival->sequence,
								 .name = arrival->name };
	return 0;
}

void tt_ranks_leave(const struct tt_process *process, const struct tt_arrival *arrival,
		    uint64_t end)
{
	struct member *member =
		tt_map_find(&ranks_of(process->analysis)->members, member_key(process, arrival));
	struct visit *visit = member ? &member->ring[arrival->sequence % RING] : NULL;

	if (visit && visit->start == arrival->start)
		visit->end = TT_MAX(end, visit->start + 1);
}

static int compare_rows(const void *left, const void *right)
{
	const struct tt_rank_row *a = left, *b = right;
	int order = TT_COMPARE(a->first_pid, b->first_pid) ?: strcmp(a->group, b->group);

	return order ?: TT_COMPARE(a->place.rank, b->place.rank);
}

static void report_ranks(const struct tt_analysis *analysis, struct tt_report *report)
{
	struct tt_coverage *domain = &report->domains[TT_DOMAIN_RANKS];
	const struct ranks *ranks = ranks_of(analysis);
	bool matched = false;

	tt_map_each(const struct member, member, &ranks->members) {
		struct tt_rank_row row = member->row;
		struct group group;

		find_group(analysis, member, &group);
		note_group(&group, &row);
		for (size_t slot = 0; slot < RING; slot++)
			if (member->ring[slot].end && !member->ring[slot].settled)
				add_visit(&group, slot, &row);
		row.group = tt_report_string(report, row.group);
		tt_report_add(report, ranks, row);
		matched |= row.matched > 0;
		if (row.traced < row.place.size)
			tt_domain_lower(domain, TT_PARTIAL, "not every rank of a group was traced");
	}
	tt_vector_sort(&report->ranks, compare_rows);
	tt_map_each(const struct tt_peer_row, link, &ranks->links)
		tt_report_add(report, peers, *link);
	tt_domain_share_misses(domain, &report->domains[TT_DOMAIN_COLLECTIVES]);
	if (ranks->full)
		tt_domain_lower(domain, TT_PARTIAL, TT_FULL_LIST);
	if (!matched)
		tt_domain_lower(domain, TT_UNAVAILABLE,
				"no collective could be matched between two traced ranks");
}

static void destroy_process(struct tt_process *process)
{
	struct ranks *ranks = ranks_of(process->analysis);

	tt_map_each(struct member, member, &ranks->members) {
		if (member->process != tt_map_key(process))
			continue;
		settle_group(process->analysis, member);
		tt_map_remove(&ranks->members, member);
	}
}

static void destroy(struct tt_analysis *analysis)
{
	tt_map_clear(&ranks_of(analysis)->members);
	tt_map_clear(&ranks_of(analysis)->links);
}

const struct tt_reducer tt_ranks_reducer = {
	.items[TT_ITEM_PEER] = put_peer,
	.report = report_ranks,
	.destroy_process = destroy_process,
	.destroy = destroy,
};
