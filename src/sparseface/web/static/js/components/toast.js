// A brief message at the bottom of the window, with an optional action.

import { $, $$, createButton, createElement as h, setChildren } from "../core/dom.js";

const DISPLAY_MILLISECONDS = 7000;

const toast = $("#toast");
let timer;

/** Everything outside the topmost modal dialog is inert, so the toast moves into that dialog. */
export function raiseToast() {
  ($$("dialog[open]").at(-1) ?? document.body).append(toast);
  if (toast.hasChildNodes()) toast.showPopover();
}

/** `action` is `{ label, onClick }`. */
export function showToast(message, action) {
  const hideToast = () => {
    setChildren(toast);
    toast.hidePopover();
  };
  const runAction = () => {
    hideToast();
    action.onClick();
  };
  setChildren(toast, h("span", {}, message), action && createButton(action.label, runAction));
  raiseToast();
  clearTimeout(timer);
  timer = setTimeout(hideToast, DISPLAY_MILLISECONDS);
}

export const showErrorToast = (error) => showToast(error.message);
