// The library's photos and videos, optionally only those that show some people together.

import { createElement as h, isolateText, setChildren } from "../core/dom.js";
import { getFileName } from "../core/format.js";
import { createLazyImage } from "../core/images.js";
import { saveParameters } from "../core/router.js";
import { requestJson } from "../core/api.js";
import { createForm } from "../components/form.js";
import { createNameInput, resolveName } from "../components/name-input.js";
import { createPagedList, makePageFetcher } from "../components/paged-list.js";
import { openViewer } from "./viewer.js";

const THUMBNAIL_SIDE = 400;

export function createPhotosView({ people = [] }) {
  const files = createPagedList({
    className: "photo-grid",
    fetchPage: makePageFetcher("library/files", () => ({ person: people })),
    renderItem: renderFile,
    updateItem: (element, file) =>
      element.querySelector(".caption").replaceWith(renderCaption(file)),
    emptyContent: h("p", {}, "No photos or videos match."),
  });
  const filters = h("div.chips");
  const nameInput = createNameInput({ placeholder: "Filter by person", "aria-label": "Person" });
  const form = createForm("inline", addFilter, nameInput, h("button", {}, "Filter"));

  function setPeople(names) {
    people = [...new Set(names)];
    saveParameters({ people });
    renderFilters();
    return files.reset();
  }

  async function addFilter() {
    const { name, exists } = await resolveName(nameInput.value);
    const query = { query: name, limit: 2 };
    const matches = exists ? [{ name }] : await requestJson("GET", "people", { query });
    if (!matches.length) throw new Error("Nobody has such a name.");
    if (matches.length > 1) throw new Error("Several people match. Choose one from the list.");
    nameInput.value = "";
    await setPeople([...people, matches[0].name]);
  }

  function renderFilters() {
    const renderChip = (name) =>
      h(
        "button.chip",
        {
          "aria-label": `Remove the filter ${name}`,
          onclick: () => setPeople(people.filter((other) => other !== name)),
        },
        isolateText(name),
        "×",
      );
    setChildren(filters, people.map(renderChip));
  }

  /** Resolve to the ID of the file `step` positions after `fileId`, if there is one. */
  async function getAdjacentFile(fileId, step) {
    const index = files.getItems().findIndex(({ id }) => id >= fileId);
    const isListed = files.getItems()[index]?.id === fileId; // A correction may have unlisted it.
    const targetIndex = isListed ? index + step : Math.min(index, index + step);
    if (targetIndex >= files.getItems().length) await files.loadNextPage();
    return files.getItems()[targetIndex]?.id;
  }

  function renderFile(file) {
    const onclick = () => openViewer(file.id, { getAdjacentFile });
    return h(
      "li",
      {},
      h(
        "button.photo-tile",
        { onclick, title: getFileName(file.path) },
        createLazyImage(`library/files/${file.id}/image?max_side=${THUMBNAIL_SIDE}`, "thumbnail"),
        file.is_video && h("span.badge", {}, "Video"),
        renderCaption(file),
      ),
    );
  }

  renderFilters();
  const toolbar = h("div.toolbar.filters", {}, form, filters);
  return { element: h("div.stack", {}, toolbar, files.element), refresh: files.refresh };
}

function renderCaption({ path, faces }) {
  const names = [...new Set(faces.map(({ name }) => name).filter(Boolean))];
  const parts = (names.length ? names : [getFileName(path)]).map(isolateText);
  return h(
    `span.caption.truncate.${names.length ? "" : "muted"}`,
    {},
    parts.map((part, index) => [index > 0 && ", ", part]),
  );
}
