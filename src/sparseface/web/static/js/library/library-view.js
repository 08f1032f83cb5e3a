// The frame around every library view: its tabs, Undo, and the progress of indexing.

import { requestJson } from "../core/api.js";
import { createButton, createElement as h, createErrorMessage, setMessage } from "../core/dom.js";
import { formatCount, formatNumber } from "../core/format.js";
import { isIndexing, refreshStore, store } from "../core/store.js";
import { createProgress } from "../components/progress.js";
import { showErrorToast, showToast } from "../components/toast.js";
import { createClustersView } from "./clusters-view.js";
import { undoDecision } from "./decisions.js";
import { createDirectoriesView } from "./directories-view.js";
import { createPhotosView } from "./photos-view.js";
import { createSuggestionsView } from "./suggestions-view.js";

export const LIBRARY_TABS = {
  library: { label: "Unnamed", countField: "cluster_count", createView: createClustersView },
  suggestions: {
    label: "Suggestions",
    countField: "suggestion_count",
    createView: createSuggestionsView,
  },
  photos: { label: "Photos", createView: createPhotosView },
  directories: { label: "Directories", createView: createDirectoriesView },
};

const cancelIndexing = () =>
  requestJson("DELETE", "library/index").then(refreshStore, showErrorToast);

export function createLibraryView(routeName, parameters) {
  const content = LIBRARY_TABS[routeName].createView(parameters);
  const badges = new Map();
  const tabs = Object.entries(LIBRARY_TABS).map(([name, { label, countField }]) => {
    if (countField) badges.set(countField, h("span.count"));
    const attributes = { href: `#${name}`, "aria-current": name === routeName && "page" };
    return h("a", attributes, label, badges.get(countField));
  });
  const summary = h("p.muted.small");
  const undoButton = createButton("Undo", undoDecision);
  undoButton.title = "Undo the last action (Ctrl+Z)";
  const progress = createProgress(cancelIndexing);
  const errorMessage = createErrorMessage();
  const element = h(
    "section.stack",
    {},
    h("div.toolbar.library-heading", {}, h("div", {}, h("h1", {}, "Library"), summary), undoButton),
    h("nav.tabs", { "aria-label": "Library" }, tabs),
    [progress.element, errorMessage, content.element],
  );

  function refresh() {
    const { library, indexing } = store.status;
    for (const [field, badge] of badges) {
      setMessage(badge, library[field] ? formatNumber(library[field]) : "");
    }
    summary.textContent =
      `${formatNumber(library.named_face_count)} of ${formatCount(library.face_count, "face")} ` +
      `named, in ${formatCount(library.file_count, "file")}`;
    undoButton.disabled = !library.can_undo;
    element.classList.toggle("indexing", isIndexing());
    if (isIndexing()) progress.show(...describeProgress(indexing));
    else progress.hide();
    const stoppedMessage = "Indexing was canceled. To resume, scan for changes under Directories.";
    setMessage(errorMessage, indexing?.state === "canceled" ? stoppedMessage : indexing?.error);
    errorMessage.className = indexing?.state === "canceled" ? "notice" : "error";
    return content.refresh();
  }

  const receiveFiles = () =>
    showToast("A browser hides the path of a dropped file. Type it under Directories.");
  return { element, refresh, receiveFiles };
}

function describeProgress({ completed, total, is_canceling }) {
  if (is_canceling) return ["Stopping"];
  if (!total) return ["Listing files"];
  if (completed === total) return ["Clustering faces"];
  return [
    `Indexing ${formatNumber(completed)} of ${formatCount(total, "file")}`,
    completed / total,
  ];
}
