// Chooses the view from the route and the server's status, and dispatches global events.

import { storeToken } from "./core/api.js";
import {
  $,
  $$,
  createElement as h,
  isolateText,
  isShortcutEvent,
  setChildren,
  setMessage,
} from "./core/dom.js";
import { formatCount } from "./core/format.js";
import { addRouteListener, getRoute } from "./core/router.js";
import { addStoreListener, pollStore, refreshStore, store } from "./core/store.js";
import { closeDialogs, closeTopDialog, getTopDialog, refreshDialogs } from "./components/dialog.js";
import { addDropListener } from "./components/file-sources.js";
import { showErrorToast } from "./components/toast.js";
import { getIdentifyView } from "./identify/identify-view.js";
import { undoDecision } from "./library/decisions.js";
import { createLibraryView, LIBRARY_TABS } from "./library/library-view.js";
import { createPeopleView } from "./people/people-view.js";
import { createPersonView } from "./people/person-view.js";
import { createUnlockView, createWelcomeView } from "./start-views.js";

const VIEW_FACTORIES = {
  unlock: createUnlockView,
  welcome: createWelcomeView,
  identify: getIdentifyView,
  people: createPeopleView,
  person: createPersonView,
};

let active = { name: null, view: null, routeJson: null };
let editedField = null;

function getViewName() {
  if (store.error?.status === 401) return "unlock";
  if (!store.status) return null;
  const { aligned, person_count, library, indexing } = store.status;
  const hasLibrary = library.directories.length > 0 || indexing !== null;
  if (!person_count && !hasLibrary) return "welcome";
  const { name } = getRoute();
  if (["identify", "people", "person"].includes(name)) return name;
  if (Object.hasOwn(LIBRARY_TABS, name) && !aligned) return hasLibrary ? name : "directories";
  return hasLibrary ? "library" : "identify";
}

function renderHeader(viewName) {
  const section =
    viewName in LIBRARY_TABS ? "library" : viewName === "person" ? "people" : viewName;
  for (const link of $$("#sections a[href^='#']")) {
    link.ariaCurrent = link.hash === `#${section}` ? "page" : null;
    link.hidden =
      [null, "unlock", "welcome"].includes(viewName) ||
      (link.hash === "#library" && store.status.aligned);
  }
  setMessage($("#connection-error"), viewName === "unlock" ? "" : store.error?.message);
  if (!store.status) return;
  const { file, person_count, aligned } = store.status;
  const countText = h("span", {}, ` · ${formatCount(person_count, "person", "people")}`);
  setChildren($("#gallery-summary"), h("span.truncate", {}, isolateText(file)), countText);
  document.body.classList.toggle("aligned", aligned);
}

async function renderPage({ isNavigation = false } = {}) {
  const name = getViewName();
  const { parameters } = getRoute();
  const routeJson = JSON.stringify(parameters);
  renderHeader(name);
  if (!name) return;
  const isNewView = name !== active.name || (isNavigation && routeJson !== active.routeJson);
  if (isNewView) {
    const view = VIEW_FACTORIES[name]?.(parameters) ?? createLibraryView(name, parameters);
    active = { name, view, routeJson };
    setChildren($("#view"), view.element);
    scrollTo(0, 0);
  }
  if (store.error) return;
  await Promise.all([active.view.refresh?.(), refreshDialogs()]).catch(showErrorToast);
}

/** Store the token of a link that the server printed, and take it out of the address bar. */
function consumeUrlToken() {
  const token = new URLSearchParams(location.hash.slice(1)).get("token");
  if (!token) return false;
  storeToken(token);
  history.replaceState(null, "", "/");
  return true;
}

addRouteListener((isOverlayExit) => {
  if (consumeUrlToken()) return refreshStore();
  if (isOverlayExit) return closeTopDialog();
  closeDialogs();
  renderPage({ isNavigation: true });
});
addStoreListener(renderPage);
addDropListener((files) => {
  const dialog = getTopDialog();
  if (dialog) dialog.dispatchEvent(new CustomEvent("files", { detail: files }));
  else active.view?.receiveFiles?.(files);
});
addEventListener("input", ({ target }) => (editedField = target));
addEventListener("keydown", (event) => {
  const isUndoKey = (event.ctrlKey || event.metaKey) && event.key === "z";
  // After a name is saved, the focus is in the next field, which has no edit of its own to undo.
  const isOutsideText = isShortcutEvent(event) || (!event.repeat && event.target !== editedField);
  if (isUndoKey && isOutsideText && (active.name in LIBRARY_TABS || active.name === "person")) {
    event.preventDefault();
    undoDecision();
  }
});
consumeUrlToken();
pollStore();
