// Links to traces in Jaeger, and what became of those that were sent here.

import { call } from "./api.js";
import { h } from "./dom.js";
import { count, plural } from "./format.js";
import { card, code } from "./parts.js";
import { table } from "./table.js";

export async function traceLink({ trace_id: id }) {
  const { jaeger_url: jaeger } = await call("v1/dashboard");
  if (!id || !jaeger) return h("p", { class: "small untraced" }, "Set ", code("OTEL_EXPORTER_OTLP_ENDPOINT"), " for links to Jaeger.");
  return h("a", {
    id: "trace", class: "button primary", target: "_blank", rel: "noreferrer", href: `${jaeger.replace(/\/+$/, "")}/trace/${encodeURIComponent(id)}`,
  }, "Open the trace in Jaeger ↗");
}

export async function tracesCard() {
  const { spans, rejected, read, waiting, notes } = await call("v1/traces");
  const note = `${plural(spans, "span")} since this sidecar started, in all namespaces: ${plural(read, "trace")} read, ${count(waiting)} not yet whole, ${plural(rejected, "span")} rejected.`;
  return spans + rejected > 0 && card({ title: "Traces received", id: "traces", note }, notes.length > 0 && table([
    ["What was amiss", ({ detail, trace_id: id }) => [detail, id && h("p", {}, "The latest is ", code(id))], "fill prose"],
    ["Traces", ({ traces }) => count(traces), "number"],
  ], notes));
}
