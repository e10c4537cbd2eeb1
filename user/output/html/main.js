// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Each section of page.html is filled by the function of its name.

const footer = () => [`tensortap ${page.version}. Only what happened in the window is counted.`];
const sections = {
  heading, findings, threads, hotspots, ops, memory, live, summary, kernels, unseen, text, footer,
};

for (const [id, draw] of Object.entries(sections))
  document.getElementById(id).append(...present(draw()));

const layOut = () => layouts.forEach((draw) => draw());
layOut();
addEventListener("resize", layOut);
