// How often each judge agrees with people.

import { likely } from "./beta.js";
import { h } from "./dom.js";
import { count, percent, range } from "./format.js";
import { card, name } from "./parts.js";
import { table } from "./table.js";

const agreement = ({ agreed, compared }) =>
  [h("strong", {}, percent(agreed / compared)), h("p", {}, `likely ${range(likely(agreed / compared, compared))}`)];

export const judgesCard = ({ judges, partial }) =>
  card({ title: "Judges against people", id: "judges", note: `On the ${partial ? "latest " : ""}jobs that both a judge and a person rated.` }, table([
    ["Judge", ({ judge }) => name(judge), "fill"],
    ["Agrees", agreement, "number"],
    ["Jobs", ({ compared }) => count(compared), "number"],
    ["Too lenient", (judge) => count(judge.too_lenient), "number"],
    ["Too strict", (judge) => count(judge.too_strict), "number"],
  ], judges));
