"""Derived state is recomputed when missing or stale."""

import shutil
from functools import partial

import numpy as np
import pytest
from threadpoolctl import threadpool_limits

from sparseface import Gallery
from sparseface.gallery.storage import configuration, fitted_state
from sparseface.gallery.storage.connection import open_connection
from sparseface.gallery.storage.store import GalleryStore
from sparseface.recognition.gradient_backend import GradientBackend
from tests.support.orl_faces import IMPOSTOR_SUBJECTS, get_image_paths


def execute_sql(path, script):
    with open_connection(str(path)) as connection:
        connection.executescript(script)


def test_identify_after_enroll_or_rename_does_not_refit(gallery, monkeypatch):
    monkeypatch.setattr(GradientBackend, "fit_recognizer", lambda *_, **__: pytest.fail("fitted"))
    gallery.rename("Ada", "Zoe")
    assert Gallery(gallery.path).identify(get_image_paths("Ada", 5, 6)).name == "Zoe"


def test_changes_by_another_process_apply_immediately(gallery, aligned_gallery_path):
    other_gallery, probe_set = Gallery(gallery.path), get_image_paths("Eve", 5, 6, 7)
    assert gallery.identify(probe_set).name is None
    other_gallery.enroll("Eve", get_image_paths("Eve", 1, 2, 3, 4))
    assert gallery.identify(probe_set).name == "Eve"
    other_gallery.remove("Ada")
    assert "Ada" not in [
        candidate.name for candidate in gallery.identify(get_image_paths("Ada", 5)).candidates
    ]
    shutil.copy(aligned_gallery_path, gallery.path)
    assert gallery.identify(get_image_paths("Ada", 5, 6)).name == "Ada"


@pytest.mark.parametrize(
    "script",
    [
        "DELETE FROM fit",
        "UPDATE fit SET version = 'older'; UPDATE fit_chunks SET bytes = zeroblob(length(bytes))",
        "DELETE FROM fit; UPDATE descriptors SET version = 'older', vector = zeroblob(8)",
    ],
)
def test_stale_derived_state_is_recomputed(gallery, script):
    expected = gallery.identify(get_image_paths("Cy", 5))
    execute_sql(gallery.path, script)
    assert Gallery(gallery.path).identify(get_image_paths("Cy", 5)) == expected


def test_answer_is_independent_of_thread_count(gallery):
    answers = []
    for thread_count in 1, 2:
        execute_sql(gallery.path, "DELETE FROM fit")
        with threadpool_limits(thread_count):
            answers.append(Gallery(gallery.path).identify(get_image_paths("Cy", 5, 6, 7)))
    assert answers[0] == answers[1]


def test_extended_fit_matches_fresh_fit(gallery, monkeypatch):
    # A fit is extended only if the new face does not enter the training sample.
    backend_type = partial(GradientBackend, max_sample_count=8)
    monkeypatch.setattr(configuration, "GradientBackend", backend_type)
    execute_sql(gallery.path, "DELETE FROM fit")
    gallery.identify(get_image_paths("Ada", 5))
    is_extended, fit_recognizer = {}, GradientBackend.fit_recognizer

    def record_fit(backend, descriptors, identities, previous=None):
        recognizer = fit_recognizer(backend, descriptors, identities, previous)
        if previous:
            is_extended[name] = recognizer.scorer.encoder is previous.scorer.encoder
        return recognizer

    monkeypatch.setattr(GradientBackend, "fit_recognizer", record_fit)
    for name in IMPOSTOR_SUBJECTS:
        gallery.enroll(name, get_image_paths(name, 1))
        if is_extended[name]:
            break
    assert is_extended[name]
    extended = Gallery(gallery.path).identify(get_image_paths(name, 5))
    execute_sql(gallery.path, "DELETE FROM fit")
    fresh = Gallery(gallery.path).identify(get_image_paths(name, 5))
    assert fresh.threshold == extended.threshold
    # BLAS rounds a block of one face differently from a block of many.
    assert {candidate.name: candidate.score for candidate in extended.candidates} == pytest.approx(
        {candidate.name: candidate.score for candidate in fresh.candidates}, abs=1e-4
    )


def test_stored_arrays_round_trip_after_growing_and_shrinking(tmp_path, monkeypatch):
    monkeypatch.setattr(fitted_state, "CHUNK_BYTES", 64)
    store = GalleryStore(Gallery(tmp_path / "g").path)
    for row_count in (5, 9, 2, 0):
        arrays = {
            "columns": np.arange(row_count * 7.0).reshape(7, row_count).T,
            "number": np.array(row_count),
            "flags": np.arange(row_count) > 3,
        }
        with store.begin_write() as repository:
            fitted_state.write_fitted_state(repository.connection, "1", arrays, row_count)
            stored, face_count = fitted_state.read_fitted_state(repository.connection, "1")
        assert face_count == row_count
        for name, array in arrays.items():
            np.testing.assert_array_equal(stored[name], array, strict=True)


def test_stale_descriptors_are_recomputed_only_once(gallery, monkeypatch):
    execute_sql(
        gallery.path,
        "DELETE FROM fit; UPDATE descriptors SET version = 'older', vector = zeroblob(8)",
    )
    Gallery(gallery.path).identify(get_image_paths("Cy", 5))
    monkeypatch.setattr(
        "sparseface.gallery.storage.crops.decode_png", lambda _: pytest.fail("again")
    )
    gallery.remove("Ben")
    assert gallery.identify(get_image_paths("Cy", 5, 6)).name == "Cy"
