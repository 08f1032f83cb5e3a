import numpy as np

from sparseface.features.occlusion.inpainting import Inpainter
from tests.support.synthetic_faces import add_noise_block, make_faces, make_labeled_faces


def test_inpainting_ignores_masked_pixels():
    inpainter = Inpainter.fit(make_labeled_faces(range(4), range(10))[0].astype(np.float32))
    face = make_faces(2, [50]).astype(np.float32)
    mask = np.zeros_like(face)
    mask[:, 4:20, 10:26] = 1
    first, second = (
        inpainter.inpaint_faces(add_noise_block(face, 4, 10, 16, seed), mask) for seed in (0, 1)
    )
    np.testing.assert_allclose(first, second, atol=1e-4)
    assert np.corrcoef(first[mask > 0], face[mask > 0])[0, 1] > 0.9
