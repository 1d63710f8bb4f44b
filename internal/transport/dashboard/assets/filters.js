// Filter forms. Each field is a parameter of the address.

import { h } from "./dom.js";
import { firstPage, here, route } from "./route.js";

export const filterForm = (attributes, ...fields) => h("form", { "data-filter": true, ...attributes }, fields);

export const select = (label, parameter, options) =>
  h("label", {}, label,
    h("select", { name: parameter }, options.map(([value, text]) => h("option", { value, selected: value === (route()[parameter] ?? "") }, text))));

export const textField = (label, parameter, suggestions = [], attributes = {}) => h("label", {}, label,
  h("input", { name: parameter, value: route()[parameter], placeholder: "Any", list: `${parameter}s`, autocomplete: "off", ...attributes }),
  h("datalist", { id: `${parameter}s` }, suggestions.toSorted().map((each) => h("option", { value: each }))));

// timeField shows local time. The address holds UTC, so that it can be shared.
export function timeField(label, parameter) {
  const time = new Date(route()[parameter]);
  const local = new Date(time - 60e3 * time.getTimezoneOffset()).toJSON()?.slice(0, 19);
  return h("label", {}, label, h("input", { type: "datetime-local", step: 1, max: "9999-12-31T23:59", name: parameter, value: local }));
}

function parameterOf({ name, type, value, defaultValue }) {
  if (value === defaultValue) return route()[name];
  if (type !== "datetime-local") return type === "text" ? value.trim() : value;
  // A span includes all of its last second.
  return new Date(Date.parse(value) + (name === "until" ? 999 : 0)).toJSON();
}

export function applyFilter(event) {
  const form = event.target.closest("form[data-filter]");
  if (!form) return;
  event.preventDefault();
  // A time is incomplete while it is being typed, which is no cause for a complaint.
  if (!(event.target.type === "datetime-local" ? form.checkValidity() : form.reportValidity())) return;
  const fields = [...form.querySelectorAll("[name]")];
  location.hash = here({ ...Object.fromEntries(fields.map((field) => [field.name, parameterOf(field)])), ...firstPage });
}
