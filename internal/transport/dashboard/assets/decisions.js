// The lists of decisions and of outcomes that have none, with their filters.

import { read, readSeldom } from "./api.js";
import { h } from "./dom.js";
import { filterForm, select, textField, timeField } from "./filters.js";
import { moment, score, spent } from "./format.js";
import { grounds, statusBadge, verdictBadge, verdictOf, whoHadIt } from "./job.js";
import { card, code, heading, name, nothing, optional, small, tags, taskText } from "./parts.js";
import { cursorsIn, to, toCell, toDecision } from "./route.js";
import { pager, table } from "./table.js";
import { verdicts } from "./words.js";

const limit = 25;
// More choices stand beside the verdicts, and are other parameters to the API.
const shortcuts = new Map([
  ["wrong_turn", ["Wrong turn", { cause: "wrong_specialist" }]], ["redirected", ["Redirected by triage", { redirected: true }]],
  ["failed", ["Any failure", { failed: true }]], ["reviewed", ["Reviewed", { reviewed: true }]], ["retracted", ["Retracted", { retracted: true }]],
]);
const choices = [["", "Any"], ...Object.entries(verdicts).map(([value, { label }]) => [value, label]), ...[...shortcuts].map(([value, [label]]) => [value, label])];

export async function decisions({ verdict, from, agent, better_agent: better, skill, session, trace_id: traceID, since, until, cursor, outcomes }) {
  const filters = { ...(shortcuts.get(verdict)?.[1] ?? { verdict }), from, agent, better_agent: better, skill, since, until };
  const onlyDecisions = session || traceID || cursor || ["from", "better_agent", "cause", "redirected", "reviewed"].some((key) => filters[key]);
  const [page, alone, activity, matrix] = await Promise.all([
    !outcomes && read("decisions", { ...filters, session, trace_id: traceID, cursor: cursorsIn("cursor").at(-1), limit }),
    !onlyDecisions && readSeldom("outcomes", { ...filters, cursor: cursorsIn("outcomes").at(-1), limit }),
    read("activity"), read("matrix"),
  ]);
  const filtered = Boolean(session || traceID) || Object.values(filters).some(Boolean);
  const anyAlone = Boolean(outcomes) || alone.outcomes?.length > 0;
  // Where there are decisions, a search that ran out among their outcomes is not worth a card.
  const showAlone = anyAlone || Boolean(alone.next_cursor && !page.decisions.length);
  return [
    heading("Decisions", "The newest first. Open one to see why it fell as it did."),
    filterForm({ class: "card fields", role: "search" },
      select("Verdict", "verdict", choices),
      textField("Sender", "from"),
      textField("Agent", "agent", activity.agents.map((work) => work.agent)),
      textField("Meant for", "better_agent"),
      textField("Skill", "skill", matrix.skills),
      textField("Session", "session"),
      textField("Trace id", "trace_id", [], { pattern: "\\s*[0-9a-fA-F]{32}\\s*", title: "A trace id has 32 hexadecimal digits." }),
      timeField("Since", "since"), timeField("Until", "until"),
      h("button", {}, "Filter"),
      filtered && h("a", { class: "button quiet", href: to("decisions") }, "Clear")),
    optional(page && !(anyAlone && page.decisions.length === 0 && !page.next_cursor) && decisionsCard(page, filters, filtered)),
    optional(showAlone && aloneCard(alone)),
    verdict === "misdelegation" && !page.next_cursor &&
      small("Decisions are kept for the ", code("retention"), ". The overview counts 90 days, so it can count more than can be listed."),
  ];
}

function decisionsCard({ decisions: records, next_cursor: next }, filters, filtered) {
  const none = next ? "No match among these decisions. There are older ones to search."
    : filtered ? "No decision matches these filters." : "No decisions yet. Each handoff will appear here.";
  // A row shows the outcome for which it was listed.
  const outcomeOf = (d) => verdictOf({ outcomes: d.outcomes.filter((o) => matches(o, filters)) }) ?? verdictOf(d);
  function agent(d) {
    const [who, how] = whoHadIt(d);
    return [d.from && h("span", { class: "muted" }, name(d.from), " → "), who, h("p", {}, how)];
  }
  return h("section", { class: "card" },
    records.length === 0 ? nothing(none) : table([
      ["Task", (d) => [h("a", { class: "row-link", href: toDecision(d.id) }, taskText(d)), tags(d)], "fill task"],
      ["Agent", agent, "wide"],
      ["Verdict", (d) => [statusBadge(d, outcomeOf(d)), grounds(outcomeOf(d))]],
      ["Time", (d) => moment(d.time), "time"],
    ], records, { "data-hold": true, id: "decisions" }),
    pager("cursor", next));
}

const matches = (outcome, filters) => ["agent", "verdict", "cause", "retracted"].every((key) => !filters[key] || outcome[key] === filters[key]);

const aloneCard = ({ outcomes, next_cursor: next }) =>
  card({ title: "Outcomes without a decision", id: "alone", note: "These were reported with an agent and a task. Open one for that agent's history." },
    outcomes.length === 0 ? nothing(next ? "No match among these outcomes. There are older ones to search." : "No older outcome matches.") : table([
      ["Task", (o) => [tags(o), h("p", {}, code(o.id))], "fill"],
      ["Agent", (o) => h("a", { href: toCell(o) }, name(o.agent))],
      ["Verdict", (o) => [verdictBadge(o), grounds(o)]],
      ["Score", (o) => score(o.score), "number"],
      ["Cost", spent, "number"],
      ["Time", (o) => moment(o.time), "time"],
    ], outcomes, { "data-hold": true }),
    pager("outcomes", next));
