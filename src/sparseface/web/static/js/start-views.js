// The views that come before any other: the token prompt, and the first steps in an empty gallery.

import { requestJson, storeToken } from "./core/api.js";
import { createButton, createElement as h } from "./core/dom.js";
import { refreshStore, store } from "./core/store.js";
import { createForm } from "./components/form.js";
import { showErrorToast } from "./components/toast.js";
import { createDirectoryForm } from "./library/directories-view.js";
import { openEnrollmentDialog } from "./people/enrollment-dialog.js";

export function createUnlockView() {
  const input = h("input", {
    type: "password",
    required: true,
    pattern: String.raw`\s*[!-~]+\s*`,
    autocomplete: "off",
  });
  async function submitToken() {
    storeToken(input.value.trim());
    await refreshStore();
    if (store.error?.status === 401) throw new Error("That is not this server's token.");
  }
  const element = h(
    "section.card.stack.narrow",
    {},
    h("h1", {}, "This gallery needs its token"),
    h("p.muted", {}, "Open the whole link that the server printed, or paste the token here."),
    createForm(
      "inline",
      submitToken,
      h("label", {}, "Token", input),
      h("button.primary", {}, "Unlock"),
    ),
  );
  return { element };
}

export function createWelcomeView() {
  const alignedCheckbox = h("input", { type: "checkbox" });
  alignedCheckbox.onchange = async () => {
    const json = { aligned: alignedCheckbox.checked };
    await requestJson("PATCH", "gallery", { json }).catch(showErrorToast);
    await refreshStore();
    refresh();
  };
  const libraryCard = h(
    "section.card.stack",
    {},
    h("h2", {}, "Name the people in your photo library"),
    h(
      "p.muted",
      {},
      "Faces are grouped by person, and you name each group once. Your files are never changed.",
    ),
    createDirectoryForm(),
  );
  const personCard = h(
    "section.card.stack",
    {},
    h("h2", {}, "Add people one at a time"),
    h(
      "p.muted",
      {},
      "Give a name and three to five photos. Then show a new photo, and see who it is and why.",
    ),
    h("label.checkbox.muted", {}, alignedCheckbox, "My images are aligned face crops"),
    h(
      "div.actions.start",
      {},
      createButton("Add the first person", () => openEnrollmentDialog()),
    ),
  );

  function refresh() {
    libraryCard.hidden = alignedCheckbox.checked = store.status.aligned;
  }

  const heading = h(
    "div.centered",
    {},
    h("h1", {}, "This gallery is empty"),
    h("p.muted", {}, "Everything stays on the server's machine."),
  );
  return {
    element: h("section.stack.narrow", {}, heading, libraryCard, personCard),
    refresh,
    receiveFiles: (files) => openEnrollmentDialog({ files }),
  };
}
