// The server's latest status. Other programs may change the gallery at any time, so it is polled.

import { requestJson } from "./api.js";
import { sleep } from "./dom.js";

const TICK_MILLISECONDS = 500;
const TICKS_PER_IDLE_POLL = 5;

export const store = { status: null, error: null };
const listeners = [];
let latestRefresh = null;
let latestNotification = null;

export const addStoreListener = (listener) => listeners.push(listener);
export const isIndexing = () => store.status?.indexing?.state === "running";

/** Fetch the status, and resolve once every listener has handled it. */
export function refreshStore() {
  const fetchedState = requestJson("GET", "status").then(
    (status) => ({ status, error: null }),
    ({ message, status }) => ({ status: store.status, error: { message, status } }),
  );
  const refresh = fetchedState.then((state) => {
    if (refresh !== latestRefresh) return latestRefresh;
    if (JSON.stringify(state) !== JSON.stringify(store)) {
      Object.assign(store, state);
      latestNotification = Promise.all(listeners.map((listener) => listener()));
    }
    return latestNotification;
  });
  return (latestRefresh = refresh);
}

export async function pollStore() {
  addEventListener("focus", refreshStore);
  await refreshStore();
  for (let tick = 1; ; tick++) {
    await sleep(TICK_MILLISECONDS);
    const isDue = isIndexing() || tick % TICKS_PER_IDLE_POLL === 0;
    if (isDue && !document.hidden) await refreshStore();
  }
}
