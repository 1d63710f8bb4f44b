// What surrounds every view: navigation, the namespace, and the sidecar's health.

import { hasToken } from "./api.js";
import { h } from "./dom.js";
import { duration, percent, plural } from "./format.js";
import { badge } from "./parts.js";
import { to } from "./route.js";

const sections = { overview: "Overview", routes: "Routes", review: "Review", decisions: "Decisions", rollout: "Rollout", teams: "Teams", try: "Try a task" };
const sectionOf = { cell: "overview", conversation: "routes", confusion: "routes", decision: "decisions", team: "teams" };

export function header({ view, namespace }, { paused, held, slow, offline, locked, namespaces, health }) {
  const brand = h("a", { class: "brand", href: to("overview") }, h("img", { src: "assets/logo.svg", alt: "" }), "Cadmas");
  if (locked) return brand;
  const section = sectionOf[view] ?? view;
  const current = namespaces.find(({ name }) => name === namespace);
  const names = [...new Set(["default", namespace, ...namespaces.map(({ name }) => name)])].sort();
  const status = offline ? "offline" : slow ? "waiting" : paused || held ? "paused" : "updating";
  return [
    brand,
    h("nav", { "aria-label": "Views" },
      Object.entries(sections).map(([name, label]) => h("a", { href: to(name), "aria-current": name === section && "page" }, label))),
    h("div", { class: "modes" },
      current?.mode === "shadow" && badge("Shadow mode", "info"),
      current?.mode === "live" && current.share < 1 && badge(`${percent(current.share)} routed`, "info"),
      current?.learning === false && badge("Learning is off", "warn"),
      health.fleet && fleetBadge(health)),
    h("label", { class: "inline" }, "Namespace",
      h("select", { id: "namespace", "data-section": section }, names.map((name) => h("option", { value: name, selected: name === namespace }, name)))),
    h("button", { class: `pulse ${status}`, "data-action": "pause", title: paused ? "Resume updates" : "Pause updates" },
      { offline: "Offline", waiting: "Waiting", paused: "Paused", updating: "Updating" }[status]),
    hasToken() && h("button", { "data-action": "signOut" }, "Sign out"),
  ];
}

// fleetBadge passes over the moment that each event spends on its way.
function fleetBadge({ fleet, problems }) {
  if (fleet.lag_seconds < 1 && !problems?.fleet) return badge("Fleet: in step", "info");
  return badge(`Fleet: ${duration(1000 * fleet.lag_seconds)} behind, ${plural(fleet.unsent_events, "event")} unsent`, "warn");
}

export function alerts({ namespace }, { slow, offline, locked, namespaces, health, refusal }) {
  if (locked) return [];
  const guard = namespaces.find(({ name }) => name === namespace)?.guard_reason;
  return [
    offline && h("p", {}, h("strong", {}, "The sidecar does not answer. "), "What you see may be out of date. Trying again…"),
    slow && !offline && h("p", {}, h("strong", {}, "The sidecar is slow to answer. "), "What you see may be out of date."),
    refusal && h("p", {}, h("strong", {}, "The review was not stored. "), refusal),
    guard && h("p", {}, h("strong", {}, "The guard has stopped routing. "), guard, " ", h("a", { href: to("rollout") }, "See the comparison")),
    Object.entries(health.problems ?? {}).map(([part, problem]) => h("p", {}, h("strong", {}, `Degraded: ${part}. `), problem)),
  ];
}
