// The dialog that enrolls chosen files or camera shots.

import { createButton, createElement as h } from "../core/dom.js";
import { openCamera } from "../components/camera.js";
import { createCloseButton, openDialog } from "../components/dialog.js";
import { createFileList } from "../components/file-list.js";
import { chooseFiles } from "../components/file-sources.js";
import { createForm } from "../components/form.js";
import { createNameInput } from "../components/name-input.js";
import { createProgress } from "../components/progress.js";
import { confirmEnrollmentName, enrollFiles } from "./enrollment.js";

/** With `personName`, the files are added to that enrolled person. */
export function openEnrollmentDialog({ personName, files = [] } = {}) {
  const title = personName ? `Add photos of ${personName}` : "Add a person";
  const nameInput = createNameInput({ autofocus: true });
  const fileList = createFileList();
  const progress = createProgress();
  const controller = new AbortController();
  const fields = h(
    "fieldset.stack",
    {},
    !personName && h("label", {}, "Name", nameInput),
    h(
      "div.dropzone",
      {},
      h("p.muted", {}, "Drop three to five photos of this person, from different angles."),
      fileList.element,
      h(
        "div.actions",
        {},
        createButton("Choose files", () => chooseFiles(fileList.addFiles)),
        createButton("Use the camera", () => openCamera(fileList.addFiles)),
      ),
    ),
  );

  async function submitEnrollment() {
    if (!fileList.getFiles().length) throw new Error("Choose at least one photo.");
    const name = personName ?? (await confirmEnrollmentName(nameInput.value));
    if (!name) return;
    fields.disabled = true;
    try {
      const options = { signal: controller.signal, onProgress: progress.show };
      const showReport = await enrollFiles(name, [{ files: fileList.getFiles() }], options);
      dialog.close();
      showReport();
    } finally {
      fields.disabled = false;
      progress.hide();
    }
  }

  const buttons = [createCloseButton("Cancel"), h("button.primary", {}, "Add to the gallery")];
  const content = [h("h2", {}, title), fields, progress.element, h("div.actions", {}, buttons)];
  const dialog = openDialog({
    label: title,
    content: createForm("stack", submitEnrollment, content),
    onClose: () => controller.abort(),
  });
  dialog.addEventListener("files", ({ detail }) => fields.disabled || fileList.addFiles(detail));
  fileList.setFiles(files);
}
