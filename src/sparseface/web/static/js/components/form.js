// Forms and buttons that run one request at a time, and show its error.

import { createButton, createElement as h, createErrorMessage, setMessage } from "../core/dom.js";
import { showErrorToast } from "./toast.js";

/** A form that runs `onSubmit` once at a time. If that throws, the message appears in the form. */
export function createForm(className, onSubmit, ...children) {
  const errorMessage = createErrorMessage();
  const form = h(`form.${className}`, {}, children, errorMessage);
  form.oninput = () => setMessage(errorMessage);
  form.onsubmit = async (event) => {
    event.preventDefault();
    if (form.ariaBusy) return;
    form.ariaBusy = "true";
    setMessage(errorMessage);
    try {
      await onSubmit(event);
    } catch (error) {
      if (error.name === "AbortError") return;
      // A change to the gallery may have replaced the form meanwhile.
      if (form.isConnected) setMessage(errorMessage, error.message);
      else showErrorToast(error);
    } finally {
      form.ariaBusy = null;
    }
  };
  return form;
}

/** A button that runs `action` once at a time. If that throws, the message appears in a toast. */
export function createActionButton(label, action, className) {
  const runAction = async () => {
    if (button.ariaBusy) return;
    button.ariaBusy = "true";
    await action().catch(showErrorToast);
    button.ariaBusy = null;
  };
  const button = createButton(label, runAction, className);
  return button;
}
