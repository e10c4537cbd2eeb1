// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// The flame graph of live memory. Segments hold requests, so each tier has its own.

const LIVE_MEASURE = { format: bytes, noun: "block" };

function liveTree({ paths, frames, rest }, libraries) {
  const root = flameRoot();
  const owner = (path) => processName(path) + (path.memory ? ` · ${placeName(path)}` : "");
  const several = groupBy(paths, owner).length > 1 || page.listed.processes > 1;
  for (const path of paths) {
    const steps = flameSteps(path, frames, libraries);
    if (!steps.length && (frames.length || !path.memory)) steps.push(["(no stack)", "group"]);
    if (several) steps.unshift([owner(path), "group"]);
    if (path.op) steps.push([path.op, "op"]);
    else if (!frames.length && path.memory) steps.push(["(outside any op)", "group"]);
    addToFlame(root, steps, path.bytes, path.allocs);
  }
  const smaller = [`(${count(rest.paths)} smaller, left out)`, "group"];
  if (rest.paths) addToFlame(root, [smaller], rest.bytes, rest.allocs);
  return root;
}

function zoomNote({ rest }, lead) {
  return note(
    lead,
    " Click a box to zoom in, and one above it to zoom out.",
    rest.paths > 0 && ` The ${count(rest.paths)} smallest are one box; report --folded has them.`,
  );
}

function liveNote(flame) {
  return zoomNote(
    flame,
    flame.frames.length
      ? "Blocks from the window that were not freed, by the stack and the op that allocated them."
      : "Blocks from the window that were not freed, by op. Record with --stacks to see the lines.",
  );
}

function live() {
  let tier = TIERS.find((name) => page.flames[name].paths.length) ?? TIERS[0];
  const view = element("div");
  const libraries = element("input", { type: "checkbox", change: draw });
  const option = element("label", libraries, " Library frames");
  const search = flameSearch();
  const tabs = TIERS.map((name) => {
    const click = () => {
      tier = name;
      draw();
    };
    return element("button", { click }, LINES[name]);
  });

  function draw() {
    const flame = page.flames[tier];
    const field = `${tier}_pairing`;
    const kinds = new Set(flame.frames.map((frame) => FRAME_KINDS[frame[0]]));
    let parts = [element("p.empty", "No block from the window is known to be live.")];
    if (isUnavailable(field)) parts = [unavailable(field)];
    else if (flame.paths.length)
      parts = [
        ...flameGraph(liveTree(flame, libraries.checked), LIVE_MEASURE, search),
        liveNote(flame),
      ];
    const lacking = report.summary[field].unattributed_allocs;
    if (lacking) parts.push(note(`Left out: ${counted(lacking, "allocation")} with no address.`));
    const dropped = report.budget?.abandoned_blocks;
    if (dropped) parts.push(note(`Left out: ${counted(dropped, "block")} live at a pause.`));
    view.replaceChildren(...present([parts, coverageNote(field)]));
    search.hidden = !flame.paths.length;
    option.hidden = kinds.size < 2;
    tabs.forEach((tab, index) => tab.setAttribute("aria-pressed", TIERS[index] === tier));
  }

  draw();
  const controls = element("div.controls", element("div.tabs", tabs), option, search);
  return [element("div.card", controls, view)];
}
