// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Memory over time: one panel for each process and place. RSS is of another size, and has a strip.

const MARGIN = { left: 66, right: 8, top: 28 };
const LINES = { request: "Request tier", segment: "Segment tier", heap: "Live heap", rss: "RSS" };
const HAS_TIERS = TIERS.some((tier) => !isUnavailable(`${tier}_pairing`));
const STRIP_TITLES = { rss: "RSS", kind: "The kinds that changed, each above its lowest" };
const TALL_MARKS = 20; // more would hide the curves, and so are drawn as ticks
const SPAN = Math.max(1, page.window.end_ns - page.window.start_ns);

const readPoint = ([start, end, last, low, high, gaps]) => ({
  start: start * 1000,
  end: end * 1000,
  last,
  low,
  high,
  afterGap: gaps & 1,
  hasGap: gaps & 2,
});

const highest = (curves) =>
  Math.max(0, ...curves.flatMap(({ points }) => points.map(({ high }) => high)));

// The times in which nothing, or not all, of a process was seen.
function unseenSpans(pid) {
  const spans = report.blind_intervals
    .filter((blind) => blind.pid === pid)
    .map((blind) => [blind.start_ns, blind.end_ns]);
  // A budget's list lacks captures after its first, so that gap is not known to be one.
  const first = report.budget?.unlisted_captures ? 2 : 1;
  for (let index = first; index < report.captures.length; index++)
    spans.push([report.captures[index - 1].end_ns, report.captures[index].start_ns]);
  return spans.map((span) => span.map(sinceStart));
}

function timeTicks(width) {
  const units = [[3600e9, "h"], [60e9, "min"], [1e9, "s"], [1e6, "ms"], [1e3, "µs"], [1, "ns"]];
  const [unit, name] = units.find(([size]) => SPAN >= 2 * size) ?? units.at(-1);
  const least = SPAN / unit / Math.max(2, Math.floor(width / 55));
  const round = [0.25, 0.5, 1, 2, 5, 10, 20, 50, 100, 200, 500];
  const step = round.find((size) => size >= least) ?? least;
  return Array.from({ length: Math.floor(SPAN / unit / step) + 1 }, (_, index) => [
    index * step * unit,
    index ? `${count(index * step)} ${name}` : "0",
  ]);
}

// Round in the unit that it is shown in.
function byteStep(top, ticks) {
  const least = Math.max(1, top / ticks);
  const unit = 1024 ** Math.floor(Math.log2(least) / 10);
  return unit * [1, 2, 5, 10, 20, 50, 100, 200, 500, 1024].find((times) => times * unit >= least);
}

// The line joins the last readings. The band around it holds all that lay between them.
function drawCurve({ line, kind, points }, x, y) {
  const runs = [];
  for (const point of points) {
    if (point.afterGap || point.hasGap || runs.at(-1).at(-1).hasGap) runs.push([]);
    runs.at(-1).push(point);
  }
  const at = (time, value) => `${x(time).toFixed(1)},${y(value).toFixed(1)}`;
  const stroke = (run) => `M${run.map((point) => at(point.end, point.last)).join("L")}h0`;
  const band = (run) => {
    const edge = (key) => [at(run[0].start, run[0][key]), ...run.map((p) => at(p.end, p[key]))];
    return `M${[...edge("high"), ...edge("low").reverse()].join("L")}Z`;
  };
  return shape(
    "g",
    { class: `curve ${kind ? `in-${kind}` : line}` },
    shape("path", { class: "band", d: runs.map(band).join("") }),
    shape("path", { class: "line", d: runs.map(stroke).join("") }),
  );
}

// The strip of the RSS shows its changes, and so need not reach down to 0.
function drawPlot(curves, x, width, { top, height, ticks }) {
  const peak = highest(curves);
  const least = curves[0].line === "rss" ? Math.min(...curves[0].points.map(({ low }) => low)) : 0;
  const step = byteStep(Math.max(peak - least, peak / 10), ticks);
  const base = step * Math.floor(least / step);
  const steps = Math.max(1, Math.ceil((peak - base) / step));
  const y = (value) => top + height * (1 - (value - base) / (steps * step));
  const grid = Array.from({ length: steps + 1 }, (_, index) => {
    const value = base + index * step;
    const level = y(value);
    const label = value ? bytes(value).replace(/\.0+ /, " ") : "0";
    return [
      shape("path", { class: "grid", d: `M${MARGIN.left},${level}H${width - MARGIN.right}` }),
      shape("text", { x: MARGIN.left - 8, y: level + 4, "text-anchor": "end" }, label),
    ];
  });
  const title = STRIP_TITLES[curves[0].line];
  if (title) grid.push(shape("text", { x: MARGIN.left + 4, y: top - 4 }, title));
  // Requests lie inside segments, and so on top of them.
  return [...grid.flat(), ...[...curves].reverse().map((curve) => drawCurve(curve, x, y))];
}

