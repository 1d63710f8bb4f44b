// One agent in one context: its posterior beside the other agents', and its history.

import { read } from "./api.js";
import { curve, interval, likely } from "./beta.js";
import { h } from "./dom.js";
import { count, hasSpent, moment, percent, plural, range, spent } from "./format.js";
import { button, buttons, card, disabledBadge, figure, heading, name, nothing, tags } from "./parts.js";
import { area, box, changeMarks, changeSign, line, pin, plot, ticks, timeAxis, whisker } from "./plot.js";
import { to, toCell } from "./route.js";
import { table } from "./table.js";

const drawnPeers = 3;

export async function cell({ agent, skill, context }) {
  const belief = await read("cell", { agent, skill, context });
  const ranked = [belief, ...belief.rivals].sort((a, b) => b.mean - a.mean);
  return [
    heading([name(belief.agent), disabledBadge(belief)], tags(belief),
      buttons(button(to("decisions", { agent, skill }), "Decisions"), button(to("decisions", { agent, skill, verdict: "misdelegation" }), "Misdelegations"))),
    h("div", { class: "columns two" }, posteriorCard(belief), historyCard(belief)),
    card({ title: "Everyone in this context", id: "peers" }, table([
      ["Agent", (e) => [e === belief ? h("strong", {}, name(e.agent)) : h("a", { href: toCell({ ...belief, agent: e.agent }) }, name(e.agent)), disabledBadge(e)]],
      ["Chance of success, from 0 to 100%", (e) => whisker(e.mean, interval(e)), "fill"],
      ["Estimate", (e) => percent(e.mean), "number", (e) => e.mean],
      ["90% range", (e) => range(interval(e)), "number"],
      ranked.some(hasSpent) && ["Cost", spent, "number", (e) => e.cost],
      ["Outcomes", (e) => count(e.observations), "number", (e) => e.observations],
    ], ranked, { class: "scroll capped", "data-hold": true })),
  ];
}

// Each curve peaks at a height of its own, so that their names cannot collide.
function posteriorCard(belief) {
  const drawn = [belief, ...belief.rivals.slice(0, drawnPeers)].map((estimate, i) => {
    const points = curve(estimate).map(([x, y]) => [x, y * (0.92 - 0.19 * i)]);
    return { agent: estimate.agent, points, peak: points.reduce((a, b) => (b[1] > a[1] ? b : a)) };
  });
  const side = (x) => (x > 0.85 ? "last" : x < 0.15 ? "first" : "");
  return card({ title: "What Cadmas believes", id: "posterior", note: "Posterior curves beside the best other agents'. Narrower is surer; heights are not to scale." },
    figure(percent(belief.mean), `chance of success, likely ${range(interval(belief))}`, hasSpent(belief) && `, at a cost of ${spent(belief)}`),
    plot({
      label: "Posterior curves; the table below has their figures",
      tall: true,
      xs: ticks([0, 0.25, 0.5, 0.75, 1], percent),
      pins: drawn.map(({ agent, peak: [x, y] }, i) => pin(x, y, `peak ${side(x)} ${i ? "" : "own"}`, name(agent))),
    },
    line([[0, 0], [1, 0]], "grid"), drawn.slice(1).map(({ points }) => line(points, "peer")), area(drawn[0].points), line(drawn[0].points)));
}

function historyCard({ runs, changes, observations }) {
  const options = { title: "How it has done", id: "history", note: "Success in each stretch of outcomes, with its 90% range." };
  if (!runs.length) return card(options, nothing(observations ? "This namespace has too many cells to keep this one's history." : "No outcome yet."));
  const until = Math.max(...runs.map(({ last }) => Date.parse(last)), ...changes.map(({ time }) => Date.parse(time)));
  const { at, xs } = timeAxis(Math.min(Date.parse(runs[0].first), until - 1000), until);
  const { rules, pins } = changeMarks(changes, at);
  const stretches = runs.map((run, i) => {
    const right = at(run.last);
    const across = [Math.max(Math.min(at(runs[i - 1]?.last ?? run.first), right - 0.004), 0), Math.max(right, 0.004)];
    const tip = `${moment(run.first)} to ${moment(run.last)}: ${percent(run.success)} of ${plural(run.outcomes, "outcome")}`;
    return {
      band: box(across, likely(run.success, run.outcomes), "band"),
      step: across.map((x) => [x, run.success]),
      probe: box(across, [0, 1], "probe", tip),
    };
  });
  return card(options,
    figure(count(observations), `${observations === 1 ? "outcome" : "outcomes"}, the latest at ${moment(runs.at(-1).last)}`),
    plot({ label: `Success went from ${percent(runs[0].success)} to ${percent(runs.at(-1).success)}`, tall: true, xs, pins, ys: ticks([0, 0.5, 1], percent) },
      stretches.map(({ band }) => band), line(stretches.flatMap(({ step }) => step)), stretches.map(({ probe }) => probe), rules),
    h("ul", { class: "events" }, changes.toReversed().map((change) => h("li", {},
      h("span", { class: change.rose ? "rose" : "fell", "aria-hidden": "true" }, changeSign(change)),
      `Got ${change.rose ? "better" : "worse"}. Noticed at ${moment(change.time)}, about ${plural(change.outcomes, "outcome")} after it began.`))));
}
