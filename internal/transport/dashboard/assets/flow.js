// Draws the routes between agents, from left to right, with the wrong turns marked.

import { h, svg } from "./dom.js";
import { count, plural } from "./format.js";
import { name, small } from "./parts.js";
import { to } from "./route.js";

const drawnRoutes = 24;
// Sizes are in pixels. Each link that meets a box's left side has a lane, which holds its label.
const [lane, boxGap, leastHeight, thickest, arcReach] = [28, 18, 60, 16, 44];

const total = (links) => links.reduce((sum, link) => sum + link.count, 0);

export function flow({ routes, detours }, since) {
  const drawn = routes.toSorted((a, b) => b.detours - a.detours).slice(0, drawnRoutes / 2);
  drawn.push(...routes.filter((route) => !drawn.includes(route)).slice(0, drawnRoutes - drawn.length));
  const { agents, links } = network(drawn, detours);
  const columns = intoColumns(agents);
  const { width, height, roomy } = place(columns, links);
  return [
    h("div", { class: "scroll" }, h("div", { class: "flow", style: { width: `${width}px`, height: `${height}px` } },
      svg("svg", { width, height, "aria-hidden": "true" }, links.map((link) => stroke(link, height))),
      agents.map((agent) => box(agent, since)),
      links.map((link) => label(link, roomy, since)))),
    h("ul", { class: "legend" },
      [["right", "handoffs"], ["wrong", "wrong turns"], ["back", "handed back"]].map(([kind, text]) => h("li", {}, h("span", { class: `key ${kind}` }), text))),
    drawn.length < routes.length && small(`These are the ${drawn.length} of ${plural(routes.length, "route")} with the most wrong turns and handoffs.`),
  ];
}

// network splits each route into a link for its wrong turns and one for the rest.
function network(routes, detours) {
  const names = [...new Set(routes.flatMap(({ from, agent }) => [from, agent]))].sort();
  const agents = new Map(names.map((each) => [each, { name: each, sent: [], received: [] }]));
  const links = routes.flatMap((route) => {
    const ends = { from: agents.get(route.from), to: agents.get(route.agent) };
    const meantFor = detours.filter((d) => d.from === route.from && d.agent === route.agent).map((d) => d.better_agent);
    return [{ ...ends, count: route.handoffs - route.detours }, { ...ends, count: route.detours, wrong: true, meantFor }];
  }).filter((link) => link.count > 0);
  for (const link of links) {
    link.from.sent.push(link);
    link.to.received.push(link);
  }
  return { agents: [...agents.values()], links };
}

// intoColumns starts where most requests do, and sets each agent as far right as it is hops away.
function intoColumns(agents) {
  const columns = [];
  const surplus = ({ sent, received }) => total(sent) - total(received);
  for (const start of agents.toSorted((a, b) => surplus(b) - surplus(a) || total(b.sent) - total(a.sent))) {
    const queue = [[start, 0]];
    for (const [agent, column] of queue) {
      if (agent.column != null) continue;
      agent.column = column;
      (columns[column] ??= []).push(agent);
      queue.push(...agent.sent.map((link) => [link.to, column + 1]).sort(([a], [b]) => a.name.localeCompare(b.name)));
    }
  }
  return columns;
}

// place gives each agent its box, and each link its thickness and its two ends.
function place(columns, links) {
  const most = Math.max(...links.map((link) => link.count));
  for (const link of links) {
    link.hops = link.to.column - link.from.column;
    [link.left, link.right] = link.hops < 0 ? [link.to, link.from] : [link.from, link.to];
    link.thickness = link.hops < 0 && !link.wrong ? 1.5 : Math.max(2, (thickest * link.count) / most);
  }
  const margin = links.some((link) => link.hops === 0 && link.from.column === columns.length - 1) ? arcReach + 30 : 0;
  const main = document.querySelector("main");
  const available = main.clientWidth - 2 * parseFloat(getComputedStyle(main).paddingLeft) - 40 - margin;
  const boxWidth = Math.min(Math.max(available / (2.6 * columns.length), 104), 210);
  const gap = Math.max((available - boxWidth * columns.length) / Math.max(columns.length - 1, 1), 100);
  const onLeft = (agent) => links.filter((link) => link.right === agent && link.hops !== 0);
  const onRight = (agent) => links.filter((link) => link.left === agent || (link.right === agent && link.hops === 0));
  const packed = (link) => link.thickness + 6;
  for (const agent of columns.flat()) {
    const textHeight = 42 + 18 * Math.ceil((8 * agent.name.length) / (boxWidth - 20));
    agent.height = Math.max(leastHeight, textHeight, lane * onLeft(agent).length + 8, onRight(agent).reduce((sum, link) => sum + packed(link), 12));
  }
  const heightOf = (column) => column.reduce((sum, agent) => sum + agent.height + boxGap, -boxGap);
  const height = Math.max(...columns.map(heightOf));
  columns.forEach((column, i) => {
    let y = (height - heightOf(column)) / 2;
    for (const agent of column) {
      Object.assign(agent, { x: i * (boxWidth + gap), y, width: boxWidth });
      y += agent.height + boxGap;
    }
  });
  for (const agent of columns.flat()) {
    attach(agent, onLeft(agent), agent.x, () => lane);
    attach(agent, onRight(agent), agent.x + boxWidth, packed);
  }
  const underpass = links.some((link) => link.hops < -1) ? 2 * boxGap : 0;
  return { width: Math.floor(columns.length * (boxWidth + gap) - gap + margin), height: height + underpass, roomy: gap > 330 };
}