// A label that would run into the one before it is left to the tooltip.
function drawMarks(x, width, bottom) {
  const trigger = report.recorder?.trigger;
  const marks = [...report.marks, trigger && { name: trigger.kind, time_ns: trigger.time_ns }];
  const foot = marks.length > TALL_MARKS ? MARGIN.top : bottom;
  let free = 0;
  const inside = ({ time_ns: time }) => time >= page.window.start_ns && time <= page.window.end_ns;
  return present(marks).filter(inside).map(({ name, time_ns: time }) => {
    const place = x(sinceStart(time));
    const label = name.length > 24 ? `${name.slice(0, 23)}…` : name;
    const length = 7 * label.length;
    const start = Math.min(place, width - MARGIN.right - length);
    const fits = start >= free;
    if (fits) free = start + length + 8;
    return shape(
      "g",
      { class: "mark" },
      shape("title", {}, `${name}, at ${moment(time)}`),
      shape("path", { d: `M${place},${MARGIN.top - 5}V${foot}` }),
      fits && shape("text", { x: start, y: MARGIN.top - 9 }, label),
    );
  });
}

// Beside a large model, the growth of a small kind would not show.
function aboveLowest(curve) {
  const base = Math.min(...curve.points.map(({ low }) => low));
  const lower = (p) => ({ ...p, last: p.last - base, low: p.low - base, high: p.high - base });
  return { ...curve, points: curve.points.map(lower) };
}

function drawChart(curves, width, onTime) {
  const inner = width - MARGIN.left - MARGIN.right;
  const clamp = (time) => Math.min(SPAN, Math.max(0, time));
  const x = (time) => MARGIN.left + (inner * clamp(time)) / SPAN;
  const plots = [];
  let bottom = 0;
  const stripOf = ({ line }) => (line in STRIP_TITLES ? line : "blocks");
  for (const [strip, height, ticks] of [["blocks", 150, 4], ["rss", 48, 2], ["kind", 72, 3]]) {
    let some = curves.filter((curve) => stripOf(curve) === strip && !isBlank(curve));
    if (strip === "kind") some = some.map(aboveLowest);
    if (some.every((curve) => curve.line === "heap" && !highest([curve]))) continue;
    plots.push(drawPlot(some, x, width, { top: bottom + MARGIN.top, height, ticks }));
    bottom += MARGIN.top + height;
  }
  const gaps = unseenSpans(curves[0].pid).map(
    ([start, end]) => `M${x(start)},${MARGIN.top}H${x(end)}V${bottom}H${x(start)}Z`,
  );
  const labels = timeTicks(inner).map(([time, text]) => {
    const anchor = x(time) > width - 28 ? "end" : "middle";
    return shape("text", { x: x(time), y: bottom + 18, "text-anchor": anchor }, text);
  });
  const cursor = shape("path", { class: "cursor" });
  const point = (time) => {
    cursor.setAttribute("d", time === null ? "" : `M${x(time)},${MARGIN.top}V${bottom}`);
    onTime(time);
  };
  return shape(
    "svg",
    {
      width,
      height: bottom + 24,
      role: "img",
      "aria-label": `Memory of ${processName(curves[0])} over time`,
      pointermove: ({ offsetX }) => point(clamp(((offsetX - MARGIN.left) / inner) * SPAN)),
      pointerleave: () => point(null),
    },
    gaps.length > 0 && shape("path", { class: "gap", d: gaps.join("") }),
    ...plots,
    labels,
    drawMarks(x, width, bottom),
    cursor,
  );
}

// The reading that is nearest to a time, unless the time lies outside the curve or in a gap of it.
function readingAt(points, time) {
  const index = points.findIndex((point) => point.end >= time);
  const point = points[index];
  if (!point || (point.afterGap && time < point.start)) return "not seen";
  const before = !point.afterGap && points[index - 1];
  const { last, high } = before && time - before.end < point.end - time ? before : point;
  return `${bytes(last)} · up to ${bytes(high)}`;
}

