// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// The heading, the findings, the totals and the pairings.

const NAMED_PROCESSES = 3;
const GRAVE_KINDS = ["double_free", "failed_allocation", "stuck_wait", "deadlock", "hung_thread"];
const VERDICTS = {
  request_pairing: "alloc_free_balanced",
  segment_pairing: "segment_alloc_free_balanced",
};

function ending({ signal, exit_status: status, exited }) {
  if (signal) return `killed by signal ${signal}`;
  if (status !== undefined) return `exited with status ${status}`;
  return exited ? "exited" : "";
}

function describeProcess(process) {
  const name = page.listed.processes > 1 ? processName(process) : `pid ${process.pid}`;
  const parts = [process.packs.join(", ") || "no known runtime", ending(process)];
  return element("li", element("bdi", name), ` · ${present(parts).join(" · ")}`);
}

function tile(label, value, detail, caution) {
  const figure = element(caution ? "dd.figure.caution" : "dd.figure", value);
  return element("div", element("dt", label), figure, element("dd.note", detail));
}

function tiles() {
  const { quality, budget, steps, sampling } = report;
  const { captures, seen_ns: seen } = page.window;
  const lost = quality.lost_events;
  const losses = present([lost && `${count(lost)} lost`, report.incomplete && "the rest is missing"]);
  const resident = report.resident_total;
  const growth = resident && resident.end_bytes - resident.start_bytes;
  const live = report.summary.request_pairing;
  const paired = !isUnavailable("request_pairing");
  const sampled = sampling?.span_ns ? sampling.cost_ns / sampling.span_ns : 0;
  const overhead = sampling?.only ? sampled : quality.estimated_overhead_share;
  const extent = budget
    ? `${percent(budget.seen_share)} of ${duration(budget.span_ns)}, under a budget`
    : counted(captures, "capture");
  return element(
    "dl.tiles",
    tile("Time seen", duration(seen), extent),
    resident && tile("Resident", bytes(resident.end_bytes), `${byteChange(growth)} in the window`),
    paired &&
      tile(
        "Live at the end",
        [bytes(live.live_at_end_bytes), badge("request_pairing")],
        `${counted(live.live_at_end_allocs, "block")}, request tier`,
      ),
    tokenTile(),
    steps.length === 1 &&
      tile("Median step", duration(steps[0].p50_ns), `p99 ${duration(steps[0].p99_ns)}`),
    !sampling?.only &&
      tile("Events", count(quality.events), losses.join("; ") || "none lost", losses.length),
    sampling?.period_ns > 0 &&
      tile("Samples", count(sampling.samples), `at ${Math.round(1e9 / sampling.period_ns)} Hz`),
    tile("Overhead", percent(overhead), "estimated, not subtracted"),
  );
}

function recorderText({ last_ns: last, shortened, trigger }) {
  const extent = shortened ? "less than" : "up to";
  const kept = `Flight recorder: kept ${extent} the last ${duration(last)}`;
  if (!trigger) return report.incomplete ? kept : `${kept}; no trigger fired`;
  return `${kept}; ${trigger.kind} fired at ${moment(trigger.time_ns)}, in pid ${trigger.pid}`;
}

function heading() {
  // Those with a runtime come first, so that a script's small children cannot hide them.
  const processes = [...report.processes].sort((a, b) => b.packs.length - a.packs.length);
  const title = processes[0]?.name ?? "No process";
  const others = page.listed.processes - 1;
  const more = page.listed.processes - NAMED_PROCESSES;
  document.title = `${title} · tensortap`;
  return [
    element(
      "h1",
      element("bdi", title),
      others > 0 && element("small", ` and ${count(others)} more`),
    ),
    report.incomplete &&
      element("p.alarm", `Partial: ${report.incomplete}. This page covers only what came before.`),
    element(
      "ul.facts",
      processes.slice(0, NAMED_PROCESSES).map(describeProcess),
      report.command && element("li", `The command: ${ending(report.command)}`),
      report.recorder && element("li", recorderText(report.recorder)),
    ),
    more > 0 &&
      element(
        "details",
        element("summary", counted(more, "more process", "more processes")),
        element("ul.facts", processes.slice(NAMED_PROCESSES).map(describeProcess)),
        moreNote("processes", "processes"),
      ),
    tiles(),
  ];
}

function frameLine({ function: name, file, line, own }) {
  const place = element("bdi.note", line ? `${file}:${line}` : file);
  return element(own ? "li.own" : "li", element("bdi", name), " ", place);
}

