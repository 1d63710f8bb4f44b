// Where the sidecar would have chosen otherwise in shadow mode.

import { h } from "./dom.js";
import { count, percent, plural } from "./format.js";
import { card, figure, name, small, tags } from "./parts.js";
import { to, toCell } from "./route.js";
import { table } from "./table.js";

export const shadowCard = ({ outcomes, disagreed, exploring, disagreements }) =>
  card({ title: "Where Cadmas would have chosen otherwise", id: "shadow", note: `Over all ${plural(outcomes, "outcome")} in shadow mode.` },
    h("div", { class: "columns narrow-wide" },
      h("div", {},
        figure(percent(disagreed / outcomes), "of tasks to another agent", exploring > 0 && `, ${percent(exploring / outcomes)} only to learn`),
        small("Its picks never ran, so nobody knows what they would have gained. ", h("a", { href: to("rollout") }, "A control group"), " measures that.")),
      disagreements.length > 0 && table([
        ["Task", tags],
        ["Went to", (d) => h("a", { href: toCell(d) }, name(d.agent))],
        ["Cadmas picks", (d) => name(d.recommended)],
        ["Tasks", (d) => count(d.disagreed), "number"],
      ], disagreements, { class: "scroll capped short", "data-hold": true })));