// attach spreads links along one side of a box, in an order that crosses least.
function attach(agent, links, x, space) {
  const far = (link) => (link.hops < -1 ? Number.MAX_VALUE : (link.left === agent ? link.right : link.left).y);
  const rank = (link) => (link.hops < 0 ? 2 : link.wrong ? 1 : 0);
  let y = agent.y + (agent.height - links.reduce((sum, link) => sum + space(link), 0)) / 2;
  for (const link of links.toSorted((a, b) => far(a) - far(b) || rank(a) - rank(b))) {
    link[link.left === agent ? "start" : "end"] = [x, y + space(link) / 2];
    y += space(link);
  }
}

const kindOf = ({ wrong, hops }) => (wrong ? "wrong" : hops < 0 ? "back" : "right");

// A link bends in its first half and runs straight under its label. One within a
// column is an arc, and one that goes back several columns passes below the boxes.
function stroke(link, height) {
  const { start: [x1, y1], end: [x2, y2], hops, thickness } = link;
  const head = Math.max(thickness * 0.75, 7);
  const [from, until] = [x1 + (hops < 0 ? head : 0), x2 + (hops === 0 ? head : hops > 0 ? -head : 0)];
  const bend = (x2 - x1) * 0.55;
  let path = `M${from} ${y1}C${x1 + bend / 2} ${y1} ${x1 + bend / 2} ${y2} ${x1 + bend} ${y2}H${until}`;
  if (hops === 0) path = `M${from} ${y1}C${x1 + 1.4 * arcReach} ${y1} ${x2 + 1.4 * arcReach} ${y2} ${until} ${y2}`;
  if (hops < -1) {
    const [y, reach] = [height - 8, arcReach];
    path = `M${from} ${y1}C${x1 + reach} ${y1} ${x1 + reach / 2} ${y} ${x1 + 2 * reach} ${y}H${x2 - 2 * reach}C${x2 - reach} ${y} ${x2 - 2 * reach} ${y2} ${x2 - reach} ${y2}H${until}`;
  }
  const [[x, y], base] = hops < 0 ? [link.start, from] : [link.end, until];
  const half = thickness / 2 + 3.5;
  return svg("g", { class: kindOf(link) },
    svg("path", { d: path, "stroke-width": thickness.toFixed(1) }),
    svg("polygon", { points: `${x},${y} ${base},${y - half} ${base},${y + half}` }));
}

function label(link, roomy, since) {
  const { from, to: receiver, start, end, hops, wrong, meantFor } = link;
  const [x, y] = hops === 0 ? [end[0] + arcReach, (start[1] + end[1]) / 2] : [end[0] - (roomy ? 30 : 16), end[1]];
  const meant = wrong && meantFor.length === 1 && meantFor[0];
  const words = wrong ? (meant ? [" meant for ", name(meant)] : " wrong") : hops < 0 && " handed back";
  const title = `${from.name} to ${receiver.name}: ${plural(link.count, wrong ? "wrong turn" : "handoff")}`;
  return h(wrong ? "a" : "span", {
    class: `label ${kindOf(link)}${hops === 0 ? " centred" : ""}`, title, style: { left: `${x}px`, top: `${y}px` },
    href: wrong && to("decisions", { agent: receiver.name, verdict: "wrong_turn", since }),
  }, wrong && "⚑ ", h("strong", {}, count(link.count)), roomy && hops !== 0 && words);
}

function box({ name: agent, x, y, width, height, sent, received }, since) {
  const wrong = total(sent.filter((link) => link.wrong));
  return h("a", { class: "agent", href: to("decisions", { agent, since }), style: { left: `${x}px`, top: `${y}px`, width: `${width}px`, height: `${height}px` } },
    h("strong", {}, name(agent)),
    h("small", {}, total(sent) > total(received) ? `sent ${count(total(sent))}` : `got ${count(total(received))}`,
      wrong > 0 && h("span", { class: "fell" }, `, ${count(wrong)} sent wrong`)));
}
