// A progress bar with a label.

import { createButton, createElement as h } from "../core/dom.js";
import { formatPercent } from "../core/format.js";

/** The bar is hidden until `show(label, fraction)`. A null `fraction` is indeterminate. */
export function createProgress(onCancel) {
  const text = h("span.truncate", { role: "status" });
  const bar = h("progress", { "aria-label": "Progress" });
  const cancelButton = onCancel && createButton("Cancel", onCancel);
  const element = h("div.progress", { hidden: true }, h("div", {}, text, bar), cancelButton);
  return {
    element,
    show(label, fraction = null) {
      element.hidden = false;
      text.textContent = fraction === null ? `${label}…` : `${label}… ${formatPercent(fraction)}`;
      if (fraction === null) bar.removeAttribute("value");
      else bar.value = fraction;
    },
    hide() {
      element.hidden = true;
    },
  };
}
