// Builds elements and keeps them up to date. A string is only ever a text node.

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name === "style") {
      for (const [property, setting] of Object.entries(value)) element.style.setProperty(property, setting);
    } else if (value != null && value !== false) {
      element.setAttribute(name, value === true ? "" : value);
    }
  }
  element.append(...present(children));
  return element;
}

const present = (children) => [children].flat(Infinity).filter((child) => child != null && child !== false && child !== "");

export const h = (tag, attributes = {}, ...children) => fill(document.createElement(tag), attributes, children);

export const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

// patch makes parent's children equal to these, changing as little as it can, so
// that a refresh keeps the focus, the scroll position and selected text.
export function patch(parent, children) {
  const wanted = present(children);
  const existing = [...parent.childNodes];
  wanted.forEach((node, i) => (existing[i] ? update(existing[i], node) : parent.append(node)));
  for (const extra of existing.slice(wanted.length)) extra.remove();
}

function update(old, next) {
  if (old.nodeName !== next.nodeName) return old.replaceWith(next);
  if (old.isEqualNode(next)) return;
  if (old.nodeType === Node.TEXT_NODE) return void (old.data = next.data);
  const { value } = next;
  for (const name of old.getAttributeNames()) {
    if (!next.hasAttribute(name) && name !== "open") old.removeAttribute(name);
  }
  for (const attribute of next.attributes) {
    // The content security policy allows styles only through the object model.
    if (attribute.name === "style") old.style.cssText = attribute.value;
    else if (old.getAttribute(attribute.name) !== attribute.value) old.setAttribute(attribute.name, attribute.value);
  }
  patch(old, [...next.childNodes]);
  if (old.matches("input, select") && old !== document.activeElement) old.value = value;
}
