// HTTP requests. The token goes in a header, because a cookie would reach every port of the host.

export class ApiError extends Error {
  /** `status` is 0 if no response arrived. */
  constructor(status, body = {}) {
    const messages = {
      0: "The server cannot be reached. Check that it is still running.",
      401: "The server has a new token. Open the link that it printed, then try again here.",
    };
    super(messages[status] ?? body.detail ?? `The server failed with status ${status}.`);
    Object.assign(this, { status, body });
  }
}

// A restarted server prints a new link. Tabs that are already open take its token too.
const tokenChannel = new BroadcastChannel("token");
tokenChannel.onmessage = ({ data }) => sessionStorage.setItem("token", data);

export function storeToken(token) {
  sessionStorage.setItem("token", token);
  tokenChannel.postMessage(token);
}

export function getAuthorizationHeaders() {
  const token = sessionStorage.getItem("token");
  return token ? { authorization: `Bearer ${token}` } : {};
}

export const getPersonPath = (name) => `people/${encodeURIComponent(name)}`;

/** Nullish values of `query` are omitted, and an array repeats its key. */
export function makeUrl(path, query = {}) {
  const pairs = Object.entries(query).flatMap(([key, values]) =>
    [values ?? []].flat().map((value) => [key, value]),
  );
  return `/api/${path}${pairs.length ? `?${new URLSearchParams(pairs)}` : ""}`;
}

async function sendRequest(method, path, { json, query, signal } = {}) {
  const headers = getAuthorizationHeaders();
  if (json) headers["content-type"] = "application/json";
  const options = { method, headers, body: JSON.stringify(json), signal };
  const response = await fetch(makeUrl(path, query), options).catch(() => {
    throw new ApiError(0);
  });
  if (response.ok) return response;
  throw new ApiError(response.status, await response.json().catch(() => ({})));
}

export const requestJson = async (...request) => (await sendRequest(...request)).json();
export const requestBlob = async (...request) => (await sendRequest(...request)).blob();

/** For `Promise.catch`: resolve to `fallback` on status 404, and rethrow any other error. */
export const catchNotFound = (fallback) => (error) =>
  error.status === 404 ? fallback : Promise.reject(error);
