// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// The model's plain lists. A field's name gives its column a title and a unit, and the rows keep
// the report's order until a column is chosen.

const rate = (value) =>
  value < 1000 ? value.toFixed(value < 10 ? 2 : 1) : count(Math.round(value));
const flop = (unit) => (value) => scaled(value, 1000, [..." kMGTP"].map((by) => by.trim() + unit));
const FORMATS = [
  [/^start_ns$/, moment],
  [/_ns$/, duration],
  [/bytes$/, bytes],
  [/^flop$/, flop("FLOP")],
  [/^flop_per_s$/, flop("FLOP/s")],
  [/_per_s$/, rate],
  [/^(pid|tid|rank)$/, String],
  [/./, count],
];
const TITLES = {
  pack: "Runtime",
  token_ns: "Per token",
  flop: "FLOP",
  flop_per_s: "Rate",
  unwound: "Raised",
  cut: "At an edge",
  cpu_wait_ns: "CPU wait",
  gil_ns: "GIL wait",
};
const WORDS = ["pack", "phase", "group"];

function titleOf(name) {
  const words = name.replace(/_ns$/, "").replace(/_per_s$/, "/s").replaceAll("_", " ");
  return TITLES[name] ?? words.replace(/^[a-z](?!\d)/, (letter) => letter.toUpperCase());
}

// What was not seen is n/a, and not 0.
function fieldValue({ name, timed, sized }, row) {
  if (timed && row.count && !row.timed && !row[name]) return null;
  if (sized && row.count && row.unsized === row.count) return null;
  if (row.sampled && name !== "total_ns" && row[name] === 0) return null;
  return row[name] ?? null;
}

function saysSomething({ name }, rows) {
  if (name === "pid") return page.listed.processes > 1;
  if (name === "function" || name === "count") return true;
  if (name === "timed") return rows.some((row) => row.timed < row.count);
  if (name === "phase") return rows.some((row) => row.phase !== "other");
  if (name === "rank") return rows.some((row) => row.rank !== null);
  return rows.some((row) => row[name] && row[name] !== true);
}

// Names come first, and the first has the row's true verdicts beside it.
function listColumns({ fields, rows }, names, hidden) {
  const wanted = fields.filter(({ name }) => !hidden.includes(name));
  const shown = wanted.filter((field) => saysSomething(field, rows));
  const columns = shown.map((field) => ({
    title: names[field.name] ?? titleOf(field.name),
    help: field.help,
    value: (row) => fieldValue(field, row),
    word: WORDS.includes(field.name),
    format:
      !rows.some((row) => typeof row[field.name] === "string") &&
      FORMATS.find(([pattern]) => pattern.test(field.name))[1],
  }));
  const rank = ({ format, word }) => (format ? 2 : Number(word));
  columns.sort((a, b) => rank(a) - rank(b));
  const verdicts = (row) => wanted.map(({ name }) => name).filter((name) => row[name] === true);
  columns[0].remark = (row) => verdicts(row).join(", ");
  return columns;
}

const noted = new Set(); // the domains whose coverage has been told

function listTable(key, title, { names = {}, hidden = [], more = [], keep = () => true } = {}) {
  const list = page.lists[key];
  const rows = list?.rows.filter(keep) ?? [];
  if (!rows.length) return [];
  const columns = [...listColumns({ ...list, rows }, names, hidden), ...more];
  const words = columns.filter(({ format }) => !format);
  const text = (row) => words.map(({ value }) => value(row)).join(" ");
  const cut = `These are the first ${list.rows.length} of ${count(list.count)}`;
  return [
    element(
      `div.list.${key}`,
      title && element("h3", title),
      sortableTable(key.replace("_", " "), rows, columns, -1, text),
      list.count > list.rows.length && note(`${cut}; report --json has all.`),
      !noted.has(list.domain) && noted.add(list.domain) && domainNote(list.domain),
    ),
  ];
}

function differences({ differences: parts }) {
  const where = ({ part, name }) => (part === "outside" ? "outside ops" : `${part} ${name}`.trim());
  const ofLayer = ({ part }) => part === "layer";
  const shown = [...parts.filter((part) => !ofLayer(part)).slice(0, 2), parts.find(ofLayer)];
  return present(shown)
    .map((part) => `+${duration(part.ns - part.usual_ns)} ${where(part)}`)
    .join(", ");
}

const steps = () => [
  ...listTable("phases", "", { names: { name: "Module" }, hidden: ["p90_ns"] }),
  ...listTable("tokens", "Tokens, by wall time"),
  ...listTable("slow_steps", "Slowest steps, against a usual one of their kind", {
    names: { name: "Module", start_ns: "At" },
    hidden: ["pack", "tid"],
    keep: ({ usual, duration_ns: own }) => usual && own >= 1.1 * usual.duration_ns,
    more: [
      { title: "Usually", value: (row) => row.usual.duration_ns, format: duration },
      { title: "What took longer", value: differences },
    ],
  }),
];

const labels = () => listTable("labels", "", { names: { name: "Label" }, hidden: ["placeholder"] });

const layers = () => [
  ...listTable("layers", "", { names: { name: "Class" } }),
  ...listTable("layer_ops", "Ops by layer"),
];

const breakdown = () => [
  ...listTable("shapes", "By their inputs", {
    names: { name: "Op and inputs" },
    hidden: ["op", "flop_ns"],
  }),
  ...listTable("op_lines", "By Python line", {
    names: { count: "Calls or samples" },
    keep: (row) => row.line,
  }),
  ...listTable("nodes", "By node", { names: { name: "Node" } }),
];

const compiling = () => listTable("compilations", "");

const collectives = () => [
  ...listTable("collectives", "", { names: { name: "Collective" } }),
  ...listTable("ranks", "Which rank comes last", {
    hidden: ["first_pid", "traced"],
    keep: (row) => row.matched,
  }),
];

// Of all processes, by wall time.
function tokenTile() {
  const rows = page.lists.tokens?.rows ?? [];
  const [decode, prefill] = ["decode", "prefill"].map((phase) =>
    sumOf(rows.map((row) => row[`${phase}_per_s`])),
  );
  if (decode) return tile("Tokens a second", rate(decode), `decode; ${rate(prefill)} prefill`);
  return prefill > 0 && tile("Tokens a second", rate(prefill), "prefill");
}
