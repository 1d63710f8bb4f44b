// Tables, their order and their pages.

import { h } from "./dom.js";
import { cursorsIn, here, route } from "./route.js";

// table takes columns of [heading, cell of a row, class, key to sort by]. The
// order is the parameter `sort` of the address: a heading, after "-" to descend.
export function table(columns, rows, attributes = {}) {
  columns = columns.filter(Boolean);
  const { sort = "" } = route();
  const descending = sort.startsWith("-");
  const sorted = columns.find(([title, , , key]) => key && title === sort.replace(/^-/, ""));
  if (sorted) rows = sortedBy(rows, sorted[3], descending);
  function head(column) {
    const [title, , kind, key] = column;
    const order = column === sorted && (descending ? "descending" : "ascending");
    return h("th", { scope: "col", class: kind, "aria-sort": order },
      key ? h("a", { href: here({ sort: order === "ascending" ? `-${title}` : title }) }, title) : title);
  }
  return h("div", { class: "scroll", ...attributes },
    h("table", { class: "list" },
      h("thead", {}, h("tr", {}, columns.map(head))),
      h("tbody", {}, rows.map((row) => h("tr", {}, columns.map(([title, cell, kind]) => h("td", { class: kind, "data-label": title }, cell(row))))))));
}

// sortedBy puts the rows that have no key last, whichever the direction.
export const sortedBy = (rows, key, descending) =>
  rows.toSorted((a, b) => (key(a) == null) - (key(b) == null) || (descending ? key(b) - key(a) : key(a) - key(b)));

export function pager(parameter, next) {
  const cursors = cursorsIn(parameter);
  const link = (text, list) => h("a", { class: "button", href: here({ [parameter]: list.join(" ") }) }, text);
  return h("nav", { class: "buttons pager", "aria-label": "Pages" },
    cursors.length > 1 && link("Newest", []),
    cursors.length > 0 && link("← Newer", cursors.slice(0, -1)),
    next && link("Older →", [...cursors, next]));
}
