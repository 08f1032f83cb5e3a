// One person: their faces in the library, and their enrolled faces.

import { catchNotFound, getPersonPath, requestJson } from "../core/api.js";
import { createButton, createElement as h, isolateText } from "../core/dom.js";
import { getFileName } from "../core/format.js";
import { createLazyImage } from "../core/images.js";
import { navigate } from "../core/router.js";
import { createFaceSelection, renderFaceTile } from "../components/face-selection.js";
import { reconcileList } from "../components/keyed-list.js";
import { createPagedList, makePage, makePageFetcher } from "../components/paged-list.js";
import { showErrorToast, showToast } from "../components/toast.js";
import { labelFaces, promptForLabel, rejectFaces, selectDetections } from "../library/decisions.js";
import { renderDetectionTile } from "../library/detection-tile.js";
import { openEnrollmentDialog } from "./enrollment-dialog.js";
import * as actions from "./person-actions.js";

function createFaceSection({ title, hint, faceActions, ...listOptions }) {
  const faces = createPagedList({
    className: "face-grid",
    onUpdate(items) {
      element.hidden = !items.length;
      selection.update();
    },
    ...listOptions,
  });
  const selection = createFaceSelection(faces.list, faceActions);
  const heading = h("div", {}, h("h2", {}, title), h("p.muted.small", {}, hint));
  const element = h(
    "section.card.stack",
    { "aria-label": title, hidden: true },
    h("div.toolbar.sticky", {}, heading, selection.toolbar),
    faces.element,
  );
  return { element, refresh: faces.refresh };
}

const createEnrolledSection = (name) =>
  createFaceSection({
    title: "Enrolled faces",
    hint: "New faces are compared with these.",
    async fetchPage(query) {
      const { faces } = await requestJson("GET", getPersonPath(name), { query });
      return makePage(faces, query.limit, "id");
    },
    renderItem: ({ id, source }) =>
      renderFaceTile({
        image: createLazyImage(`faces/${id}`),
        label: `Face ${id}`,
        caption: isolateText(`#${id} ${getFileName(source)}`),
      }),
    faceActions: [
      { label: "Move", run: actions.moveEnrolledFaces },
      { label: "Remove", className: "danger", run: actions.removeEnrolledFaces },
    ],
  });

const createLibrarySection = (name) =>
  createFaceSection({
    title: "Faces in the library",
    hint: "Those marked “auto” were named automatically.",
    fetchPage: makePageFetcher("library/faces", () => ({ name })),
    renderItem: renderDetectionTile,
    faceActions: [
      { label: "Confirm", key: "y", run: (faces) => labelFaces(name, selectDetections(faces)) },
      { label: "Not them", key: "n", run: (faces) => rejectFaces(name, selectDetections(faces)) },
      { label: "Rename", key: "r", run: (faces) => promptForLabel(selectDetections(faces)) },
    ],
  });

export function createPersonView({ name }) {
  const portrait = h("div.avatar");
  const summary = h("p.muted");
  const addFiles = (files) => openEnrollmentDialog({ personName: name, files });
  const showPhotos = () => navigate("photos", { people: [name] });
  const photosButton = createButton("Show photos", showPhotos, "primary");
  const sections = [createEnrolledSection(name), createLibrarySection(name)];
  const element = h(
    "section.stack",
    {},
    h(
      "div.toolbar",
      {},
      h("div.person-heading", {}, portrait, h("div", {}, h("h1", {}, isolateText(name)), summary)),
      h(
        "div.actions",
        {},
        photosButton,
        createButton("Add photos", () => addFiles([])),
        createButton("Rename person", () => actions.renamePerson(name)),
        createButton(
          "Remove person",
          () => actions.removePerson(name).catch(showErrorToast),
          "danger",
        ),
      ),
    ),
    sections.map((section) => section.element),
  );
  photosButton.hidden = true;

  async function refresh() {
    const profile = name && (await actions.fetchProfile(name).catch(catchNotFound(null)));
    if (!element.isConnected) return;
    if (!profile) {
      if (name) showToast(`${name} is no longer in the gallery`);
      return navigate("people", {}, { replace: true });
    }
    reconcileList(portrait, [profile], { renderItem: () => createLazyImage(profile.portrait) });
    summary.textContent = actions.formatFaceCounts(profile);
    photosButton.hidden = !profile.library_face_count;
    await Promise.all(sections.map((section) => section.refresh()));
  }

  return { element, refresh, receiveFiles: addFiles };
}
