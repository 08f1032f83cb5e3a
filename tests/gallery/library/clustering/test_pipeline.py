from dataclasses import replace

import numpy as np
import pytest

from sparseface.coding.dictionary import normalize_rows
from sparseface.gallery.library.clustering import neighbors
from sparseface.gallery.library.clustering.faces import FaceTable, list_frame_keys
from sparseface.gallery.library.clustering.naming import KnownPeople
from sparseface.gallery.library.clustering.pipeline import cluster_faces

SIZE = 128


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def perturb(rng, centers, cosine):
    """Draw a unit vector at about `cosine` from each center."""
    noise = normalize_rows(rng.standard_normal(np.shape(centers)))
    return normalize_rows(cosine * centers + (1 - cosine**2) ** 0.5 * noise).astype(np.float32)


def draw_faces(rng, person_count, face_count):
    centers = perturb(rng, np.zeros((person_count, SIZE)), 0)
    return centers, perturb(rng, centers.repeat(face_count, axis=0), 0.85)


def make_table(vectors, qualities=0.7, labels=(), **fields):
    count = len(vectors)
    labeled_people = np.zeros(count, np.intp)
    labeled_people[list(labels)] = np.arange(1, len(labels) + 1)
    qualities, frames = np.broadcast_to(qualities, count), [(index,) for index in range(count)]
    no_groups = np.zeros(count, np.intp)
    table = FaceTable(
        vectors, SIZE**-0.5, qualities, np.ones(count), frames, labeled_people, no_groups
    )
    return replace(table, **fields)


def name_faces(table, templates):
    """Return each face's person and suggestion, with the nearest template as the recognizer."""

    def identify_probes(probe_sets):
        scores = [templates @ table.vectors[rows].mean(axis=0) for rows in probe_sets]
        return [row.argmax() + 1 if row.max() > 0.45 else 0 for row in scores]

    known = KnownPeople(np.arange(1, len(templates) + 1), templates, identify_probes)
    result = cluster_faces(table, known)
    return result.people[result.partition.labels], result.suggestions[result.partition.labels]


@pytest.mark.parametrize("max_exact_count", [3000, 100])
def test_each_person_is_one_cluster(rng, monkeypatch, max_exact_count):
    parameters = replace(neighbors.CLUSTERING, max_exact_count=max_exact_count, cell_size=50)
    monkeypatch.setattr(neighbors, "CLUSTERING", parameters)
    partition = cluster_faces(make_table(draw_faces(rng, 60, 8)[1])).partition
    assert sorted(map(list, partition.members)) == np.arange(480).reshape(60, 8).tolist()


def test_cluster_names_a_poor_face_that_the_label_alone_does_not(rng):
    centers, vectors = draw_faces(rng, 1, 10)
    noise = np.linalg.svd(np.vstack([centers, vectors]))[2][-2:].astype(np.float32)
    cosines = np.array([[0.42], [0.3]], np.float32)
    poor_faces = cosines * centers + np.sqrt(1 - cosines**2) * noise
    table = make_table(np.vstack([vectors, poor_faces]), [0.7] * 10 + [0.5] * 2, labels=[0])
    people, suggestions = name_faces(table, vectors[:1])
    assert (people[-2:].tolist(), suggestions[-1]) == ([1, 0], 1)
    assert name_faces(make_table(poor_faces[:1], 0.5), vectors[:1])[0] == [0]


def test_poor_faces_of_different_people_do_not_cluster(rng):
    vectors = perturb(rng, draw_faces(rng, 1, 1)[0].repeat(30, axis=0), 0.68)
    assert cluster_faces(make_table(vectors, 0.3)).partition.cluster_count > 25
    assert cluster_faces(make_table(vectors, 0.7)).partition.cluster_count < 5


@pytest.fixture
def siblings(rng):
    """Ten faces each of two people who are as similar as many faces of one person."""
    centers = perturb(rng, draw_faces(rng, 1, 1)[0].repeat(2, axis=0), 0.8)
    return perturb(rng, centers.repeat(10, axis=0), 0.88)


@pytest.mark.parametrize("labels", [[0, 10], []])
def test_siblings_who_are_labeled_or_enrolled_stay_apart(siblings, labels):
    assert cluster_faces(make_table(siblings)).partition.cluster_count == 1
    people, _ = name_faces(make_table(siblings, labels=labels), siblings[[0, 10]])
    assert people.tolist() == [1] * 10 + [2] * 10


def test_siblings_who_share_photos_stay_apart(siblings):
    table = make_table(siblings, frames=[(index % 10,) for index in range(20)])
    assert sorted(map(len, cluster_faces(table).partition.members)) == [10, 10]


def test_rejection_removes_the_name_from_similar_faces(siblings):
    people, _ = name_faces(make_table(siblings, rejected_people={10: {1}}), siblings[:1])
    assert people.tolist() == [1] * 10 + [0] * 10


def test_one_mirror_does_not_split_a_person(rng):
    _, vectors = draw_faces(rng, 1, 60)
    table = make_table(vectors, frames=[(max(index, 1),) for index in range(60)], labels=[5])
    assert np.count_nonzero(name_faces(table, vectors[5:6])[0]) == 59


def test_tracks_share_a_frame_key_only_if_they_overlap():
    first, second, third = map(set, list_frame_keys([1] * 3, [(0, 2), (1, 4), (3, 5)]))
    assert (bool(first & second), bool(second & third), bool(first & third)) == (True, True, False)
