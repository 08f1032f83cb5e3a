// A dialog that captures several views. The camera is on only while it is open.

import {
  createButton,
  createElement as h,
  createErrorMessage,
  setMessage,
  sleep,
} from "../core/dom.js";
import { formatCount } from "../core/format.js";
import { store } from "../core/store.js";
import { createCloseButton, openDialog } from "./dialog.js";
import { createFileList } from "./file-list.js";

const BURST_SIZE = 5;
const BURST_INTERVAL_MILLISECONDS = 600;
// The region that is cropped for an aligned gallery, relative to the frame's height.
const GUIDE = { height: 0.7, aspectRatio: 0.82 };

let shotCount = 0;

export async function openCamera(onFiles) {
  const { aligned } = store.status;
  const video = h("video", { autoplay: true, playsinline: true });
  video.muted = true;
  const guide = h("div.guide", { "--height": GUIDE.height, "--aspect-ratio": GUIDE.aspectRatio });
  const viewfinder = h("div.viewfinder", {}, video, aligned && guide);
  const errorMessage = createErrorMessage();
  const shots = createFileList(updateButtons);
  const shotButton = createButton("Take a view", () => captureViews(1));
  const burstButton = createButton("Take five", () => captureViews(BURST_SIZE));
  const acceptButton = createButton("", acceptShots, "primary");
  let isReady = false;

  function updateButtons() {
    const count = shots.getFiles().length;
    shotButton.disabled = burstButton.disabled = !isReady;
    acceptButton.disabled = !count;
    acceptButton.textContent = `Use ${count ? formatCount(count, "view") : "the views"}`;
  }

  async function captureViews(count) {
    isReady = false;
    for (let index = 0; index < count && dialog.open; index++) {
      updateButtons();
      shots.addFiles([await captureFrame(video, aligned)]);
      if (index < count - 1) await sleep(BURST_INTERVAL_MILLISECONDS);
    }
    isReady = true;
    updateButtons();
    (count > 1 ? acceptButton : shotButton).focus();
  }

  function acceptShots() {
    dialog.close();
    onFiles(shots.getFiles());
  }

  function stopCamera() {
    for (const track of video.srcObject?.getTracks() ?? []) track.stop();
  }

  const hint = aligned
    ? "Fill the frame with the face, as in the gallery's other images."
    : "Turn your head a little between views.";
  const buttons = [createCloseButton("Cancel"), shotButton, burstButton, acceptButton];
  const dialog = openDialog({
    label: "Camera",
    className: "medium.camera",
    content: [
      h("div", {}, h("h2", {}, "Take several views"), h("p.muted", {}, hint)),
      [errorMessage, viewfinder, shots.element, h("div.actions", {}, buttons)],
    ],
    onClose: stopCamera,
  });
  updateButtons();
  video.onplaying = () => {
    isReady = true;
    updateButtons();
    burstButton.focus();
  };
  try {
    video.srcObject = await navigator.mediaDevices.getUserMedia({ video: { facingMode: "user" } });
  } catch (error) {
    viewfinder.hidden = true;
    setMessage(errorMessage, formatCameraError(error));
  }
  if (!dialog.open) stopCamera();
}

async function captureFrame(video, isCropped) {
  const { videoWidth, videoHeight } = video;
  const height = Math.round(videoHeight * (isCropped ? GUIDE.height : 1));
  const width = Math.min(videoWidth, isCropped ? Math.round(height * GUIDE.aspectRatio) : Infinity);
  const canvas = new OffscreenCanvas(width, height);
  canvas.getContext("2d").drawImage(video, (width - videoWidth) / 2, (height - videoHeight) / 2);
  const blob = await canvas.convertToBlob({ type: "image/jpeg", quality: 0.92 });
  return new File([blob], `camera-${++shotCount}.jpg`, { type: blob.type });
}

function formatCameraError(error) {
  if (!isSecureContext) {
    return "Browsers allow the camera only on localhost or over HTTPS. Choose files instead.";
  }
  if (error.name === "NotAllowedError") {
    return "The camera is blocked. Allow it for this page, or choose files instead.";
  }
  return "No camera was found, or another program is using it.";
}
