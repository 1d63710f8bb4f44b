// How the policy saw each candidate for one task.

import { fromMoments, interval } from "./beta.js";
import { h } from "./dom.js";
import { count, decimal, hasSpent, percent, spent } from "./format.js";
import { assignment } from "./job.js";
import { badge, card, name, nothing } from "./parts.js";
import { whisker } from "./plot.js";
import { toCell } from "./route.js";
import { table } from "./table.js";
import { ineligibility } from "./words.js";

export function candidatesCard(d, note, better) {
  const { standIn, down } = assignment({ outcomes: [], ...d });
  const parts = [[d.agent, "chosen", "info"], [down && d.agent, "down", "warn"], [standIn, "stood in", "warn"], [better, "better", "good"], [d.recommended, "Cadmas picks", "info"], [d.proposed, "proposed"], [d.from, "holder"]];
  const who = ({ agent }) => h("span", { class: "tags" },
    h("a", { href: toCell({ ...d, agent }) }, name(agent)),
    parts.map(([whose, part, tone]) => whose === agent && badge(part, tone)));
  return card({ title: "Candidates", id: "candidates", note },
    d.candidates.length === 0 ? nothing("No agent was eligible.") : table([
      ["Agent", who],
      ["Chance of success", (c) => whisker(c.mean, interval(fromMoments(c))), "fill"],
      ["Mean ± s.d.", (c) => `${percent(c.mean)} ± ${count(100 * c.stddev)}`, "number"],
      ["Outcomes", (c) => count(c.observations), "number"],
      d.candidates.some(hasSpent) && ["Cost", spent, "number"],
      ["Score", (c) => h("strong", {}, decimal(c.score)), "number"],
    ], d.candidates, { class: "scroll capped" }),
    d.ineligible && h("p", { class: "small" }, "Not eligible: ",
      d.ineligible.map((out, i) => [i > 0 && ", ", name(out.agent), ` (${ineligibility(out.reason)})`])));
}
