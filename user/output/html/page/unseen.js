// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// What could not be seen. An entry is a label, a text, and optionally the names that it is about.

const FIRST_ENTRIES = 5;

const PAST_LIMITS = {
  folded_processes: "exited processes are summed under pid 0",
  unfollowed_blocks: "blocks were not paired",
  lost_arguments: "arguments were lost",
  unlisted_blind_intervals: "blind intervals are not listed",
  unlisted_gaps: "unprobed functions are not listed",
  skipped_stacks: "events got no stack, so a site's figures may be too low",
};

function entry(label, text, names) {
  const detail = names && element("small", element("code", names.join(", ")));
  return element("li", element("span.label", label), element("span", text, detail));
}

function coverageEntries(status) {
  const fields = Object.keys(report.coverage).filter(
    (field) => report.coverage[field].status === status,
  );
  const label = () => (status === "unavailable" ? "n/a" : element(`span.badge.${status}`, status));
  return groupBy(fields, (field) => report.coverage[field].reason).map((group) =>
    entry(label(), report.coverage[group[0]].reason, group),
  );
}

function domainEntries(label, names) {
  const domains = names.filter((name) =>
    ["partial", "unavailable"].includes(report.domains[name].status),
  );
  return groupBy(domains, (name) => report.domains[name].reason).map((group) =>
    entry(label, report.domains[group[0]].reason, group),
  );
}

function countEntries() {
  const { quality, budget } = report;
  const orOps = report.op_choice.level === "none" ? "" : ", or fewer --ops";
  const counts = [
    ["lost", quality.lost_events, `events were dropped; try a larger --ring-size${orOps}`],
    ["unproven", quality.unproven_frees, "repeated frees may have followed an unseen allocation"],
    ["replaced", quality.replaced_allocs, "live blocks were allocated again, with no free seen"],
    ["budget", budget?.abandoned_blocks, "blocks were live at a pause, and their fate is unknown"],
    ["children", report.unlisted_processes, "exited unprobed: too soon, or with no runtime"],
    ...Object.entries(PAST_LIMITS).map(([key, text]) => ["limit", report.past_limits?.[key], text]),
  ];
  return counts
    .filter(([, value]) => value)
    .map(([label, value, text]) => entry(label, `${count(value)} ${text}`));
}

function budgetEntry({ max_overhead: most, span_ns: span, seen_ns: seen, ops_seen_ns: opsSeen }) {
  const shares = `${percent(seen / span)} of the time was seen, and ${percent(opsSeen / span)}`;
  return opsSeen < span && entry("budget", `to hold ${percent(most)}, ${shares} with ops`);
}

function folded(list, noun, entries) {
  const rest = entries.splice(FIRST_ENTRIES);
  if (!rest.length && !leftOut(list)) return entries;
  const summary = element("summary", `${count(rest.length + leftOut(list))} more ${noun}`);
  const details = element("details", summary, element("ul.entries", rest), moreNote(list, noun));
  return [...entries, element("li.folded", details)];
}

function unseen() {
  const blind = ({ pid, start_ns: start, end_ns: end, reason }) =>
    entry("blind", `pid ${pid}, at ${moment(start)} for ${duration(end - start)}: ${reason}`);
  const gaps = [...new Set(report.gaps.map((gap) => gap.reason))];
  const failed = report.checks.filter((check) => !check.checked);
  const unchecked = (checks) =>
    entry("not checked", checks[0].reason, checks.map((check) => check.kind));
  const stackNotes = report.stack_notes.map((text) => entry("stacks", text));
  const entries = present([
    ...["partial", "inferred", "unavailable"].map(coverageEntries),
    domainEntries("samples", ["time", "samples"]),
    domainEntries("memory", ["resident", "heap", "mappings"]),
    report.budget && budgetEntry(report.budget),
    countEntries(),
    folded("blind_intervals", "blind intervals", report.blind_intervals.map(blind)),
    folded("gaps", "unprobed functions", gaps.map((reason) => entry("unprobed", reason))),
    folded("stack_notes", "notes on stacks", stackNotes),
    groupBy(failed, (check) => check.reason).map(unchecked),
  ]);
  if (!entries.length) return [element("p.empty", "Every figure is exact.")];
  return [element("div.card", element("ul.entries", entries))];
}