// Those without an address are in no curve, unless as a heap. Those of all processes bound one's.
function unattributed(tier, pid) {
  const { summary } = report.processes.find((process) => process.pid === pid) ?? report;
  return summary[`${tier}_pairing`].unattributed_allocs;
}

// A line at 0 would pass for a measurement.
const isBlank = (curve) =>
  TIERS.includes(curve.line) &&
  !curve.heap &&
  !highest([curve]) &&
  unattributed(curve.line, curve.pid);

function legendText(line, curve, time) {
  if (!curve) return isUnavailable(`${line}_pairing`) ? "n/a" : "none seen";
  if (isBlank(curve)) return "n/a: allocated without addresses";
  if (time !== null) return readingAt(curve.points, time);
  return `${bytes(curve.points.at(-1).last)} · peak ${bytes(highest([curve]))}`;
}

function legendEntry(line, curves, time) {
  const curve = curves.find((candidate) => candidate.line === line);
  const tier = TIERS.includes(line);
  if (!curve && (!tier || !HAS_TIERS)) return null;
  const fromBlocks = tier && curve && !curve.absolute && !curve.heap && !isBlank(curve);
  const lacking = fromBlocks ? unattributed(line, curve.pid) : 0;
  const key = element(
    "span.key",
    LINES[line],
    tier && curve?.absolute && ", allocator's total",
    curve?.heap && ", with the heap",
    tier && badge(`${line}_pairing`),
    lacking > 0 && element("span.badge", `${count(lacking)} unattributed`),
  );
  return element(`li.${line}`, key, element("b", legendText(line, curve, time)));
}

function kindLegendEntry(curve, time) {
  const key = element("span.key", `RSS in ${KINDS[curve.kind]}`);
  return element(`li.in-${curve.kind}`, key, element("b", legendText("kind", curve, time)));
}

function panel(curves) {
  curves.sort((a, b) => a.line.localeCompare(b.line));
  const legend = element("ul.legend");
  const canvas = element("div.canvas");
  const clock = element("span.note");
  const onTime = (time) => {
    clock.textContent = time === null ? "last reading" : `at ${duration(time)}`;
    const entries = Object.keys(LINES).map((line) => legendEntry(line, curves, time));
    const kinds = curves.filter(({ kind }) => kind).map((curve) => kindLegendEntry(curve, time));
    legend.replaceChildren(...present([entries, kinds]));
  };
  let drawn = 0;
  const draw = () => {
    if (canvas.clientWidth === drawn) return;
    drawn = canvas.clientWidth;
    canvas.replaceChildren(drawChart(curves, drawn, onTime));
  };
  onTime(null);
  onLayout(draw);
  const [first] = curves;
  const title = element("h3", element("bdi", processName(first)), ` · ${placeName(first)}`);
  return element("figure.card", element("figcaption", title, clock), legend, canvas);
}

function memory() {
  const { processes_left_out: processes, curves_left_out: omitted } = page.memory;
  const curves = page.memory.curves.map((row) => ({ ...row, points: row.points.map(readPoint) }));
  if (!curves.length) return [element("p.empty", element("b", "n/a"), " no sample was taken")];
  const shaded = curves.some(({ pid }) => unseenSpans(pid).length);
  const dotted = curves.some(({ points }) => points.some((point) => point.hasGap));
  const hasTier = (group) => group.some(({ line }) => !(line in STRIP_TITLES));
  const panels = groupBy(curves, (curve) => `${curve.pid} ${placeName(curve)}`)
    .sort((a, b) => hasTier(b) - hasTier(a))
    .map(panel);
  return [
    element(panels.length > 2 ? "div.columns" : "div.panels", panels),
    note(
      HAS_TIERS &&
        "The request tier is the blocks of tensors, and the segment tier the memory beneath " +
          "them. Each starts from 0 in a capture, unless it is an allocator's total. ",
      curves.some(({ line }) => line === "heap") &&
        "The live heap is malloc's blocks from this capture, other than tensors. ",
      "The band reaches the peaks between samples.",
      curves.some(({ heap }) => heap) &&
        " A tier's heap is the net growth by sbrk. It has no blocks, and is live nowhere else.",
      shaded && " Grey times were not seen.",
      dotted && " A single point stands for a time that was seen only in part.",
    ),
    omitted > 0 &&
      note(
        `${counted(omitted, "curve")} left out here`,
        processes > 0 && `, with the ${counted(processes, "process", "processes")} that gained least`,
        ".",
      ),
    leftOut("marks") > 0 && moreNote("marks", "marks"),
  ];
}
