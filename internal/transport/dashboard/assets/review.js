// People's word on whose job a request was: its buttons, and the queue of findings that lack it.

import { call, kept, read } from "./api.js";
import { stepsCard } from "./steps.js";
import { h } from "./dom.js";
import { moment, plural } from "./format.js";
import { statusBadge, wrongTurnOf } from "./job.js";
import { button, buttons, card, heading, name, nothing, quote, small, taskText } from "./parts.js";
import { route, toDecision } from "./route.js";
import { why } from "./words.js";

const limit = 200;
// Requests are alike from this share of letter groups in common.
const alikeFrom = 0.4;

// The queue stands still while someone works through it.
const emptyQueue = () => ({ items: [], at: 0, together: false, ruled: [] });
let queue = emptyQueue();
export const leaveQueue = () => (queue = emptyQueue());

const key = (letter, shown) => shown && h("kbd", {}, letter);

// reviewButtons rule on a decision, and on others with it.
export function reviewButtons(d, { others = [], keys } = {}) {
  if (!d.reviewable) return null;
  const ids = JSON.stringify([d, ...others].map(({ id }) => id));
  const rule = (ruling, letter, ...text) => h("button", { "data-review": ids, "data-ruling": JSON.stringify(ruling), "data-key": keys && letter }, text, key(letter, keys));
  if (d.review) {
    const { agent } = d.review;
    return h("div", { class: "buttons review" },
      h("span", {}, "Reviewed: ", agent === d.agent ? "this was right" : agent ? ["the job of ", name(agent)] : "nobody's job"), rule({ undo: true }, "u", "Undo"));
  }
  const better = wrongTurnOf(d)?.better_agent;
  const choices = (d.specialists ?? []).filter((agent) => agent !== d.agent && agent !== better);
  return h("div", { class: "buttons review" },
    rule({ agent: d.agent }, "r", name(d.agent), " was right"),
    better && rule({ agent: better }, "w", "Should have been ", name(better)),
    choices.length > 0 && h("select", { "data-review": ids, "aria-label": "Whose job it was" },
      h("option", { value: "" }, "Should have been…"), choices.map((agent) => h("option", { value: agent }, agent))),
    rule({ agent: null }, "n", "Nobody's job"));
}

// sendReview acts on one of those controls.
export async function sendReview(control) {
  const [ids, ruling] = [JSON.parse(control.dataset.review), control.dataset.ruling ? JSON.parse(control.dataset.ruling) : { agent: control.value }];
  control.blur();
  await Promise.all(ids.map((id) => call("v1/reviews", { namespace: route().namespace, decision_id: id, ...ruling })));
  for (const path of ["routes", "confusion"]) kept.delete(path);
  if (ruling.undo) {
    queue.items.splice(queue.at, 0, ...queue.ruled.splice(0));
    return;
  }
  queue.ruled = queue.items.filter(({ id }) => ids.includes(id));
  queue.at -= queue.items.slice(0, queue.at).filter(({ id }) => ids.includes(id)).length;
  [queue.items, queue.together] = [queue.items.filter(({ id }) => !ids.includes(id)), false];
}

export const queueActions = {
  previous: () => Object.assign(queue, { at: Math.max(queue.at - 1, 0), together: false }),
  next: () => Object.assign(queue, { at: queue.at + 1, together: false }),
  together: () => (queue.together = !queue.together),
};

export async function review() {
  const current = queue;
  if (current.items.length === 0) {
    const pages = await Promise.all(["possible_misdelegation", "misdelegation"].map((verdict) =>
      read("decisions", { verdict, cause: "wrong_specialist", reviewed: false, limit })));
    current.items = pages.flatMap(({ decisions }) => decisions).filter(({ reviewable }) => reviewable);
  }
  const { items, together, ruled } = current;
  const d = items[(current.at = Math.max(Math.min(current.at, items.length - 1), 0))];
  const move = (action, letter, text) => h("button", { "data-queue": action, "data-key": letter }, text, key(letter, true));
  const undo = ruled.length > 0 &&
    h("button", { "data-review": JSON.stringify(ruled.map(({ id }) => id)), "data-ruling": '{"undo":true}', "data-key": "u" }, "Undo the last", key("u", true));
  if (!d) return [heading("Review", null, buttons(undo)), h("section", { class: "card" }, nothing("No finding waits for a review."))];
  const [finding, like] = [wrongTurnOf(d), items.filter((other) => other !== d && alike(d, other))];
  return [
    heading("Review", `${current.at + 1} of ${plural(items.length, "finding")}, the possible ones first`, buttons(undo, move("previous", "k", "Previous"), move("next", "j", "Next"))),
    h("div", { class: "columns two" },
      h("div", { class: "stack" },
        card({ title: [name(d.from), " → ", name(d.agent), " ", statusBadge(d)], id: "item", note: moment(d.time), tool: button(toDecision(d.id), "Open") },
          quote(taskText(d)), h("p", {}, why(finding.why ?? "no_work")), reviewButtons(d, { others: together ? like : [], keys: true })),
        like.length > 0 && card({
          title: `${plural(like.length, "request")} like it went the same way`, id: "alike",
          tool: h("button", { "data-queue": "together", "data-key": "a", "aria-pressed": String(together) }, together ? "Ruling on these too" : "Rule on these too", key("a", true)),
        }, h("ul", { class: "events scroll capped short" }, like.map((other) => h("li", { dir: "auto" }, other.text))))),
      (await stepsCard(d.session, d.id)) || small("This handoff has no session, so there is no conversation to show.")),
  ];
}

const letterGroups = (text = "") => new Set(Array.from(text.toLowerCase(), (_, i) => text.toLowerCase().slice(i, i + 3)));

function alike(a, b) {
  if (a.from !== b.from || a.agent !== b.agent || wrongTurnOf(a).better_agent !== wrongTurnOf(b).better_agent) return false;
  const [one, other] = [letterGroups(a.text), letterGroups(b.text)];
  return one.intersection(other).size / one.union(other).size >= alikeFrom;
}
