// Why requests go to one agent in another's place, or what nobody resolves.

import { readSeldom } from "./api.js";
import { h } from "./dom.js";
import { count, plural } from "./format.js";
import { button, card, exampleList, heading, name, nothing, optional, quote } from "./parts.js";
import { to } from "./route.js";
import { versionsCard } from "./routes.js";
import { table } from "./table.js";

export async function confusion({ from, agent, better_agent: better, since }) {
  const filters = { from, agent, better_agent: better, since };
  const [found, { versions }] = await Promise.all([readSeldom("confusion", filters), readSeldom("routes")]);
  const groups = (note) => card({ title: "The requests", id: "groups", note }, found.requests === 0 ? nothing("There are none in this time.") : table([
    ["Phrase", ({ phrase }) => (phrase ? h("mark", { dir: "auto" }, phrase) : h("span", { class: "muted" }, "no phrase in common"))],
    ["Requests", ({ requests }) => count(requests), "number"],
    ["The latest", ({ examples }) => exampleList(examples.filter(({ text }, i) => examples.findIndex((other) => other.text === text) === i).slice(0, 5)), "fill prose"],
  ], found.groups, { "data-hold": true }));
  if (!agent) {
    return [heading("Requests that nobody resolved", plural(found.requests, "request")), groups("A large group may show a specialist that is missing.")];
  }
  const description = (title, who, text) => card({ title: [title, name(who)] }, text ? quote(text) : nothing("It has no description here."));
  return [
    heading([name(agent), " gets requests for ", name(better)], [plural(found.requests, "wrong turn"), from && [" by ", name(from)]],
      button(to("decisions", { ...filters, verdict: "wrong_turn" }), "As a list")),
    h("div", { class: "columns two", id: "descriptions" },
      description("They went to ", agent, found.description), description("They were for ", better, found.better_description)),
    groups(["Each phrase marks these requests, and the description of ", name(better), " lacks it."]),
    optional(versionsCard(versions.filter((version) => !from || version.from === from))),
  ];
}
