// One decision, explained.

import { read } from "./api.js";
import { candidatesCard } from "./candidates.js";
import { h } from "./dom.js";
import { moment, percent } from "./format.js";
import { outcomesCard } from "./outcomes.js";
import { card, facts, heading, name, taskCard, verdictBadge, verdictOf } from "./parts.js";
import { to, toCell } from "./route.js";
import { traceLink } from "./trace.js";
import { cause, reason, tagSource } from "./words.js";

export async function decision({ id = "" }) {
  const d = await read(`decisions/${encodeURIComponent(id)}`);
  const outcome = verdictOf(d);
  const misdelegated = outcome?.verdict === "misdelegation" && !outcome.retracted;
  const worker = outcome?.agent ?? d.agent;
  return [
    heading(worker ? ["Handed to ", name(worker)] : "Left to the framework", [verdictBadge(outcome), ` ${moment(d.time)}`], await traceLink(d)),
    h("div", { class: "optional" }, misdelegated && finding(d, outcome)),
    h("div", { class: "columns wide-narrow" },
      h("div", { class: "stack" },
        card({ title: "Why", id: "explanation" }, h("ul", { class: "sentences" }, d.explanation?.map((sentence) => h("li", {}, sentence)))),
        candidatesCard(d, "As they stood at the decision, with 90% ranges.", misdelegated && outcome.better_agent),
        outcomesCard(d.outcomes)),
      h("div", { class: "stack" },
        taskCard(d),
        card({ title: "Details" }, facts({
          Reason: reason(d.reason),
          Policy: d.policy,
          From: d.from && name(d.from),
          Proposed: d.proposed && name(d.proposed),
          Session: d.session && h("a", { href: to("decisions", { session: d.session }) }, name(d.session)),
          Loop: d.loop && "This task has gone round before",
          "Tagged by": tagSource(d.tag.source),
          Rules: d.tag.rules?.join(", "),
          Decision: h("code", {}, d.id),
          Trace: d.trace_id && h("code", {}, d.trace_id),
        })))),
  ];
}

function finding(d, { agent, better_agent: better, cause: why, probability, hindsight }) {
  return h("section", { class: "card finding", id: "finding" },
    h("div", {},
      h("h2", {}, better ? [name(better), " should have had this task"] : "This task went to the wrong agent"),
      h("p", {},
        why && `Cause: ${cause(why)}. `,
        probability && `${percent(Math.min(probability, 0.99))} sure that it was clearly better. `,
        hindsight && "Seen in hindsight, once a change was detected.")),
    h("a", { class: "button", href: toCell({ ...d, agent }) }, "See the history of ", name(agent)));
}
