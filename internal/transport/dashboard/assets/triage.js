// What learned triage thought of one request, and how it has done on all of them.

import { h } from "./dom.js";
import { certainty, count, plural } from "./format.js";
import { card, facts, figure, figures, name, small } from "./parts.js";
import { to } from "./route.js";

export function opinionCard({ triage, specialists = [] }) {
  if (!triage) return null;
  return card({ title: "Whose job it is", id: "opinion", note: "What Cadmas made of it, from who resolved earlier requests." }, facts({
    Likeliest: [h("strong", {}, name(triage.agent)), `, ${certainty(triage.confidence)} sure`, triage.follow_up && ", as a follow-up", triage.several && ", but it may hold several requests"],
    "Words that counted": triage.words?.length > 0 && h("span", { class: "tags" }, triage.words.map((word) => h("mark", { dir: "auto" }, word))),
    Specialists: specialists.length > 0 && specialists.map((agent, i) => [i > 0 && ", ", name(agent)]),
  }));
}

export function triageCard({ requests, saved, saved_wrong: savedWrong, savable, corrected, audited, audit_agreed: agreed }, since) {
  return card({ title: "Learned triage", id: "triage", note: `Of ${plural(requests, "message")} whose resolver is known.` },
    figures(
      figure(count(saved), saved === 1 ? "triage call saved" : "triage calls saved", saved > 0 && `, of which ${count(savedWrong)} went wrong`),
      savable > 0 && figure(count(savable), "more could have been"),
      figure(count(corrected), h("a", { href: to("decisions", { verdict: "redirected", since }) }, "redirected")),
      audited > 0 && figure(`${count(agreed)} of ${count(audited)}`, "audits agreed with Cadmas")),
    small("Whether that means fewer wrong turns, only ", h("a", { href: to("rollout") }, "a control group"), " can show."));
}
