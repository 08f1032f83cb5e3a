// A labeled rectangle over an image.

import { createElement as h, isolateText } from "../core/dom.js";

// Below this fraction of the image's height, a label goes inside its box.
const MAX_OUTSIDE_LABEL_TOP = 0.88;

/** `box` is left, top, width and height, as fractions of the image. */
export function renderFaceBox(box, { className, number, label, ...attributes }) {
  const [left, top, width, height] = box;
  const position = { "--left": left, "--top": top, "--width": width, "--height": height };
  const labelClass = top + height > MAX_OUTSIDE_LABEL_TOP ? "inside" : "";
  return h(
    `${attributes.onclick ? "button" : "span"}.box.${className}`,
    // The list of faces beside the image gives the keyboard one stop for each face.
    { ...position, tabindex: attributes.onclick && -1, title: label, ...attributes },
    (number || label) &&
      h(
        `span.box-label.truncate.${labelClass}`,
        {},
        number && `${number} `,
        label && h(`span.${number ? "optional" : ""}`, {}, isolateText(label)),
      ),
  );
}
