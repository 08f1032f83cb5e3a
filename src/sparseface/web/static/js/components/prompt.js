// Dialogs that ask for a confirmation or a name, or only report.

import { createElement as h, setChildren } from "../core/dom.js";
import { createCloseButton, openDialog } from "./dialog.js";
import { createForm } from "./form.js";
import { createNameInput } from "./name-input.js";

// Longer than a double click or double tap, whose second half may land on a button that has just
// appeared under the pointer.
const ARMING_DELAY_MILLISECONDS = 600;

function openPrompt({ title, content, buttons, onSubmit, refresh }) {
  const { promise, resolve } = Promise.withResolvers();
  let isAccepted = false;
  const submitPrompt = async () => {
    isAccepted = (await onSubmit?.()) !== false;
    if (isAccepted) dialog.close();
  };
  const heading = h("h2", {}, title);
  const form = createForm("stack", submitPrompt, heading, content, h("div.actions", {}, buttons));
  const onClose = () => resolve(isAccepted);
  const dialog = openDialog({ label: title, content: form, onClose, refresh });
  return { dialog, promise };
}

/**
 * Ask before an action that cannot be undone, and resolve to whether it was done.
 *
 * `describe` resolves to the consequences, as sentences. It is called again when the gallery changes
 * and on confirmation; if its result has changed, the user must confirm the new text.
 */
export async function confirmAction({ title, images, describe, label, isDestructive, onConfirm }) {
  const description = h("div.stack.tight.muted");
  const confirmButton = h(`button.${isDestructive ? "destructive" : "primary"}`, {}, label);
  confirmButton.onclick = (event) => event.detail <= 1;
  const cancelButton = createCloseButton("Cancel");
  cancelButton.autofocus = true; // A repeated Enter must not confirm.
  let timer;

  async function updateDescription() {
    const sentences = await describe();
    if (sentences.join("") === description.textContent) return false;
    setChildren(
      description,
      sentences.map((sentence) => h("p", {}, sentence)),
    );
    confirmButton.disabled = true;
    clearTimeout(timer);
    timer = setTimeout(() => (confirmButton.disabled = false), ARMING_DELAY_MILLISECONDS);
    return true;
  }

  await updateDescription();
  const { dialog, promise } = openPrompt({
    title,
    content: [images && h("div.portraits", {}, images), description],
    buttons: [cancelButton, confirmButton],
    onSubmit: async () => !(await updateDescription()) && onConfirm?.(),
    refresh: () => updateDescription().catch((error) => error.status === 404 && dialog.close()),
  });
  return promise;
}

/** Ask for a name and pass it to `onSubmit`, which returns false to keep the dialog open. */
export function promptForName({ title, value, label, onSubmit }) {
  const input = createNameInput({ value, autofocus: true });
  const { promise } = openPrompt({
    title,
    content: h("label", {}, "Name", input),
    buttons: [createCloseButton("Cancel"), h("button.primary", {}, label)],
    onSubmit: () => onSubmit(input.value),
  });
  input.select();
  return promise;
}

export function showNotice(title, sentences) {
  const paragraphs = sentences.map((sentence) => h("p", {}, sentence));
  const content = h("div.stack.tight.muted", {}, paragraphs);
  openPrompt({ title, content, buttons: h("button.primary", {}, "OK") });
}
