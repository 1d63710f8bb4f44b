// Draws a team: its roles in speaking order, and an arrow to each from those it hears.

import { svg } from "./dom.js";
import { percent } from "./format.js";

const full = { width: 148, height: 58, gap: 46, lift: 26, radius: 10, head: 7 };
const small = { width: 14, height: 14, gap: 18, lift: 6, radius: 7, head: 4 };
const clip = (text, most) => ([...text].length > most ? `${[...text].slice(0, most - 1).join("")}…` : text);

export function graph({ roles, edges }, { thumbnail } = {}) {
  const size = thumbnail ? small : full;
  const { width, height, gap, lift } = size;
  const place = (role) => roles.findIndex(({ name }) => name === role);
  const links = edges.map((edge) => ({ ...edge, start: place(edge.from), end: place(edge.to) }));
  const above = lift * Math.max(0, ...links.map(({ start, end }) => (end - start > 1 ? end - start : 0))) * 0.75 + 4;
  const below = lift * Math.max(0, ...links.map(({ start, end }) => (start > end ? start - end + 1 : 0))) * 0.75 + 4;
  const [across, down] = [roles.length * (width + gap) - gap + 4, above + height + below];
  const label = [`Roles: ${roles.map(({ name }) => name).join(", ")}`, ...edges.map(({ from, to }) => `${to} hears ${from}`)].join(". ");
  return svg("svg", { class: "graph", role: "img", "aria-label": label, width: across, viewBox: `-2 ${-above} ${across} ${down}` },
    links.map((link) => arrow(link, size)),
    roles.map((role, i) => svg("g", { class: i === roles.length - 1 ? "role last" : "role", transform: `translate(${i * (width + gap)})` },
      svg("title", {}, role.name),
      svg("rect", { width, height, rx: size.radius }),
      !thumbnail && [
        svg("text", { x: width / 2, y: 25 }, clip(role.name, 17)),
        svg("text", { x: width / 2, y: 43, class: "player" }, clip(role.agent ?? "any agent", 21)),
      ])));
}

// An arrow to the next role is straight. One that skips ahead arcs above, and one that goes back below.
function arrow({ start, end, from, to, probability }, { width, height, gap, lift, head }) {
  const [left, steps] = [(i) => i * (width + gap), end - start];
  let path;
  if (steps === 1) {
    path = `M${left(start) + width} ${height / 2}H${left(end) - 1}m${-head} ${-head * 0.6}l${head} ${head * 0.6}l${-head} ${head * 0.6}`;
  } else {
    // Longer arcs end nearer the middle of a box, so that arcs nest.
    const offset = (0.6 * width) / (Math.abs(steps) + 1) * Math.sign(steps);
    const [x1, x2] = [left(start) + width / 2 + offset, left(end) + width / 2 - offset];
    const [y, out] = steps > 0 ? [-1, -1] : [height + 1, 1];
    const bend = y + out * lift * (steps > 0 ? steps : 1 - steps);
    path = `M${x1} ${y}C${x1} ${bend} ${x2} ${bend} ${x2} ${y}m${-head * 0.7} ${out * head * 0.8}L${x2} ${y}l${head * 0.5} ${out * head}`;
  }
  return svg("path", { class: "arrow", d: path }, svg("title", {}, `${to} hears ${from} (${percent(probability)})`));
}
