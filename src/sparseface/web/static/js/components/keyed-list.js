// Updating a list in place, so that unchanged items keep their focus, text and selection.

import { preserveFocus } from "./name-input.js";

const POINTER_DELAY_MILLISECONDS = 400;

const itemStates = new WeakMap();
const pointerTimers = new WeakMap();

export const getItem = (element) => itemStates.get(element)?.item;

/** Ignore the pointer briefly, so that a click aimed at one item cannot hit its replacement. */
export function suspendPointer(element) {
  element.classList.add("pointer-suspended");
  clearTimeout(pointerTimers.get(element));
  const resumePointer = () => element.classList.remove("pointer-suspended");
  pointerTimers.set(element, setTimeout(resumePointer, POINTER_DELAY_MILLISECONDS));
}

/**
 * Make the children of `container` show `items`. An item whose data has changed is passed to
 * `updateItem(element, item)` or, without that callback, rendered again.
 */
export function reconcileList(container, items, options) {
  const { getKey = (item) => item.id, renderItem, updateItem } = options;
  const oldElements = [...container.children];
  const elementsByKey = new Map(oldElements.map((child) => [itemStates.get(child).key, child]));
  const newElements = items.map((item) => {
    const state = { key: getKey(item), json: JSON.stringify(item), item };
    let element = elementsByKey.get(state.key);
    if (itemStates.get(element)?.json !== state.json) {
      if (element && updateItem) updateItem(element, item);
      else element = renderItem(item);
    }
    itemStates.set(element, state);
    return element;
  });
  if (oldElements.some((child, index) => child !== newElements[index])) suspendPointer(container);
  preserveFocus(() => {
    for (const element of new Set(oldElements).difference(new Set(newElements))) element.remove();
    let nextElement = container.firstElementChild;
    for (const element of newElements) {
      if (element === nextElement) nextElement = element.nextElementSibling;
      else container.insertBefore(element, nextElement);
    }
  });
}
