// What surrounds every view: navigation, the namespace, and the sidecar's health.

import { hasToken } from "./api.js";
import { h } from "./dom.js";
import { duration, plural } from "./format.js";
import { badge } from "./parts.js";
import { to } from "./route.js";

const sections = { overview: "Overview", decisions: "Decisions", teams: "Teams", try: "Try a task" };
const sectionOf = { cell: "overview", decision: "decisions", team: "teams" };

export function header({ view, namespace }, { paused, offline, locked, namespaces, health }) {
  const brand = h("a", { class: "brand", href: to("overview") }, h("img", { src: "assets/logo.svg", alt: "" }), "Cadmas");
  if (locked) return brand;
  const section = sectionOf[view] ?? view;
  const current = namespaces.find(({ name }) => name === namespace);
  const names = [...new Set(["default", namespace, ...namespaces.map(({ name }) => name)])].sort();
  const status = offline ? "offline" : paused ? "paused" : "updating";
  return [
    brand,
    h("nav", { "aria-label": "Views" },
      Object.entries(sections).map(([name, label]) => h("a", { href: to(name), "aria-current": name === section && "page" }, label))),
    h("div", { class: "modes" },
      current?.mode === "shadow" && badge("Shadow mode", "info"),
      current?.learning === false && badge("Learning is off", "warn"),
      health.fleet && fleetBadge(health)),
    h("label", { class: "inline" }, "Namespace",
      h("select", { id: "namespace", "data-section": section }, names.map((name) => h("option", { value: name, selected: name === namespace }, name)))),
    h("button", { class: `pulse ${status}`, "data-action": "pause", title: paused ? "Resume updates" : "Pause updates" },
      { offline: "Offline", paused: "Paused", updating: "Updating" }[status]),
    hasToken() && h("button", { "data-action": "signOut" }, "Sign out"),
  ];
}

// fleetBadge passes over the moment that each event spends on its way.
function fleetBadge({ fleet, problems }) {
  if (fleet.lag_seconds < 1 && !problems?.fleet) return badge("Fleet: in step", "info");
  return badge(`Fleet: ${duration(1000 * fleet.lag_seconds)} behind, ${plural(fleet.unsent_events, "event")} unsent`, "warn");
}

export function alerts({ offline, locked, health }) {
  if (locked) return [];
  return [
    offline && h("p", {}, h("strong", {}, "The sidecar does not answer. "), "What you see may be out of date. Trying again…"),
    Object.entries(health.problems ?? {}).map(([part, problem]) => h("p", {}, h("strong", {}, `Degraded: ${part}. `), problem)),
  ];
}
