// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// The tables of ops and kernels. A column has a title, a value (null for n/a), and a format.

const FIRST_ROWS = 15;
const compareNames = new Intl.Collator("en", { numeric: true }).compare;

function tableCell({ value, format, remark, share, word }, row) {
  const figure = value(row);
  if (figure === null) return element("td.na", "n/a");
  const flag = remark?.(row) && element("span.badge", remark(row));
  if (word) return element("td.text", figure, flag);
  if (!format) return element("td.name", element("bdi", { title: figure }, figure), flag);
  const cell = element(share ? "td.share" : "td", flag, format(figure));
  if (share) cell.style.setProperty("--share", Math.min(1, figure));
  return cell;
}

function compareBy({ value, format }, descending) {
  return (left, right) => {
    const [a, b] = [value(left), value(right)];
    if (a === null || b === null) return (a === null) - (b === null);
    return (format ? a - b : compareNames(a, b)) * (descending ? -1 : 1);
  };
}

// With no initial column, the rows keep their order.
function sortableTable(noun, rows, columns, initial, textOf = (row) => row.name) {
  const state = { column: columns[initial], descending: true, all: false };
  const body = element("tbody");
  const filter = element("input", {
    type: "search",
    placeholder: "Filter by name",
    "aria-label": `Filter ${noun} by name`,
    input: draw,
  });
  const more = element("button.more", { click: () => update({ all: !state.all }) });
  const heads = columns.map((column) => {
    const click = () =>
      update({ column, descending: state.column === column ? !state.descending : !!column.format });
    const { help = "", format } = column;
    const attributes = { scope: "col", title: help, class: format ? "" : "text" };
    return element("th", attributes, element("button", { click }, column.title));
  });

  function update(change) {
    Object.assign(state, change);
    draw();
  }

  function draw() {
    const wanted = filter.value.toLowerCase();
    const matching = rows.filter((row) => textOf(row).toLowerCase().includes(wanted));
    if (state.column) matching.sort(compareBy(state.column, state.descending));
    const line = (row) => element("tr", columns.map((column) => tableCell(column, row)));
    body.replaceChildren(...matching.slice(0, state.all ? Infinity : FIRST_ROWS).map(line));
    if (!matching.length)
      body.append(element("tr", element("td.name.na", "No name matches.")));
    heads.forEach((head, index) => {
      if (columns[index] !== state.column) head.removeAttribute("aria-sort");
      else head.setAttribute("aria-sort", state.descending ? "descending" : "ascending");
    });
    more.hidden = matching.length <= FIRST_ROWS;
    more.textContent = state.all ? "Show fewer" : `Show all ${count(matching.length)}`;
  }

  draw();
  const table = element("table.rows", element("thead", element("tr", heads)), body);
  const long = rows.length > FIRST_ROWS;
  return element("div.card", long && filter, element("div.scroll", table), more);
}

function cutNote(list, order) {
  if (!leftOut(list)) return null;
  const kept = `These are the ${count(report[list].length)} of ${count(page.listed[list])} ${list}`;
  return note(`${kept} with the most ${order}; report --json has them all.`);
}

function coverageNote(field) {
  return badge(field) && note(badge(field), report.coverage[field].reason);
}

function noRows(field, noun) {
  if (isUnavailable(field)) return [unavailable(field)];
  return [element("p.empty", `No ${noun} was seen.`), coverageNote(field)];
}

const sampledError = (share) => (share >= 0.5 ? "few samples" : share ? `±${percent(share)}` : "");

function sampledOps() {
  const whole = sumOf(report.sampled_ops.map((op) => op.self_ns)) || 1;
  const columns = [
    { title: "Op", value: (op) => op.name },
    { title: "Sampled self time", value: (op) => op.self_ns, format: duration },
    { title: "Of op time", value: (op) => op.self_ns / whole, format: percent, share: true },
    { title: "Error", value: (op) => op.error_ns / whole, format: sampledError },
    { title: "Samples", value: (op) => op.samples, format: count },
  ];
  return [
    sortableTable("sampled ops", report.sampled_ops, columns, 1),
    note("These are estimates from samples, without the time lost waiting for a CPU or the GIL."),
    cutNote("sampled_ops", "self time"),
  ];
}

function ops() {
  const field = "total_op_self_ns";
  if (!report.ops.length) return report.sampled_ops.length ? sampledOps() : noRows(field, "op");
  const waited = (op) => (op.cpu_wait_ns ?? 0) + (op.gil_ns ?? 0);
  const own = (op) => Math.max(0, op.self_ns - waited(op));
  const lost = sumOf(report.ops.map((op) => op.self_ns - own(op)));
  const whole = report.summary[field] - lost || 1;
  const columns = present([
    { title: "Op", value: (op) => op.name, remark: (op) => op.mostly_probes && "mostly probes" },
    { title: "Self", value: own, format: duration },
    { title: "Of op time", value: (op) => own(op) / whole, format: percent, share: true },
    { title: "Calls", value: (op) => op.count, format: count },
    { title: "Total", value: (op) => op.total_ns, format: duration },
    { title: "p50", value: (op) => op.p50_ns, format: duration },
    { title: "p99", value: (op) => op.p99_ns, format: duration },
    lost > 0 && { title: "Waited", value: waited, format: duration },
  ]);
  return [
    sortableTable("ops", report.ops, columns, 1),
    lost > 0 && note("Self time leaves out what an op waited for a CPU or the GIL, by samples."),
    coverageNote(field),
    cutNote("ops", "self time"),
    report.sampled_ops.length > 0 &&
      element("details", element("summary", "The same by samples"), sampledOps()),
  ];
}

function kernels() {
  const field = "total_kernel_ns";
  const total = report.summary[field];
  if (!report.kernels.length) return noRows(field, "kernel");
  const ifTimed = (value) => (kernel) => (kernel.timed ? value(kernel) : null);
  const columns = [
    {
      title: "Kernel",
      value: (kernel) => kernel.name,
      remark: (kernel) => kernel.guessed && "name guessed",
    },
    {
      title: "Time",
      value: ifTimed((kernel) => kernel.total_ns),
      format: duration,
      remark: ({ timed, count: launches }) => timed < launches && `${count(timed)} timed`,
    },
    {
      title: "Of kernel time",
      value: (kernel) => (kernel.timed && total ? kernel.total_ns / total : null),
      format: percent,
      share: true,
    },
    { title: "Launches", value: (kernel) => kernel.count, format: count },
    { title: "Mean", value: ifTimed((kernel) => kernel.total_ns / kernel.timed), format: duration },
  ];
  return [
    sortableTable("kernels", report.kernels, columns, total ? 1 : 3),
    isUnavailable(field) && note(`Times are n/a: ${report.coverage[field].reason}.`),
    coverageNote(field),
    cutNote("kernels", total ? "time" : "launches"),
  ];
}
