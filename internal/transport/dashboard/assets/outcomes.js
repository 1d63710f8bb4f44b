// What became of a decision or a team.

import { h } from "./dom.js";
import { duration, moment, score, spent } from "./format.js";
import { verdictBadge } from "./job.js";
import { card, code, name, nothing } from "./parts.js";
import { table } from "./table.js";
import { judging, source, states } from "./words.js";

export const outcomesCard = ({ outcomes, judging: judged, state = "open" }) => card({ title: "Outcome", id: "outcomes" },
  judged && h("div", { id: "judging" },
    h("p", {}, h("strong", {}, judging(judged.state)), " · ", name(judged.judge)),
    judged.detail && h("blockquote", { dir: "auto" }, judged.detail)),
  outcomes.length === 0 ? !judged && nothing(`${states(state)}.`) : table([
    ["Verdict", (o) => [verdictBadge(o), h("p", {}, code(o.id))], "fill"],
    outcomes.some((o) => o.agent) && ["Agent", (o) => name(o.agent ?? "–")],
    ["Reported", (o) => [moment(o.time), h("p", {}, o.cause === "wrong_specialist" ? "Found by Cadmas" : source(o.source))], "time"],
    ["Score", (o) => score(o.score), "number"],
    ["Cost", spent, "number"],
    ["Took", (o) => duration(o.latency_ms), "number"],
    ["Learned", (o) => (o.learned && !o.retracted ? "yes" : "no"), "number"],
  ], outcomes));
