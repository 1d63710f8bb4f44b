// Team plans: the list, and one plan.

import { read } from "./api.js";
import { h } from "./dom.js";
import { moment, percent, plural } from "./format.js";
import { graph } from "./graph.js";
import { outcomesCard } from "./outcomes.js";
import { card, facts, heading, name, nothing, pager, table, tags, taskCard, verdictBadge, verdictOf } from "./parts.js";
import { to } from "./route.js";
import { traceLink } from "./trace.js";
import { heuristicReason } from "./words.js";

const pageSize = 25;

export async function teams({ cursor }) {
  const page = await read("teams", { cursor, limit: pageSize });
  return [
    heading("Teams", "Each team is sized to how likely its model is to succeed alone."),
    h("section", { class: "card" },
      page.teams.length === 0 ? nothing("No team has been planned yet. Send a task and a backbone to ", h("code", {}, "POST /v1/teams"), ".") : table([
        ["Time", (t) => moment(t.time), "time"],
        ["Task", (t) => [h("a", { class: "row-link", href: to("team", { id: t.id }) }, t.text?.trim() || "Task without stored text"), tags(t)], "fill task"],
        ["Backbone", (t) => [name(t.backbone), h("p", {}, `${percent(t.predicted_success)} alone`)]],
        ["Team", (t) => graph(t, { thumbnail: true })],
        ["Verdict", (t) => verdictBadge(verdictOf(t))],
      ], page.teams, { "data-hold": true, id: "teams" }),
      pager(cursor, page.next_cursor)),
  ];
}

export async function team({ id = "" }) {
  const t = await read(`teams/${encodeURIComponent(id)}`);
  const hears = (role) => t.edges.filter(({ to }) => to === role.name).map(({ from }) => from).join(", ") || "–";
  return [
    heading([`A team of ${t.roles.length} for `, name(t.backbone)], [verdictBadge(verdictOf(t)), ` ${moment(t.time)}`], await traceLink(t)),
    card({ title: "Plan", id: "plan", note: "Roles speak from left to right, and the last one answers. An arrow points to the role that listens." }, graph(t)),
    h("div", { class: "columns wide-narrow" },
      h("div", { class: "stack" },
        card({ title: "Roles" }, table([
          ["Role", (role) => [name(role.name), h("p", {}, role.agent ? name(role.agent) : "any agent")]],
          ["Prompt", (role) => [role.prompt, h("p", {}, `Hears: ${hears(role)}`)], "fill prose"],
          ["Activation", (role) => percent(role.activation), "number"],
        ], t.roles)),
        outcomesCard(t.outcomes)),
      h("div", { class: "stack" },
        taskCard(t),
        card({ title: "Details" }, facts({
          Alone: `${percent(t.predicted_success)} chance of success`,
          "Planned by": t.reason ? `The heuristic, as ${heuristicReason(t.reason)}` : `The ${t.method}`,
          Length: plural(t.rounds, "round"),
          Team: h("code", {}, t.id),
          Trace: t.trace_id && h("code", {}, t.trace_id),
        })))),
  ];
}
