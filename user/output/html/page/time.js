// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Each thread's states over time, and the flame graph of sampled time.

// In the order of a thread's figures.
const STATES = {
  running: "running",
  runnable: "waiting for a CPU",
  throttled: "throttled",
  gil: "waiting for the GIL",
  sync: "in a sync",
  blocked: "blocked",
};
const FIRST_LANES = 12;
const TIME_MEASURE = { format: duration, noun: "sample" };

const VIEWS = {
  "On a CPU": ({ state }) => state === "running",
  Waiting: (path) => path.state !== "running" && !path.idle,
  "All time": () => true,
};

function domainNote(domain) {
  const { status, reason } = report.domains[domain];
  return status !== "exact" && note(element(`span.badge.${status}`, status), reason);
}

const noDomain = (domain) =>
  element("p.empty", element("b", "n/a"), " ", report.domains[domain].reason);

function threadName({ pid, tid, name, threads: many }) {
  const own = tid ? `${name} (${tid})` : counted(many, "other thread");
  return page.listed.processes > 1 && tid !== pid ? `${own} of ${pid}` : own;
}

// Each state with its share of the sum, the largest first.
function stateShares(amounts) {
  const whole = sumOf(amounts) || 1;
  return Object.values(STATES)
    .map((label, state) => [amounts[state] / whole, label])
    .filter(([share]) => share >= 0.005)
    .sort(([a], [b]) => b - a)
    .map(([share, label]) => `${percent(share)} ${label}`);
}

// A slot is a column, in which the states stand on one another from the bottom up.
function drawLane(slots) {
  const x = (microseconds) => ((1e6 * microseconds) / SPAN).toFixed(1);
  const outlines = Object.keys(STATES).map(() => "");
  for (const [start, end, ...amounts] of slots) {
    const whole = sumOf(amounts);
    let level = 100;
    amounts.forEach((amount, state) => {
      if (!amount) return;
      const top = level - (100 * amount) / whole;
      outlines[state] += `M${x(start)},${level.toFixed(1)}H${x(end)}V${top.toFixed(1)}H${x(start)}Z`;
      level = top;
    });
  }
  return Object.keys(STATES).map(
    (name, state) => outlines[state] && shape("path", { class: name, d: outlines[state] }),
  );
}

function lane(thread, readout) {
  const name = threadName(thread);
  const shares = stateShares(thread.ns);
  const tell = (when, parts) =>
    readout.replaceChildren(element("b", parts.join(", ")), " ", element("bdi", `${name}, ${when}`));
  const pointermove = ({ clientX, currentTarget }) => {
    const { left, width } = currentTarget.getBoundingClientRect();
    const time = (((clientX - left) / width) * SPAN) / 1000;
    const slot = thread.slots.find(([start, end]) => start <= time && time <= end);
    tell(`at ${duration(1000 * time)}`, slot ? stateShares(slot.slice(2)) : ["not seen"]);
  };
  const view = { viewBox: "0 0 1000 100", preserveAspectRatio: "none", role: "img", pointermove };
  return element(
    "div.lane",
    element("span", { title: name }, element("bdi", name)),
    shape("svg", { ...view, "aria-label": `${name}: ${shares.join(", ")}` }, drawLane(thread.slots)),
    element("span.note", { title: shares.join(", ") }, shares[0]),
  );
}

function timeAxis() {
  const canvas = element("div.canvas");
  onLayout(() => {
    const width = canvas.clientWidth;
    const labels = timeTicks(width).map(([time, text]) => {
      const x = (width * time) / SPAN;
      const anchor = !time ? "start" : x > width - 28 ? "end" : "middle";
      return shape("text", { x, y: 12, "text-anchor": anchor }, text);
    });
    canvas.replaceChildren(shape("svg", { width, height: 16 }, labels));
  });
  return element("div.lane.axis", element("span"), canvas);
}

function spentTable() {
  const { spent } = page.time;
  const whole = sumOf(spent.map(({ ns }) => ns));
  const columns = [
    { title: "Threads were", value: (row) => row.name },
    { title: "Time", value: (row) => row.ns, format: duration },
    { title: "Of active time", value: (row) => row.ns / whole, format: percent, share: true },
    { title: "Error", value: (row) => row.error_ns / whole, format: sampledError },
  ];
  const rows = spent.filter(({ ns }) => ns >= whole / 200);
  return rows.length > 0 && sortableTable("uses", rows, columns, 1);
}

function threads() {
  const { threads: rows, threads_left_out: unlisted } = page.time;
  if (!rows.length) return [noDomain("time")];
  const readout = element("p.readout", { "aria-live": "polite" }, "\u00a0");
  const lanes = rows.map((thread) => lane(thread, readout));
  const rest = lanes.splice(FIRST_LANES);
  const legend = Object.entries(STATES).map(([name, label]) => element(`li.${name}`, label));
  return [
    spentTable(),
    element(
      "div.card",
      element("ul.states", legend),
      lanes,
      rest.length > 0 &&
        element("details", element("summary", counted(rest.length, "less busy thread")), rest),
      timeAxis(),
      readout,
      note(
        "Active time is that of all threads, less their waits for work.",
        " A thread's share is of its life in the window, or of the moment under the pointer.",
        unlisted > 0 && ` ${count(unlisted)} less busy threads are left out; report --json has them.`,
      ),
      domainNote("time"),
    ),
  ];
}

function timeTree(view, libraries) {
  const root = flameRoot();
  const paths = page.time.paths.filter(VIEWS[view]);
  const several = groupBy(paths, ({ pid }) => pid).length > 1;
  for (const path of paths) {
    const steps = flameSteps(path, page.time.frames, libraries);
    const process = report.processes.find(({ pid }) => pid === path.pid);
    if (!steps.length) steps.push(["(no stack)", "group"]);
    if (several) steps.unshift([process ? processName(process) : `pid ${path.pid}`, "group"]);
    if (path.op) steps.push([path.op, "op"]);
    if (path.state !== "running") steps.push([`(${STATES[path.state]})`, "group"]);
    else if (path.use === "spin") steps.push(["(spinning)", "group"]);
    addToFlame(root, steps, path.ns, path.samples);
  }
  return root;
}

function hotspots() {
  if (!page.time.paths.length) return [noDomain("samples")];
  const names = Object.keys(VIEWS);
  const amountOf = (name) => sumOf(page.time.paths.filter(VIEWS[name]).map(({ ns }) => ns));
  // A hung or idle process would open on a sliver of its time.
  let shown = amountOf(names[0]) > SPAN / 20 ? names[0] : names.at(-1);
  const view = element("div");
  const libraries = element("input", { type: "checkbox", change: draw });
  const search = flameSearch();
  const tabs = names.map((name) => {
    const click = () => {
      shown = name;
      draw();
    };
    return element("button", { click }, name);
  });

  function draw() {
    const root = timeTree(shown, libraries.checked);
    const empty = [element("p.empty", "No such time was seen.")];
    view.replaceChildren(...(root.amount ? flameGraph(root, TIME_MEASURE, search) : empty));
    tabs.forEach((tab, index) => tab.setAttribute("aria-pressed", names[index] === shown));
  }

  draw();
  const option = element("label", libraries, " Library frames");
  return [
    element(
      "div.card",
      element("div.controls", element("div.tabs", tabs), option, search),
      view,
      note(
        "The threads' time, divided among their stacks by samples. A share is of all in this tab.",
        " Click a box to zoom in, and one above it to zoom out.",
      ),
      report.domains.samples.status === "partial" && domainNote("samples"),
    ),
  ];
}
