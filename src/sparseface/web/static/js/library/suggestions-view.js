// Faces that probably show a known person, to confirm or reject in bulk.

import { $, createElement as h, isolateText } from "../core/dom.js";
import { formatCount } from "../core/format.js";
import { createDetectionImage, createPortraitImage } from "../core/images.js";
import { createFaceSelection, renderFaceTile } from "../components/face-selection.js";
import { reconcileList } from "../components/keyed-list.js";
import { createPagedList, makePageFetcher } from "../components/paged-list.js";
import { openClusterDialog } from "./cluster-dialog.js";
import { labelFaces, rejectFaces, selectClusters } from "./decisions.js";
import { openDetection } from "./viewer.js";

const SHORTCUTS = { "← →": "move", Space: "select", A: "all", Y: "yes", N: "no", O: "open" };

const groupUpdaters = new WeakMap();

export function createSuggestionsView() {
  let isFirstLoad = true;
  const groups = createPagedList({
    className: "stack",
    pageSize: 120,
    fetchPage: makePageFetcher("library/suggestions"),
    groupItems: (clusters) => [...Map.groupBy(clusters, (cluster) => cluster.suggested_name)],
    getKey: ([name]) => name,
    renderItem: renderGroup,
    updateItem: (element, [, clusters]) => groupUpdaters.get(element)(clusters),
    emptyContent: [
      h("h2", {}, "No suggestions"),
      h("p", {}, "Faces that resemble someone you have named will appear here."),
    ],
    onUpdate(clusters) {
      shortcutHelp.hidden = !clusters.length;
      if (isFirstLoad) $(".toggle", groups.list)?.focus({ preventScroll: true });
      isFirstLoad = false;
    },
  });
  const shortcutHelp = h(
    "p.muted.shortcuts",
    { hidden: true },
    Object.entries(SHORTCUTS).map(([key, action]) => h("span", {}, h("kbd", {}, key), action)),
  );
  return { element: h("div.stack", {}, shortcutHelp, groups.element), refresh: groups.refresh };
}

function renderGroup([name, initialClusters]) {
  const list = h("ul.face-grid");
  const confirmClusters = (clusters) => labelFaces(name, selectClusters(clusters));
  const rejectClusters = (clusters) => rejectFaces(name, selectClusters(clusters));
  const actions = [
    { label: "Yes", key: "y", className: "primary", run: confirmClusters },
    { label: "No", key: "n", run: rejectClusters },
  ];
  const selection = createFaceSelection(list, actions, { defaultsToAll: true });
  const heading = h(
    "div.person-heading",
    {},
    h("div.avatar", {}, createPortraitImage(name)),
    h("h2", {}, "Is this ", isolateText(name), "?"),
  );
  const element = h(
    "li.card.stack",
    {},
    h("div.toolbar.sticky", {}, heading, selection.toolbar),
    list,
  );
  const setClusters = (clusters) => {
    reconcileList(list, clusters, { renderItem: renderSuggestion });
    selection.update();
  };
  groupUpdaters.set(element, setClusters);
  setClusters(initialClusters);
  return element;
}

function renderSuggestion(cluster) {
  const { face_count, detections } = cluster;
  const isSingle = face_count === 1;
  return renderFaceTile({
    image: createDetectionImage(detections[0]),
    label: formatCount(face_count, "suggested face"),
    badge: !isSingle && formatCount(face_count, "face"),
    openLabel: isSingle ? "Open the photo" : "Review the cluster",
    onOpen: () => (isSingle ? openDetection(detections[0]) : openClusterDialog(cluster)),
  });
}
