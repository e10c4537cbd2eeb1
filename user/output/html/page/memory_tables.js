// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Resident memory by kind, and what --heap has seen: live blocks, mappings and Python's objects.

const KINDS = {
  heap: "malloc's heap",
  anonymous: "other anonymous memory",
  code: "generated code",
  file: "mapped files",
  shared: "shared memory",
  stack: "stacks",
  device: "device mappings",
};

const byteChange = (value) => `${value < 0 ? "−" : "+"}${bytes(Math.abs(value))}`;
const roughly = (format) => (value) => `~${format(value)}`;

// A column that says nothing in any row is left out.
function memoryTable(noun, { rows, count: all }, columns, order) {
  const shown = present(columns).filter(({ value, optional }) => !optional || rows.some(value));
  return [
    sortableTable(noun, rows, shown, shown.findIndex(({ title }) => title === order)),
    all > rows.length &&
      note(`These are the largest ${count(rows.length)} of ${count(all)}; report --json has all.`),
  ];
}

const pidColumn = () =>
  page.listed.processes > 1 && {
    title: "Pid",
    value: (row) => row.pid,
    format: (pid) => `${pid || "several"}`,
  };

// The bars have one scale, so that the longer is the larger.
function kindBars(kinds, several) {
  const total = (key) => sumOf(kinds.map((kind) => kind[key]));
  const bars = [["start", "Start"], ["end", "End"], ["unique", "Shared once"]].slice(0, 2 + several);
  const widest = Math.max(1, total("start"), total("end"));
  const piece = (kind, key) => {
    const title = `${KINDS[kind.kind]}: ${bytes(kind[key])}`;
    const node = element(`span.in-${kind.kind}`, { title });
    node.style.width = `${(100 * kind[key]) / widest}%`;
    return node;
  };
  return bars.map(([key, title]) =>
    element(
      "div.kinds",
      element("span.note", title),
      element("div", kinds.map((kind) => piece(kind, key))),
      element("b", bytes(total(key))),
    ),
  );
}

function kindEntry({ kind, start, end }) {
  const figures = [element("b", bytes(end)), element("span.note", ` ${byteChange(end - start)}`)];
  return element(`li.in-${kind}`, element("span.key", KINDS[kind]), figures);
}

function limitNote() {
  const limited = report.resident_readings.filter((row) => row.limit_bytes);
  const room = (row) => row.limit_bytes - row.cgroup_bytes;
  const [row] = limited.sort((a, b) => room(a) - room(b));
  const text = ({ pid, limit_bytes: limit, cgroup_bytes: used }) =>
    `The cgroup of pid ${pid} may use ${bytes(limit)}, and uses ${bytes(used)} with page cache.`;
  return row && note(text(row));
}

function resident() {
  const { kinds, names } = page.memory_tables;
  if (!kinds.length) return [];
  const several = page.listed.resident_readings > 1;
  const columns = [
    { title: "Name", value: (row) => row.name, remark: (row) => row.deleted && "deleted" },
    { title: "Kind", value: (row) => row.kind, word: true },
    { title: "Start", value: (row) => row.start, format: bytes },
    { title: "End", value: (row) => row.end, format: bytes },
    { title: "Change", value: (row) => row.end - row.start, format: byteChange },
    several && { title: "Shared once", value: (row) => row.unique, format: bytes },
    { title: "In swap", value: (row) => row.swap, format: bytes, optional: true },
    { title: "Hugetlb", value: (row) => row.hugetlb, format: bytes, optional: true },
  ];
  return [
    element("figure.card", kindBars(kinds, several), element("ul.keys", kinds.map(kindEntry))),
    ...memoryTable("resident memory", names, columns, several ? "Shared once" : "End"),
    several &&
      note(
        `Start and end add up ${count(page.listed.resident_readings)} processes, as their RSS `,
        "would. “Shared once” is the end with each page counted once.",
      ),
    limitNote(),
    domainNote("resident"),
  ];
}

function allocatorNote(rows) {
  const [{ allocator, coverage, pid }] = rows;
  const total = (key) => sumOf(rows.map((row) => row[key]));
  const whose = rows.length > 1 ? ` in ${rows.length} processes` : ` in pid ${pid}`;
  if (coverage.status === "unavailable")
    return element("p.caution", `Not seen${whose}: ${coverage.reason}`);
  return element(
    "p",
    "Allocator ",
    element("b", allocator),
    `${whose}: ${bytes(total("live_bytes"))} in ${counted(total("live_allocs"), "block")}`,
    total("tensor_bytes") > 0 && `, besides ${bytes(total("tensor_bytes"))} of tensors`,
  );
}

function heapFlame(flame) {
  const view = element("div");
  const libraries = element("input", { type: "checkbox", change: draw });
  const search = flameSearch();

  function draw() {
    const tree = liveTree(flame, libraries.checked);
    view.replaceChildren(...present([flameGraph(tree, LIVE_MEASURE, search), zoomNote(flame)]));
  }

  draw();
  const option = element("label", libraries, " Library frames");
  return element("div.card", element("div.controls", option, search), view);
}

function heap() {
  if (!report.heaps.length) return [];
  const sites = page.memory_tables.heap;
  const unseen = ({ coverage }) => (coverage.status === "unavailable" ? coverage.reason : "");
  const columns = [
    { title: "Site", value: (row) => row.name },
    { title: "Allocated in", value: (row) => row.native, optional: true },
    { title: "Size", value: (row) => row.bytes, format: bytes },
    { title: "Blocks", value: (row) => row.count, format: count },
    { title: "May be freed", value: (row) => row.unsure, format: bytes, optional: true },
    pidColumn(),
  ];
  const allocators = groupBy(report.heaps, (row) => `${row.allocator} ${unseen(row)}`);
  return [
    element("div.card", allocators.map(allocatorNote), moreNote("heaps", "processes")),
    page.flames.heap.paths.length > 0 && heapFlame(page.flames.heap),
    ...(sites.count ? memoryTable("heap sites", sites, columns, "Size") : []),
    report.domains.heap.status !== "unavailable" && domainNote("heap"),
  ];
}

function mappings() {
  const { mappings: sites, types } = page.memory_tables;
  if (!sites.count) return [];
  const columns = [
    { title: "Site", value: (row) => row.name },
    { title: "Kind", value: (row) => row.kind, word: true },
    { title: "Made for", value: (row) => row.mapper, word: true, optional: true },
    { title: "File", value: (row) => row.file, optional: true },
    { title: "Size", value: (row) => row.bytes, format: bytes },
    { title: "Touched", value: (row) => row.touched ?? null, format: roughly(bytes) },
    { title: "Mappings", value: (row) => row.count, format: count },
    pidColumn(),
  ];
  const typeColumns = [
    { title: "Python type in the new arenas", value: (row) => row.name },
    { title: "Size", value: (row) => row.bytes, format: roughly(bytes) },
    { title: "Objects", value: (row) => row.count, format: roughly(count) },
    pidColumn(),
  ];
  return [
    ...memoryTable("mappings", sites, columns, "Size"),
    ...(types.count ? memoryTable("Python types", types, typeColumns, "Size") : []),
    domainNote("mappings"),
  ];
}
