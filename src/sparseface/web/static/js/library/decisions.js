// The user's decisions about library faces. Each is one request, and can be undone.

import { requestJson } from "../core/api.js";
import { formatCount } from "../core/format.js";
import { refreshStore, store } from "../core/store.js";
import { promptForName } from "../components/prompt.js";
import { showErrorToast, showToast } from "../components/toast.js";

let isUndoing = false;

export const selectDetections = (faces) => ({ detections: faces.map(({ id }) => id) });
/** The count makes the server refuse if indexing has added faces that the user has not seen. */
export const selectClusters = (clusters) => ({
  clusters: clusters.map(({ id }) => id),
  expected_face_count: clusters.reduce((sum, { face_count }) => sum + face_count, 0),
});

async function submitDecision(path, json, formatMessage) {
  try {
    const result = await requestJson("POST", `library/${path}`, { json });
    showToast(formatMessage(result), { label: "Undo", onClick: undoDecision });
    return result;
  } finally {
    await refreshStore();
  }
}

const formatFaces = ({ face_count }) => formatCount(face_count, "face");

export const labelFaces = (name, selection) =>
  submitDecision(
    "label",
    { name, ...selection },
    (result) => `Labeled ${formatFaces(result)} as ${result.name}`,
  );

export const rejectFaces = (name, selection) =>
  submitDecision(
    "reject",
    { name, ...selection },
    (result) => `Marked ${formatFaces(result)} as not ${name}`,
  );

export const ignoreFaces = (selection) =>
  submitDecision("ignore", selection, (result) => `Ignored ${formatFaces(result)}`);

export const mergeClusters = (clusters) =>
  submitDecision(
    "merge",
    { clusters: clusters.map(({ id }) => id) },
    () => `Merged ${clusters.length} clusters`,
  );

export const splitFaces = (faces) =>
  submitDecision(
    "split",
    selectDetections(faces),
    () => `Split off ${formatCount(faces.length, "face")}`,
  );

export const addFace = (fileId, face) =>
  submitDecision(`files/${fileId}/faces`, face, ({ name }) => `Added a face of ${name}`);

export const promptForLabel = (selection) =>
  promptForName({
    title: "Who is this?",
    label: "Save",
    onSubmit: (name) => labelFaces(name, selection),
  });

export async function undoDecision() {
  if (isUndoing || !store.status.library.can_undo) return;
  isUndoing = true;
  await requestJson("POST", "library/undo").then(
    () => showToast("Undid the last action"),
    showErrorToast,
  );
  await refreshStore();
  isUndoing = false;
}
