// A list that loads one page at a time, as its end nears the viewport.

import { requestJson } from "../core/api.js";
import { createButton, createElement as h, createErrorMessage, setMessage } from "../core/dom.js";
import { reconcileList } from "./keyed-list.js";

const MAX_PAGE_SIZE = 500;
const EMPTY_PAGE = { items: [], next_cursor: null };

/** A `fetchPage` callback for a library route. `getQuery` returns its filters. */
export const makePageFetcher = (path, getQuery) => (page) =>
  requestJson("GET", path, { query: { ...getQuery?.(), ...page } });

/** A page from a route whose cursor is a field of the last item. */
export const makePage = (items, limit, cursorField) => ({
  items,
  next_cursor: items.length === limit ? items.at(-1)[cursorField] : null,
});

/**
 * `fetchPage({ limit, after })` resolves to `{ items, next_cursor }`. `groupItems` may combine the
 * loaded items before they are rendered. The other options are those of `reconcileList`.
 */
export function createPagedList({
  className,
  pageSize = 60,
  fetchPage,
  groupItems = (items) => items,
  emptyContent,
  onUpdate,
  ...listOptions
}) {
  const list = h(`ul.${className}`);
  const emptyState = h("div.empty-state", { hidden: true }, emptyContent);
  const errorMessage = createErrorMessage();
  const moreButton = createButton("Show more", loadNextPage, "load-more");
  moreButton.hidden = true;
  const observer = new IntersectionObserver(
    (entries) => entries.at(-1).isIntersecting && loadNextPage(),
    { rootMargin: "400px" },
  );
  let loaded = EMPTY_PAGE;
  let queue = Promise.resolve();

  // Loads run one after another, so an older response never replaces a newer one.
  function enqueueLoad(load) {
    const applyResult = (result) => {
      loaded = result;
      reconcileList(list, groupItems(loaded.items), listOptions);
      emptyState.hidden = !emptyContent || loaded.items.length > 0;
      moreButton.hidden = loaded.next_cursor === null;
      setMessage(errorMessage);
      onUpdate?.(loaded.items);
      observer.unobserve(moreButton);
      observer.observe(moreButton);
    };
    const showError = (error) => {
      if (error.status === 404) applyResult(EMPTY_PAGE); // The listed person or cluster is gone.
      if (error.status !== 0) setMessage(errorMessage, error.message);
    };
    return (queue = queue.then(load).then(applyResult).catch(showError));
  }

  async function fetchItems(items, after, minCount) {
    do {
      const limit = Math.min(minCount - items.length, MAX_PAGE_SIZE);
      const page = await fetchPage({ limit, after });
      [items, after] = [[...items, ...page.items], page.next_cursor];
    } while (after !== null && items.length < minCount);
    return { items, next_cursor: after };
  }

  function loadNextPage() {
    return enqueueLoad(() => {
      const { items, next_cursor } = loaded;
      return next_cursor === null
        ? loaded
        : fetchItems(items, next_cursor, items.length + pageSize);
    });
  }

  return {
    element: h("div.stack", {}, errorMessage, list, emptyState, moreButton),
    list,
    loadNextPage,
    getItems: () => loaded.items,
    /** Fetch the loaded pages again. */
    refresh: () => enqueueLoad(() => fetchItems([], null, Math.max(pageSize, loaded.items.length))),
    /** Fetch only the first page, after a filter has changed. */
    reset: () => enqueueLoad(() => fetchItems([], null, pageSize)),
  };
}
