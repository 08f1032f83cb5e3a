// The current route. Its parameters live in `history.state`, so no name enters the browser's history.

const listeners = [];

export const addRouteListener = (listener) => listeners.push(listener);
export const getRoute = () => ({
  name: location.hash.slice(1),
  parameters: history.state?.parameters ?? {},
});

/** Store the current view's parameters, so that Back and reload restore them. */
export const saveParameters = (parameters) =>
  history.replaceState({ ...history.state, parameters }, "");

export function navigate(name, parameters = {}, { replace = false } = {}) {
  const method = replace || history.state?.isOverlay ? "replaceState" : "pushState";
  history[method]({ parameters }, "", `#${name}`);
  notifyListeners();
}

// The route under the current history entry if that entry is a dialog's, otherwise null.
let overlaidRoute = null;
const serializeRoute = () => JSON.stringify(getRoute());

/** Add a history entry for an open dialog, so that Back closes it and stays on the view. */
export function pushOverlayEntry() {
  if (!history.state?.isOverlay) history.pushState({ ...history.state, isOverlay: true }, "");
  overlaidRoute = serializeRoute();
}

function notifyListeners(isOverlayExit = false) {
  overlaidRoute = history.state?.isOverlay ? serializeRoute() : null;
  for (const listener of listeners) listener(isOverlayExit);
}

addEventListener("popstate", () => {
  const isOverlayExit = overlaidRoute === serializeRoute();
  // If the dialog was closed earlier, this Back has only left its entry: go back once more.
  if (isOverlayExit && !document.querySelector("dialog[open]")) history.back();
  notifyListeners(isOverlayExit);
});

document.addEventListener("click", (event) => {
  const link = event.target.closest("a[href^='#']");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  navigate(link.hash.slice(1));
});
