// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// The data, and what all sections draw with. The build joins the scripts into one module.

// As on a terminal, a character that would hide or reorder text is spelt out.
function spellControls(text) {
  return text.replace(/[\p{Cc}\p{Cf}\p{Zl}\p{Zp}]/gu, (character) => {
    const code = character.codePointAt(0);
    const [prefix, digits] = code < 0x80 ? ["\\x", 2] : ["\\u", 4];
    return prefix + code.toString(16).padStart(digits, "0");
  });
}

const [page, report] = JSON.parse(document.getElementById("data").textContent, (_, value) =>
  typeof value === "string" ? spellControls(value) : value,
);

const TIERS = ["request", "segment"];
const present = (children) => children.flat().filter(Boolean);

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") node.addEventListener(name, value);
    else node.setAttribute(name, value);
  }
  node.append(...present(children));
  return node;
}

// element("p.note", {title: "…"}, child, …). A string becomes a text node, never markup.
function element(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const node = document.createElement(tag);
  node.classList.add(...classes);
  return fill(node, children[0]?.constructor === Object ? children.shift() : {}, children);
}

function shape(tag, attributes, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

// Three significant digits, as in the text report.
function scaled(value, step, units) {
  let unit = 0;
  for (; value >= step - 0.5 && unit < units.length - 1; unit++) value /= step;
  return `${value.toFixed(unit ? (value < 9.995) + (value < 99.95) : 0)} ${units[unit]}`;
}

function duration(nanoseconds) {
  const seconds = Math.round(nanoseconds / 1e9);
  const split = (count, large, small) =>
    `${Math.floor(count / 60)}${large} ${String(count % 60).padStart(2, "0")}${small}`;
  if (seconds < 100) return scaled(nanoseconds, 1000, ["ns", "µs", "ms", "s"]);
  return seconds < 3600 ? split(seconds, "m", "s") : split(Math.round(seconds / 60), "h", "m");
}

const bytes = (value) => scaled(value, 1024, ["B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"]);
const sumOf = (numbers) => numbers.reduce((sum, number) => sum + number, 0);
const count = new Intl.NumberFormat("en-US").format;
const counted = (value, one, many = `${one}s`) => `${count(value)} ${value === 1 ? one : many}`;
const percent = (part) => (part && part < 0.0005 ? "<0.1%" : `${(100 * part).toFixed(1)}%`);
const sinceStart = (time) => time - page.window.start_ns;
const moment = (time) => duration(Math.max(0, sinceStart(time)));
const processName = ({ name, pid }) => `${name} (pid ${pid})`;
const placeName = ({ memory, device }) => (device === null ? memory : `${memory} ${device}`);
const note = (...children) => element("p.note", ...children);
const isUnavailable = (field) => report.coverage[field].status === "unavailable";

function badge(field) {
  const { status, reason } = report.coverage[field];
  if (status === "exact" || status === "unavailable") return null;
  return element(`a.badge.${status}`, { href: "#unseen", title: reason }, status);
}

const unavailable = (field) =>
  element("p.empty", element("b", "n/a"), " ", report.coverage[field].reason);

// How many rows of a list of the report the page lacks.
const leftOut = (list) => page.listed[list] - report[list].length;

function moreNote(list, noun) {
  const text = `${count(leftOut(list))} more ${noun} are left out here; report --json has them.`;
  return leftOut(list) > 0 && note(text);
}

function groupBy(rows, keyOf) {
  const groups = new Map();
  for (const row of rows) {
    const key = keyOf(row);
    if (!groups.has(key)) groups.set(key, []);
    groups.get(key).push(row);
  }
  return [...groups.values()];
}

// For what is drawn in pixels: once the page is filled, and whenever its width may have changed.
const layouts = [];
const onLayout = (draw) => layouts.push(draw);
