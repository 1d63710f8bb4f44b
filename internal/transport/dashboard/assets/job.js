// Says who had a task and what came of it, in the same words for every view.

import { h } from "./dom.js";
import { badge, name } from "./parts.js";
import { cause, judging, reason, states, verdicts } from "./words.js";

const counts = ({ retracted, replaced }) => !retracted && !replaced;

// verdictOf picks the outcome that says most about a decision.
export function verdictOf({ outcomes }) {
  const standing = outcomes.filter(counts);
  return standing.find(({ verdict }) => verdict === "misdelegation") ?? standing.at(-1) ?? outcomes.at(-1);
}

export const misdelegationOf = ({ outcomes }) => outcomes.find((o) => counts(o) && o.verdict === "misdelegation");

// wrongTurnOf also finds one that is only possible.
export const wrongTurnOf = ({ outcomes }) => outcomes.find((o) => counts(o) && o.cause === "wrong_specialist");

export function verdictBadge(outcome) {
  if (outcome.retracted) return badge("Retracted", "open");
  const known = outcome.cause === "wrong_specialist" && outcome.verdict === "misdelegation" ? { ...verdicts.misdelegation, label: "Wrong turn" } : verdicts[outcome.verdict];
  const { label = outcome.verdict, sign, tone } = known ?? {};
  return badge([h("span", { "aria-hidden": "true" }, sign), label, outcome.replaced && ", replaced"], outcome.replaced ? "open" : tone);
}

// statusBadge gives a record's verdict or, without one, how far it has got.
export function statusBadge(record, outcome = verdictOf(record)) {
  if (outcome) return verdictBadge(outcome);
  if (record.judging) return badge(judging(record.judging.state), record.judging.state === "failed" ? "warn" : "open");
  return badge(states(record.state ?? "open"), "open");
}

export function grounds(outcome) {
  if (outcome?.verdict !== "misdelegation" || !counts(outcome)) return null;
  return h("p", {}, outcome.better_agent ? ["Better: ", name(outcome.better_agent)] : cause(outcome.cause ?? ""), outcome.hindsight && ", in hindsight");
}

// assignment tells the agent that was chosen from one that did the work in its place.
export function assignment({ agent, outcomes }) {
  const standing = outcomes.filter(({ retracted }) => !retracted);
  const worker = standing.findLast((o) => o.agent && o.status !== "unavailable" && o.cause !== "wrong_specialist")?.agent ?? agent;
  return {
    worker,
    standIn: agent && worker !== agent && worker,
    down: standing.some((o) => o.agent === agent && o.status === "unavailable"),
  };
}

// whoHadIt returns a line that names the agent, and one that says how it came to have the task.
export function whoHadIt(d) {
  const { worker, standIn, down } = assignment(d);
  if (standIn || down) {
    return [name(d.agent), [down ? "Chosen but down" : "Chosen", standIn && [down ? ", and " : ", but ", name(standIn), " stood in"]]];
  }
  const why = d.recommended && d.recommended !== worker ? [reason(d.reason), "; Cadmas picks ", name(d.recommended)] : reason(d.reason);
  return [worker ? name(worker) : d.after ? "No further attempt" : "Left to the framework", why];
}
