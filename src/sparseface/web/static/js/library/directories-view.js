// The indexed directories, and the report of the last indexing run.

import { requestJson } from "../core/api.js";
import { createElement as h, isolateText, setChildren } from "../core/dom.js";
import { formatCount, formatNumber } from "../core/format.js";
import { navigate } from "../core/router.js";
import { isIndexing, refreshStore, store } from "../core/store.js";
import { createActionButton, createForm } from "../components/form.js";
import { reconcileList } from "../components/keyed-list.js";
import { confirmAction } from "../components/prompt.js";
import { formatRemark } from "../people/enrollment.js";

async function startIndexing(directories) {
  await requestJson("POST", "library/index", { json: { directories } });
  await refreshStore();
}

export function createDirectoryForm() {
  const input = h("input", { required: true, placeholder: "~/Pictures", spellcheck: "false" });
  const submitDirectory = async () => {
    const isFirstDirectory = !store.status.library.directories.length;
    await startIndexing([input.value.trim()]);
    input.value = "";
    if (isFirstDirectory) navigate("library");
  };
  const label = h("label", {}, "Directory on the server's machine", input);
  return createForm("inline", submitDirectory, label, h("button.primary", {}, "Add and index"));
}

export function createDirectoriesView() {
  const list = h("ul.directory-list");
  const report = h("div.stack.tight");
  const rescanButton = createActionButton("Scan for changes", () => startIndexing([]));
  const heading = h(
    "div",
    {},
    h("h2", {}, "Directories"),
    h("p.muted.small", {}, "Photos and videos in them are read, and never changed."),
  );
  const toolbar = h("div.toolbar", {}, heading, rescanButton);
  let reportJson;

  function refresh() {
    const { library, indexing } = store.status;
    reconcileList(list, library.directories, { getKey: String, renderItem: renderDirectory });
    rescanButton.disabled = isIndexing();
    rescanButton.hidden = !library.directories.length;
    const previousJson = reportJson;
    reportJson = JSON.stringify(indexing?.report);
    if (reportJson !== previousJson)
      setChildren(report, indexing?.report && renderReport(indexing.report));
  }

  return {
    element: h("section.card.stack", {}, toolbar, list, createDirectoryForm(), report),
    refresh,
  };
}

function renderDirectory(path) {
  const removeDirectory = () =>
    confirmAction({
      title: "Remove this directory from the library?",
      describe: () => [
        `The index of ${path} is deleted. Its files are not changed.`,
        "The names that you gave return if you add it again.",
      ],
      label: "Remove",
      isDestructive: true,
      async onConfirm() {
        await requestJson("DELETE", "library/directories", { query: { path } });
        await refreshStore();
      },
    });
  const removeButton = createActionButton("Remove", removeDirectory, "quiet.danger");
  return h("li", {}, h("span", {}, isolateText(path)), removeButton);
}

function renderReport(report) {
  const renderRemarks = (title, count, remarks) =>
    count > 0 &&
    h(
      "details",
      {},
      h("summary", {}, title),
      remarks.map((remark) => h("p.muted.small", {}, formatRemark(remark))),
      count > remarks.length && h("p.muted.small", {}, `and ${count - remarks.length} more`),
    );
  const { scanned_count, file_count, skipped_count, warning_count } = report;
  return [
    h(
      "p",
      {},
      `Last scan: ${formatNumber(scanned_count)} of ${formatCount(file_count, "file")} read.`,
    ),
    report.offline_directories.map((path) =>
      h("p.muted", {}, isolateText(path), " is unavailable. Its faces are kept."),
    ),
    renderRemarks(`${formatCount(skipped_count, "file")} skipped`, skipped_count, report.skipped),
    renderRemarks(formatCount(warning_count, "warning"), warning_count, report.warnings),
  ];
}
