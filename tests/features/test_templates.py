import numpy as np

from sparseface.features.gradients import FEATURE_COUNT
from sparseface.features.pair_bias import ANOMALY_COUNT
from sparseface.features.templates import GradientTemplates


def test_shortlisted_pose_search_matches_exhaustive_search():
    rng = np.random.default_rng(0)
    anomalies = rng.uniform(0, 0.05, (300, ANOMALY_COUNT)).astype(np.float32)
    features = rng.uniform(0, 0.3, (300, FEATURE_COUNT)).astype(np.float16)
    means = rng.normal(1, size=(300, 60)).astype(np.float32)
    templates = GradientTemplates(means, features, anomalies)
    poses = templates.means[[7, 299]] + rng.normal(0, 0.5, (4, 2, 60)).astype(np.float32)
    poses[2, 1] = templates.means[299] + 0.1
    views = features[[7, 299]].astype(np.float32)
    views[0, : FEATURE_COUNT // 2] += 0.1  # A partial match, which only the search measures.
    shortlisted = templates.compare_poses(poses, views)
    exhaustive = templates.compare_poses(poses, views, max_search_count=300)
    assert shortlisted.similarities.argmax(axis=1)[1] == 299
    assert shortlisted.biases[0, 7] > shortlisted.biases[1, 299] + 1
    mated_pairs = [0, 1], [7, 299]
    np.testing.assert_allclose(
        shortlisted.similarities[mated_pairs], exhaustive.similarities[mated_pairs], rtol=1e-3
    )
    np.testing.assert_array_equal(shortlisted.views, exhaustive.views)
    np.testing.assert_array_equal(exhaustive.views[1], poses[2, 1])
