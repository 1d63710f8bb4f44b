// Shows the view that the address names, and keeps it fresh.

import { Problem, call, forgetToken } from "./api.js";
import { cell } from "./cell.js";
import { decision } from "./decision.js";
import { decisions } from "./decisions.js";
import { h, patch } from "./dom.js";
import { alerts, header } from "./frame.js";
import { moveInMatrix } from "./matrix.js";
import { overview } from "./overview.js";
import { notice } from "./parts.js";
import { here, route, to } from "./route.js";
import { signIn } from "./signin.js";
import { team, teams } from "./teams.js";
import { trial } from "./trial.js";

// A view takes the route and returns its nodes.
const views = new Map(Object.entries({ overview, cell, decisions, decision, teams, team, try: trial }));
const refreshEvery = 2000;
// A slow refresh is followed by a longer rest, to spare the sidecar.
const restFactor = 5;

const main = document.querySelector("main");
const state = { paused: false, offline: false, locked: false, namespaces: [], health: {} };
let shown, timer, latest = 0;

async function refresh() {
  clearTimeout(timer);
  const [turn, started, at] = [++latest, performance.now(), route()];
  const [content, list, health] = await Promise.allSettled([
    (views.get(at.view) ?? overview)(at), call("v1/namespaces"), call("readyz"),
  ]);
  if (turn !== latest) return;
  const failure = content.reason ?? list.reason;
  Object.assign(state, {
    offline: failure?.status === 0,
    locked: failure?.status === 401,
    namespaces: list.value?.namespaces ?? state.namespaces,
    health: health.value ?? {},
  });
  drawFrame();
  if (state.locked) return show("sign in", signIn(refresh));
  const page = to(at.view, { id: at.id });
  if (!failure) show(page, content.value);
  else if (!state.offline || shown !== page) show("problem", explain(failure));
  timer = setTimeout(tick, Math.max(refreshEvery, state.offline ? 0 : restFactor * (performance.now() - started)));
}

// tick leaves a list alone while the user is about to pick from it.
function tick() {
  const aiming = main.querySelector("[data-hold]:hover, [data-hold]:focus-within");
  if (state.paused || document.hidden || aiming) timer = setTimeout(tick, refreshEvery / 4);
  else refresh();
}

function explain(failure) {
  if (!(failure instanceof Problem)) reportError(failure);
  return notice("This view cannot be shown", h("p", {}, failure.message), h("a", { href: to("overview") }, "Back to the overview"));
}

function show(page, nodes) {
  const arrived = page !== shown || state.locked;
  if (arrived) main.replaceChildren();
  if (arrived || !main.querySelector("[data-keep]")) keepingFocus(() => patch(main, nodes));
  document.title = `${main.querySelector("h1").textContent} · Cadmas`;
  if (arrived) {
    scrollTo(0, 0);
    (main.querySelector("[autofocus]") ?? (shown && main))?.focus({ preventScroll: true });
  }
  shown = page;
}

// keepingFocus follows a focused cell of the matrix if a new row or column moves it.
function keepingFocus(change) {
  const address = document.activeElement.closest(".matrix a")?.href;
  change();
  if (address) [...main.querySelectorAll(".matrix a")].find(({ href }) => href === address)?.focus({ preventScroll: true });
}

function drawFrame() {
  patch(document.querySelector("header"), header(route(), state));
  patch(document.querySelector("#alerts"), alerts(state));
}

const actions = {
  pause() {
    state.paused = !state.paused;
    drawFrame();
  },
  signOut() {
    forgetToken();
    refresh();
  },
};

// A field of a filter form is a parameter of the address.
function filter(event) {
  const form = event.target.closest("form[data-filter]");
  if (!form) return;
  event.preventDefault();
  location.hash = here({ ...Object.fromEntries(new FormData(form)), cursor: "" });
}

addEventListener("hashchange", refresh);
addEventListener("click", (event) => actions[event.target.closest("[data-action]")?.dataset.action]?.());
addEventListener("change", ({ target }) => {
  if (target.id === "namespace") location.hash = to(target.dataset.section, { namespace: target.value });
});
main.addEventListener("change", filter);
main.addEventListener("submit", filter);
main.addEventListener("keydown", moveInMatrix);
refresh();
