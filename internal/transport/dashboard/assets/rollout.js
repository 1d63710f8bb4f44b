// Whether routing helps: the routed group against the control group, and the limits that are set.

import { read, readNamespace } from "./api.js";
import { h } from "./dom.js";
import { amount, count, duration, finePercent, moment, money, percent, plural, points, signedAmount, signedDuration, signedMoney } from "./format.js";
import { badge, card, code, facts, heading, nothing, optional, warnings } from "./parts.js";
import { differenceBar } from "./plot.js";
import { to } from "./route.js";
import { shadowCard } from "./shadow.js";
import { table } from "./table.js";

const tones = { better: ["Better", "good"], worse: ["Worse", "bad"], no_difference: ["No difference", "plain"] };
const measures = [
  { key: "success", label: "Success", format: finePercent, signed: points, better: 1 },
  { key: "human_success", label: "Success, by people alone", format: finePercent, signed: points, better: 1 },
  { key: "net", label: "Success, less its cost", format: finePercent, signed: points, better: 1 },
  { key: "wrong_turns", label: "Wrong turns", format: finePercent, signed: points, better: -1 },
  { key: "cost", label: "Cost a request", format: money, signed: signedMoney, better: -1 },
  { key: "tokens", label: "Tokens a request", format: amount, signed: signedAmount, better: -1 },
  { key: "latency_ms", label: "Time a request", format: duration, signed: signedDuration, better: -1 },
];

export const hasGroups = ({ routed, control }) => routed.sessions > 0 && control.sessions > 0;

const sentence = ({ verdict, ended, summary }) => h("p", { class: "summary" }, badge(...(ended ? ["Ended", "open"] : tones[verdict] ?? ["Undecided", "open"])), summary);

export const liftSummary = (lift) =>
  h("section", { class: "card heading", id: "lift-summary" }, sentence(lift), h("a", { href: to("rollout") }, "See the comparison →"));

export async function rollout() {
  const [lift, activity, settings] = await Promise.all([read("lift"), read("activity"), readNamespace()]);
  return [
    heading("Rollout", "Routed sessions against a control group that keeps the framework's choice."),
    warnings(lift.warnings),
    liftCard(lift),
    card({ title: "Limits", id: "limits" }, facts({
      Mode: settings.mode === "shadow" ? "Shadow: Cadmas only watches, whatever the share" : "Live",
      Share: `${percent(settings.share)} of sessions are routed${settings.mode === "shadow" ? " once it is live" : ""}`,
      Budget: settings.budget ? budget(settings.budget.per_task, activity.spending) : "None",
      Guard: settings.guard_reason ? [badge("Tripped", "bad"), " ", settings.guard_reason]
        : !settings.guard ? "Off"
        : settings.share < 1 ? "On: it goes to shadow mode if the routed group is surely worse" : "On, but it can act only with a control group",
      "A success is worth": lift.success_value > 0 && money(lift.success_value),
    })),
    optional(activity.shadow && shadowCard(activity.shadow)),
  ];
}

const budget = (perTask, spending) => [
  spending && [spending.kept ? badge("Kept", "good") : badge("Over", "warn"), " "],
  `${money(perTask)} a task, on average.`,
  spending && ` The latest ${plural(spending.tasks, "task")} cost ${money(spending.per_task)} each.`,
];

function liftCard(lift) {
  if (!hasGroups(lift)) {
    return card({ title: "Lift", id: "lift" }, sentence(lift),
      nothing("A comparison needs sessions in both groups. Set a ", code("share"), " between 0 and 1, and send ", code("proposed"), " with each handoff."));
  }
  const { routed, control } = lift;
  const group = ({ sessions, scored }) => `${plural(sessions, "session")} (${count(scored)} scored)`;
  const tone = ({ key, better }) => (lift[key].low > 0 || lift[key].high < 0 ? (better * lift[key].difference > 0 ? "good" : "bad") : "plain");
  const difference = ({ key, signed }) =>
    (lift[key] ? [h("strong", {}, signed(lift[key].difference)), h("p", {}, `${signed(lift[key].low)} to ${signed(lift[key].high)}`)] : h("p", {}, "too few sessions"));
  return card({
    title: "Lift", id: "lift",
    note: `${group(routed)} routed and ${group(control)} in the control group${lift.since ? `, from ${moment(lift.since)} to ${moment(lift.until)}` : ""}.`,
  }, sentence(lift), table([
    ["Measure", ({ label }) => label],
    ["Control", ({ key, format }) => format(control[key]), "number"],
    ["Routed", ({ key, format }) => format(routed[key]), "number"],
    ["Difference", difference, "number"],
    ["Its range, which holds however often you look", (measure) => lift[measure.key] && differenceBar(lift[measure.key], tone(measure)), "fill"],
  ], measures.filter(({ key }) => (lift[key] ?? routed[key] ?? control[key]) != null)));
}
