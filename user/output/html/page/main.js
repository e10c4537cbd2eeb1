// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Each section of page.html is filled by the function of its name.

const footer = () => [`tensortap ${page.version}. Only what happened in the window is counted.`];
const sections = {
  heading, findings, steps, labels, layers, compiling, collectives, threads, hotspots, ops,
  breakdown, memory, resident, live, heap, mappings, summary, kernels, unseen, text, footer,
};

for (const [id, draw] of Object.entries(sections))
  document.getElementById(id).append(...present(draw()));

// "What could not be seen" has the reasons.
const optional = [
  "steps", "labels", "layers", "compiling", "collectives", "threads", "hotspots", "ops",
  "breakdown", "resident", "live", "heap", "mappings", "kernels",
];
for (const id of optional) {
  const section = document.getElementById(id);
  const noTier = id === "live" && !HAS_TIERS;
  const blank = section.childElementCount === 1;
  section.hidden = noTier || blank || !!section.querySelector(":scope > .empty > b");
  document.querySelector(`nav [href="#${id}"]`)?.toggleAttribute("hidden", section.hidden);
}

const layOut = () => layouts.forEach((draw) => draw());
layOut();
addEventListener("resize", layOut);
