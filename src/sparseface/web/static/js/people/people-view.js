// The list of everyone in the gallery.

import { createButton, createElement as h, isolateText } from "../core/dom.js";
import { formatCount } from "../core/format.js";
import { createLazyImage } from "../core/images.js";
import { navigate, saveParameters } from "../core/router.js";
import { createPagedList, makePageFetcher } from "../components/paged-list.js";
import { openEnrollmentDialog } from "./enrollment-dialog.js";

export function createPeopleView({ query = "" }) {
  const searchInput = h("input.search", {
    type: "search",
    value: query,
    placeholder: "Search by name",
    "aria-label": "Search by name",
    autocomplete: "off",
  });
  const people = createPagedList({
    className: "person-grid",
    fetchPage: makePageFetcher("profiles", () => ({ query: searchInput.value })),
    getKey: ({ name }) => name,
    renderItem: renderPersonTile,
    emptyContent: h("p", {}, "Nobody has such a name."),
  });
  searchInput.oninput = () => {
    saveParameters({ query: searchInput.value });
    people.reset();
  };
  const addButton = createButton("Add a person", () => openEnrollmentDialog(), "primary");
  const toolbar = h("div.toolbar", {}, h("h1", {}, "People"), searchInput, addButton);
  return {
    element: h("section.stack", {}, toolbar, people.element),
    refresh: people.refresh,
    receiveFiles: (files) => openEnrollmentDialog({ files }),
  };
}

function renderPersonTile({ name, enrolled_face_count, library_face_count, portrait }) {
  const countText = formatCount(library_face_count || enrolled_face_count, "face");
  return h(
    "li",
    {},
    h(
      "button.person-tile",
      { "data-focus-key": `person ${name}`, onclick: () => navigate("person", { name }) },
      createLazyImage(portrait),
      h("strong", {}, isolateText(name)),
      h("span.muted", {}, countText),
    ),
  );
}
