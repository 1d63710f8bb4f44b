// The first view: how work is going, and who is good at what.

import { changesCard, shareCard, trendCards } from "./activity.js";
import { call, read } from "./api.js";
import { h } from "./dom.js";
import { moment, plural } from "./format.js";
import { matrixCard } from "./matrix.js";
import { heading } from "./parts.js";
import { here } from "./route.js";
import { shadowCard } from "./shadow.js";
import { welcome } from "./welcome.js";

const spans = [["120", "2 min"], ["900", "15 min"], ["7200", "2 h"], ["86400", "Day"], ["604800", "Week"], ["", "All"]];

export async function overview({ namespace, seconds = "", skill, rows }) {
  const [activity, matrix, { mode }] = await Promise.all([
    read("activity", { seconds }), read("matrix", { skill }), call(`v1/namespaces/${encodeURIComponent(namespace)}`),
  ]);
  if (!activity.outcomes) return welcome();
  const estimate = activity.shadow && shadowCard(activity.shadow);
  const end = Math.min(Date.parse(activity.periods.at(-1).start) + 1000 * activity.step_seconds, Date.now());
  return [
    heading("Overview",
      `${plural(activity.outcomes, "outcome")} by ${plural(activity.agents.length, "agent")}, from ${moment(activity.periods[0].start)} to ${moment(end)}`,
      h("nav", { class: "segments", "aria-label": "Span of time, up to the latest outcome" },
        spans.map(([value, label]) => h("a", { href: here({ seconds: value }), "aria-current": value === seconds && "true" }, label)))),
    h("div", { class: "columns three" }, trendCards(activity)),
    h("div", { class: "optional" }, mode === "shadow" && estimate),
    matrixCard(matrix, { skill, rows }),
    h("div", { class: "columns wide-narrow" }, shareCard(activity), changesCard(activity)),
    h("div", { class: "optional" }, mode !== "shadow" && estimate),
  ];
}
