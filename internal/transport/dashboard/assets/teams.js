// Team plans: the list, and one plan.

import { read } from "./api.js";
import { h } from "./dom.js";
import { count, moment, percent, plural, spent } from "./format.js";
import { graph, hears } from "./graph.js";
import { statusBadge } from "./job.js";
import { outcomesCard } from "./outcomes.js";
import { card, code, facts, heading, name, nothing, tags, taskCard, taskText } from "./parts.js";
import { cursorsIn, to } from "./route.js";
import { pager, table } from "./table.js";
import { traceLink } from "./trace.js";
import { formationReason, heuristicReason } from "./words.js";

const limit = 25;

const size = ({ roles }) => roles.length === 1 ? "Alone" : `A team of ${roles.length}`;
const departure = ({ formation, planned_formation: planned }) =>
  formation && planned && formation !== planned && `although the plan was ${planned === "team" ? "a team" : "to go alone"}`;

export async function teams() {
  const page = await read("teams", { cursor: cursorsIn("cursor").at(-1), limit });
  return [
    heading("Teams", "Each team is sized to how likely its model is to succeed alone."),
    h("section", { class: "card" },
      page.teams.length === 0 ? nothing("No team has been planned yet. Send a task and a backbone to ", code("POST /v1/teams"), ".") : table([
        ["Task", (t) => [h("a", { class: "row-link", href: to("team", { id: t.id }) }, taskText(t)), tags(t)], "fill task"],
        ["Backbone", (t) => [name(t.backbone), h("p", {}, `${percent(t.predicted_success)} alone`)]],
        ["Team", (t) => [size(t), h("p", {}, t.attempt > 1 ? `attempt ${t.attempt}` : departure(t))]],
        ["Verdict", (t) => statusBadge(t)],
        ["Time", (t) => moment(t.time), "time"],
      ], page.teams, { "data-hold": true, id: "teams" }),
      pager("cursor", page.next_cursor)),
  ];
}

export async function team({ id = "" }) {
  const t = await read(`teams/${encodeURIComponent(id)}`);
  const title = t.roles.length === 1 ? [name(t.backbone), " alone"] : [`${size(t)} for `, name(t.backbone)];
  return [
    heading(title, [statusBadge(t), ` ${moment(t.time)}`], await traceLink(t)),
    h("div", { class: "columns wide-narrow" },
      h("div", { class: "stack" }, formationCard(t), planCard(t), rolesCard(t), outcomesCard(t)),
      h("div", { class: "stack" }, taskCard(t), detailsCard(t))),
  ];
}

const planCard = (t) => t.roles.length > 1 &&
  card({ title: "Plan", id: "plan", note: "Roles speak from top to bottom, and the last one answers. An arrow points to the role that listens." }, graph(t));

function rolesCard({ roles, edges, method }) {
  return card({ title: "Roles", id: "roles" }, table([
    ["Role", (role) => [name(role.name), role.agent && h("p", {}, name(role.agent))]],
    ["Prompt", (role) => [role.prompt, hears(role, edges) && h("p", {}, `Hears ${hears(role, edges)}`)], "fill prose"],
    // Only a trained model has activations, and a team can need a role that it did not activate.
    method === "model" && ["Activation", ({ activation }) => (activation < 0.5 ? "added" : percent(activation)), "number"],
  ], roles));
}

function formationCard(t) {
  const { candidates = [], formation_reason: why } = t;
  return card({ title: "Alone or as a team", id: "formations" },
    h("p", {}, h("strong", {}, size(t)), departure(t) && `, ${departure(t)}`, why && `: ${formationReason(why)}`, "."),
    candidates.some((c) => c.observations > 0) && table([
      ["As learned at the time", (c) => (c.agent === "solo" ? "Alone" : "As a team"), "fill"],
      ["Chance", (c) => percent(c.observations ? c.mean : null), "number"],
      ["Cost", spent, "number"],
      ["Outcomes", (c) => count(c.observations), "number"],
    ], candidates));
}

const detailsCard = (t) => card({ title: "Details", id: "details" }, facts({
  Alone: `${percent(t.predicted_success)} chance of success, as predicted`,
  "Planned by": t.reason ? `The heuristic, as ${heuristicReason(t.reason)}` : `The ${t.method}`,
  Attempt: (t.attempts > 1 || t.after) && [`${t.attempt}${t.attempts ? ` of ${t.attempts}` : ""}`, t.after && [", after ", h("a", { href: to("team", { id: t.after }) }, "one that failed")]],
  Length: t.roles.length > 1 && plural(t.rounds, "round"),
  Plan: code(t.id),
  Trace: t.trace_id && code(t.trace_id),
}));
