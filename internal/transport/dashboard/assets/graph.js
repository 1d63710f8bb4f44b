// Draws a team: its roles in speaking order, and an arrow to each from those it hears.

import { h, svg } from "./dom.js";
import { percent } from "./format.js";
import { name } from "./parts.js";

// Each role has a row of this many pixels, so that a large team grows longer and no smaller.
const row = 52;
const [widest, head] = [150, 6];

// hears lists the roles that a role listens to.
export const hears = (role, edges) => edges.filter(({ to }) => to === role.name).map(({ from }) => from).join(", ");

export function graph({ roles, edges }) {
  const place = (role) => roles.findIndex((each) => each.name === role);
  const links = edges.map((edge) => ({ ...edge, start: place(edge.from), end: place(edge.to) }));
  const longest = Math.max(1, ...links.map(({ start, end }) => Math.abs(end - start)));
  const width = Math.min(widest, innerWidth / 4, 16 + 22 * longest);
  return h("div", { class: "graph", style: { "--row": `${row}px` } },
    edges.length > 0 && svg("svg", { width, height: row * roles.length, "aria-hidden": "true" }, links.map((link) => arrow(link, width, longest))),
    h("ol", {}, roles.map((role) => h("li", { class: "role", title: hears(role, edges) && `Hears ${hears(role, edges)}` },
      h("strong", {}, name(role.name)), h("small", {}, role.agent ? name(role.agent) : "any agent")))));
}

// An arrow leaves the lower half of a row and enters the upper half of another. A longer one swings wider.
function arrow({ start, end, from, to, probability }, width, longest) {
  const [y1, y2] = [row * (start + 0.62), row * (end + 0.38)];
  const x = width - (4 / 3) * (14 + ((width - 16) * Math.abs(end - start)) / longest);
  const path = `M${width} ${y1}C${x} ${y1} ${x} ${y2} ${width - 1} ${y2}m${-head} ${-head * 0.6}l${head} ${head * 0.6}l${-head} ${head * 0.6}`;
  return svg("path", { class: "arrow", d: path }, svg("title", {}, `${to} hears ${from} (${percent(probability)})`));
}
