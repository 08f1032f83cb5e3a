// Files from a picker, a drop or the clipboard.

import { createElement as h } from "../core/dom.js";
import { store } from "../core/store.js";
import { showErrorToast } from "./toast.js";

export function chooseFiles(onFiles) {
  const accept = store.status.upload_suffixes.join(",");
  const picker = h("input", { type: "file", multiple: true, accept });
  picker.onchange = () => picker.files.length && onFiles([...picker.files]);
  picker.click();
}

/** Yield the images and videos under a dropped directory. */
async function* walkDirectory(directory) {
  const reader = directory.createReader();
  let entries;
  while ((entries = await new Promise(reader.readEntries.bind(reader))).length) {
    for (const entry of entries.filter(({ name }) => !name.startsWith("."))) {
      const name = entry.name.toLowerCase();
      if (entry.isDirectory) yield* walkDirectory(entry);
      else if (store.status.upload_suffixes.some((suffix) => name.endsWith(suffix))) {
        yield new Promise(entry.file.bind(entry));
      }
    }
  }
}

async function listDroppedFiles({ items }) {
  // The items are readable only until the event handler returns.
  const sources = [...items]
    .filter(({ kind }) => kind === "file")
    .map((item) => ({ entry: item.webkitGetAsEntry(), file: item.getAsFile() }));
  const files = [];
  for (const { entry, file } of sources) {
    for await (const child of entry?.isDirectory ? walkDirectory(entry) : [file]) {
      // One file past the limit is enough for the upload to be refused.
      if (files.push(child) > store.status.upload_file_limit) return files;
    }
  }
  if (!files.length) throw new Error("That directory has no images or videos.");
  return files;
}

/** Pass files that are dropped or pasted anywhere on the page to `onFiles`. */
export function addDropListener(onFiles) {
  const setDragging = (isDragging) => document.body.classList.toggle("dragging", isDragging);
  const receiveFiles = (event, transfer) => {
    setDragging(false);
    if (!transfer.types.includes("Files")) return;
    event.preventDefault();
    if (store.status) listDroppedFiles(transfer).then(onFiles, showErrorToast);
  };
  addEventListener("dragover", (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    setDragging(true);
  });
  addEventListener("dragleave", () => setDragging(false));
  addEventListener("drop", (event) => receiveFiles(event, event.dataTransfer));
  addEventListener("paste", (event) => receiveFiles(event, event.clipboardData));
}
