// One photo or video with its face boxes, to correct a name or add a face that was missed.

import { requestJson } from "../core/api.js";
import {
  $,
  createButton,
  createElement as h,
  createErrorMessage,
  isolateText,
  isShortcutEvent,
  setChildren,
  setMessage,
} from "../core/dom.js";
import { formatInterval, getFileName } from "../core/format.js";
import { createDetectionImage } from "../core/images.js";
import { createCloseButton, openDialog } from "../components/dialog.js";
import { renderFaceBox } from "../components/face-box.js";
import { createActionButton } from "../components/form.js";
import { reconcileList } from "../components/keyed-list.js";
import { showErrorToast } from "../components/toast.js";
import { createDrawingLayer } from "./box-drawing.js";
import { addFace, ignoreFaces, labelFaces, rejectFaces, selectDetections } from "./decisions.js";
import { createLabelForm } from "./label-form.js";
import { createStage } from "./viewer-stage.js";

const LABEL_SOURCES = { user: "Confirmed", xmp: "From metadata", automatic: "Named automatically" };

export const openDetection = (id) =>
  requestJson("GET", `library/faces/${id}`).then(
    (face) => openViewer(face.file_id, { faceId: id }),
    showErrorToast,
  );

/** `faceId` is selected first. `getAdjacentFile(fileId, step)` enables Previous and Next. */
export function openViewer(fileId, { faceId = null, getAdjacentFile } = {}) {
  const title = h("h2.truncate");
  const errorMessage = createErrorMessage();
  const body = h("div");
  let editor = null;

  async function loadFile() {
    const requestedId = fileId;
    const file = await requestJson("GET", `library/files/${fileId}`).catch((error) => error);
    if (requestedId !== fileId) return;
    const hasFailed = file instanceof Error;
    setMessage(errorMessage, hasFailed ? file.message : "");
    if (editor?.fileId === fileId && file.status !== 404) return hasFailed || editor.update(file);
    editor?.dispose();
    editor = hasFailed ? null : createFileEditor(file, faceId);
    title.title = file.path ?? "";
    setChildren(title, isolateText(hasFailed ? "File unavailable" : getFileName(file.path)));
    setChildren(body, editor?.element);
    if (!dialog.contains(document.activeElement)) dialog.focus();
  }

  async function showAdjacentFile(step) {
    fileId = (await getAdjacentFile(fileId, step)) ?? fileId;
    await loadFile();
  }

  const createStepButton = (label, text, step) =>
    h("button", { "aria-label": label, onclick: () => showAdjacentFile(step) }, text);
  const buttons = [
    getAdjacentFile && [createStepButton("Previous", "‹", -1), createStepButton("Next", "›", 1)],
    createCloseButton("Close"),
  ];
  const dialog = openDialog({
    label: "Viewer",
    className: "large.viewer",
    content: [h("div.viewer-heading", {}, title, buttons), errorMessage, body],
    onClose: () => editor?.dispose(),
    refresh: loadFile,
  });
  dialog.addEventListener("keydown", (event) => {
    const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    if (step && getAdjacentFile && isShortcutEvent(event)) showAdjacentFile(step);
  });
  loadFile();
}

function createFileEditor(file, selectedId) {
  const stage = createStage(file, () => setDrawing(false));
  const faceList = h("ul.viewer-faces", { "aria-label": "Faces" });
  const drawingPanel = h("div.stack.tight");
  let drawingLayer = null;

  function selectFace({ id, time }) {
    selectedId = id;
    stage.showFrame(time);
    setDrawing(false);
    $(".selected [name=person]", faceList).focus({ preventScroll: true });
  }

  function renderBox(face) {
    const [left, top, width, height] = face.box;
    const { width: imageWidth, height: imageHeight } = file;
    const box = [left / imageWidth, top / imageHeight, width / imageWidth, height / imageHeight];
    return renderFaceBox(box, {
      className: face.name ? "named" : "unknown",
      number: file.faces.length > 1 && file.faces.indexOf(face) + 1,
      label: face.name,
      "aria-pressed": `${face.id === selectedId}`,
      onclick: () => selectFace(face),
    });
  }

  function render() {
    // A track's box is known only in its best frame.
    const visibleFaces = file.faces.filter((face) => face.time === stage.getTime());
    setChildren(stage.overlay, visibleFaces.map(renderBox), drawingLayer?.element);
    const rows = file.faces.map((face, index) => ({
      ...face,
      number: file.faces.length > 1 && index + 1,
      isSelected: face.id === selectedId,
    }));
    reconcileList(faceList, rows, { renderItem: (row) => renderFaceRow(row, selectFace) });
  }

  async function saveDrawnFace(name) {
    const scales = [file.width, file.height, file.width, file.height];
    const box = drawingLayer.getBox()?.map((fraction, index) => fraction * scales[index]);
    if (!box) throw new Error("Draw a box around the face first.");
    selectedId = (await addFace(file.id, { name, box, time: stage.getTime() })).id;
    setDrawing(false);
  }

  function setDrawing(isDrawing) {
    const focusName = (box) => box && $("input", drawingPanel).focus();
    drawingLayer = isDrawing ? createDrawingLayer(focusName) : null;
    setChildren(
      drawingPanel,
      !isDrawing && file.is_video && h("p.muted.small", {}, "Select a face to see its best frame."),
      isDrawing && [
        h("p.muted.small", {}, "Drag a box around the face, then type the name."),
        createLabelForm({ onSubmit: saveDrawnFace }),
      ],
      createButton(isDrawing ? "Cancel" : "Add a missed face", () => setDrawing(!isDrawing)),
    );
    faceList.hidden = isDrawing;
    if (isDrawing) stage.stopPlayback();
    render();
    drawingLayer?.element.focus();
  }

  const initialFace = file.faces.find(({ id }) => id === selectedId) ?? file.faces[0];
  stage.showFrame(file.is_video ? (initialFace?.time ?? 0) : null);
  setDrawing(false);
  return {
    fileId: file.id,
    element: h("div.viewer-body", {}, stage.element, h("div.stack", {}, faceList, drawingPanel)),
    dispose: stage.stopPlayback,
    update(newFile) {
      file = newFile;
      render();
    },
  };
}

function renderFaceRow(face, onSelect) {
  const { id, name, suggested_name, label_source, number, isSelected } = face;
  const selection = selectDetections([face]);
  const candidate = name ?? suggested_name;
  const state = name ? LABEL_SOURCES[label_source] : suggested_name && `Maybe ${suggested_name}`;
  const description = [face.start !== null && formatInterval(face), state].filter(Boolean);
  return h(
    `li.${isSelected ? "selected" : ""}`,
    {},
    h(
      "button.face-row",
      { onclick: () => onSelect(face), "aria-expanded": `${isSelected}` },
      createDetectionImage(id),
      h(
        "span",
        {},
        h("strong.truncate", {}, number && `${number} `, isolateText(name ?? "Unnamed")),
        h("span.muted.small.truncate", {}, description.join(" · ")),
      ),
    ),
    isSelected && [
      createLabelForm({
        draftKey: `detection ${id}`,
        placeholder: name ? "Correct the name" : undefined,
        onSubmit: (newName) => labelFaces(newName, selection),
      }),
      h(
        "div.actions.start",
        {},
        candidate &&
          label_source !== "user" &&
          createActionButton("Confirm", () => labelFaces(candidate, selection), "quiet"),
        candidate &&
          createActionButton("Not them", () => rejectFaces(candidate, selection), "quiet"),
        createActionButton("Ignore", () => ignoreFaces(selection), "quiet"),
      ),
    ],
  );
}
