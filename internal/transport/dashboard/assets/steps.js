// A conversation's steps, with the user's words.

import { readIfKept } from "./api.js";
import { h } from "./dom.js";
import { card, name, quote } from "./parts.js";

const deeds = {
  user: ({ text }) => quote(text || "A message without stored text"),
  handoff: ({ agent, to }) => [name(agent), " hands over to ", name(to)],
  call: ({ agent, to }) => [name(agent), " calls ", name(to)],
  tool: ({ agent, name: tool }) => [name(agent), " uses ", tool ? name(tool) : "a tool"],
  reply: ({ agent, question }) => [name(agent), question ? " asks a question" : " replies"],
  error: ({ agent, error }) => [name(agent), ` stops: ${error}`],
};

// stepsCard shows those around the step that began a decision's job, or the latest.
export async function stepsCard(session, decision) {
  const answer = session && await readIfKept(`sessions/${encodeURIComponent(session)}`);
  if (!answer) return null;
  const at = answer.steps.findIndex((step) => decision && step.decision_id === decision);
  const steps = at < 0 ? answer.steps.slice(-200) : answer.steps.slice(Math.max(at - 6, 0), at + 15);
  return card({ title: "Conversation", id: "steps", note: steps.length < answer.steps.length && `These are ${steps.length} of its ${answer.steps.length} steps.` },
    h("ol", { class: "messages" }, steps.map((step) => h("li", { "aria-current": step === answer.steps[at] && "step" }, deeds[step.type]?.(step)))));
}
