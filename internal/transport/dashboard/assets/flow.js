// Draws who hands requests to whom: each sender, and a bar for each of its receivers.

import { h } from "./dom.js";
import { count, plural, sum } from "./format.js";
import { name } from "./parts.js";
import { to } from "./route.js";

export function flow({ routes }, since) {
  const senders = [...Map.groupBy(routes, ({ from }) => from)].toSorted(([, a], [, b]) => sum(b, "detours") - sum(a, "detours") || sum(b, "handoffs") - sum(a, "handoffs"));
  const most = Math.max(...routes.map(({ handoffs }) => handoffs));
  return [
    h("div", { class: "flow scroll capped", "data-hold": true }, senders.map(([from, sent]) => h("section", {},
      h("h3", {}, h("a", { href: to("decisions", { from, since }) }, name(from)), h("small", {}, `sent ${count(sum(sent, "handoffs"))}`), wrongLink({ from, since }, sum(sent, "detours"))),
      h("ul", {}, sent.map((route) => receiver(route, most, since)))))),
    h("ul", { class: "legend" },
      [["right", "handoffs"], ["wrong", "wrong turns"], ["possible", "possible wrong turns"]].map(([kind, text]) => h("li", {}, h("span", { class: `key ${kind}` }), text))),
  ];
}

function receiver({ from, agent, handoffs, detours, possible }, most, since) {
  const part = (kind, n) => n > 0 && h("span", { class: kind, style: { width: `${((100 * n) / most).toFixed(1)}%` } });
  return h("li", {},
    h("a", { href: to("decisions", { from, agent, since }) }, "→ ", name(agent)),
    h("span", { class: "parts", "aria-hidden": "true" }, part("right", handoffs - detours - possible), part("possible", possible), part("wrong", detours)),
    h("span", { class: "counts" }, count(handoffs), wrongLink({ from, agent, since }, detours)));
}

const wrongLink = (filters, n) => n > 0 && h("a", { class: "fell", href: to("decisions", { ...filters, verdict: "wrong_turn" }) }, `⚑ ${plural(n, "wrong turn")}`);
