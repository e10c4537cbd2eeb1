// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Each section of page.html is filled by the function of its name.

const footer = () => [`tensortap ${page.version}. Only what happened in the window is counted.`];
const sections = {
  heading, findings, threads, hotspots, ops, memory, live, summary, kernels, unseen, text, footer,
};

for (const [id, draw] of Object.entries(sections))
  document.getElementById(id).append(...present(draw()));

// "What could not be seen" has the reasons.
for (const id of ["threads", "hotspots", "ops", "live", "kernels"]) {
  const section = document.getElementById(id);
  const noTier = id === "live" && TIERS.every((tier) => isUnavailable(`${tier}_pairing`));
  section.hidden = noTier || !!section.querySelector(":scope > .empty > b");
  document.querySelector(`nav [href="#${id}"]`).hidden = section.hidden;
}

const layOut = () => layouts.forEach((draw) => draw());
layOut();
addEventListener("resize", layOut);
