// Attempts at one task, and what escalation has gained and cost.

import { readIfKept } from "./api.js";
import { h } from "./dom.js";
import { count, finePercent, money, percent, plural, points, signedMoney, spent } from "./format.js";
import { assignment, statusBadge, whoHadIt } from "./job.js";
import { badge, card, figure, figures, name, small } from "./parts.js";
import { toDecision } from "./route.js";
import { table } from "./table.js";

// A task has at most ten attempts and a stop.
const longestChain = 11;

// attemptsOf returns the decisions on one task in order, as far as they are kept.
export async function attemptsOf(d) {
  async function follow(link) {
    const chain = [];
    for (let last = d; last?.[link] && chain.length < longestChain; ) {
      last = await readIfKept(`decisions/${encodeURIComponent(last[link])}`);
      if (last) chain.push(last);
    }
    return chain;
  }
  const [before, after] = await Promise.all([follow("after"), follow("next_attempt")]);
  return [...before.reverse(), d, ...after];
}

export function attemptsCard(d, attempts) {
  const last = attempts.at(-1);
  if (attempts.length === 1 && !(d.plan?.length > 1)) return null;
  const made = attempts.map((attempt) => {
    const [who, why] = whoHadIt(attempt);
    return {
      who: attempt === d ? h("strong", {}, who) : h("a", { href: toDecision(attempt.id) }, who),
      why,
      chance: attempt.plan?.find(({ agent }) => agent === assignment(attempt).worker)?.chance,
      cost: spent(attempt),
      result: attempt.agent && statusBadge(attempt),
    };
  });
  const solved = last.outcomes.some((o) => o.verdict === "success" && !o.retracted && !o.replaced);
  const planned = (last.plan ?? []).slice(1).map(({ agent, chance, cost }) => ({
    who: name(agent), why: "Planned, if those before fail", chance, cost: cost == null ? "–" : `about ${money(cost)}`,
    result: badge(solved ? "Not needed" : "Not tried", "open"),
  }));
  const over = !solved && planned.length === 0 && (!last.agent || last.outcomes.length > 0);
  const rows = [...made, ...planned].map((row, i) => ({ ...row, number: i + 1 + (attempts[0].failed?.length ?? 0) }));
  return card({ title: "Attempts", id: "attempts", note: "Each chance is that of success once the attempts before it have failed." }, table([
    ["Agent", (row) => [h("span", { class: "step" }, row.number), row.who, h("p", {}, row.why)], "fill"],
    ["Chance", (row) => percent(row.chance), "number"],
    ["Cost", (row) => row.cost, "number"],
    ["Result", (row) => row.result],
  ], rows), over && last.fallback && h("p", { id: "stands" }, "No attempt passed, so the answer of ", h("strong", {}, name(last.fallback)), " stands."));
}

export function escalationCard({ first, later }) {
  const retries = first.outcomes && later.outcomes / first.outcomes;
  const gain = Math.min(retries * (later.success ?? 0), 1 - first.success);
  const extraCost = [first, later].every(({ costed = 0, outcomes }) => costed === outcomes) ? retries * (later.cost ?? 0) : null;
  return card({ title: "What escalation gained", id: "escalation", note: `Over all ${plural(first.outcomes, "task")} that were allowed several attempts.` },
    first.outcomes > 0 && figures(
      figure(points(gain), `of success, from ${finePercent(first.success)} to ${finePercent(first.success + gain)}`),
      first.cost != null && extraCost != null &&
        figure(signedMoney(extraCost), `in cost a task, from ${money(first.cost)} to ${money(first.cost + extraCost)}`)),
    table([
      ["Attempts", ({ label }) => label, "fill"],
      ["Count", (work) => count(work.outcomes), "number"],
      ["Success", (work) => percent(work.success), "number"],
      ["Cost of each", spent, "number"],
    ], [{ label: "First", ...first }, { label: "Later", ...later }]),
    small("Success is as reported, so a lenient judge or partial scores overstate the gain. Costs include the judge's."));
}
