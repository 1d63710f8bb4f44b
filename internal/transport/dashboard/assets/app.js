// Shows the view that the address names, and keeps it fresh.

import { Problem, call, forgetToken } from "./api.js";
import { cell } from "./cell.js";
import { confusion } from "./confusion.js";
import { conversation } from "./conversation.js";
import { decision } from "./decision.js";
import { decisions } from "./decisions.js";
import { h, patch } from "./dom.js";
import { applyFilter } from "./filters.js";
import { alerts, header } from "./frame.js";
import { moveInMatrix } from "./matrix.js";
import { overview } from "./overview.js";
import { nothing, notice } from "./parts.js";
import { leaveQueue, queueActions, review, sendReview } from "./review.js";
import { rollout } from "./rollout.js";
import { enterHistory, route, to } from "./route.js";
import { routes } from "./routes.js";
import { signIn } from "./signin.js";
import { team, teams } from "./teams.js";
import { tryTask } from "./try.js";

// A view takes the route and returns its nodes.
const views = new Map(Object.entries({ overview, cell, routes, review, confusion, conversation, decisions, decision, rollout, teams, team, try: tryTask }));
const refreshEvery = 2000;
// A slow refresh is followed by a longer rest, to spare the sidecar.
const restFactor = 5;
// After a change of address, the old view gives way to a placeholder this soon.
const loadingAfter = 700;
// A refresh that takes this long is reported while it goes on.
const slowAfter = 4000;

const main = document.querySelector("main");
const state = { paused: false, held: false, slow: false, offline: false, locked: false, namespaces: [], health: {} };
// What main holds: its page, which outlasts a change of filter, and the address that it answers.
let shown = {};
// Where to scroll once the view is there, after Back or Forward.
let returnTo = enterHistory();
let timers = [], latest = 0;

const later = (action, ms) => timers.push(setTimeout(action, ms));

// cancelRefresh voids the refresh that is planned or under way, and numbers the next.
function cancelRefresh() {
  timers.forEach(clearTimeout);
  timers = [];
  return ++latest;
}

// refresh with frameOnly asks how the sidecar is, and leaves the view alone.
async function refresh({ frameOnly } = {}) {
  const [number, started, at] = [cancelRefresh(), performance.now(), route()];
  if (shown.address !== location.hash) later(showLoading, loadingAfter);
  later(() => update({ slow: true }), slowAfter);
  const [content, list, health] = await Promise.allSettled([
    !frameOnly && (views.get(at.view) ?? overview)(at), call("v1/namespaces"), call("readyz"),
  ]);
  if (number !== latest) return;
  cancelRefresh();
  const failure = content.reason ?? list.reason;
  if (failure?.status === 401) return lock();
  update({
    held: Boolean(frameOnly), slow: false, locked: false, offline: failure?.status === 0,
    namespaces: list.value?.namespaces ?? state.namespaces, health: health.value ?? {},
  });
  if (!frameOnly) showAnswer(at, content.value, failure);
  later(tick, Math.max(refreshEvery, state.offline ? 0 : restFactor * (performance.now() - started)));
}

// tick leaves a list alone while the user is about to pick from it.
function tick() {
  if (document.hidden) return later(tick, refreshEvery / 4);
  // On a touch screen, what was last touched counts as pointed at for good.
  const pointedAt = matchMedia("(hover: none)").matches ? null : main.querySelector("[data-hold]:hover");
  refresh({ frameOnly: state.paused || pointedAt || main.querySelector("[data-hold] :focus-visible") });
}

function showAnswer(at, nodes, failure) {
  const { view, namespace, id, cursor, outcomes } = at;
  if (!failure) {
    show(JSON.stringify([view, namespace, id, cursor, outcomes]), nodes, location.hash);
    if (returnTo != null) scrollTo(0, returnTo);
    returnTo = null;
  } else if (!state.offline || shown.address !== location.hash) {
    if (!(failure instanceof Problem)) reportError(failure);
    show("problem", notice("This view cannot be shown", h("p", {}, failure.message), h("a", { href: to("overview") }, "Back to the overview")), location.hash);
  }
}

const showLoading = () => show("loading", nothing("Loading…"));

function lock() {
  cancelRefresh();
  update({ locked: true, slow: false, offline: false, namespaces: [], health: {} });
  shown.page = null;
  show("sign in", signIn(refresh), location.hash);
}

function show(page, nodes, address) {
  const arrived = page !== shown.page || returnTo != null;
  if (arrived) main.replaceChildren();
  if (arrived || !main.querySelector("[data-keep]")) keepingFocus(() => patch(main, nodes));
  document.title = [main.querySelector("h1")?.textContent, "Cadmas"].filter(Boolean).join(" · ");
  if (arrived) {
    scrollTo(0, 0);
    (main.querySelector("[autofocus]") ?? (shown.ready && main))?.focus?.({ preventScroll: true });
  }
  shown = { page, address, namespace: route().namespace, ready: shown.ready || page !== "loading" };
}

// keepingFocus follows a focused cell of the matrix if a new row or column moves it.
function keepingFocus(change) {
  const address = document.activeElement.closest(".matrix td a")?.href;
  change();
  if (address) [...main.querySelectorAll(".matrix td a")].find(({ href }) => href === address)?.focus({ preventScroll: true });
}

function update(changes) {
  Object.assign(state, changes);
  patch(document.querySelector("header"), header(route(), state));
  patch(document.querySelector("#alerts"), alerts(route(), state));
  main.classList.toggle("stale", state.offline || state.slow);
}

function navigate() {
  returnTo = enterHistory();
  leaveQueue();
  if (state.locked) return;
  update({});
  if (route().namespace !== shown.namespace) showLoading();
  refresh();
}

const actions = {
  pause: () => update({ paused: !state.paused, held: false }),
  signOut() {
    forgetToken();
    lock();
  },
};

// A review is sent alone, so that a second press cannot rule on a finding that nobody has seen.
async function reviewWith(control) {
  if (!control || main.inert) return;
  main.inert = true;
  const refusal = control.dataset.queue ? void queueActions[control.dataset.queue]() : await sendReview(control).catch((problem) => problem.message);
  update({ refusal });
  await refresh();
  main.inert = false;
}

function pressKey({ key, target, ctrlKey, metaKey, altKey, repeat }) {
  if (ctrlKey || metaKey || altKey || repeat || target.matches("input, textarea, select")) return;
  reviewWith([...main.querySelectorAll("[data-key]")].find(({ dataset }) => dataset.key === key));
}

addEventListener("hashchange", navigate);
addEventListener("keydown", pressKey);
main.addEventListener("click", ({ target }) => reviewWith(target.closest("button[data-review], [data-queue]")));
main.addEventListener("change", ({ target }) => reviewWith(target.closest("select[data-review]")));
addEventListener("click", (event) => actions[event.target.closest("[data-action]")?.dataset.action]?.());
addEventListener("change", ({ target }) => {
  if (target.id === "namespace") location.hash = to(target.dataset.section, { namespace: target.value });
});
main.addEventListener("change", applyFilter);
main.addEventListener("submit", applyFilter);
main.addEventListener("keydown", moveInMatrix);
refresh();
