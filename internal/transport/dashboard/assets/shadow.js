// Where the sidecar disagrees in shadow mode, and what it expects to gain.

import { h } from "./dom.js";
import { count, percent, plural, signed } from "./format.js";
import { badge, card, figure, name, nothing, table, tags } from "./parts.js";
import { toCell } from "./route.js";

export function shadowCard({ outcomes, explore, disagreed, untried, gain, disagreements }) {
  return card({ title: ["If Cadmas had chosen ", badge("Estimate", "info")], id: "shadow", note: `Over all ${plural(outcomes, "outcome")} in shadow mode.` },
    h("div", { class: "columns narrow-wide" },
      h("div", {},
        figure(`${signed((100 * gain) / outcomes)} points`, "of success, estimated"),
        figure(percent(disagreed / outcomes), "of tasks to another agent"),
        h("p", { class: "small" },
          "Its picks never ran. The gain is the gap between its beliefs about the two agents at each decision, and ignores cost. ",
          untried > 0 && `${count(untried)} of its ${plural(disagreed, "other pick")} had no outcome in that context, so their part is a guess.`),
        explore > 0 && h("p", { class: "small" },
          `On ${percent(explore / outcomes)} of tasks it would have tried a less known agent, which shadow mode cannot do. Its best bet is counted instead.`)),
      disagreements.length === 0 ? nothing("Cadmas knows of no better choice so far. It learns only about agents that are given work.") : table([
        ["Task", tags],
        ["Went to", (d) => h("a", { href: toCell(d) }, name(d.agent))],
        ["Cadmas picks", (d) => [h("a", { href: toCell({ ...d, agent: d.recommended }) }, name(d.recommended)), d.untried === d.disagreed && [" ", badge("untried", "open")]]],
        ["Tasks", (d) => count(d.disagreed), "number"],
        ["Est. successes", (d) => signed(d.gain), "number"],
      ], disagreements, { class: "scroll capped short", "data-hold": true })));
}
