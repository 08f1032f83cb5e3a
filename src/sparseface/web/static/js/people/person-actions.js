// Changes to one person and their enrolled faces. Those that cannot be undone ask first.

import { getPersonPath, requestJson } from "../core/api.js";
import { formatCount } from "../core/format.js";
import { createLazyImage, createPortraitImage } from "../core/images.js";
import { navigate } from "../core/router.js";
import { refreshStore } from "../core/store.js";
import { resolveName } from "../components/name-input.js";
import { confirmAction, promptForName } from "../components/prompt.js";
import { showToast } from "../components/toast.js";
import { removeFaces } from "./enrollment.js";

const MAX_PREVIEW_COUNT = 5;

export const fetchProfile = (name) => requestJson("GET", `profiles/${encodeURIComponent(name)}`);

export function formatFaceCounts({ enrolled_face_count, library_face_count }) {
  const enrolledText = formatCount(enrolled_face_count, "enrolled face");
  if (!library_face_count) return enrolledText;
  return `${enrolledText} and ${formatCount(library_face_count, "face")} in the library`;
}

export function renamePerson(oldName) {
  async function applyRename(name, merge) {
    const person = await requestJson("PATCH", getPersonPath(oldName), { json: { name, merge } });
    navigate("person", { name: person.name }, { replace: true });
    showToast(`${oldName} is now ${person.name}`);
    refreshStore();
  }

  async function submitName(typedName) {
    const { name, exists } = await resolveName(typedName);
    if (!exists || name === oldName) return applyRename(typedName, false);
    return confirmAction({
      title: `Merge with ${name}?`,
      images: [oldName, name].map(createPortraitImage),
      describe: async () => [
        `${name} is already in the gallery, and would receive the ` +
          `${formatFaceCounts(await fetchProfile(oldName))} of ${oldName}.`,
        "This cannot be undone.",
      ],
      label: "Merge",
      isDestructive: true,
      onConfirm: () => applyRename(name, true),
    });
  }

  const title = `Rename ${oldName}`;
  return promptForName({ title, value: oldName, label: "Rename", onSubmit: submitName });
}

export const removePerson = (name) =>
  confirmAction({
    title: `Remove ${name}?`,
    images: createPortraitImage(name),
    describe: async () => [
      `This permanently deletes ${formatFaceCounts(await fetchProfile(name))}.`,
      "Your own files are not changed.",
    ],
    label: "Remove",
    isDestructive: true,
    async onConfirm() {
      await requestJson("DELETE", getPersonPath(name));
      navigate("people", {}, { replace: true });
      showToast(`Removed ${name}`);
      refreshStore();
    },
  });

export const moveEnrolledFaces = (faces) =>
  promptForName({
    title: faces.length > 1 ? `Whose are these ${faces.length} faces?` : "Whose face is this?",
    label: "Move",
    async onSubmit(typedName) {
      const { name, exists } = await resolveName(typedName);
      for (const { id } of faces) await requestJson("PATCH", `faces/${id}`, { json: { name } });
      const target = exists ? name : `a new person, ${name}`;
      showToast(`Moved ${formatCount(faces.length, "face")} to ${target}`);
      await refreshStore();
    },
  });

export const removeEnrolledFaces = (faces) =>
  confirmAction({
    title: `Remove ${formatCount(faces.length, "face")}?`,
    images: faces.slice(0, MAX_PREVIEW_COUNT).map(({ id }) => createLazyImage(`faces/${id}`)),
    async describe() {
      const { name, enrolled_face_count } = await fetchProfile(faces[0].name);
      const isLast = enrolled_face_count <= faces.length;
      const lastFaceWarning = isLast ? [`${name} will have no enrolled face left.`] : [];
      return ["Removed faces are permanently deleted from the gallery.", ...lastFaceWarning];
    },
    label: "Remove",
    isDestructive: true,
    async onConfirm() {
      await removeFaces(faces);
      showToast(`Removed ${formatCount(faces.length, "face")}`);
      await refreshStore();
    },
  });
