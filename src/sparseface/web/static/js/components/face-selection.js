// Selecting faces in a grid, by pointer or keyboard, and acting on the selection.

import {
  $,
  $$,
  createButton,
  createElement as h,
  isShortcutEvent,
  setChildren,
} from "../core/dom.js";
import { formatNumber } from "../core/format.js";
import { getItem, suspendPointer } from "./keyed-list.js";
import { showErrorToast } from "./toast.js";

/** A selectable tile. With `onOpen`, it has a second button, which the O key also activates. */
export const renderFaceTile = ({ image, label, caption, badge, openLabel, onOpen }) =>
  h(
    "li.face-tile",
    {},
    h(
      "button.toggle",
      { type: "button", "aria-pressed": "false", "aria-label": label },
      image,
      badge && h("span.badge", {}, badge),
    ),
    onOpen &&
      h("button.open", { type: "button", tabindex: -1, title: openLabel, onclick: onOpen }, "↗"),
    caption && h("span.caption.truncate", { title: caption.textContent }, caption),
  );

/**
 * The toolbar for `list`, whose children are tiles. An action is `{ label, key, className, run }`,
 * and `run(items)` receives the selected items. With none selected, its `key` applies to the focused
 * tile, and its button is disabled or, with `defaultsToAll`, applies to every tile.
 */
export function createFaceSelection(list, actions, { defaultsToAll = false } = {}) {
  const getToggles = () => $$(".toggle", list);
  const getSelectedToggles = () => $$(".toggle[aria-pressed=true]", list);
  let anchorToggle = null;
  let isRunning = false;
  let previousToggles = new Set();

  async function runAction(action, toggles) {
    if (isRunning || !toggles.length) return;
    isRunning = true;
    const scope = list.closest("dialog, #view");
    const index = $$(".toggle", scope).indexOf(toggles[0]);
    const result = await action
      .run(toggles.map((toggle) => getItem(toggle.parentElement)))
      .catch((error) => (showErrorToast(error), false));
    isRunning = false;
    if (result === false) return;
    setSelected(toggles, false);
    const remainingToggles = $$(".toggle", scope);
    (remainingToggles[index] ?? remainingToggles.at(-1))?.focus({ preventScroll: true });
  }

  function getTargetToggles() {
    const selectedToggles = getSelectedToggles();
    return selectedToggles.length || !defaultsToAll ? selectedToggles : getToggles();
  }

  function setSelected(toggles, isSelected) {
    for (const toggle of toggles) toggle.ariaPressed = isSelected;
    update();
  }

  const toggleAll = () => setSelected(getToggles(), !getSelectedToggles().length);
  const selectButton = createButton("", toggleAll, "quiet");
  const actionButtons = actions.map((action) => {
    // By the second click of a double click, the selection is cleared and the target is every tile.
    const onClick = ({ detail }) => detail > 1 || runAction(action, getTargetToggles());
    return createButton(action.label, onClick, action.className);
  });
  const toolbar = h("div.actions.selection-actions", {}, selectButton, actionButtons);

  function update() {
    const toggles = new Set(getToggles());
    // A click must not apply to tiles that changed after the user decided.
    if (defaultsToAll && toggles.symmetricDifference(previousToggles).size) suspendPointer(toolbar);
    previousToggles = toggles;
    const [selectedCount, totalCount] = [getSelectedToggles().length, toggles.size];
    const targetText = selectedCount || (totalCount > 1 && `all ${formatNumber(totalCount)}`);
    selectButton.textContent = selectedCount ? `Clear (${selectedCount})` : "Select all";
    selectButton.hidden = defaultsToAll && !selectedCount;
    toolbar.hidden = !totalCount;
    actionButtons.forEach((button, index) => {
      const { label, key } = actions[index];
      button.disabled = !getTargetToggles().length;
      button.ariaKeyShortcuts = key;
      setChildren(
        button,
        defaultsToAll && targetText ? `${label} to ${targetText}` : label,
        key && h("kbd", { "aria-hidden": true }, key.toUpperCase()),
      );
    });
  }

  list.addEventListener("click", ({ target, shiftKey }) => {
    const toggle = target.closest(".toggle");
    if (!toggle) return;
    const toggles = getToggles();
    const indices = [
      toggle,
      shiftKey && toggles.includes(anchorToggle) ? anchorToggle : toggle,
    ].map((end) => toggles.indexOf(end));
    const range = toggles.slice(Math.min(...indices), Math.max(...indices) + 1);
    setSelected(range, toggle.ariaPressed !== "true");
    anchorToggle = toggle;
  });

  function handleKey(event) {
    if (event.ctrlKey || event.metaKey) return;
    const focusedToggle = event.target.closest(".toggle");
    if (focusedToggle && moveFocus(list, focusedToggle, event.key)) return event.preventDefault();
    if (!isShortcutEvent(event)) return;
    const key = event.key.toLowerCase();
    const action = actions.find((candidate) => candidate.key === key);
    const selectedToggles = getSelectedToggles();
    if (action) {
      runAction(
        action,
        selectedToggles.length || !focusedToggle ? selectedToggles : [focusedToggle],
      );
    } else if (key === "a") toggleAll();
    else if (key === "o" && focusedToggle) $(".open", focusedToggle.parentElement)?.click();
    else return;
    event.preventDefault();
  }
  list.addEventListener("keydown", handleKey);
  toolbar.addEventListener("keydown", handleKey);

  update();
  return { toolbar, update };
}

/** Move the focus for an arrow key, into the neighboring grid at either end of `list`. */
function moveFocus(list, toggle, key) {
  const columnCount = getComputedStyle(list).gridTemplateColumns.split(" ").length;
  const step = { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -columnCount, ArrowDown: columnCount }[key];
  if (!step) return false;
  const toggles = $$(".toggle", list);
  const allToggles = $$(".toggle", list.closest("dialog, #view"));
  const outsideIndex = allToggles.indexOf(toggles.at(step > 0 ? -1 : 0)) + Math.sign(step);
  (toggles[toggles.indexOf(toggle) + step] ?? allToggles[outsideIndex])?.focus();
  return true;
}
