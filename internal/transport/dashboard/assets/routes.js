// Who hands requests to whom, and where they go wrong.

import { read, readSeldom } from "./api.js";
import { likely } from "./beta.js";
import { h } from "./dom.js";
import { flow } from "./flow.js";
import { count, moment, percent, plural, range, sum, wasted } from "./format.js";
import { button, card, code, exampleList, figure, figures, heading, name, nothing, optional, segments } from "./parts.js";
import { whisker } from "./plot.js";
import { here, to } from "./route.js";
import { table } from "./table.js";
import { tracesCard } from "./trace.js";
import { triageCard } from "./triage.js";

const spans = [["3600", "Hour"], ["86400", "Day"], ["604800", "Week"], ["", "All"]];

export async function routes({ seconds = "" }) {
  // A whole minute keeps the question the same from one refresh to the next.
  const since = seconds && new Date(60e3 * Math.floor(Date.now() / 60e3) - 1000 * seconds).toJSON();
  const [summary, activity, traces] = await Promise.all([readSeldom("routes", { since }), read("activity", { seconds }), tracesCard()]);
  const top = heading("Routes",
    `${plural(sum(summary.routes, "handoffs"), "handoff")} between agents${summary.partial ? `, in the latest ${plural(summary.decisions, "decision")}` : ""}`,
    segments("Span of time, up to now", spans.map(([value, label]) => [here({ seconds: value }), label, value === seconds])));
  if (summary.routes.length === 0) {
    return [top, h("section", { class: "card" }, nothing("No agent has handed a request to another in this time. Call ", code("watch"), " in your program, or send it your traces.")), traces];
  }
  return [
    top,
    optional(summary.requests > 0 && wrongTurnsCard(summary, since)),
    h("div", { class: "columns two" }, card({ title: "Who hands requests to whom", id: "flow" }, flow(summary, since)), commonestCard(summary.detours, since)),
    optional(versionsCard(summary.versions), activity.triage?.recent.requests > 0 && triageCard(activity.triage.recent, since), traces),
  ];
}

export function wrongTurnsCard({ routes: all, requests, unresolved, reviews }, since) {
  const [wrong, possible] = [sum(all, "detours"), sum(all, "possible")];
  return h("section", { class: "card heading", id: "wrong-turns" },
    figures(
      figure(count(wrong), `wrong ${wrong === 1 ? "turn" : "turns"} in ${plural(requests, "request")}`),
      figure(count(possible), "more are possible"),
      unresolved > 0 && figure(count(unresolved), h("a", { href: to("confusion", { since }) }, "resolved by nobody")),
      reviews.reviewed > 0 && figure(`${count(reviews.agreed)} of ${count(reviews.reviewed)}`, "sure findings were right, people say")),
    wrong + possible > 0 && button(to("review"), "Review them →"));
}

function commonestCard(detours, since) {
  const turn = ({ from, agent, better_agent: better }) => [
    h("a", { href: to("confusion", { from, since, ...(better && { agent, better_agent: better }) }) }, name(from), " → ", h("strong", { class: "fell" }, name(agent))),
    h("p", {}, better ? ["should have gone to ", h("strong", { class: "rose" }, name(better))] : "was nobody's job"),
  ];
  return card({ title: "Commonest wrong turns", id: "detours" },
    detours.length === 0 ? nothing("No request has surely taken a wrong turn.") : table([
      ["Wrong turn", turn],
      ["Example requests", (d) => exampleList(d.examples), "fill prose"],
      ["Times", (d) => [h("strong", {}, count(d.count)), wasted(d, ", ") && h("p", { title: "Wasted" }, wasted(d, ", "))], "number"],
    ], detours.slice(0, 200), { class: "scroll capped", "data-hold": true }));
}

// versionsCard compares the versions of each sender that has had several.
export function versionsCard(versions) {
  const changed = [...Map.groupBy(versions, ({ from }) => from).values()].filter((all) => all.length > 1).flatMap((all) => all.slice(-8));
  const likelyFor = (v) => likely(v.wrong_turns / v.requests, v.requests);
  return changed.length > 0 && card({
    title: "Before and after", id: "versions", note: "A sender has a new version whenever its instructions, its model or its specialists' descriptions change.",
  }, table([
    ["Sender", (v) => [name(v.from), " ", code(v.version.slice(0, 8)), h("p", {}, `from ${moment(v.first)}`)]],
    ["Requests", (v) => count(v.requests), "number"],
    ["Wrong turns", (v) => [h("strong", {}, percent(v.wrong_turns / v.requests)), h("p", {}, `likely ${range(likelyFor(v))}`)], "number"],
    ["90% range, from 0 to 100%", (v) => whisker(v.wrong_turns / v.requests, likelyFor(v)), "fill"],
  ], changed));
}
