// The image or video frame of the viewer, with a time slider and playback for a video.

import { requestBlob } from "../core/api.js";
import { createElement as h, createErrorMessage, setChildren, setMessage } from "../core/dom.js";
import { formatTime } from "../core/format.js";
import { setImageBlob } from "../core/images.js";
import { createActionButton } from "../components/form.js";

const IMAGE_SIDE = 1600;

/** `onSeek` is called when the user moves to another time. */
export function createStage(file, onSeek) {
  const image = h("img", { alt: "", draggable: "false" });
  const overlay = h("div.overlay");
  const frame = h("div.frame", { "--aspect-ratio": file.width / file.height }, image, overlay);
  const screen = h("div.screen", {}, frame);
  const errorMessage = createErrorMessage();
  const slider = h("input", {
    type: "range",
    max: file.duration,
    step: "any",
    "aria-label": "Time",
  });
  const timeText = h("span.muted.small");
  let [time, controller, video] = [undefined, null, null];

  async function showFrame(newTime) {
    stopPlayback();
    if (newTime === time) return;
    time = newTime;
    slider.value = time;
    timeText.textContent = formatTime(time ?? 0);
    controller?.abort();
    const { signal } = (controller = new AbortController());
    frame.ariaBusy = "true"; // Boxes stay hidden until their frame is displayed.
    try {
      const options = { query: { max_side: IMAGE_SIDE, time }, signal };
      setImageBlob(image, await requestBlob("GET", `library/files/${file.id}/image`, options));
      setMessage(errorMessage);
      frame.ariaBusy = null;
    } catch (error) {
      if (!signal.aborted) setMessage(errorMessage, error.message);
    }
  }

  async function startPlayback() {
    const blob = await requestBlob("GET", `library/files/${file.id}/original`);
    if (!screen.isConnected) return;
    stopPlayback();
    video = h("video", { controls: true, autoplay: true, playsinline: true });
    video.onerror = () => {
      stopPlayback();
      setMessage(errorMessage, "This browser cannot play the video's format. Use the slider.");
    };
    video.src = `${URL.createObjectURL(blob)}#t=${time}`;
    setChildren(screen, video);
  }

  function stopPlayback() {
    if (!video) return;
    video.pause();
    URL.revokeObjectURL(video.src.split("#")[0]);
    video = video.onerror = null;
    setChildren(screen, frame);
  }

  slider.oninput = () => (timeText.textContent = formatTime(slider.valueAsNumber));
  slider.onchange = () => {
    showFrame(slider.valueAsNumber);
    onSeek();
  };
  const controls = [createActionButton("Play", startPlayback), slider, timeText];
  return {
    element: h(
      "div.stack",
      {},
      errorMessage,
      screen,
      file.is_video && h("div.timeline", {}, controls),
    ),
    overlay,
    showFrame,
    stopPlayback,
    getTime: () => time,
  };
}
