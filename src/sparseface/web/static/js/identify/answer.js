// An answer: who was found, their boxes, and the explanation of the selected face.

import { $, $$, createElement as h, isolateText, setChildren } from "../core/dom.js";
import { formatCount, formatInterval } from "../core/format.js";
import { createJpegImage } from "../core/images.js";
import { renderFaceBox } from "../components/face-box.js";
import { renderPanels } from "./panels.js";

/**
 * Render `answer`. `getFaceKey(face)` identifies a face across answers, `selectedKey` is the one to
 * select, `onSelect(face)` reports the user's choice, and `renderForm(face)` offers to enroll it.
 */
export function renderAnswer(answer, { getFaceKey, selectedKey, onSelect, renderForm }) {
  const faces = answer.faces.filter((face) => face.status !== "no_face");
  const unusableCount = answer.faces.length - faces.length;
  const isGroup = faces.length > 1;
  const details = h("div.stack");

  function selectFace(face) {
    const label = `Face ${faces.indexOf(face) + 1}`;
    const isInHeadline = face.name !== null && face.name === answer.name && face.start === null;
    setChildren(
      details,
      isGroup && !isInHeadline && renderVerdict(face, "h3", renderForm(face), label),
      face.explanation.panels && renderPanels(face),
    );
    const index = faces.indexOf(face);
    for (const button of $$("[data-face]", element)) {
      button.ariaPressed = Number(button.dataset.face) === index;
    }
    const figure = $(`.box[data-face="${index}"]`, element)?.closest("figure");
    const strip = figure?.parentElement;
    if (strip) strip.scrollLeft = figure.offsetLeft - (strip.clientWidth - figure.clientWidth) / 2;
    onSelect(face);
  }

  const getSelectionAttributes = (face) => ({
    "data-face": faces.indexOf(face),
    onclick: () => selectFace(face),
  });

  const renderChip = (face, index) =>
    h(
      `button.chip.${face.status}`,
      { ...getSelectionAttributes(face), "data-focus-key": `chip ${getFaceKey(face)}` },
      face.explanation.panels && createJpegImage(face.explanation.panels.views.items[0].picture),
      h("span.number", {}, `${index + 1}`),
      isolateText(face.explanation.title),
      face.start !== null && h("span.muted", {}, formatInterval(face)),
    );

  function renderBox({ answer: answerIndex, box, used }) {
    const face = answer.faces[answerIndex];
    if (face.status === "no_face") {
      return renderFaceBox(box, { className: "no_face", title: face.explanation.summary });
    }
    // An excluded view may show someone else, so it must not carry the name.
    if (!used) return renderFaceBox(box, { className: "unused", label: "Excluded" });
    return renderFaceBox(box, {
      className: face.status,
      number: isGroup && faces.indexOf(face) + 1,
      label: face.explanation.title,
      ...getSelectionAttributes(face),
    });
  }

  const renderStill = ({ picture, label, marks }) =>
    h(
      "figure",
      {},
      h("div.frame", {}, createJpegImage(picture, ""), marks.map(renderBox)),
      h("figcaption.muted.truncate", {}, isolateText(label)),
    );

  const unusableText = `${formatCount(unusableCount, "face")} in dashed boxes: too small or blurred.`;
  const element = h(
    "div.stack",
    {},
    renderVerdict(answer, "h2", faces.length === 1 && renderForm(faces[0])),
    (isGroup || answer.stills.length > 0) &&
      h(
        "section.card.stack",
        { "aria-label": "Faces found" },
        answer.stills.length > 0 && h("div.stills", {}, answer.stills.map(renderStill)),
        isGroup && h("div.chips", {}, faces.map(renderChip)),
        unusableCount > 0 && h("p.muted.small", {}, unusableText),
      ),
    details,
  );
  const initialFace =
    faces.find((face) => getFaceKey(face) === selectedKey) ??
    faces.find((face) => face.name !== null) ??
    faces[0];
  if (initialFace) selectFace(initialFace);
  return element;
}

function renderVerdict({ status, faces, explanation }, headingTag, form, label) {
  const hasNames = faces.some((face) => face.name !== null);
  return h(
    `section.card.verdict.${hasNames ? "named" : faces.length > 1 ? "unknown" : status}`,
    {},
    h(
      "div",
      {},
      label && h("p.muted.small", {}, label),
      h(headingTag, { tabindex: -1 }, isolateText(explanation.title)),
      h("p", {}, explanation.summary),
      explanation.notes.map((note) => h("p.muted.small", {}, note)),
    ),
    form,
  );
}
