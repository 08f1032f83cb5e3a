// Text fields for a person's name, with suggestions from the whole gallery.

import { requestJson } from "../core/api.js";
import { $, createElement as h, setChildren } from "../core/dom.js";

const SUGGESTION_COUNT = 12;

// Unsubmitted text by key. It survives when its field is rebuilt.
const drafts = new Map();
let requestCount = 0;

async function updateSuggestions({ target }) {
  const requestNumber = ++requestCount;
  const query = { query: target.value, limit: SUGGESTION_COUNT };
  const people = await requestJson("GET", "people", { query }).catch(() => []);
  if (requestNumber !== requestCount) return;
  // Browsers filter options by substring. The label keeps a match such as "gates bill" listed.
  const getLabel = (name) =>
    name.toLowerCase().includes(query.query.toLowerCase()) ? null : `matches ${query.query}`;
  const options = people.map(({ name }) => h("option", { value: name, label: getLabel(name) }));
  setChildren($("#name-suggestions"), options);
}

export function createNameInput({ draftKey, value = "", ...attributes } = {}) {
  const input = h("input", {
    name: "person",
    list: "name-suggestions",
    required: true,
    maxlength: 200,
    autocomplete: "off",
    dir: "auto",
    "data-focus-key": draftKey,
    onfocus: updateSuggestions,
    oninput: updateSuggestions,
    ...attributes,
  });
  input.value = drafts.get(draftKey) ?? value;
  if (draftKey) input.addEventListener("input", () => drafts.set(draftKey, input.value));
  return input;
}

export function clearNameInput(input) {
  drafts.delete(input.dataset.focusKey);
  input.value = "";
}

/** Resolve to `{ name, exists }`, where `name` has the gallery's spelling if the person exists. */
export const resolveName = (name) => requestJson("GET", "names", { query: { name } });

/** Run `update`, which rebuilds fields, then restore the focus and the caret to the same field. */
export function preserveFocus(update) {
  const { dataset, selectionStart, selectionEnd } = document.activeElement;
  update();
  const element = dataset.focusKey && $(`[data-focus-key="${CSS.escape(dataset.focusKey)}"]`);
  if (!element || element === document.activeElement) return;
  element.focus({ preventScroll: true });
  element.setSelectionRange?.(selectionStart, selectionEnd);
}
