// What the overview shows until there is an outcome.

import { hasToken, read } from "./api.js";
import { h } from "./dom.js";
import { notice } from "./parts.js";
import { route, to } from "./route.js";
import { tracesCard } from "./trace.js";

const quoted = (text) => `'${text.replaceAll("'", "'\\''")}'`;

function curl(path, body) {
  const { namespace } = route();
  const token = hasToken() ? ' -H "Authorization: Bearer $CADMAS_TOKEN"' : "";
  const json = JSON.stringify(namespace === "default" ? body : { namespace, ...body });
  return h("pre", {}, `curl ${quoted(new URL(path, location.href).href)}${token} \\\n  -d ${quoted(json)}`);
}

const task = { text: "Fix the flaky retry test" };

// subjectOf returns what an outcome for the last decision must name. A decision
// that gave the task to nobody needs the agent, and some take no outcome at all.
function subjectOf(last) {
  const agent = last?.agent ?? last?.recommended ?? last?.candidates[0]?.agent;
  if (!agent || last.state === "closed" || last.outcomes.length > 0) return { agent: agent ?? "fast-editor", task };
  return { decision_id: last.id, ...(last.agent === null && { agent }) };
}

export async function welcome() {
  const [{ decisions: [last] }, { teams }] = await Promise.all([read("decisions", { limit: 1 }), read("teams", { limit: 1 })]);
  return notice(last ? "Handoffs arrive, but no outcomes yet" : "Nothing has been routed yet",
    h("p", {}, "Cadmas learns who is good at what from the outcomes that you report. This page fills in with the first one."),
    await tracesCard(),
    h("ol", { class: "steps" },
      h("li", {},
        h("strong", {}, "Ask who should take a task."),
        last ? h("p", {}, "✓ Done. ", h("a", { href: to("decisions") }, "See the decisions"))
          : curl("v1/handoffs", { task, candidates: ["fast-editor", "deep-reasoner"], proposed: "fast-editor" })),
      h("li", {}, h("strong", {}, "Say how it went."), curl("v1/outcomes", { ...subjectOf(last), success: true }))),
    teams.length > 0 && h("p", {}, "This namespace has ", h("a", { href: to("teams") }, "team plans"), "."),
    h("p", {}, "To see a team's routes and wrong turns, call ", h("code", {}, "watch"), " in its program, or send its OpenTelemetry traces to this address."),
    h("p", {}, "To look around first, run ", h("code", {}, "sidecar demo"), " for simulated agents, or ", h("a", { href: to("try") }, "try a task"), "."));
}
