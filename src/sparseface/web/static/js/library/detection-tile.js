// The tile of one library face.

import { getFileName } from "../core/format.js";
import { createDetectionImage } from "../core/images.js";
import { renderFaceTile } from "../components/face-selection.js";
import { openViewer } from "./viewer.js";

export const renderDetectionTile = ({ id, file, file_id, label_source }) =>
  renderFaceTile({
    image: createDetectionImage(id),
    label: `Face in ${getFileName(file)}`,
    badge: label_source === "automatic" && "auto",
    openLabel: `Open ${getFileName(file)}`,
    onOpen: () => openViewer(file_id, { faceId: id }),
  });
