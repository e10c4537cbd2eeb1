// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// A flame graph with callers on top, which can be zoomed and searched.

const FRAME_KINDS = { o: "own", p: "library", n: "library" };
const NARROWEST = 0.002; // of the width

function branch(name, kind, parent) {
  return { name, kind, parent, amount: 0, items: 0, children: new Map() };
}

const flameRoot = () => branch("all", "group", null);

// A step is a name and a kind. Without libraries, only the user's own frames stay, if there are any.
function flameSteps(path, frames, libraries) {
  const stack = path.frames
    .map((number) => frames[number])
    .map((frame) => [frame.slice(1), FRAME_KINDS[frame[0]]]);
  const own = stack.filter(([, kind]) => kind === "own");
  return libraries || !own.length ? stack : own;
}

function addToFlame(root, steps, amount, items) {
  let node = root;
  for (const [name, kind] of steps) {
    const key = `${kind} ${name}`;
    if (!node.children.has(key)) node.children.set(key, branch(name, kind, node));
    node = node.children.get(key);
  }
  for (; node; node = node.parent) {
    node.amount += amount;
    node.items += items;
  }
}

// Those too narrow to draw share a box, and come out when it has the whole width.
function visibleChildren(node, whole) {
  const children = [...node.children.values()].sort((a, b) => b.amount - a.amount);
  const isWide = ({ amount }) => amount > 0 && amount >= NARROWEST * whole;
  if (node.crowded) return node.amount === whole ? children : [];
  const narrow = children.filter((child) => !isWide(child));
  const crowd = { ...branch(`(${count(narrow.length)} narrow)`, "group", node), crowded: true };
  narrow.forEach((child, index) => {
    crowd.children.set(index, child);
    crowd.amount += child.amount;
    crowd.items += child.items;
  });
  return [...children, crowd].filter(isWide);
}

const flameSearch = () =>
  element("input", { type: "search", placeholder: "Search", "aria-label": "Search the frames" });

// `measure` has the format of an amount, and the noun of what it is made of.
function flameGraph(root, { format, noun }, search) {
  const graph = element("div.flame");
  const readout = element("p.readout", { "aria-live": "polite" });
  const found = element("p.found", { "aria-live": "polite" });
  const figures = ({ amount, items }) =>
    `${format(amount)} in ${counted(items, noun)}, ${percent(amount / (root.amount || 1))}`;
  const tell = (node) =>
    readout.replaceChildren(element("b", figures(node)), " ", element("bdi", node.name));
  const matches = (node) =>
    !!search.value && node !== root && node.name.toLowerCase().includes(search.value.toLowerCase());
  let zoomed = root;

  // A match below another is part of that one already.
  function addMatches(node, sum) {
    if (matches(node)) {
      sum.amount += node.amount;
      sum.items += node.items;
    } else node.children.forEach((child) => addMatches(child, sum));
    return sum;
  }

  function box(node, depth, left, width) {
    const button = element(
      `button.${node.kind}`,
      {
        title: `${node.name}\n${figures(node)}`,
        click: () => zoom(node).focus({ preventScroll: true }),
        pointerenter: () => tell(node),
        focus: () => tell(node),
      },
      element("bdi", node.name),
      width > 0.12 && element("span", format(node.amount)),
    );
    const hidesMatch = node.crowded && addMatches(node, { amount: 0, items: 0 }).amount > 0;
    button.classList.toggle("match", node.crowded ? hidesMatch : matches(node));
    button.style.left = `${100 * left}%`;
    button.style.width = `${100 * width}%`;
    button.style.setProperty("--depth", depth);
    return graph.appendChild(button);
  }

  // Returns the depth of the deepest box.
  function descend(node, depth, left, whole) {
    let deepest = depth;
    for (const child of visibleChildren(node, whole)) {
      const width = child.amount / whole;
      box(child, depth + 1, left, width);
      deepest = Math.max(deepest, descend(child, depth + 1, left, whole));
      left += width;
    }
    return deepest;
  }

  // Returns the box of the node, which then has the whole width.
  function zoom(node) {
    const callers = [];
    for (let caller = node.parent; caller; caller = caller.parent) callers.unshift(caller);
    zoomed = node;
    graph.replaceChildren();
    callers.forEach((caller, depth) => box(caller, depth, 0, 1).classList.add("above"));
    const focus = box(node, callers.length, 0, 1);
    graph.style.setProperty("--rows", descend(node, callers.length, 0, node.amount) + 1);
    graph.onpointerleave = () => tell(node);
    tell(node);
    return focus;
  }

  function draw() {
    const sum = addMatches(root, { amount: 0, items: 0 });
    found.hidden = !search.value;
    found.textContent = sum.amount ? `Matches: ${figures(sum)}` : "No frame that is shown matches.";
    zoom(zoomed);
  }

  graph.addEventListener("keydown", ({ key }) => key === "Escape" && zoom(root).focus());
  search.oninput = draw;
  draw();
  return [found, graph, readout];
}
