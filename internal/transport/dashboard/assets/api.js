// Calls the sidecar. The token lasts as long as the tab.

import { query, route } from "./route.js";

const tokenKey = "cadmas.token";
const patience = 30_000;

export const hasToken = () => sessionStorage.getItem(tokenKey) !== null;
export const setToken = (token) => sessionStorage.setItem(tokenKey, token);
export const forgetToken = () => sessionStorage.removeItem(tokenKey);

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
    signal: AbortSignal.timeout(patience),
  }).catch(() => null);
  const answer = await response?.json().catch(() => null);
  if (!answer) throw new Problem(0, "The sidecar does not answer.");
  if (!response.ok) throw new Problem(response.status, answer.detail);
  return answer;
}

// read gets something from the current namespace.
export const read = (path, parameters = {}) => call(`v1/${path}${query({ namespace: route().namespace, ...parameters })}`);
