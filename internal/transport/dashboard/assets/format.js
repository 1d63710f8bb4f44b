// Sums up figures, and writes numbers, times and contexts for people.

export const sum = (list, key) => list.reduce((total, item) => total + item[key], 0);

// meanOf weighs the items that have a value for key. It returns null if none has.
export function meanOf(list, key, weight) {
  const known = list.filter((item) => item[key] != null);
  return known.length ? known.reduce((total, item) => total + item[key] * item[weight], 0) / sum(known, weight) : null;
}

const number = (options) => {
  const format = new Intl.NumberFormat("en", options);
  return (value) => (value == null ? "–" : format.format(value));
};

export const count = number({ maximumFractionDigits: 0 });
export const finePercent = number({ style: "percent", minimumFractionDigits: 1 });
const wholePercent = number({ style: "percent" });
// percent keeps 0% and 100% for none and all.
export const percent = (value) => (value > 0 && value < 0.005 ? "<1%" : value >= 0.995 && value < 1 ? ">99%" : wholePercent(value));
// certainty rounds down, as the sidecar's sentences do.
export const certainty = (value) => `${Math.min(Math.floor(100 * value), 99)}%`;
// score never rounds up, which could carry a failure over the pass mark.
export const score = number({ maximumFractionDigits: 4, roundingMode: "trunc" });
export const amount = number({ maximumSignificantDigits: 3, notation: "compact" });
export const money = number({ style: "currency", currency: "USD", maximumSignificantDigits: 3 });
export const signedMoney = number({ style: "currency", currency: "USD", maximumSignificantDigits: 3, signDisplay: "exceptZero" });
// spent gives money where that is known, and otherwise tokens.
export const spent = ({ cost, tokens }, unknown = "–") => (cost != null ? money(cost) : tokens != null ? `${amount(tokens)} tokens` : unknown);
export const hasSpent = ({ cost, tokens }) => (cost ?? tokens) != null;
export const decimal = number({ minimumFractionDigits: 3, maximumFractionDigits: 3 });
export const signedAmount = number({ maximumSignificantDigits: 3, notation: "compact", signDisplay: "exceptZero" });
const signed = number({ minimumFractionDigits: 1, maximumFractionDigits: 1, signDisplay: "exceptZero" });
export const points = (difference) => `${signed(100 * difference)} points`;
export const plural = (n, noun) => `${count(n)} ${noun}${n === 1 ? "" : "s"}`;
export const range = ([low, high]) => `${count(100 * low)}–${wholePercent(high)}`;

const [minute, hour, day] = [60e3, 3600e3, 86400e3];
const date = (options) => {
  const format = new Intl.DateTimeFormat("en", { hourCycle: "h23", ...options });
  return (time) => format.format(new Date(time));
};
const [days, minutes] = [{ month: "short", day: "numeric" }, { hour: "2-digit", minute: "2-digit" }];
const [toDay, toMinute, toSecond] = [date(days), date(minutes), date({ ...minutes, second: "2-digit" })];
const toDayAndMinute = date({ ...days, ...minutes });

const toYear = date({ year: "numeric" });

// moment leaves out only this year.
export const moment = (time) => `${toDay(time)}${toYear(time) === toYear(Date.now()) ? "" : ` ${toYear(time)}`}, ${toSecond(time)}`;

// clockFor returns the format that suits an axis of this many milliseconds.
export const clockFor = (span) => (span < 20 * minute ? toSecond : span < 20 * hour ? toMinute : span < 4 * day ? toDayAndMinute : toDay);

export function duration(ms) {
  if (ms == null) return "–";
  const [size, unit] = [[day, "d"], [hour, "h"], [minute, "min"], [1000, "s"]].find(([size]) => ms >= size) ?? [1, "ms"];
  return `${Number((ms / size).toFixed(ms < 10 * size ? 1 : 0))} ${unit}`;
}

export const signedDuration = (ms) => `${ms < 0 ? "-" : "+"}${duration(Math.abs(ms))}`;

// wasted gives what a wrong turn took, as far as that is known.
export const wasted = ({ wasted_ms: ms, wasted_cost: cost, wasted_tokens: tokens }, between) =>
  [ms != null && duration(ms), spent({ cost, tokens }, "")].filter(Boolean).join(between);

// labels spells a context. The three default labels need no names.
export function labels({ difficulty, dependency, tool_use: tools, ...own }) {
  const all = [difficulty, dependency, tools && (tools === "yes" ? "tools" : "no tools"), ...Object.entries(own).map((pair) => pair.join(": "))];
  return all.some(Boolean) ? all.filter(Boolean) : ["no labels"];
}

export const bucket = ({ skill, context }) => `${skill} (${labels(context).join(", ")})`;
