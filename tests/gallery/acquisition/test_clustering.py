from types import SimpleNamespace

import numpy as np

from sparseface.gallery.acquisition.clustering import OnlineFaceClusterer
from sparseface.gallery.acquisition.observations import FaceObservation

# The false match rate of a pair is 10 to the power of minus their inner product.
BACKEND = SimpleNamespace(
    compute_vectors=np.asarray,
    estimate_false_match_rate=lambda first, second: 10.0 ** -(first @ second.T),
)


def make_face(vector, interval=None):
    return FaceObservation("file", 0, (), np.array([vector], np.float32), interval=interval)


def test_assignment_maximizes_total_similarity():
    clusterer = OnlineFaceClusterer(BACKEND, fmr=0.001)
    assert clusterer.assign_clusters([make_face([1, 0]), make_face([0, 1])]) == [0, 1]
    # The best single pair, the first face with cluster 0, would leave the second face unmatched.
    assert clusterer.assign_clusters([make_face([8, 7]), make_face([7, 0])]) == [1, 0]


def test_only_concurrent_tracks_are_kept_apart():
    tracks = [make_face([3, 0], interval) for interval in [(0, 2), (1, 3), (2.5, 4)]]
    assert OnlineFaceClusterer(BACKEND, fmr=0.001).assign_clusters(tracks) == [0, 1, 0]
