// The small parts that views are made of.

import { h } from "./dom.js";
import { labels } from "./format.js";
import { here } from "./route.js";
import { verdicts } from "./words.js";

export const heading = (title, lead, ...tools) =>
  h("div", { class: "heading" }, h("div", {}, h("h1", {}, title), lead && h("p", {}, lead)), tools);

export const card = ({ title, note, tool, id }, ...body) =>
  h("section", { class: "card", id },
    h("div", { class: "heading" }, h("div", {}, h("h2", {}, title), note && h("p", {}, note)), tool),
    body);

// notice stands in for a whole view.
export const notice = (title, ...body) => h("section", { class: "card notice" }, h("h1", {}, title), body);

export const nothing = (...text) => h("p", { class: "nothing" }, text);

export const badge = (text, tone = "plain") => h("span", { class: `badge ${tone}` }, text);

export const name = (text) => h("bdi", { class: "name", title: text }, text);

export const tags = ({ skill, context }) =>
  h("span", { class: "tags" }, h("span", { class: "tag skill" }, skill), labels(context).map((label) => h("span", { class: "tag" }, label)));

export function verdictBadge(outcome) {
  if (!outcome) return badge("No outcome yet", "open");
  if (outcome.retracted) return badge("Retracted", "open");
  const { label = outcome.verdict, sign, tone } = verdicts[outcome.verdict] ?? {};
  return badge([h("span", { "aria-hidden": "true" }, sign), label], tone);
}

// verdictOf picks the outcome that says most about a decision.
export function verdictOf({ outcomes }) {
  const standing = outcomes.filter(({ retracted }) => !retracted);
  return standing.find(({ verdict }) => verdict === "misdelegation") ?? standing.at(-1) ?? outcomes.at(-1);
}

// table takes columns of [heading, cell of a row, class].
export function table(columns, rows, attributes = {}) {
  columns = columns.filter(Boolean);
  return h("div", { class: "scroll", ...attributes },
    h("table", {},
      h("thead", {}, h("tr", {}, columns.map(([title, , kind]) => h("th", { scope: "col", class: kind }, title)))),
      h("tbody", {}, rows.map((row, i) => h("tr", {}, columns.map(([, cell, kind]) => h("td", { class: kind }, cell(row, i))))))));
}

// facts lists the entries that have a value.
export const facts = (entries) =>
  h("dl", { class: "facts" }, Object.entries(entries).map(([term, value]) => value && [h("dt", {}, term), h("dd", {}, value)]));

export const figure = (value, ...caption) => h("p", { class: "figure" }, h("strong", {}, value), h("span", {}, caption));

export const select = (label, parameter, chosen, options) =>
  h("label", {}, label,
    h("select", { name: parameter }, options.map(([value, text]) => h("option", { value, selected: value === (chosen ?? "") }, text))));

export const pager = (cursor, next) =>
  h("nav", { class: "buttons pager", "aria-label": "Pages" },
    cursor && h("a", { class: "button", href: here({ cursor: "" }) }, "← Newest"),
    next && h("a", { class: "button", href: here({ cursor: next }) }, "Older →"));

export const taskCard = (record) =>
  card({ title: "Task", id: "task" }, record.text ? h("blockquote", { dir: "auto" }, record.text) : nothing("Its text was not stored."), tags(record));
