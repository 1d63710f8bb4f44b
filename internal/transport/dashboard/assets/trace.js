// Links to a trace in Jaeger.

import { call } from "./api.js";
import { h } from "./dom.js";

export async function traceLink({ trace_id: id }) {
  if (!id) return h("p", { class: "small untraced" }, "Not traced. Set ", h("code", {}, "OTEL_EXPORTER_OTLP_ENDPOINT"), " for a link to Jaeger.");
  const { jaeger_url: jaeger } = await call("v1/dashboard");
  return jaeger && h("a", {
    id: "trace", class: "button primary", target: "_blank", rel: "noreferrer", href: `${jaeger.replace(/\/+$/, "")}/trace/${encodeURIComponent(id)}`,
  }, "Open the trace in Jaeger ↗");
}
