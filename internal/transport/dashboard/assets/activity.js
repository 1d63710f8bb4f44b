// Success, cost, misdelegations and share of work over time.

import { h } from "./dom.js";
import { amount, bucket, count, duration, finePercent, hasSpent, meanOf, moment, money, percent, plural, spent, sum } from "./format.js";
import { badge, card, figure, name, nothing } from "./parts.js";
import { area, box, canvas, ceiling, changeMarks, changeSign, line, plot, ticks, timeAxis } from "./plot.js";
import { to, toCell } from "./route.js";
import { table } from "./table.js";

// The sidecar keeps this many changes.
const keptChanges = 50;

// stretches joins quiet periods until they have enough outcomes to draw no spikes,
// and leaves none out. Each has its periods, and its place from 0 to 1.
function stretches({ periods, outcomes }) {
  const busy = periods.map((period, i) => ({ ...period, i })).filter((period) => period.outcomes);
  const enough = Math.min(10, outcomes / busy.length / 4);
  const groups = [];
  for (const period of busy) {
    const last = groups.at(-1);
    // A busy period stands alone, or it would hide the quiet ones before it.
    if (last && sum(last, "outcomes") < enough && period.outcomes < enough) last.push(period);
    else groups.push([period]);
  }
  // A lone quiet period, such as the one that has only just begun, goes with its neighbour.
  for (let i = groups.length - 1; i >= 0 && groups.length > 1; i--) {
    const neighbour = groups[i ? i - 1 : 1];
    if (groups[i].length === 1 && sum(groups[i], "outcomes") < enough && Math.abs(groups[i][0].i - neighbour.at(i ? -1 : 0).i) === 1) {
      neighbour[i ? "push" : "unshift"](...groups.splice(i, 1)[0]);
    }
  }
  return groups.map((group) => ({ group, left: group[0].i / periods.length, right: (group.at(-1).i + 1) / periods.length }));
}

export function trendCards(activity, { since, skill }) {
  const { periods, changes } = activity;
  const [unit, inUnit] = activity.cost != null ? ["cost", money] : ["tokens", amount];
  const [from, step] = [Date.parse(periods[0].start), 1000 * activity.step_seconds];
  const { at, xs } = timeAxis(from, from + step * periods.length);
  const slot = (i, inset = 0) => [(i + inset) / periods.length, (i + 1 - inset) / periods.length];

  function chart(label, key, top, format, draw) {
    const { rules, pins } = changeMarks(changes, at);
    const tip = (period) => `${moment(period.start)}: ${format(period[key])}, in ${plural(period.outcomes, "outcome")}`;
    return plot({ label, xs, pins, ys: ticks([0, 0.5, 1], (y) => format(y * top)) },
      draw(key, top), rules, periods.map((period, i) => box(slot(i), [0, 1], "probe", tip(period))));
  }
  function curve(key, top) {
    const points = stretches(activity).flatMap(({ group, left, right }) => {
      const mean = meanOf(group, key, "outcomes");
      return mean == null ? [] : [[(left + right) / 2, mean / top, left, right]];
    });
    // The first and the last value hold to the ends of their stretches.
    const whole = points.length ? [[points[0][2], points[0][1]], ...points, [points.at(-1)[3], points.at(-1)[1]]] : [];
    return [area(whole), line(whole), line(whole.slice(-1), "dot")];
  }
  const bars = (key, top) => periods.map((period, i) => box(slot(i, 0.12), [0, period[key] / top], "bar"));
  const ends = (key, format) => {
    const values = periods.map((period) => period[key]).filter((value) => value != null);
    return `from ${format(values[0])} to ${format(values.at(-1))}`;
  };
  const top = (key, least = 0) => ceiling([least, ...periods.map((period) => period[key] ?? 0)]);

  const firstOnly = activity.escalation ? ", at the first attempt" : "";
  // The sidecar keeps no timeline for each skill.
  const title = (text) => [text, skill && [" ", badge("All skills")]];

  return [
    card({ title: title("Success"), id: "success" },
      figure(finePercent(activity.success), `mean of ${plural(activity.outcomes, "score")}${firstOnly}`),
      chart(`Success went ${ends("success", percent)}`, "success", 1, percent, curve)),
    card({ title: title("Cost"), id: "cost" },
      figure(spent(activity), `a task${firstOnly}`),
      !hasSpent(activity) ? nothing("Add ", h("code", {}, "cost"), " to outcomes to see it here.")
        : chart(`Cost went ${ends(unit, inUnit)}`, unit, top(unit), inUnit, curve)),
    card({ title: title("Misdelegations"), id: "misdelegations", tool: h("a", { href: to("decisions", { verdict: "misdelegation", since }) }, "Review them →") },
      figure(count(activity.misdelegations), "found"),
      chart(`Misdelegations in each ${duration(step)}`, "misdelegations", top("misdelegations", 2), count, bars)),
  ];
}

// shareCard gives each agent a strip of its own, which needs no colours or legend.
export function shareCard(activity, since) {
  const { agents, periods, outcomes } = activity;
  const named = periods[0].by_agent.length;
  const shares = stretches(activity).map(({ group, left, right }) => ({
    across: [left, right], byAgent: periods[0].by_agent.map((_, i) => sum(group.map((period) => period.by_agent), i) / sum(group, "outcomes")),
  }));
  const top = Math.max(...shares.flatMap(({ byAgent }) => byAgent)) || 1;
  function strip(work) {
    const i = agents.indexOf(work);
    return i < named && h("div", { class: "strip" }, canvas(area(shares.flatMap(({ across, byAgent }) => across.map((x) => [x, byAgent[i] / top])), "solid")));
  }
  const note = ["Agents get different tasks, so compare them in the matrix.", agents.length > named && ` The ${named} busiest are drawn over time.`];
  return card({ title: "Share of work", id: "share", note },
    table([
      ["Agent", ({ agent }) => h("a", { href: to("decisions", { agent, since }) }, name(agent))],
      ["Over time", strip, "fill"],
      ["Share", (work) => percent(work.outcomes / outcomes), "number", (work) => work.outcomes],
      ["Cost", spent, "number", (work) => work.cost],
      ["Misdelegated", ({ agent, misdelegations }) =>
        misdelegations ? h("a", { href: to("decisions", { agent, verdict: "misdelegation", since }) }, count(misdelegations)) : "0", "number", (work) => work.misdelegations],
    ], agents, { class: "scroll capped", "data-hold": true }));
}

export function changesCard({ changes: all }, skill) {
  const changes = all.filter((change) => !skill || change.skill === skill);
  const entry = (change) => h("li", {},
    h("span", { class: change.rose ? "rose" : "fell", "aria-hidden": "true" }, changeSign(change)),
    h("div", {},
      h("a", { href: toCell(change) }, name(change.agent), change.rose ? " got better" : " got worse"),
      h("p", {}, bucket(change), change.cells > 1 && ` and ${plural(change.cells - 1, "other context")}`),
      h("p", {}, `Noticed ${moment(change.time)}, about ${plural(change.outcomes, "outcome")} after it began`)));
  const note = changes.length > 0 && `${plural(changes.length, "change")}${skill ? ` in ${skill}` : ""}${all.length === keptChanges ? `; only the latest ${keptChanges} are kept` : ""}`;
  return card({ title: "Detected changes", id: "changes", note },
    changes.length ? h("ul", { class: "events scroll capped", "data-hold": true }, changes.toReversed().map(entry))
      : nothing("No agent was seen to get better or worse."));
}
