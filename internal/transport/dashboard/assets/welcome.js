// What the overview shows until there is an outcome.

import { hasToken, read } from "./api.js";
import { h } from "./dom.js";
import { notice } from "./parts.js";
import { route, to } from "./route.js";

const quoted = (text) => `'${text.replaceAll("'", "'\\''")}'`;

function curl(path, body) {
  const { namespace } = route();
  const token = hasToken() ? ' -H "Authorization: Bearer $CADMAS_TOKEN"' : "";
  const json = JSON.stringify(namespace === "default" ? body : { namespace, ...body });
  return h("pre", {}, `curl ${quoted(new URL(path, location.href).href)}${token} \\\n  -d ${quoted(json)}`);
}

export async function welcome() {
  const { decisions: [last] } = await read("decisions", { limit: 1 });
  const outcome = { decision_id: last?.id ?? "ID", ...(last?.agent === null && { agent: "WHO DID IT" }), success: true };
  return notice(last ? "Handoffs arrive, but no outcomes yet" : "Nothing has been routed yet",
    h("p", {}, "Cadmas learns who is good at what from the outcomes that you report. This page fills in with the first one."),
    h("ol", { class: "steps" },
      h("li", {},
        h("strong", {}, "Ask who should take a task."),
        last ? h("p", {}, "✓ Done. ", h("a", { href: to("decisions") }, "See the decisions"))
          : curl("v1/handoffs", { task: { text: "Fix the flaky retry test" }, candidates: ["fast-editor", "deep-reasoner"] })),
      h("li", {}, h("strong", {}, "Say how it went."), curl("v1/outcomes", outcome))),
    h("p", {}, "To look around first, run ", h("code", {}, "sidecar demo"), " for simulated agents, or ", h("a", { href: to("try") }, "try a task"), "."));
}
