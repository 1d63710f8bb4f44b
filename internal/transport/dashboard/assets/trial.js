// A box to try a task. It makes a dry run, which records nothing.

import { call, read } from "./api.js";
import { candidatesCard } from "./candidates.js";
import { h, patch } from "./dom.js";
import { card, facts, heading, name, nothing, tags } from "./parts.js";
import { reason, tagSource } from "./words.js";

export async function trial({ namespace }) {
  const result = h("div", { class: "stack", id: "result", "aria-live": "polite" },
    h("section", { class: "card" }, nothing("The task's tags and each agent's score will appear here.")));
  const form = h("form", { class: "card stack", "data-keep": true },
    h("label", {}, "Task", h("textarea", { name: "text", rows: 6, required: true, autofocus: true, placeholder: "Debug the deadlock in scheduler.go" })),
    h("label", {}, "Skill (optional)", h("input", { name: "skill", placeholder: "Left to the tagger" })),
    h("label", {}, "Candidates, one a line (optional)", h("textarea", { name: "candidates", rows: 3, placeholder: "Every agent that has the skill" })),
    h("button", { class: "primary" }, "Try it"));
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    const shown = dryRun(namespace, Object.fromEntries(new FormData(form))).then(answer);
    patch(result, await shown.catch((problem) => h("p", { class: "card error", role: "alert" }, problem.message)));
  });
  return [
    heading("Try a task", "See how it would be tagged and routed. Nothing is recorded or learned."),
    h("div", { class: "columns narrow-wide" }, form, result),
  ];
}

async function dryRun(namespace, { text, skill, candidates }) {
  const ask = (names) => call("v1/handoffs", {
    namespace, dry_run: true, task: { text, skill: skill.trim() }, ...(names.length && { candidates: names }),
  });
  const named = candidates.split("\n").map((line) => line.trim()).filter(Boolean);
  const d = await ask(named);
  if (named.length || d.candidates.length) return d;
  // Agents need no registration, so fall back on those that have done such work.
  const { columns } = await read("matrix", { skill: d.skill });
  const seen = new Set(columns.flatMap(({ agents }) => agents.map(({ agent }) => agent)));
  return seen.size ? ask([...seen]) : d;
}

function answer(d) {
  const pick = d.recommended ?? d.agent;
  return [
    card({ title: pick ? ["Cadmas would pick ", name(pick)] : "Cadmas would leave the choice to the framework" },
      facts({
        Reason: reason(d.recommended_reason ?? d.reason),
        Tags: tags(d),
        "Tagged by": tagSource(d.tag.source),
        Rules: d.tag.rules?.join(", "),
      })),
    candidatesCard(d, d.candidates.length ? "The best score first, with 90% ranges." : "Name some candidates, or register agents with this skill."),
  ];
}