function evidence({ message, site, stack }) {
  const frames = element("ol.stack", stack.map(frameLine));
  return element(
    "div.evidence",
    element("p.message", message),
    site && element("details", element("summary", element("code", site)), frames),
  );
}

// Without its command, which names a process.
function adviceWords({ advice, command = "" }) {
  return advice.slice(0, advice.length - command.length);
}

// Findings of one kind share a card, if they share their advice.
function findingCard(alike) {
  const [{ kind, command = "" }] = alike;
  const words = adviceWords(alike[0]);
  const grave = GRAVE_KINDS.includes(kind);
  return element(
    grave ? "article.finding.grave" : "article.finding",
    element("h3", kind.replaceAll("_", " ").replace(/cpu|gil/, (word) => word.toUpperCase())),
    alike.map(evidence),
    element("p.advice", element("b", "Try: "), words, command && element("code", command)),
  );
}

function findings() {
  const cards = groupBy(report.findings, (row) => row.kind + adviceWords(row)).map(findingCard);
  if (cards.length) return [...cards, moreNote("findings", "findings")];
  const checked = report.checks.filter((check) => check.checked).map((check) => check.kind);
  const unchecked = report.checks.filter((check) => !check.checked).map((check) => check.kind);
  const list = (kinds) => kinds.join(", ").replaceAll("_", " ");
  return [
    element(
      "article.finding.none",
      element("h3", report.incomplete ? "None in the part that was read" : "None"),
      checked.length > 0 && note(`Checked: ${list(checked)}.`),
      unchecked.length > 0 &&
        note(element("a", { href: "#unseen" }, "Not checked"), `: ${list(unchecked)}.`),
    ),
  ];
}

// A figure under the coverage of a field.
function covered(field, content, alarm) {
  const { reason } = report.coverage[field];
  if (isUnavailable(field)) return element("td.na", { title: reason }, "n/a");
  return element(alarm ? "td.alarm" : "td", content);
}

function totalRow(field) {
  const figure = (field.endsWith("_ns") ? duration : count)(report.summary[field]);
  const name = element("th", { scope: "row" }, element("code", field));
  return element("tr", { id: field }, name, covered(field, [badge(field), figure]));
}

// Those that are unavailable come last, each reason once.
function totals() {
  const fields = Object.keys(report.coverage).filter((field) => field.startsWith("total_"));
  const unseen = groupBy(fields.filter(isUnavailable), (field) => report.coverage[field].reason);
  const body = (group) => {
    const reason = element("td", { colspan: 2 }, `n/a: ${report.coverage[group[0]].reason}`);
    return element("tbody.na", element("tr.reason", reason), group.map(totalRow));
  };
  return element(
    "table.figures",
    element("thead", element("tr", element("th", "Total"), element("th", "value"))),
    element("tbody", fields.filter((field) => !isUnavailable(field)).map(totalRow)),
    unseen.map(body),
  );
}

function pairingRow(name, cell) {
  const label = element("th", { scope: "row" }, element("code", name));
  return element("tr", { id: name }, label, TIERS.map((tier) => cell(`${tier}_pairing`)));
}

function pairings() {
  const { summary } = report;
  const figures = Object.keys(summary.request_pairing).map((name) =>
    pairingRow(name, (field) => {
      const value = summary[field][name];
      const text = (name.endsWith("_bytes") ? bytes : count)(value);
      return covered(field, text, name === "double_frees" && value);
    }),
  );
  const verdicts = pairingRow("alloc_free_balanced", (field) => {
    const balanced = summary[VERDICTS[field]];
    return covered(field, String(balanced), !balanced);
  });
  const title = (tier) => element("th", { id: `${tier}_pairing` }, badge(`${tier}_pairing`), tier);
  const head = element("tr", element("th", "Pairing"), TIERS.map(title));
  return element(
    "div.card",
    element("table.figures", element("thead", head), element("tbody", figures, verdicts)),
    note("Only a double free is a defect. Caches stay live as leaks do, but a leak grows."),
    TIERS.map((tier) => `${tier}_pairing`)
      .filter(isUnavailable)
      .map((field) => note(`${field} is n/a: ${report.coverage[field].reason}.`)),
  );
}

function summary() {
  return [element("div.columns", element("div.card", totals()), pairings())];
}

function text() {
  const title = element("summary", "All that the command prints: ledger, syncs, stalls and more");
  return [element("details.card", title, element("pre", { tabindex: 0 }, page.text.join("\n")))];
}
