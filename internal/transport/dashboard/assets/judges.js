// How often each judge agrees with people.

import { interval } from "./beta.js";
import { h } from "./dom.js";
import { count, percent, range } from "./format.js";
import { card, name } from "./parts.js";
import { table } from "./table.js";

const likely = ({ agreed, compared }) => interval({ alpha: agreed + 0.5, beta: compared - agreed + 0.5 });

function agreement(judge) {
  const [share, [low, high]] = [judge.agreed / judge.compared, likely(judge)];
  return [h("strong", {}, percent(share)), h("p", {}, `likely ${range([Math.min(low, share), Math.max(high, share)])}`)];
}

export const judgesCard = ({ judges, partial }) =>
  card({ title: "Judges against people", id: "judges", note: `On the ${partial ? "latest " : ""}jobs that both a judge and a person rated.` }, table([
    ["Judge", ({ judge }) => name(judge), "fill"],
    ["Agrees", agreement, "number"],
    ["Jobs", ({ compared }) => count(compared), "number"],
    ["Too lenient", (judge) => count(judge.too_lenient), "number"],
    ["Too strict", (judge) => count(judge.too_strict), "number"],
  ], judges));
