// Images from the API. They are fetched by script, because a plain `src` cannot carry the token.

import { requestBlob } from "./api.js";
import { createElement as h } from "./dom.js";

// Browsers open six connections to a host. The other two stay free for the user's actions.
const MAX_CONCURRENT_REQUESTS = 4;

// Without a source, browsers outline an image as broken.
const BLANK_IMAGE_URL = "data:image/svg+xml,%3Csvg xmlns='http://www.w3.org/2000/svg'/%3E";

const pendingImages = new Set();
let activeRequestCount = 0;

/** Show `blob` in `image`, and release it once it is decoded. */
export function setImageBlob(image, blob) {
  const url = (image.src = URL.createObjectURL(blob));
  image.onload = image.onerror = () => URL.revokeObjectURL(url);
  return image;
}

async function loadPendingImages() {
  if (activeRequestCount >= MAX_CONCURRENT_REQUESTS) return;
  activeRequestCount++;
  for (const image of pendingImages) {
    pendingImages.delete(image);
    await requestBlob("GET", image.dataset.path).then(
      (blob) => {
        visibilityObserver.unobserve(image);
        setImageBlob(image, blob);
      },
      (error) => (image.title = error.message),
    );
  }
  activeRequestCount--;
}

const visibilityObserver = new IntersectionObserver(
  (entries) => {
    for (const { target, isIntersecting } of entries) {
      if (!isIntersecting) pendingImages.delete(target);
      else if (pendingImages.add(target)) loadPendingImages();
    }
  },
  { rootMargin: "300px" },
);

/** An image that is fetched from `path` while it is near the viewport. */
export function createLazyImage(path, className = "face") {
  const image = h(`img.${className}`, {
    src: BLANK_IMAGE_URL,
    alt: "",
    "data-path": path,
    draggable: "false",
  });
  visibilityObserver.observe(image);
  return image;
}

export const createDetectionImage = (id) => createLazyImage(`library/faces/${id}/crop`);
export const createPortraitImage = (name) =>
  createLazyImage(`portraits/${encodeURIComponent(name)}`);

/** An image from a JPEG in URL-safe base64. */
export function createJpegImage(base64, className = "face", alt = "") {
  const src = `data:image/jpeg;base64,${base64.replaceAll("-", "+").replaceAll("_", "/")}`;
  return h(`img.${className}`, { src, alt });
}
