// What became of a decision or a team.

import { amount, duration, moment } from "./format.js";
import { card, name, nothing, table, verdictBadge } from "./parts.js";

export const outcomesCard = (outcomes) => card({ title: "Outcome", id: "outcomes" },
  outcomes.length === 0 ? nothing("None has been reported yet.") : table([
    ["Time", (o) => moment(o.time), "time"],
    outcomes.some((o) => o.agent) && ["Agent", (o) => name(o.agent ?? "–")],
    ["Verdict", verdictBadge, "fill"],
    ["Score", (o) => amount(o.score), "number"],
    ["Cost", (o) => amount(o.cost), "number"],
    ["Took", (o) => (o.latency_ms == null ? "–" : duration(o.latency_ms)), "number"],
    ["Learned", (o) => (o.learned && !o.retracted ? "yes" : "no"), "number"],
  ], outcomes));
