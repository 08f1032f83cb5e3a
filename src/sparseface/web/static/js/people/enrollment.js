// Enrolling files under a name: confirmation of a taken name, upload, cancellation and the report.

import { catchNotFound, getPersonPath, requestJson } from "../core/api.js";
import { formatCount } from "../core/format.js";
import { createPortraitImage } from "../core/images.js";
import { refreshStore } from "../core/store.js";
import { parseJson, uploadFiles } from "../core/upload.js";
import { resolveName } from "../components/name-input.js";
import { confirmAction, showNotice } from "../components/prompt.js";
import { showErrorToast, showToast } from "../components/toast.js";

// The server's text for these reason codes mentions command-line options.
const REASON_FORMATTERS = {
  face_removed: () => "it was removed earlier",
  person_removed: () => "this person was removed earlier",
  face_index_out_of_range: () => "the selected face was not found in it",
  no_reference_face: ({ face_count }) =>
    `it shows ${face_count} faces; add a photo of this person alone, or identify it and select the face`,
  multiple_matching_faces: () => "two of its faces match this person; identify it and select one",
  possible_duplicate_person: ({ name, other_name }) =>
    `${name} and ${other_name} look like one person; if so, rename one to the other`,
};

export function formatRemark({ file, reason, reason_code, details }) {
  const text = REASON_FORMATTERS[reason_code]?.(details) ?? reason;
  return file ? `${file}: ${text}` : text;
}

/** Resolve to the name to enroll under, or to null if it is taken and the user declines. */
export async function confirmEnrollmentName(typedName) {
  const { name, exists } = await resolveName(typedName);
  if (!exists) return name;
  const isSamePerson = await confirmAction({
    title: `Is this the same ${name}?`,
    images: createPortraitImage(name),
    describe: () => [
      `${name} is already in the gallery. For someone else, cancel and use another name.`,
    ],
    label: "Yes, add to this person",
  });
  return isSamePerson ? name : null;
}

/**
 * Enroll `batches` of `{ files, face }`, and resolve to a function that reports the result. If
 * `signal` is aborted or a request fails, faces that were already stored are removed again.
 */
export async function enrollFiles(name, batches, { signal, onProgress }) {
  const results = [];
  const collectField = (field) => results.flatMap((result) => result[field]);
  try {
    for (const { files, face } of batches) {
      // A file that is chosen by hand is enrolled even if it was removed before.
      const options = { query: { face, again: true }, signal, onProgress };
      const result = await uploadFiles(getPersonPath(name), files, options).then(
        parseJson,
        (error) => (error.status === 422 ? error.body : Promise.reject(error)),
      );
      results.push(result);
      signal.throwIfAborted();
    }
  } catch (error) {
    await removeFaces(collectField("added")).catch(showErrorToast);
    refreshStore();
    throw signal.aborted ? signal.reason : error;
  }
  const addedFaces = collectField("added");
  const omissions = [...collectField("refused"), ...collectField("skipped")];
  const sentences = [
    ...omissions.map((remark) => `Not added: ${formatRemark(remark)}`),
    ...collectField("warnings").map(formatRemark),
  ];
  if (!addedFaces.length) throw new Error(sentences.join("\n") || "No face was added.");
  const title = `Added ${formatCount(addedFaces.length, "face")} of ${addedFaces[0].name}`;
  return () => {
    refreshStore();
    return sentences.length ? showNotice(title, sentences) : showToast(title);
  };
}

export async function removeFaces(faces) {
  for (const { id } of faces) await requestJson("DELETE", `faces/${id}`).catch(catchNotFound());
}
