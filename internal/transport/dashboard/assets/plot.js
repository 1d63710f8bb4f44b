// Draws charts. Marks lie in a unit square that stretches to fit; text is HTML, so it does not.

import { h, svg } from "./dom.js";
import { clockFor, moment } from "./format.js";

const size = 1000;
const [toX, toY] = [(x) => (size * x).toFixed(1), (y) => (size * (1 - y)).toFixed(1)];
const share = (fraction) => `${(100 * fraction).toFixed(2)}%`;
const trace = (points) => points.map(([x, y], i) => `${i ? "L" : "M"}${toX(x)} ${toY(y)}`).join("");

export const line = (points, kind = "") => svg("path", { class: `line ${kind}`, d: `${trace(points)}h0` });

export const area = (points, kind = "") =>
  points.length > 0 && svg("path", { class: `area ${kind}`, d: `${trace([[points[0][0], 0], ...points, [points.at(-1)[0], 0]])}Z` });

export const box = ([left, right], [bottom, top], kind, tip) =>
  svg("rect", { class: kind, x: toX(left), y: toY(top), width: toX(right - left), height: toX(top - bottom) }, tip && svg("title", {}, tip));

export const canvas = (...marks) => svg("svg", { viewBox: `0 0 ${size} ${size}`, preserveAspectRatio: "none", "aria-hidden": "true" }, marks);

// pin puts text at a point.
export const pin = (x, y, kind, text, tip) => h("span", { class: `pin ${kind}`, title: tip, style: { left: share(x), bottom: share(y) } }, text);

// plot takes each axis as a list of [position, text], and a label for those who cannot see it.
export const plot = ({ label, xs, ys = [], pins, tall }, ...marks) =>
  h("div", { class: `plot${tall ? " tall" : ""}${ys.length ? "" : " bare"}`, role: "img", "aria-label": label },
    canvas(ys.map(([y]) => line([[0, y], [1, y]], "grid")), marks),
    ys.map(([y, text]) => pin(0, y, "y", text)),
    xs.map(([x, text]) => pin(x, 0, x === 0 ? "x first" : x === 1 ? "x last" : "x", text)),
    pins);

export const ticks = (positions, text) => positions.map((position) => [position, text(position)]);

export function timeAxis(from, until) {
  const span = Math.max(until - from, 1);
  return { at: (time) => (new Date(time) - from) / span, xs: ticks([0, 0.5, 1], (x) => clockFor(span)(from + x * span)) };
}

// ceiling returns a round number, with a round half, that no value exceeds.
export function ceiling(values) {
  const most = Math.max(...values, 0) || 1;
  const unit = 10 ** Math.floor(Math.log10(most));
  return unit * [1, 2, 4, 6, 8, 10].find((factor) => factor * unit >= most * (1 - 1e-9));
}

export const changeSign = ({ rose }) => (rose ? "▲" : "▼");

// changeMarks returns the rules and the pins that mark detected changes on a time axis.
export function changeMarks(changes, at) {
  const x = ({ time }) => Math.min(Math.max(at(time), 0), 1);
  const tip = (change) => `${change.agent ?? "The agent"} got ${change.rose ? "better" : "worse"}, noticed at ${moment(change.time)}`;
  return {
    rules: changes.map((change) => line([[x(change), 0], [x(change), 1]], "rule")),
    pins: changes.map((change) => pin(x(change), 1, `change ${change.rose ? "rose" : "fell"}`, changeSign(change), tip(change))),
  };
}

// meter shows a fraction as a bar.
export const meter = (fraction, tone) => h("span", { class: `meter ${tone}`, "aria-hidden": "true", style: { "--full": share(fraction) } });

// differenceBar shows a difference and its range, on a track that has zero in the middle.
export function differenceBar({ difference, low, high }, tone) {
  const at = (value) => 0.5 + (0.48 * value) / (Math.max(-low, high) || 1);
  return h("span", { class: `difference ${tone}` }, whisker(at(difference), [at(low), at(high)]));
}

// whisker shows a mean and its range on a track from 0 to 1.
export const whisker = (mean, [low, high]) =>
  h("span", { class: "whisker", "aria-hidden": "true", style: { "--low": share(low), "--high": share(high), "--mean": share(mean) } });
