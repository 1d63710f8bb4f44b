// What learned triage thought of one request, and how it has done on all of them.

import { h } from "./dom.js";
import { certainty, count, finePercent, percent, plural } from "./format.js";
import { card, facts, figure, name, small } from "./parts.js";
import { meter } from "./plot.js";

export function opinionCard({ triage, specialists = [] }) {
  if (!triage) return null;
  return card({ title: "Whose job it is", id: "opinion", note: "What Cadmas made of it, from who resolved earlier requests." }, facts({
    Likeliest: [h("strong", {}, name(triage.agent)), `, ${certainty(triage.confidence)} sure`],
    "Words that counted": triage.words?.length > 0 && h("span", { class: "tags" }, triage.words.map((word) => h("mark", { dir: "auto" }, word))),
    Specialists: specialists.length > 0 && specialists.map((agent, i) => [i > 0 && ", ", name(agent)]),
  }));
}

export function triageCards({ total, recent }) {
  const latest = `latest ${plural(recent.requests, "request")} whose resolver is known`;
  const rates = [recent.triage_wrong, recent.sidecar_wrong].map((wrong) => wrong / recent.called);
  const row = (label, rate, tone) => [h("span", {}, label), meter(rate / (Math.max(...rates) || 1), tone), h("strong", {}, finePercent(rate))];
  const earlier = total.called > recent.called;
  return [
    card({ title: "Triage's wrong first turns", id: "triage", note: `${plural(recent.called, "triage call")}, among the ${latest}.` },
      recent.called === 0 ? small("The framework's triage was called for none of them, so there is nothing to compare.") : [
        h("div", { class: "meters" }, row("Without Cadmas", rates[0], "bad"), row("With Cadmas", rates[1], "info")),
        small("Where Cadmas only watched, its answer counts as if it had acted. ",
          recent.saved > 0 && `These are the hard requests. With those that needed no call, ${finePercent((recent.sidecar_wrong + recent.saved_wrong) / recent.requests)} went wrong. `,
          earlier && `Over all ${plural(total.called, "call")}: ${finePercent(total.triage_wrong / total.called)} and ${finePercent(total.sidecar_wrong / total.called)}.`),
      ]),
    card({ title: "Triage calls saved", id: "saved", note: `The ${latest}.` },
      figure(count(recent.saved), `${percent(recent.saved / recent.requests)} of requests`, recent.saved > 0 && `, and ${count(recent.saved_wrong)} of them went wrong`),
      small(recent.savable > 0 && `It was sure of ${count(recent.savable)} more, and would have saved those calls if it had been asked first. `,
        total.requests > recent.requests && `Over all ${count(total.requests)} requests it saved ${count(total.saved)}, and could have saved ${count(total.savable)} more.`)),
  ];
}
