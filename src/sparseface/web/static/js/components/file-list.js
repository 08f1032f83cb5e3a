// The chosen files or camera shots, each of which can be removed.

import { $$, createElement as h, isolateText } from "../core/dom.js";
import { setImageBlob } from "../core/images.js";
import { reconcileList } from "./keyed-list.js";

/** `onRemove` is called after the user removes a file. */
export function createFileList(onRemove) {
  const element = h("ul.file-list", { "aria-label": "Files" });
  let files = [];

  function setFiles(newFiles) {
    files = newFiles;
    reconcileList(element, files, { getKey: (file) => file, renderItem: renderFile });
  }

  function removeFile(file) {
    const index = files.indexOf(file);
    setFiles(files.toSpliced(index, 1));
    $$("button", element)[Math.min(index, files.length - 1)]?.focus();
    onRemove?.();
  }

  function renderFile(file) {
    // The server decodes more formats than a browser does.
    const preview = h("img", { alt: "", loading: "lazy", onerror: () => preview.remove() });
    const removeButton = h(
      "button.remove",
      { type: "button", "aria-label": `Remove ${file.name}`, onclick: () => removeFile(file) },
      "×",
    );
    return h(
      "li",
      { title: file.name },
      file.type.startsWith("image/") && setImageBlob(preview, file),
      h("span.truncate", {}, isolateText(file.name)),
      removeButton,
    );
  }

  return {
    element,
    setFiles,
    getFiles: () => files,
    addFiles: (newFiles) => setFiles([...files, ...newFiles]),
  };
}
