// A name field with its submit button.

import { createElement as h } from "../core/dom.js";
import { createForm } from "../components/form.js";
import { clearNameInput, createNameInput } from "../components/name-input.js";

/** `draftKey` identifies the faces, so that typed text stays with them. */
export function createLabelForm({ draftKey, placeholder = "Who is this?", onSubmit }) {
  const input = createNameInput({ draftKey, placeholder, "aria-label": "Name" });
  const submitName = async () => {
    await onSubmit(input.value);
    clearNameInput(input);
  };
  return createForm("inline", submitName, input, h("button.primary", {}, "Save"));
}
