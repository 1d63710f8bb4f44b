// Who is good at what: agents against contexts.

import { interval } from "./beta.js";
import { h } from "./dom.js";
import { bucket, labels, percent, plural, range } from "./format.js";
import { card, name, nothing, select } from "./parts.js";
import { changeSign, whisker } from "./plot.js";
import { here, toCell } from "./route.js";

// An estimate whose range is wider than this is drawn as unsure.
const unsureWidth = 0.4;
const leadingRows = 24;

export function matrixCard({ skills, contexts, columns }, { skill, rows }) {
  const everyone = byImportance(columns);
  const agents = rows === "all" ? everyone : everyone.slice(0, leadingRows);
  const choices = [...new Set([...skills, skill].filter(Boolean))].sort().map((each) => [each, each]);
  return card({
    title: "Who is good at what",
    id: "matrix",
    note: ["Each agent's estimated chance of success. Open a cell for its history.",
      contexts > columns.length && ` These are the ${columns.length} busiest of ${plural(contexts, "context")}.`,
      agents.length < everyone.length && [` Shown are the best and the busiest of ${plural(everyone.length, "agent")}. `, h("a", { href: here({ rows: "all" }) }, "Show all")]],
    tool: h("form", { "data-filter": true, class: "inline" }, select("Skill", "skill", skill, [["", "All"], ...choices])),
  }, columns.length ? [grid(columns, agents), legend()] : nothing("Nothing has been learned here yet."));
}

// byImportance lists the agents that are best in some context, and then the others, the busiest first.
function byImportance(columns) {
  const outcomes = new Map();
  for (const { agent, observations } of columns.flatMap(({ agents }) => agents)) outcomes.set(agent, observations + (outcomes.get(agent) ?? 0));
  const best = columns.flatMap(({ agents }) => agents.slice(0, 1).map(({ agent }) => agent));
  return [...new Set([...best, ...[...outcomes.keys()].sort((a, b) => outcomes.get(b) - outcomes.get(a))])];
}

function grid(columns, agents) {
  const estimates = columns.map(({ agents }) => new Map(agents.map((estimate) => [estimate.agent, estimate])));
  const edge = (i) => columns[i].skill !== columns[i - 1]?.skill && "edge";
  const body = h("tbody", {}, agents.toSorted(new Intl.Collator("en", { numeric: true }).compare).map((agent) => h("tr", {},
    h("th", { scope: "row" }, name(agent)),
    columns.map((column, i) => h("td", { class: edge(i) }, estimates[i].has(agent) ? tile(column, estimates[i].get(agent)) : untried())))));
  body.querySelector("a")?.setAttribute("tabindex", 0);
  return h("div", { class: "scroll capped" }, h("table", { class: "matrix" },
    h("thead", {},
      h("tr", {}, h("td"), [...Map.groupBy(columns, ({ skill }) => skill)].map(([skill, group]) =>
        h("th", { scope: "colgroup", colspan: group.length, class: "edge" }, h("span", {}, skill)))),
      h("tr", {}, h("td"), columns.map(({ context }, i) =>
        h("th", { scope: "col", class: edge(i) }, labels(context).map((label) => h("span", { title: label }, label)))))),
    body));
}

const untried = () => h("span", { class: "tile untried", title: "No outcome here" }, "–");

function tile(column, estimate) {
  const { agent, mean, observations, last_change: change } = estimate;
  const [low, high] = interval(estimate);
  const best = column.agents.length > 1 && mean > column.agents[1].mean;
  const label = `${agent} at ${bucket(column)}: ${percent(mean)}, likely ${range([low, high])}, from ${plural(observations, "outcome")}` +
    `${best ? "; the best here" : ""}${change ? `; got ${change.rose ? "better" : "worse"}` : ""}`;
  // The colour fades with doubt, so that only what is known stands out.
  const tint = Math.min(Math.abs(mean - 0.5) * 2.4, 1) * (1 - (high - low));
  return h("a", {
    class: `tile ${mean < 0.5 ? "poor" : "able"}${best ? " best" : ""}${high - low > unsureWidth ? " unsure" : ""}`,
    href: toCell({ ...column, agent }), title: label, "aria-label": label, tabindex: -1, style: { "--tint": tint.toFixed(2) },
  }, h("span", {}, best && h("small", {}, "★"), percent(mean), change && h("small", {}, changeSign(change))), whisker(mean, [low, high]));
}

const legend = () => h("ul", { class: "legend" },
  h("li", {}, whisker(0.6, [0.35, 0.82]), "90% range: the shorter, the surer"),
  h("li", {}, h("span", { class: "tile unsure swatch" }), "still unsure"),
  h("li", {}, "★ best in its context"),
  h("li", {}, "▲▼ change detected"),
  h("li", {}, "– no outcome"));

const arrows = { ArrowLeft: [0, -1], ArrowRight: [0, 1], ArrowUp: [-1, 0], ArrowDown: [1, 0] };

// moveInMatrix makes the matrix one tab stop, crossed with the arrow keys.
export function moveInMatrix(event) {
  const [from, arrow] = [event.target.closest(".matrix td"), arrows[event.key]];
  if (!from || !arrow || event.altKey || event.metaKey) return;
  event.preventDefault();
  const { rows } = from.closest("tbody");
  const [row, column] = [from.parentElement.sectionRowIndex, from.cellIndex];
  for (let n = 1, cell; (cell = rows[row + n * arrow[0]]?.cells[column + n * arrow[1]]); n++) {
    if (cell.querySelector("a")) return cell.querySelector("a").focus();
  }
}
