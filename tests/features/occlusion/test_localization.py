import numpy as np
import pytest

from sparseface.features.occlusion.localization import (
    compute_edge_strengths,
    find_max_residual_region,
    refine_region_boundary,
)


@pytest.mark.parametrize(("rows", "columns"), [((6, 25), (11, 29)), ((20, 32), (0, 32))])
def test_edges_localize_the_box_exactly(rows, columns):
    expected = np.zeros((1, 32, 32), np.float32)
    expected[0, slice(*rows), slice(*columns)] = 1
    centers = ((np.arange(12) + 0.5) * 32 / 12).astype(int)
    residuals = expected[:, centers][:, :, centers]
    cell_masks, _ = find_max_residual_region(residuals)
    np.testing.assert_array_equal(cell_masks, residuals)
    pixel_masks, _ = refine_region_boundary(
        residuals, cell_masks, compute_edge_strengths(100 + 80 * expected)
    )
    np.testing.assert_array_equal(pixel_masks, expected)
