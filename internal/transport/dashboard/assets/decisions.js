// The list of decisions, with its filters.

import { read } from "./api.js";
import { h } from "./dom.js";
import { moment } from "./format.js";
import { heading, name, nothing, pager, select, table, tags, verdictBadge, verdictOf } from "./parts.js";
import { to } from "./route.js";
import { cause, reason, verdicts } from "./words.js";

const pageSize = 25;

export async function decisions({ verdict, agent, skill, session, cursor }) {
  const [page, activity, matrix] = await Promise.all([
    read("decisions", { verdict, agent, skill, session, cursor, limit: pageSize }), read("activity"), read("matrix"),
  ]);
  const filtered = Boolean(verdict || agent || skill || session);
  const none = page.next_cursor ? "No match among these decisions. There are older ones to search."
    : filtered ? "No decision matches these filters." : "No decisions yet. Each handoff will appear here.";
  return [
    heading("Decisions", "The newest first. Open one to see why it fell as it did."),
    h("section", { class: "card" },
      h("form", { class: "fields", "data-filter": true, role: "search" },
        select("Verdict", "verdict", verdict, [["", "Any"], ...Object.entries(verdicts).map(([code, { label }]) => [code, label])]),
        field("Agent", "agent", agent, activity.agents.map((work) => work.agent)),
        field("Skill", "skill", skill, matrix.skills),
        field("Session", "session", session, []),
        h("button", {}, "Filter"),
        filtered && h("a", { class: "button quiet", href: to("decisions") }, "Clear")),
      page.decisions.length ? list(page.decisions) : nothing(none),
      pager(cursor, page.next_cursor)),
  ];
}

const field = (label, parameter, value, suggestions) => h("label", {}, label,
  h("input", { name: parameter, value, placeholder: "Any", list: `${parameter}s`, autocomplete: "off" }),
  h("datalist", { id: `${parameter}s` }, suggestions.toSorted().map((each) => h("option", { value: each }))));

const list = (records) => table([
  ["Time", (d) => moment(d.time), "time"],
  ["Task", (d) => [h("a", { class: "row-link", href: to("decision", { id: d.id }) }, d.text?.trim() || "Task without stored text"), tags(d)], "fill task"],
  ["Agent", (d) => [worker(d), h("p", {}, d.recommended && d.recommended !== d.agent ? ["Cadmas picks ", name(d.recommended)] : reason(d.reason))]],
  ["Verdict", (d) => [verdictBadge(verdictOf(d)), grounds(verdictOf(d))]],
], records, { "data-hold": true, id: "decisions" });

function worker(d) {
  const agent = verdictOf(d)?.agent ?? d.agent;
  return agent ? name(agent) : "Left to the framework";
}

function grounds(outcome) {
  if (outcome?.verdict !== "misdelegation" || outcome.retracted) return null;
  return h("p", {}, outcome.better_agent ? ["Better: ", name(outcome.better_agent)] : cause(outcome.cause ?? ""), outcome.hindsight && ", in hindsight");
}
