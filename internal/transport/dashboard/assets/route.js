// The address after # names the view and all of its state, so any view can be shared.

export function route() {
  const [view, query] = location.hash.replace(/^#\/?/, "").split(/\?(.*)/);
  return { namespace: "default", ...Object.fromEntries(new URLSearchParams(query)), view: view || "overview" };
}

// query spells out the parameters that have a value.
export function query(parameters) {
  const given = Object.entries(parameters).filter(([, value]) => value != null && value !== "");
  return given.length ? `?${new URLSearchParams(given)}` : "";
}

// to returns the address of a view, by default in the current namespace.
export function to(view, { namespace = route().namespace, ...parameters } = {}) {
  return `#/${view}${query({ namespace: namespace === "default" ? "" : namespace, ...parameters })}`;
}

// here returns the current address with some parameters changed.
export function here(changes) {
  const { view, ...parameters } = route();
  return to(view, { ...parameters, ...changes });
}

export const toCell = ({ agent, skill, context }) => to("cell", { agent, skill, context: JSON.stringify(context) });

export const toDecision = (id) => to("decision", { id });

// Each list that has pages keeps, in one parameter, the cursors of all the pages up to its own.
export const firstPage = { cursor: "", outcomes: "" };
export const cursorsIn = (parameter) => route()[parameter]?.split(" ") ?? [];

const scrollPositions = new Map();
let entry;

// enterHistory is called at each change of address. After Back or Forward it
// returns how far that page was scrolled, and otherwise undefined.
export function enterHistory() {
  history.scrollRestoration = "manual";
  scrollPositions.set(entry, scrollY);
  if (!history.state) history.replaceState(Math.random(), "");
  entry = history.state;
  return scrollPositions.get(entry);
}
