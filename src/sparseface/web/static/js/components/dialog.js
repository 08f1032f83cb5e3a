// Modal dialogs. Each is built when it opens and discarded when it closes, so none has stale state.

import { $$, createButton, createElement as h } from "../core/dom.js";
import { pushOverlayEntry } from "../core/router.js";
import { raiseToast } from "./toast.js";

const refreshCallbacks = new WeakMap();

/** `refresh` is called whenever the gallery changes while the dialog is open. */
export function openDialog({ label, className = "", content, onClose, refresh }) {
  const dialog = h(`dialog.${className}`, { "aria-label": label }, content);
  dialog.addEventListener("close", () => {
    dialog.remove();
    raiseToast();
    onClose?.();
  });
  refreshCallbacks.set(dialog, refresh);
  document.body.append(dialog);
  pushOverlayEntry();
  dialog.showModal();
  raiseToast();
  return dialog;
}

export const createCloseButton = (label) =>
  createButton(label, ({ target }) => target.closest("dialog").close());

export const getTopDialog = () => $$("dialog[open]").at(-1);

/** Handle Back, which has just left the dialogs' history entry. */
export function closeTopDialog() {
  getTopDialog()?.close();
  if (getTopDialog()) pushOverlayEntry();
}

export function closeDialogs() {
  for (const dialog of $$("dialog[open]").reverse()) dialog.close();
}

export const refreshDialogs = () =>
  Promise.allSettled($$("dialog[open]").map((dialog) => refreshCallbacks.get(dialog)?.()));
