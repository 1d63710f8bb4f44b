// One decision, explained.

import { read } from "./api.js";
import { candidatesCard } from "./candidates.js";
import { h } from "./dom.js";
import { attemptsCard, attemptsOf } from "./escalation.js";
import { certainty, duration, moment, spent } from "./format.js";
import { assignment, misdelegationOf, statusBadge, whoHadIt } from "./job.js";
import { outcomesCard } from "./outcomes.js";
import { button, buttons, card, code, facts, heading, name, optional, taskCard } from "./parts.js";
import { reviewButtons } from "./review.js";
import { to, toCell, toDecision } from "./route.js";
import { traceLink } from "./trace.js";
import { opinionCard } from "./triage.js";
import { cause, reason, tagSource } from "./words.js";

export async function decision({ id = "" }) {
  const d = await read(`decisions/${encodeURIComponent(id)}`);
  const [attempts, trace] = await Promise.all([attemptsOf(d), traceLink(d)]);
  const misdelegation = misdelegationOf(d);
  return [
    heading(title(d), [statusBadge(d), ` ${moment(d.time)}`],
      buttons(d.session && button(to("conversation", { session: d.session }), "Conversation"), button(to("try", { id: d.id }), "Try it again"), trace)),
    optional(misdelegation && finding(d, misdelegation), d.reviewable && card({ title: "Whose job was it?", id: "review" }, reviewButtons(d))),
    h("div", { class: "columns wide-narrow" },
      h("div", { class: "stack" },
        card({ title: "Why", id: "explanation" }, h("ul", { class: "sentences" }, d.explanation?.map((sentence) => h("li", {}, sentence)))),
        optional(opinionCard(d), attemptsCard(d, attempts)),
        optional((d.candidates.length > 0 || d.ineligible) && candidatesCard(d, "As they stood at the decision, with 90% ranges.", misdelegation?.better_agent)),
        outcomesCard(d)),
      h("div", { class: "stack" }, taskCard(d), detailsCard(d))),
  ];
}

function title(d) {
  const { worker, standIn, down } = assignment(d);
  if (standIn) return [name(d.agent), down ? " was chosen but down, and " : " was chosen, but ", name(standIn), " stood in"];
  if (down) return [name(d.agent), " was chosen but down"];
  return worker ? ["Handed to ", name(worker)] : whoHadIt(d)[0];
}

const detailsCard = (d) => card({ title: "Details", id: "details" }, facts({
  Chosen: d.agent && name(d.agent),
  Reason: reason(d.reason),
  Group: d.group,
  Policy: d.policy,
  From: d.from && (d.previous ? h("a", { href: toDecision(d.previous) }, name(d.from)) : name(d.from)),
  Proposed: d.proposed && name(d.proposed),
  Session: d.session && h("a", { href: to("conversation", { session: d.session }) }, name(d.session)),
  Cost: spent(d, null),
  Took: d.latency_ms != null && duration(d.latency_ms),
  Loop: d.loop && "This task has gone round before",
  "Tagged by": tagSource(d.tag.source),
  Rules: d.tag.rules?.join(", "),
  Decision: code(d.id),
  Trace: d.trace_id && h("a", { href: to("conversation", { trace_id: d.trace_id }) }, code(d.trace_id)),
}));

function finding(d, { agent, better_agent: better, cause: why, probability, hindsight }) {
  const wrongTurn = why === "wrong_specialist";
  return h("section", { class: "card finding", id: "finding" },
    h("div", {},
      h("h2", {}, better ? [name(better), " should have had this task"] : "This task went to the wrong agent"),
      h("p", {},
        why && `Cause: ${cause(why)}. `,
        probability && `${certainty(probability)} sure that it was clearly better. `,
        hindsight && "Seen in hindsight.")),
    wrongTurn ? button(to("confusion", { from: d.from, ...(better && { agent, better_agent: better }) }), "See requests like it") : button(toCell({ ...d, agent }), "See the history of ", name(agent)));
}
