// Where the sidecar disagrees in shadow mode, and what the evidence says it would gain.

import { h } from "./dom.js";
import { count, percent, plural, points, signedAmount } from "./format.js";
import { badge, card, figure, name, nothing, small, tags } from "./parts.js";
import { toCell } from "./route.js";
import { table } from "./table.js";

export function shadowCard(shadow) {
  const { outcomes, disagreements, no_evidence: noEvidence } = shadow;
  const title = ["If Cadmas had chosen ", noEvidence ? badge("No evidence", "open") : badge("Estimate", "info")];
  if (outcomes === 0) return card({ title, id: "shadow" }, h("p", {}, noEvidence));
  return card({ title, id: "shadow", note: `Over all ${plural(outcomes, "outcome")} in shadow mode.` },
    h("div", { class: "columns narrow-wide" },
      h("div", {}, noEvidence ? h("p", {}, noEvidence) : estimate(shadow)),
      disagreements.length === 0 ? nothing("Cadmas knows of no better choice so far. It learns only about agents that are given work.") : table([
        ["Task", tags],
        ["Went to", (d) => h("a", { href: toCell(d) }, name(d.agent))],
        ["Cadmas picks", (d) => [h("a", { href: toCell({ ...d, agent: d.recommended }) }, name(d.recommended)), d.untried === d.disagreed && [" ", badge("untried", "open")]]],
        ["Tasks", (d) => count(d.disagreed), "number"],
      ], disagreements, { class: "scroll capped short", "data-hold": true })));
}

const estimate = ({ outcomes, explore, disagreed, success, cost_difference: cost }) => [
  disagreed > 0 && figure(points(success.difference), `of success, between ${points(success.low)} and ${points(success.high)}`),
  cost != null && figure(signedAmount(cost), "in cost a task"),
  figure(percent(disagreed / outcomes), "of tasks to another agent"),
  small("Its picks never ran, so this rests on how those agents did on other tasks of the same kind. Only a control group can prove it. ",
    explore > 0 && `On ${percent(explore / outcomes)} of tasks it would have tried a less known agent; its best bet is counted instead.`),
];
