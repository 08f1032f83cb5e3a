// Drawing a rectangle over an image, with a pointer or with the keyboard.

import { createElement as h } from "../core/dom.js";

const MIN_SIDE_PIXELS = 8;
const KEY_STEP = 0.01;
const INITIAL_BOX = [0.4, 0.4, 0.2, 0.2];

const clamp = (value, min, max) => Math.min(Math.max(value, min), max);

/**
 * A layer that covers the image. `onDraw(box)` receives left, top, width and height as fractions.
 * Arrow keys move the rectangle, Shift with arrow keys resizes it, and Enter accepts it.
 */
export function createDrawingLayer(onDraw) {
  const rectangle = h("span.box.drawn", { hidden: true });
  const label = "Drawing area. Arrow keys move the box, Shift resizes it, Enter accepts it.";
  const layer = h("div.drawing-layer", { tabindex: 0, "aria-label": label }, rectangle);
  let [box, anchor] = [null, null];

  function setBox(newBox) {
    box = newBox;
    rectangle.hidden = !box;
    ["--left", "--top", "--width", "--height"].forEach((property, index) =>
      rectangle.style.setProperty(property, box?.[index]),
    );
  }

  function getPoint({ clientX, clientY }) {
    const { left, top, width, height } = layer.getBoundingClientRect();
    return [clamp((clientX - left) / width, 0, 1), clamp((clientY - top) / height, 0, 1)];
  }

  layer.onpointerdown = (event) => {
    layer.setPointerCapture(event.pointerId);
    anchor = getPoint(event);
  };
  layer.onpointermove = (event) => {
    if (!anchor) return;
    const [x, y] = getPoint(event);
    const [left, top] = [Math.min(x, anchor[0]), Math.min(y, anchor[1])];
    setBox([left, top, Math.abs(x - anchor[0]), Math.abs(y - anchor[1])]);
  };
  layer.onpointerup = layer.onpointercancel = () => {
    anchor = null;
    if (Math.min(rectangle.offsetWidth, rectangle.offsetHeight) < MIN_SIDE_PIXELS) setBox(null);
    onDraw(box);
  };
  layer.onkeydown = (event) => {
    const steps = { ArrowLeft: [0, -1], ArrowRight: [0, 1], ArrowUp: [1, -1], ArrowDown: [1, 1] };
    if (event.key !== "Enter" && !steps[event.key]) return;
    event.preventDefault();
    event.stopPropagation();
    if (event.key === "Enter") return onDraw(box);
    const [axis, sign] = steps[event.key];
    const newBox = [...(box ?? INITIAL_BOX)];
    const [index, otherIndex] = event.shiftKey ? [axis + 2, axis] : [axis, axis + 2];
    const min = event.shiftKey ? KEY_STEP : 0;
    newBox[index] = clamp(newBox[index] + sign * KEY_STEP, min, 1 - newBox[otherIndex]);
    setBox(newBox);
  };
  return { element: layer, getBox: () => box };
}
