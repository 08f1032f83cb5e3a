// Unnamed clusters, largest first.

import { $, $$, createButton, createElement as h, isolateText } from "../core/dom.js";
import { formatCount } from "../core/format.js";
import { createDetectionImage } from "../core/images.js";
import { saveParameters } from "../core/router.js";
import { createActionButton } from "../components/form.js";
import { getItem } from "../components/keyed-list.js";
import { createPagedList, makePageFetcher } from "../components/paged-list.js";
import { openClusterDialog } from "./cluster-dialog.js";
import { ignoreFaces, labelFaces, mergeClusters, selectClusters } from "./decisions.js";
import { createLabelForm } from "./label-form.js";

const getNameInput = (card) => card && $("[name=person]", card);

export function createClustersView({ includeSingles = false }) {
  const singlesCheckbox = h("input", { type: "checkbox", checked: includeSingles });
  const clusters = createPagedList({
    className: "cluster-grid",
    pageSize: 24,
    fetchPage: makePageFetcher("library/clusters", () => ({
      min_size: singlesCheckbox.checked ? 1 : 2,
    })),
    renderItem: renderCluster,
    emptyContent: [
      h("h2", {}, "No clusters left to name"),
      h("p", {}, "Review the suggestions, or include single faces."),
    ],
    onUpdate(items) {
      hint.hidden = !items.length;
      updateSelectionBar();
    },
  });
  singlesCheckbox.onchange = () => {
    saveParameters({ includeSingles: singlesCheckbox.checked });
    clusters.reset();
  };

  const getCheckboxes = () => $$(".cluster :checked", clusters.list);
  const getSelection = () => getCheckboxes().map((checkbox) => getItem(checkbox.closest("li")));
  const selectionText = h("strong");
  const mergeButton = createActionButton("Merge", () => mergeSelection(), "primary");
  const selectionBar = h(
    "div.selection-bar",
    { hidden: true },
    selectionText,
    mergeButton,
    createActionButton("Ignore", () => ignoreFaces(selectClusters(getSelection()))),
    createButton("Clear", clearSelection, "quiet"),
  );

  function updateSelectionBar() {
    const count = getCheckboxes().length;
    selectionBar.hidden = !count;
    selectionText.textContent = formatCount(count, "cluster");
    mergeButton.disabled = count < 2;
  }

  function clearSelection() {
    for (const checkbox of getCheckboxes()) checkbox.checked = false;
    updateSelectionBar();
  }

  async function mergeSelection() {
    const { cluster } = await mergeClusters(getSelection());
    clearSelection();
    $(`[data-focus-key="cluster ${cluster}"]`)?.focus();
  }

  /** Run `decide` on `card`. The focus advances at once, so the next name can be typed meanwhile. */
  async function decideAndAdvance(card, decide) {
    // On a touch screen, focusing a field would open the keyboard.
    const isTyping = document.activeElement === getNameInput(card);
    if (!isTyping && matchMedia("(pointer: coarse)").matches) return decide();
    const index = [...clusters.list.children].indexOf(card);
    const nextInput = getNameInput(card.nextElementSibling);
    nextInput?.focus();
    try {
      await decide();
    } finally {
      // The decision may have failed, or may have named the next cluster too.
      const isIdle =
        !nextInput?.value && [nextInput, document.body].includes(document.activeElement);
      if (isIdle) getNameInput(clusters.list.children[index])?.focus();
    }
  }

  function renderCluster(cluster) {
    const { id, face_count, suggested_name, detections } = cluster;
    const selection = selectClusters([cluster]);
    const labelCluster = (name) => decideAndAdvance(card, () => labelFaces(name, selection));
    const ignoreCluster = () => decideAndAdvance(card, () => ignoreFaces(selection));
    const openCluster = () => openClusterDialog(cluster);
    const checkbox = h("input", { type: "checkbox", onchange: updateSelectionBar });
    const card = h(
      "li.card.cluster",
      {},
      h(
        "div.cluster-heading",
        {},
        h("label.checkbox", {}, checkbox, formatCount(face_count, "face")),
        createButton("Review", openCluster, "quiet"),
        createActionButton("Ignore", ignoreCluster, "quiet"),
      ),
      h("div.cluster-faces", { onclick: openCluster }, detections.map(createDetectionImage)),
      suggested_name &&
        h(
          "div.cluster-suggestion",
          {},
          h("span.truncate", {}, "Is this ", isolateText(suggested_name), "?"),
          createActionButton("Yes", () => labelCluster(suggested_name)),
        ),
      createLabelForm({ draftKey: `cluster ${id}`, onSubmit: labelCluster }),
    );
    return card;
  }

  const hint = h(
    "p.muted",
    { hidden: true },
    "Type a name and press Enter. Tick clusters to merge them.",
  );
  const toolbar = h(
    "div.toolbar",
    {},
    hint,
    h("label.checkbox.muted", {}, singlesCheckbox, "Include single faces"),
  );
  return {
    element: h("div.stack", {}, toolbar, clusters.element, selectionBar),
    refresh: clusters.refresh,
  };
}
