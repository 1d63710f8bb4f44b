// Calls the sidecar. The token lasts as long as the tab.

import { query, route } from "./route.js";

const tokenKey = "cadmas.token";
const timeout = 30_000;

export const hasToken = () => sessionStorage.getItem(tokenKey) !== null;
export const setToken = (token) => sessionStorage.setItem(tokenKey, token);

// kept holds what outlasts a view, until the user signs out.
export const kept = new Map();

export function forgetToken() {
  sessionStorage.removeItem(tokenKey);
  kept.clear();
}

// Problem is the sidecar's refusal, or with status 0 the lack of any answer.
export class Problem extends Error {
  constructor(status, detail) {
    super(detail);
    this.status = status;
  }
}

export async function call(path, body) {
  const response = await fetch(path, {
    method: body ? "POST" : "GET",
    body: JSON.stringify(body),
    headers: { "Content-Type": "application/json", ...(hasToken() && { Authorization: `Bearer ${sessionStorage.getItem(tokenKey)}` }) },
    signal: AbortSignal.timeout(timeout),
  }).catch(() => null);
  const answer = await response?.json().catch(() => null);
  if (!answer) throw new Problem(0, "The sidecar does not answer.");
  if (!response.ok) throw new Problem(response.status, answer.detail);
  return answer;
}

const addressOf = (path, parameters) => `v1/${path}${query({ namespace: route().namespace, ...parameters })}`;

// read gets something from the current namespace.
export const read = (path, parameters) => call(addressOf(path, parameters));

// readIfKept returns null for what is unknown or has expired.
export const readIfKept = (path) => read(path).catch((problem) => (problem.status === 404 ? null : Promise.reject(problem)));

export const readNamespace = () => call(`v1/namespaces/${encodeURIComponent(route().namespace)}`);

// readSeldom is for answers that take a search. It reuses one for fifty times as
// long as it took, up to a minute, so that an open page costs the sidecar little.
export async function readSeldom(path, parameters) {
  const [address, started, last] = [addressOf(path, parameters), performance.now(), kept.get(path)];
  if (last?.address === address && started < last.expires) return last.answer;
  const answer = await call(address);
  kept.set(path, { address, answer, expires: started + Math.min(50 * (performance.now() - started), 60_000) });
  return answer;
}
