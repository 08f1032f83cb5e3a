// Every face of one cluster, to name, split off or ignore some of them.

import { createElement as h } from "../core/dom.js";
import { createCloseButton, openDialog } from "../components/dialog.js";
import { createFaceSelection } from "../components/face-selection.js";
import { createPagedList, makePageFetcher } from "../components/paged-list.js";
import { ignoreFaces, promptForLabel, selectDetections, splitFaces } from "./decisions.js";
import { renderDetectionTile } from "./detection-tile.js";

export function openClusterDialog(cluster) {
  const faces = createPagedList({
    className: "face-grid",
    fetchPage: makePageFetcher("library/faces", () => ({ cluster: cluster.id })),
    renderItem: renderDetectionTile,
    onUpdate: (items) => (items.some(({ name }) => !name) ? selection.update() : dialog.close()),
  });
  const selection = createFaceSelection(faces.list, [
    { label: "Split off", key: "s", run: splitFaces },
    { label: "Name", key: "r", run: (items) => promptForLabel(selectDetections(items)) },
    { label: "Ignore", key: "i", run: (items) => ignoreFaces(selectDetections(items)) },
  ]);
  const heading = h(
    "div",
    {},
    h("h2", {}, "Faces in this cluster"),
    h("p.muted.small", {}, "Select any that show someone else."),
  );
  const dialog = openDialog({
    label: "Cluster",
    className: "large",
    content: [
      h("div.toolbar", {}, heading, createCloseButton("Close")),
      h("div.sticky", {}, selection.toolbar),
      faces.element,
    ],
    refresh: faces.refresh,
  });
  faces.refresh();
}
