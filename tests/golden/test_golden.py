"""Outputs equal the recorded ones.

A gallery's outputs depend on its stored descriptors and fit. If they change on purpose, increase
the feature backend's version, so that stored galleries are rebuilt, and record them again with
`SPARSEFACE_RECORD_GOLDEN=1 pytest tests/golden`.
"""

import json
import os
from pathlib import Path

import pytest

from tests.golden.scenarios import run_estimator_scenario, run_gallery_scenario, run_solver_scenario

# Covers the solvers' relative duality gap of 1e-3, and rounding on other processors.
TOLERANCE = 5e-3


def flatten_outputs(value, path=""):
    if not isinstance(value, dict | list):
        return {path: value}
    items = value.items() if isinstance(value, dict) else enumerate(value)
    return {
        leaf_path: leaf
        for key, item in items
        for leaf_path, leaf in flatten_outputs(item, f"{path}/{key}").items()
    }


def assert_matches_golden(name, outputs):
    path = Path(__file__).with_name(f"{name}.json")
    if os.environ.get("SPARSEFACE_RECORD_GOLDEN"):
        lines = (f"{json.dumps(key)}: {json.dumps(value)}" for key, value in outputs.items())
        path.write_text("{\n" + ",\n".join(lines) + "\n}\n")
    expected = {
        key: pytest.approx(value, TOLERANCE, TOLERANCE) if isinstance(value, float) else value
        for key, value in flatten_outputs(json.loads(path.read_text())).items()
    }
    assert flatten_outputs(outputs) == expected


def test_solver_objectives_match_golden():
    assert_matches_golden("solvers", run_solver_scenario())


def test_estimator_predictions_match_golden():
    assert_matches_golden("estimators", run_estimator_scenario())


def test_aligned_gallery_matches_golden(tmp_path):
    assert_matches_golden("aligned", run_gallery_scenario(tmp_path, aligned=True))


def test_photo_gallery_matches_golden_under_dlib(tmp_path, dlib_models_directory):
    outputs = run_gallery_scenario(tmp_path, models=dlib_models_directory)
    assert_matches_golden("photos_dlib", outputs)


@pytest.mark.usefixtures("shared_directory")  # Elsewhere `models_directory` is another network.
def test_photo_gallery_matches_golden_under_mobilefacenet(tmp_path, models_directory):
    outputs = run_gallery_scenario(tmp_path, models=models_directory)
    assert_matches_golden("photos_mobilefacenet", outputs)
