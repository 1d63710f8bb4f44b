// The timeline of one session or trace: each job, in order.

import { read } from "./api.js";
import { h } from "./dom.js";
import { amount, duration, hasSpent, moment, money, plural, spent, wasted } from "./format.js";
import { misdelegationOf, statusBadge, verdictOf, whoHadIt } from "./job.js";
import { badge, button, buttons, card, code, figure, figures, heading, name, nothing, quote } from "./parts.js";
import { meter } from "./plot.js";
import { reviewButtons } from "./review.js";
import { to, toDecision } from "./route.js";
import { stepsCard } from "./steps.js";
import { traceLink } from "./trace.js";
import { source } from "./words.js";

const limit = 200;

export async function conversation({ session, trace_id: traceID }) {
  if (!session && !traceID) return nothing("The address names no session and no trace.");
  const page = await read("decisions", { session, trace_id: traceID, limit });
  const jobs = page.decisions.toReversed();
  const title = session ? ["Conversation ", name(session)] : ["Trace ", code(traceID)];
  if (jobs.length === 0) return [heading(title), h("section", { class: "card" }, nothing("It has no decisions in this namespace, or they have expired."))];
  const known = (key) => jobs.map((job) => job[key]).filter((value) => value != null);
  const sum = (key, format, caption) => known(key).length > 0 &&
    figure(format(known(key).reduce((a, b) => a + b)), caption, known(key).length < jobs.length && `, for ${known(key).length} of ${jobs.length} jobs`);
  const wrong = jobs.filter((job) => misdelegationOf(job)?.cause === "wrong_specialist").length;
  const longest = Math.max(...known("latency_ms"), 1);
  return [
    heading(title, [jobs[0].group && badge(`${jobs[0].group} group`, "info"), ` From ${moment(jobs[0].time)}`],
      buttons(button(to("decisions", { session, trace_id: traceID }), "As a list"), await traceLink(jobs.find((job) => job.trace_id) ?? {}))),
    h("section", { class: "card", id: "totals" }, figures(
      figure(jobs.length, jobs.length === 1 ? "handoff" : "handoffs"), figure(wrong, wrong === 1 ? "wrong turn" : "wrong turns"),
      sum("cost", money, "in cost"), sum("tokens", amount, "tokens"), sum("latency_ms", duration, "of work"))),
    card({ title: "Timeline", id: "timeline", note: page.next_cursor && `These are its latest ${plural(jobs.length, "handoff")}.` },
      h("ol", { class: "timeline", "data-hold": true }, jobs.map((job, i) => entry(job, jobs[i - 1], longest)))),
    await stepsCard(session),
  ];
}

function entry(job, before, longest) {
  const [[who, how], outcome, misdelegation] = [whoHadIt(job), verdictOf(job), misdelegationOf(job)];
  const tone = misdelegation ? "bad" : outcome?.verdict === "success" && !outcome.retracted ? "good" : "";
  return h("li", { class: tone },
    h("div", {},
      job.text && job.text !== before?.text && quote(job.text, job.triage?.words),
      h("div", { class: "tags" },
        h("a", { class: "hop", href: toDecision(job.id) }, job.from && [name(job.from), " → "], who),
        statusBadge(job), job.failed && badge(`Attempt ${job.failed.length + 1}`, "info")),
      h("p", {}, moment(job.time), " · ", how, outcome?.score != null && ` · ${source(outcome.source)}`),
      misdelegation && callout(misdelegation),
      reviewButtons(job)),
    h("div", { class: "usage" },
      job.latency_ms != null && [meter(job.latency_ms / longest, tone || "info"), duration(job.latency_ms)],
      hasSpent(job) && h("p", {}, spent(job))));
}

function callout(finding) {
  const [{ better_agent: better, resolver }, waste] = [finding, wasted(finding, " and ")];
  return h("div", { class: "callout" },
    better ? ["It should have gone to ", h("strong", {}, name(better)), ". "] : "It went to the wrong agent. ",
    resolver && resolver !== better && ["In the end ", name(resolver), " resolved it. "],
    waste && `That wasted ${waste}.`);
}
