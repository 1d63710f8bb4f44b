// Asks for the token.

import { forgetToken, hasToken, setToken } from "./api.js";
import { h } from "./dom.js";
import { notice } from "./parts.js";

export function signIn(then) {
  const refused = hasToken();
  forgetToken();
  const token = h("input", {
    id: "token", type: "password", required: true, autofocus: true, autocomplete: "current-password",
    pattern: "\\s*[!-~]+\\s*", title: "A token has only ASCII characters, and no spaces.",
  });
  const form = h("form", { class: "fields" }, h("label", { class: "grow" }, "Token", token), h("button", { class: "primary" }, "Sign in"));
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    setToken(token.value.trim());
    then();
  });
  return notice("This sidecar needs its token",
    h("p", {}, "Enter the value of its ", h("code", {}, "token"), " setting or ", h("code", {}, "CADMAS_TOKEN"), ". It is kept until you close this tab."),
    form,
    refused && h("p", { class: "error", role: "alert" }, "The sidecar refused that token."));
}
