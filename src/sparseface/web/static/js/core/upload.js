// Requests that upload files, with progress and cancellation.

import { ApiError, getAuthorizationHeaders, makeUrl, requestJson } from "./api.js";
import { sleep } from "./dom.js";
import { formatCount } from "./format.js";
import { store } from "./store.js";

const MULTIPART_OVERHEAD_BYTES = 500;
const PROGRESS_INTERVAL_MILLISECONDS = 400;

/** A browser reports an unreadable file or a refused upload as a lost connection, so check first. */
async function validateFiles(files) {
  const { upload_limit, upload_file_limit } = store.status;
  if (files.length > upload_file_limit) {
    const limit = formatCount(upload_file_limit, "file");
    throw new Error(
      `The limit is ${limit} at a time. For more, add their directory to the library.`,
    );
  }
  const size = files.reduce((sum, file) => sum + file.size + MULTIPART_OVERHEAD_BYTES, 0);
  if (size > upload_limit) {
    const [actual, limit] = [Math.ceil(size / 1e6), upload_limit / 1e6];
    throw new Error(`That is ${actual} MB, and the limit is ${limit} MB at a time. Remove a file.`);
  }
  for (const file of files) {
    await file
      .slice(0, 1)
      .arrayBuffer()
      .catch(() => {
        throw new Error(`${file.name} cannot be read. It may have been moved or changed.`);
      });
  }
}

/**
 * POST `files` and resolve to the response as a Blob. `onProgress(label, fraction)` reports the
 * upload and then the server's work. Aborting `signal` cancels both, but a request that the server
 * has already completed still resolves, so that the caller can revert it.
 */
export async function uploadFiles(path, files, { query, signal, onProgress }) {
  await validateFiles(files);
  signal.throwIfAborted();
  const job = crypto.getRandomValues(new Uint8Array(12)).toHex();
  const request = new XMLHttpRequest(); // `fetch` reports no upload progress.
  request.open("POST", makeUrl(path, { ...query, job }));
  request.responseType = "blob";
  for (const header of Object.entries(getAuthorizationHeaders())) {
    request.setRequestHeader(...header);
  }

  let isUploaded = false;
  const cancelRequest = () =>
    isUploaded ? requestJson("DELETE", `jobs/${job}`).catch(() => {}) : request.abort();
  signal.addEventListener("abort", cancelRequest);
  request.upload.onprogress = ({ loaded, total }) => onProgress("Uploading", loaded / total);
  request.upload.onload = () => {
    isUploaded = true;
    pollJob(job, () => !signal.aborted && request.readyState !== request.DONE, onProgress);
  };

  const body = new FormData();
  for (const file of files) body.append("files", file);
  await new Promise((resolve) => {
    request.onloadend = resolve;
    request.send(body);
  });
  signal.removeEventListener("abort", cancelRequest);
  if (request.status === 200) return request.response;
  const errorBody = await parseJson(request.response).catch(() => ({}));
  throw new ApiError(request.status, errorBody);
}

export const parseJson = async (blob) => JSON.parse(await blob.text());

async function pollJob(job, isRunning, onProgress) {
  let progress = null;
  while (isRunning()) {
    onProgress("Finding faces", progress?.total ? progress.completed / progress.total : null);
    await sleep(PROGRESS_INTERVAL_MILLISECONDS);
    if (isRunning()) progress = await requestJson("GET", `jobs/${job}`).catch(() => progress);
  }
}
