// The form beside an unnamed face that enrolls it.

import { createElement as h } from "../core/dom.js";
import { createForm } from "../components/form.js";
import { clearNameInput, createNameInput } from "../components/name-input.js";
import { createProgress } from "../components/progress.js";
import { confirmEnrollmentName, enrollFiles } from "../people/enrollment.js";

/** `files` are those that `answer` was computed from. */
export function createEnrollmentForm(answer, face, files, draftKey) {
  const nameInput = createNameInput({ draftKey, placeholder: "Their name" });
  let controller;
  const progress = createProgress(() => controller.abort());

  async function submitEnrollment() {
    const name = await confirmEnrollmentName(nameInput.value);
    if (!name) return;
    controller = new AbortController();
    const options = { signal: controller.signal, onProgress: progress.show };
    const batches = makeBatches(answer, face, files);
    const showReport = await enrollFiles(name, batches, options).finally(progress.hide);
    clearNameInput(nameInput);
    showReport();
  }

  return createForm(
    "inline",
    submitEnrollment,
    h("label", {}, "Know who this is?", nameInput),
    h("button.primary", {}, "Enroll"),
    progress.element,
  );
}

/** A file with several faces needs a request of its own, which selects the face by index. */
function makeBatches(answer, face, files) {
  const allViews = answer.faces.flatMap(({ views }) => views);
  const groupInputs = new Set(allViews.filter((view) => view.face > 0).map((view) => view.input));
  // An excluded view may show someone else.
  const usedViews = face.views.filter((view) => view.used);
  const faceIndices = new Map(
    (usedViews.length ? usedViews : face.views).map((view) => [view.input, view.face]),
  );
  const singleFaceFiles = [...faceIndices.keys()]
    .filter((input) => !groupInputs.has(input))
    .map((input) => files[input]);
  const batches = [...faceIndices]
    .filter(([input]) => groupInputs.has(input))
    .map(([input, faceIndex]) => ({ files: [files[input]], face: faceIndex }));
  return singleFaceFiles.length ? [{ files: singleFaceFiles }, ...batches] : batches;
}
