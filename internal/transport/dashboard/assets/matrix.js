// Who is good at what: agents against contexts.

import { interval } from "./beta.js";
import { h } from "./dom.js";
import { filterForm, select } from "./filters.js";
import { bucket, count, hasSpent, labels, meanOf, percent, plural, range, spent, sum } from "./format.js";
import { card, disabledBadge, name, nothing } from "./parts.js";
import { changeSign, whisker } from "./plot.js";
import { here, to, toCell } from "./route.js";
import { sortedBy, table } from "./table.js";

// An estimate whose range is wider than this is drawn as unsure.
const unsureWidth = 0.4;
const leadingRows = 24;
const collator = new Intl.Collator("en", { numeric: true });
const orders = [["", "Best first"], ["cost", "Cheapest first"], ["name", "By name"]];

export function matrixCard({ skills, contexts, columns }, { skill, rows, order }) {
  const everyone = inOrder(agentsIn(columns), order);
  const agents = rows === "all" ? everyone : everyone.slice(0, leadingRows);
  const choices = [...new Set([...skills, skill].filter(Boolean))].sort().map((each) => [each, each]);
  return card({
    title: "Who is good at what",
    id: "matrix",
    note: [`Each agent's estimated chance of success${everyone.some(hasSpent) ? ", and its cost for the skill" : ""}. Open a cell for its history.`,
      contexts > columns.length && ` These are the ${columns.length} busiest of ${plural(contexts, "context")}.`,
      agents.length < everyone.length && [` Shown are the first ${agents.length} of ${plural(everyone.length, "agent")}. `, h("a", { href: here({ rows: "all" }) }, "Show all")]],
    tool: filterForm({ class: "inline buttons" }, select("Skill", "skill", [["", "All"], ...choices]), select("Order", "order", orders)),
  }, columns.length ? [grid(columns, agents), legend()] : nothing("Nothing has been learned here yet."));
}

// skillCard compares the agents on the one skill that the matrix holds.
export function skillCard({ contexts, columns }, skill) {
  const agents = inOrder(agentsIn(columns));
  const outcomes = sum(agents, "outcomes");
  const note = `Over all that was learned${contexts > columns.length ? ` in its ${columns.length} busiest contexts` : ""}.`;
  return card({ title: ["Share of work in ", name(skill)], id: "share", note }, table([
    ["Agent", (a) => [h("a", { href: to("decisions", { agent: a.agent, skill }) }, name(a.agent)), disabledBadge(a)], "fill"],
    ["Share", (a) => percent(a.outcomes / outcomes), "number", (a) => a.outcomes],
    ["Outcomes", (a) => count(a.outcomes), "number", (a) => a.outcomes],
    ["Cost", spent, "number", (a) => a.cost],
  ], agents, { class: "scroll capped", "data-hold": true }));
}

// bestIn returns the agent that leads a column, of those that can be chosen.
function bestIn({ agents }) {
  const [first, second] = agents.filter(({ disabled }) => !disabled);
  return agents.length > 1 && first?.mean > (second?.mean ?? 0) ? first.agent : null;
}

// agentsIn sums up each agent's cells, weighing them by their outcomes.
function agentsIn(columns) {
  const best = columns.map(bestIn);
  // An agent is compared only with those that had the same kind of task.
  const leads = ({ agents }) => agents.map((cell) => ({ ...cell, lead: cell.mean - sum(agents, "mean") / agents.length }));
  return [...Map.groupBy(columns.flatMap(leads), ({ agent }) => agent)].map(([agent, cells]) => {
    const mean = (key) => meanOf(cells, key, "observations");
    return { agent, disabled: cells[0].disabled, outcomes: sum(cells, "observations"), lead: mean("lead"), cost: mean("cost"), tokens: mean("tokens"), stars: best.filter((each) => each === agent).length };
  });
}

function inOrder(agents, order) {
  const byName = agents.toSorted((a, b) => collator.compare(a.agent, b.agent));
  if (order === "name") return byName;
  return order === "cost" ? sortedBy(byName, (a) => (agents.some(({ cost }) => cost != null) ? a.cost : a.tokens)) : sortedBy(byName, (a) => (a.disabled ? null : a.stars + a.lead / 2), true);
}

function grid(columns, agents) {
  const estimates = columns.map(({ agents }) => new Map(agents.map((estimate) => [estimate.agent, estimate])));
  const edge = (i) => columns[i].skill !== columns[i - 1]?.skill && "edge";
  const body = h("tbody", {}, agents.map(({ agent, disabled }) => h("tr", {},
    h("th", { scope: "row" }, name(agent), disabledBadge({ disabled })),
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
  const cost = spent(estimate, null);
  const [low, high] = interval(estimate);
  const best = bestIn(column) === agent;
  const label = `${agent} at ${bucket(column)}: ${percent(mean)}, likely ${range([low, high])}, from ${plural(observations, "outcome")}` +
    `${cost == null ? "" : `, at a cost of ${cost}`}${best ? "; the best here" : ""}${change ? `; got ${change.rose ? "better" : "worse"}` : ""}`;
  // The colour fades with doubt, so that only what is known stands out.
  const tint = Math.min(Math.abs(mean - 0.5) * 2.4, 1) * (1 - (high - low));
  return h("a", {
    class: `tile ${mean < 0.5 ? "poor" : "able"}${best ? " best" : ""}${high - low > unsureWidth ? " unsure" : ""}`,
    href: toCell({ ...column, agent }), title: label, "aria-label": label, tabindex: -1, style: { "--tint": tint.toFixed(2) },
  }, h("span", {}, best && h("small", {}, "★"), percent(mean), change && h("small", {}, changeSign(change)), cost != null && h("small", { class: "cost" }, cost)),
  whisker(mean, [low, high]));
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
