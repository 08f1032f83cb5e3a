// The four panels of an explanation. The server chooses their content and wording.

import { createElement as h, isolateText } from "../core/dom.js";
import { formatPercent } from "../core/format.js";
import { createJpegImage } from "../core/images.js";

// A smaller coefficient would be displayed as 0.00.
const MIN_VISIBLE_WEIGHT = 0.005;
const MIN_FULL_COLOR_WEIGHT = 0.5;
const MIN_DARK_CELL_FRACTION = 0.7;

/** Only a named answer is drawn in color: the panels of any other are no evidence of a match. */
export function renderPanels({ status, threshold, explanation }) {
  const { views, carriers, residuals, code } = explanation.panels;
  return h(
    `div.panels.${status === "named" ? "match" : "no-match"}`,
    {},
    renderPanel(views, h("ul.cards", {}, views.items.map(renderViewCard))),
    renderPanel(residuals, renderResiduals(residuals.items, threshold)),
    renderPanel(carriers, h("ul.cards.atoms", {}, carriers.items.map(renderAtomCard))),
    renderPanel(code, renderCode(code.items, views.items)),
  );
}

const renderPanel = ({ title, caption }, content) =>
  h(
    "section.card",
    { "aria-label": title },
    h("h3", {}, title),
    h("p.muted", {}, caption),
    content,
  );

const renderViewCard = ({ picture, label, used, agreement, covered, remark }) =>
  h(
    used ? "li.used" : "li.unused",
    {},
    createJpegImage(picture, "face", covered ? `${formatPercent(covered)} occluded` : ""),
    h("div.meter", {
      "--fraction": agreement,
      role: "img",
      "aria-label": `Agreement ${formatPercent(agreement)}`,
    }),
    h("strong.truncate", { title: label }, isolateText(label)),
    h("span.remark", {}, remark),
  );

const renderAtomCard = ({ picture, name, weight, face }) =>
  h(
    "li",
    {},
    createJpegImage(picture),
    h("div.meter", { "--fraction": Math.min(weight, 1) }),
    h("strong.truncate", { title: name }, isolateText(name)),
    h("span.remark", {}, `${weight.toFixed(2)} · #${face}`),
  );

function renderResiduals(bars, threshold) {
  const maxResidual = Math.max(threshold, ...bars.map((bar) => bar.residual));
  const renderBar = ({ name, residual, passes }) =>
    h(
      passes ? "li.accepted" : "li",
      {},
      h("span.truncate", { title: name }, isolateText(name)),
      h("span.track", { "--fraction": residual / maxResidual }),
      h("span.value", {}, residual.toFixed(3)),
    );
  return h(
    "ul.bars",
    { "--threshold": threshold / maxResidual },
    h("li.legend", { "aria-hidden": true }, h("span", {}, h("span", {}, "threshold"))),
    bars.map(renderBar),
  );
}

function renderCode(rows, views) {
  const weights = rows.flatMap((row) => row.weights.map(Math.abs));
  const maxWeight = Math.max(MIN_FULL_COLOR_WEIGHT, ...weights);
  const renderCell = (weight) => {
    const fraction = Math.abs(weight) / maxWeight;
    return h(
      `td.cell.${weight < 0 ? "negative" : ""}.${fraction > MIN_DARK_CELL_FRACTION ? "dark" : ""}`,
      { "--fraction": fraction },
      Math.abs(weight) >= MIN_VISIBLE_WEIGHT && weight.toFixed(2),
    );
  };
  const renderRow = ({ name, face, weights }, index) =>
    h(
      name === rows[index - 1]?.name ? "tr.same-person" : "tr",
      {},
      h("th", { scope: "row", title: name }, h("span.truncate", {}, isolateText(name))),
      h("td.face-id", {}, face && `#${face}`),
      weights.map(renderCell),
    );
  const columnHeaders = views.map(({ picture, number }) =>
    h("th", { scope: "col" }, createJpegImage(picture, "face", `View ${number}`)),
  );
  return h(
    "div.scroller",
    { tabindex: 0, role: "group", "aria-label": "Coefficients" },
    h(
      "table.matrix",
      {},
      h("thead", {}, h("tr", {}, h("td", { colspan: 2 }), columnHeaders)),
      h("tbody", {}, rows.map(renderRow)),
    ),
  );
}
