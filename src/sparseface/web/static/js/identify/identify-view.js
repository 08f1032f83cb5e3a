// Identifying the people in some files. The files are held in this tab, and stored nowhere.

import {
  $,
  $$,
  createButton,
  createElement as h,
  createErrorMessage,
  setChildren,
  setMessage,
} from "../core/dom.js";
import { store } from "../core/store.js";
import { parseJson, uploadFiles } from "../core/upload.js";
import { openCamera } from "../components/camera.js";
import { createFileList } from "../components/file-list.js";
import { chooseFiles } from "../components/file-sources.js";
import { preserveFocus } from "../components/name-input.js";
import { createProgress } from "../components/progress.js";
import { renderAnswer } from "./answer.js";
import { createEnrollmentForm } from "./enrollment-form.js";

const DOWNLOAD_URL_LIFETIME_MILLISECONDS = 60_000;

const fileIds = new WeakMap();
let fileCount = 0;
let controller = null;
// The gallery revision at which the displayed answer was requested; null if there is none.
let answerRevision = null;
let selection = null;

const hint = h("p.muted");
const fileList = createFileList(() => identifyFiles());
const progress = createProgress(() => controller.abort());
const errorMessage = createErrorMessage();
const answerContainer = h("div", { id: "answer" });
const retryButton = createButton("Try again", () => identifyFiles(), "primary");
const saveButton = createButton("Save as an image", saveExplanation);
const chooseButton = createButton("Choose files", () => chooseFiles(replaceFiles), "primary");
const probeBar = h(
  "div.toolbar.probe-bar",
  { hidden: true },
  fileList.element,
  h(
    "div.actions",
    {},
    retryButton,
    createButton("Add more views", () => chooseFiles(addFiles)),
    saveButton,
    createButton("Clear", clearFiles),
  ),
);
const element = h(
  "section.stack",
  { id: "identify" },
  h(
    "div.dropzone",
    {},
    h("div", {}, h("h1", {}, "Who is this?"), hint),
    h(
      "div.actions",
      {},
      chooseButton,
      createButton("Use the camera", () => openCamera(replaceFiles)),
    ),
  ),
  [probeBar, progress.element, errorMessage, answerContainer],
  h("p.muted.small.centered", {}, "Files that you identify are not stored."),
);

function replaceFiles(files) {
  fileList.setFiles(files);
  identifyFiles({ focusAnswer: true });
}

function addFiles(files) {
  fileList.addFiles(files);
  identifyFiles({ focusAnswer: true });
}

function clearFiles() {
  replaceFiles([]);
  chooseButton.focus();
}

/** Upload the files in place of any running request. Resolves to null if it does not succeed. */
async function submitFiles(path, query) {
  controller?.abort();
  const { signal } = (controller = new AbortController());
  const onProgress = (...state) => signal.aborted || progress.show(...state);
  const onAbort = () => progress.hide();
  signal.addEventListener("abort", onAbort);
  setMessage(errorMessage);
  progress.show("Uploading");
  try {
    const response = await uploadFiles(path, fileList.getFiles(), { query, signal, onProgress });
    return signal.aborted ? null : response;
  } catch (error) {
    if (!signal.aborted) setMessage(errorMessage, error.message);
    return null;
  } finally {
    signal.removeEventListener("abort", onAbort);
    if (!signal.aborted) progress.hide();
  }
}

/** With `isUpdate`, the old answer's form stays usable until the new answer arrives. */
async function identifyFiles({ focusAnswer = false, isUpdate = false } = {}) {
  const files = fileList.getFiles();
  probeBar.hidden = !files.length;
  retryButton.hidden = saveButton.hidden = true;
  // The panels show enrolled faces, which may just have been removed.
  for (const panels of $$(".panels", answerContainer)) panels.remove();
  answerContainer.classList.toggle("stale", isUpdate);
  if (!isUpdate) setChildren(answerContainer);
  answerRevision = files.length ? store.status.enrollment_revision : null;
  if (!files.length) {
    setMessage(errorMessage);
    return controller?.abort();
  }
  const request = submitFiles("identify", { explain: true });
  const requestController = controller;
  const answer = await request.then((response) => response && parseJson(response));
  if (controller !== requestController) return;
  answerContainer.classList.remove("stale");
  (answer ? saveButton : retryButton).hidden = false;
  if (!answer) answerRevision = null;
  preserveFocus(() => setChildren(answerContainer, answer && createAnswer(answer, files)));
  if (answer && focusAnswer) $("h2", answerContainer).focus();
}

function createAnswer(answer, files) {
  function getFaceKey({ views }) {
    const { input, face } = views.find((view) => view.used) ?? views[0];
    if (!fileIds.has(files[input])) fileIds.set(files[input], ++fileCount);
    return `face ${face} of file ${fileIds.get(files[input])}`;
  }
  const selectedKey = selection?.key;
  selection = null;
  return renderAnswer(answer, {
    getFaceKey,
    selectedKey,
    onSelect: (face) => (selection = { key: getFaceKey(face), index: answer.faces.indexOf(face) }),
    renderForm: (face) =>
      ["unknown", "ambiguous"].includes(face.status) &&
      createEnrollmentForm(answer, face, files, getFaceKey(face)),
  });
}

async function saveExplanation() {
  const image = await submitFiles("explain", { answer: selection?.index });
  if (!image) return;
  const href = URL.createObjectURL(image);
  h("a", { href, download: "explanation.png" }).click();
  setTimeout(() => URL.revokeObjectURL(href), DOWNLOAD_URL_LIFETIME_MILLISECONDS);
}

function refresh() {
  hint.textContent = store.status.aligned
    ? "Drop or paste face crops of one person. Several views give a more reliable answer."
    : "Drop or paste photos or a video. Several views give a more reliable answer.";
  if (![null, store.status.enrollment_revision].includes(answerRevision)) {
    identifyFiles({ isUpdate: true });
  }
}

/** There is one instance, so the files and the answer survive a visit to another view. */
export const getIdentifyView = () => ({ element, refresh, receiveFiles: replaceFiles });
