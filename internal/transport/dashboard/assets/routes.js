// Who hands requests to whom, and where they go wrong.

import { read, readSeldom } from "./api.js";
import { h } from "./dom.js";
import { flow } from "./flow.js";
import { amount, count, duration, percent, plural } from "./format.js";
import { card, code, heading, name, nothing, optional, segments, taskText, warnings } from "./parts.js";
import { here, to, toDecision } from "./route.js";
import { table } from "./table.js";
import { triageCards } from "./triage.js";

const spans = [["3600", "Hour"], ["86400", "Day"], ["604800", "Week"], ["", "All"]];
const sum = (list, key) => list.reduce((total, item) => total + item[key], 0);

export async function routes({ seconds = "" }) {
  // A whole minute keeps the question the same from one refresh to the next.
  const since = seconds && new Date(60e3 * Math.floor(Date.now() / 60e3) - 1000 * seconds).toJSON();
  const [summary, activity] = await Promise.all([readSeldom("routes", { since }), read("activity")]);
  const { routes: all, detours, decisions, partial } = summary;
  const [handoffs, wrong] = [sum(all, "handoffs"), sum(all, "detours")];
  const top = heading("Routes",
    `${plural(wrong, "wrong turn")} in ${plural(handoffs, "handoff")} between agents${partial ? `, in the latest ${plural(decisions, "decision")}` : ""}`,
    segments("Span of time, up to now", spans.map(([value, label]) => [here({ seconds: value }), label, value === seconds])));
  const triage = optional(activity.triage && h("div", { class: "columns two" }, triageCards(activity.triage)));
  if (all.length === 0) {
    return [top, h("section", { class: "card" }, nothing("No agent has handed a request to another in this time. Call ", code("watch"), " in your program, or send ", code("from"), " with each handoff.")), triage];
  }
  return [
    top,
    warnings(activity.warnings),
    card({ title: "Who hands requests to whom", id: "flow" }, flow(summary, since)),
    detoursCard(detours, since),
    triage,
    card({ title: "All routes", id: "routes" }, table([
      ["Route", (r) => [name(r.from), " → ", h("a", { href: to("decisions", { agent: r.agent, since }) }, name(r.agent))], "fill"],
      ["Handoffs", (r) => count(r.handoffs), "number", (r) => r.handoffs],
      ["Wrong turns", (r) => count(r.detours), "number", (r) => r.detours],
      ["Wrong", (r) => percent(r.detours / r.handoffs), "number", (r) => r.detours / r.handoffs],
    ], all, { class: "scroll capped", "data-hold": true })),
  ];
}

function detoursCard(detours, since) {
  const turn = (d) => [name(d.from), " → ", h("strong", { class: "fell" }, name(d.agent)),
    d.better_agent && h("p", {}, "should have gone to ", h("strong", { class: "rose" }, name(d.better_agent)))];
  const example = (e) => h("li", {}, h("a", { dir: "auto", href: e.session ? to("conversation", { session: e.session }) : toDecision(e.id) }, taskText(e)));
  const wasted = (d) => [d.wasted_ms != null && duration(d.wasted_ms), d.wasted_cost != null && h("p", {}, `${amount(d.wasted_cost)} in cost`)];
  const tool = detours.length > 0 && h("a", { href: to("decisions", { verdict: "wrong_turn", since }) }, "Review them →");
  return card({ title: "Commonest wrong turns", id: "detours", tool },
    detours.length === 0 ? nothing("No request has been seen to take a wrong turn.") : table([
      ["Wrong turn", turn],
      ["Example requests", (d) => h("ul", { class: "examples" }, d.examples.map(example)), "fill prose"],
      ["Times", (d) => h("strong", {}, count(d.count)), "number"],
      detours.some((d) => (d.wasted_ms ?? d.wasted_cost) != null) && ["Wasted", wasted, "number"],
    ], detours, { class: "scroll capped", "data-hold": true }));
}
