// The first view: how work is going, and who is good at what.

import { changesCard, shareCard, trendCards } from "./activity.js";
import { read, readNamespace, readSeldom } from "./api.js";
import { h } from "./dom.js";
import { escalationCard } from "./escalation.js";
import { moment, plural } from "./format.js";
import { judgesCard } from "./judges.js";
import { matrixCard, skillCard } from "./matrix.js";
import { heading, optional, segments } from "./parts.js";
import { hasGroups, liftSummary } from "./rollout.js";
import { here } from "./route.js";
import { routes, wrongTurnsCard } from "./routes.js";
import { shadowCard } from "./shadow.js";
import { triageCard } from "./triage.js";
import { welcome } from "./welcome.js";

const spans = [["120", "2 min"], ["900", "15 min"], ["7200", "2 h"], ["86400", "Day"], ["604800", "Week"], ["", "All"]];
const fewestScores = 20;

export async function overview(at) {
  const { seconds = "", skill } = at;
  const [activity, matrix, { mode }, lift, judges, summary] = await Promise.all([
    read("activity", { seconds }), read("matrix", { skill }), readNamespace(), read("lift"), readSeldom("judges"), readSeldom("routes"),
  ]);
  // A team that is watched has routes to show long before it has enough scores for a trend.
  if (summary.requests > 0 ? activity.outcomes < fewestScores : !activity.outcomes) return summary.routes.length ? routes(at) : welcome();
  const { periods, shadow, triage, escalation } = activity;
  const end = Math.min(Date.parse(periods.at(-1).start) + 1000 * activity.step_seconds, Date.now());
  // Lists begin where the charts do.
  const since = seconds && periods[0].start;
  return [
    heading("Overview",
      `${plural(activity.outcomes, "outcome")} by ${plural(activity.agents.length, "agent")}, from ${moment(periods[0].start)} to ${moment(end)}`,
      segments("Span of time, up to the latest outcome", spans.map(([value, label]) => [here({ seconds: value }), label, value === seconds]))),
    optional(summary.requests > 0 && wrongTurnsCard(summary), hasGroups(lift) && liftSummary(lift)),
    h("div", { class: "columns three" }, trendCards(activity, { since, skill })),
    optional(mode === "shadow" && shadow && shadowCard(shadow)),
    optional(triage?.recent.requests > 0 && triageCard(triage.recent, since)),
    matrixCard(matrix, at),
    h("div", { class: "columns wide-narrow" }, skill ? skillCard(matrix, skill) : shareCard(activity, since), changesCard(activity, skill)),
    h("div", { class: "optional columns two" }, escalation && escalationCard(escalation), judges.judges.length > 0 && judgesCard(judges)),
  ];
}
