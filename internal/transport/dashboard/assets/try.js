// A box to try a task. It makes a dry run, which records nothing.

import { call, kept, read } from "./api.js";
import { candidatesCard } from "./candidates.js";
import { h, patch } from "./dom.js";
import { percent } from "./format.js";
import { card, facts, heading, name, nothing, small, tags } from "./parts.js";
import { toDecision } from "./route.js";
import { opinionCard } from "./triage.js";
import { reason, tagSource } from "./words.js";

// The form is built once for each address, so that what was typed is there after Back.
export async function tryTask({ namespace, id }) {
  const key = JSON.stringify(["try", namespace, id]);
  if (!kept.has(key)) {
    const model = id ? await read(`decisions/${encodeURIComponent(id)}`) : (await read("decisions", { limit: 20 })).decisions.find(hadAChoice);
    if (!kept.has(key)) kept.set(key, box(namespace, model, Boolean(id)));
  }
  return [heading("Try a task", "See how it would be tagged and routed. Nothing is recorded or learned."), kept.get(key)];
}

const hadAChoice = (d) => !d.after && (d.candidates.length > 0 || d.specialists);

// valuesOf returns what a real handoff sent. Its text and proposal belong to that task alone.
function valuesOf(d, sameTask) {
  const given = d.tag.source === "request";
  const candidates = [...d.candidates, ...(d.ineligible ?? []).filter((out) => out.reason !== "excluded")].map(({ agent }) => agent);
  return {
    ...(sameTask && { text: d.text, proposed: d.proposed }),
    ...(given && { skill: d.skill, context: JSON.stringify(d.context) }),
    kind: d.specialists ? "specialists" : "candidates",
    agents: d.from_registry ? "" : (d.specialists ?? candidates).join("\n"),
    from: d.from, value: d.success_value && Number(d.success_value.toPrecision(6)), attempts: d.attempts, explore: d.explore ?? true,
  };
}

function box(namespace, model, sameTask) {
  const values = model ? valuesOf(model, sameTask) : {};
  const input = (label, field, attributes) => h("label", {}, label, h("input", { name: field, value: values[field], ...attributes }));
  const result = h("div", { class: "stack", id: "result", "aria-live": "polite" },
    h("section", { class: "card" }, nothing("The task's tags and each agent's score will appear here.")));
  const form = h("form", { class: "card stack", "data-keep": true },
    h("label", {}, "Task", h("textarea", { name: "text", rows: 4, autofocus: true, placeholder: "Debug the deadlock in scheduler.go" }, values.text)),
    input("Skill", "skill", { placeholder: "Left to the tagger" }),
    input("Context, as JSON", "context", { placeholder: '{"difficulty": "hard"}' }),
    h("label", {}, "The agents are", h("select", { name: "kind" },
      [["candidates", "candidates: all can do it"], ["specialists", "specialists: each has its job"]].map(([value, text]) =>
        h("option", { value, selected: value === values.kind }, text)))),
    h("label", {}, "Agents, one a line", h("textarea", { name: "agents", rows: 4, placeholder: "Every agent that has the skill" }, values.agents)),
    h("div", { class: "pairs" },
      input("Held by", "from"), input("The framework proposes", "proposed"),
      input("A success is worth", "value", { type: "number", min: 0, step: "any", placeholder: "As configured" }),
      input("Attempts", "attempts", { type: "number", min: 1, max: 10, placeholder: "1" })),
    h("label", { class: "inline" }, h("input", { type: "checkbox", name: "explore", checked: values.explore ?? true }), "It may choose in order to learn"),
    h("button", { class: "primary" }, "Try it"),
    model && small("Filled in from ", h("a", { href: toDecision(model.id) }, "a real handoff"), ", so that the answer is the one that such traffic gets."));
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    const shown = Promise.resolve().then(() => dryRun(namespace, Object.fromEntries(new FormData(form)))).then(answer);
    patch(result, await shown.catch((problem) => h("p", { class: "card error", role: "alert" }, problem.message)));
  });
  return h("div", { class: "columns narrow-wide" }, form, result);
}

function contextOf(text) {
  try {
    return text.trim() ? JSON.parse(text) : null;
  } catch {
    throw new Error('The context is not JSON. Write it as {"difficulty": "hard"}, or leave it to the tagger.');
  }
}

function dryRun(namespace, { text, skill, context, kind, agents, from, proposed, value, attempts, explore }) {
  const names = agents.split("\n").map((line) => line.trim()).filter(Boolean);
  return call("v1/handoffs", {
    namespace, dry_run: true, task: { text, skill: skill.trim(), context: contextOf(context) }, from: from.trim(), proposed: proposed.trim(),
    success_value: value ? Number(value) : null, attempts: attempts ? Number(attempts) : null, explore: Boolean(explore), ...(names.length && { [kind]: names }),
  });
}

function answer(d) {
  const pick = d.recommended ?? d.agent;
  const note = d.candidates.length ? "The best score first, with 90% ranges." : "Name some agents, or register some with this skill.";
  return [
    card({ title: pick ? ["Cadmas would pick ", name(pick)] : "Cadmas would leave the choice to the framework" },
      facts({
        Reason: reason(d.recommended_reason ?? d.reason),
        Mode: d.mode === "shadow" && "Shadow, so real traffic keeps the framework's choice",
        Attempts: d.plan?.length > 1 && d.plan.map(({ agent, chance }, i) => [i > 0 && ", then ", name(agent), ` (${percent(chance)})`]),
        Tags: tags(d),
        "Tagged by": tagSource(d.tag.source),
        Rules: d.tag.rules?.join(", "),
      })),
    d.specialists ? opinionCard(d) : candidatesCard(d, note),
  ];
}
