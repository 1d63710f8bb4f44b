// Success, cost, misdelegations and share of work over time.

import { h } from "./dom.js";
import { amount, bucket, count, duration, finePercent, moment, percent, plural } from "./format.js";
import { card, figure, name, nothing, table } from "./parts.js";
import { area, box, canvas, ceiling, changeMarks, changeSign, line, plot, ticks, timeAxis } from "./plot.js";
import { to, toCell } from "./route.js";

const shownChanges = 6;

// steady numbers the periods, and leaves out the lulls, whose few outcomes would draw spikes.
function steady({ periods, outcomes }) {
  const busy = periods.map((period, i) => ({ ...period, i })).filter((period) => period.outcomes);
  return busy.filter((period) => period.outcomes >= Math.min(10, outcomes / busy.length / 4));
}

export function trendCards(activity) {
  const { periods, changes, cost } = activity;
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
    const points = steady(activity).flatMap(({ i, [key]: value }) => (value == null ? [] : [[(i + 0.5) / periods.length, value / top]]));
    return [area(points), line(points), line(points.slice(-1), "dot")];
  }
  const bars = (key, top) => periods.map((period, i) => box(slot(i, 0.12), [0, period[key] / top], "bar"));
  const ends = (key, format) => {
    const values = periods.map((period) => period[key]).filter((value) => value != null);
    return `from ${format(values[0])} to ${format(values.at(-1))}`;
  };
  const top = (key, least = 0) => ceiling([least, ...periods.map((period) => period[key] ?? 0)]);

  return [
    card({ title: "Success", id: "success" },
      figure(finePercent(activity.success), "mean score"),
      chart(`Success went ${ends("success", percent)}`, "success", 1, percent, curve)),
    card({ title: "Cost", id: "cost" },
      figure(amount(cost), "a task"),
      cost == null ? nothing("Add ", h("code", {}, "cost"), " to outcomes to see it here.")
        : chart(`Cost went ${ends("cost", amount)}`, "cost", top("cost"), amount, curve)),
    card({ title: "Misdelegations", id: "misdelegations", tool: h("a", { href: to("decisions", { verdict: "misdelegation" }) }, "Review them →") },
      figure(count(activity.misdelegations), `${finePercent(activity.misdelegations / activity.outcomes)} of outcomes`),
      chart(`Misdelegations in each ${duration(step)}`, "misdelegations", top("misdelegations", 2), count, bars)),
  ];
}

// shareCard gives each agent a strip of its own, which needs no colours or legend.
export function shareCard({ agents, periods, outcomes }) {
  const busy = steady({ periods, outcomes });
  const named = periods[0].by_agent.length;
  const top = Math.max(...busy.flatMap((period) => period.by_agent.map((n) => n / period.outcomes))) || 1;
  function strip(_, agent) {
    if (agent >= named) return null;
    const points = busy.flatMap(({ i, by_agent: byAgent, outcomes }) => [i, i + 1].map((x) => [x / periods.length, byAgent[agent] / outcomes / top]));
    return h("div", { class: "strip" }, canvas(area(points, "solid")));
  }
  return card({ title: "Share of work", id: "share", note: agents.length > named && `The ${named} busiest agents are drawn over time.` },
    table([
      ["Agent", ({ agent }) => h("a", { href: to("decisions", { agent }) }, name(agent))],
      ["Over time", strip, "fill"],
      ["Share", (work) => percent(work.outcomes / outcomes), "number"],
      ["Success", (work) => percent(work.success), "number"],
      ["Cost", (work) => amount(work.cost), "number"],
      ["Misdelegated", ({ agent, misdelegations }) =>
        misdelegations ? h("a", { href: to("decisions", { agent, verdict: "misdelegation" }) }, count(misdelegations)) : "0", "number"],
    ], agents, { class: "scroll capped", "data-hold": true }));
}

export function changesCard({ changes }) {
  const entry = (change) => h("li", {},
    h("span", { class: change.rose ? "rose" : "fell", "aria-hidden": "true" }, changeSign(change)),
    h("div", {},
      h("a", { href: toCell(change) }, name(change.agent), change.rose ? " got better" : " got worse"),
      h("p", {}, `${moment(change.time)} · ${bucket(change)}`, change.cells > 1 && ` and ${plural(change.cells - 1, "other context")}`)));
  return card({ title: "Detected changes", id: "changes" },
    changes.length ? h("ul", { class: "events", "data-hold": true }, changes.slice(-shownChanges).reverse().map(entry))
      : nothing("No agent was seen to get better or worse."));
}
