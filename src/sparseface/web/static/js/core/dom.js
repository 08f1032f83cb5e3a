// Elements are built only here, from text nodes, so no name or file name is parsed as markup.

export const $ = (selector, parent = document) => parent.querySelector(selector);
export const $$ = (selector, parent = document) => [...parent.querySelectorAll(selector)];

const flattenChildren = (children) => children.flat(Infinity).filter(Boolean);

/**
 * Create an element from "tag.class", attributes and children. "onX" attributes are listeners and
 * "--x" attributes are style properties. False and nullish attributes and children are omitted.
 */
export function createElement(selector, attributes = {}, ...children) {
  const [tag, ...classNames] = selector.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classNames.filter(Boolean));
  for (const [name, value] of Object.entries(attributes)) {
    if (value === false || value == null) continue;
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name.startsWith("--")) element.style.setProperty(name, value);
    else element.setAttribute(name, value);
  }
  element.append(...flattenChildren(children));
  return element;
}

export const setChildren = (element, ...children) =>
  element.replaceChildren(...flattenChildren(children));

/** Isolate user text, so that right-to-left script cannot reorder the words around it. */
export const isolateText = (text) => createElement("bdi", {}, text);

export const createButton = (label, onclick, className = "") =>
  createElement(`button.${className}`, { type: "button", onclick }, label);

export const createErrorMessage = () => createElement("p.error", { role: "alert", hidden: true });

/** Show `message` in `element`, or hide the element if there is none. */
export function setMessage(element, message = "") {
  element.textContent = message;
  element.hidden = !message;
}

export const sleep = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

/** Whether a key event is one deliberate press outside any text field. */
export const isShortcutEvent = (event) =>
  !event.repeat && !event.altKey && !event.target.matches("input:not([type=checkbox])");
