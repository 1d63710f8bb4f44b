// The small parts that views are made of.

import { h } from "./dom.js";
import { labels } from "./format.js";
import { to, toDecision } from "./route.js";

export const heading = (title, lead, ...tools) =>
  h("div", { class: "heading" }, h("div", {}, h("h1", {}, title), lead && h("p", {}, lead)), tools);

export const card = ({ title, note, tool, id }, ...body) =>
  h("section", { class: "card", id },
    h("div", { class: "heading" }, h("div", {}, h("h2", {}, title), note && h("p", {}, note)), tool),
    body);

// optional keeps the place of what may be absent, so that a refresh moves nothing after it.
export const optional = (...content) => h("div", { class: "optional stack" }, content);

// notice stands in for a whole view.
export const notice = (title, ...body) => h("section", { class: "card notice" }, h("h1", {}, title), body);

export const warnings = (sentences) => optional(sentences?.map((sentence) => h("p", { class: "card warning", role: "note" }, sentence)));

export const nothing = (...text) => h("p", { class: "nothing" }, text);

export const small = (...text) => h("p", { class: "small" }, text);

export const code = (text) => h("code", {}, text);

export const badge = (text, tone = "plain") => h("span", { class: `badge ${tone}` }, text);

export const disabledBadge = ({ disabled }) => disabled && [" ", badge("disabled", "warn")];

export const name = (text) => h("bdi", { class: "name" }, text);

export const buttons = (...links) => h("div", { class: "buttons" }, links);

export const button = (href, ...text) => h("a", { class: "button", href }, text);

export const tags = ({ skill, context }) =>
  h("span", { class: "tags" }, h("span", { class: "tag skill" }, skill), labels(context).map((label) => h("span", { class: "tag" }, label)));

// facts lists the entries that have a value.
export const facts = (entries) =>
  h("dl", { class: "facts" }, Object.entries(entries).map(([term, value]) => value && [h("dt", {}, term), h("dd", {}, value)]));

export const figure = (value, ...caption) => h("p", { class: "figure" }, h("strong", {}, value), h("span", {}, caption));

export const figures = (...all) => h("div", { class: "figures" }, all);

// segments takes choices of [address, label, whether it is the current one].
export const segments = (label, choices) =>
  h("nav", { class: "segments", "aria-label": label }, choices.map(([href, text, current]) => h("a", { href, "aria-current": current && "true" }, text)));

export const taskText = ({ text }) => text?.trim() || "Task without stored text";

// quote shows a user's text, with some of its words marked.
export function quote(text, words = []) {
  const pieces = words.length ? [...new Intl.Segmenter("en", { granularity: "word" }).segment(text)].map(({ segment }) => segment) : [text];
  return h("blockquote", { dir: "auto" }, pieces.map((piece) => (words.includes(piece.toLowerCase()) ? h("mark", {}, piece) : piece)));
}

export const exampleList = (examples) => h("ul", { class: "examples" }, examples.map((e) =>
  h("li", {}, h("a", { dir: "auto", href: e.session ? to("conversation", { session: e.session }) : toDecision(e.id) }, taskText(e)))));

export const taskCard = (record) =>
  card({ title: "Task", id: "task" }, record.text ? quote(record.text, record.triage?.words) : nothing("Its text was not stored."), tags(record));
