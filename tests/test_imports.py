import importlib
import pkgutil
import subprocess
import sys

import pytest

import sparseface

MEDIA_NAMES = {"Gallery", "detect_faces", "verify"}
RELEASED_NAMES = {
    "sparseface": "MSRC TSRC SRC JSRC JDSRC CRC LLC NearestSubspace MSRCCV TSRCCV FaceClassifier "
    "FaceFeatures Gallery predict_sets set_scorer",
    "sparseface.solvers": "mixed_norm trace_lasso lasso multitask_lasso code_mixed_norm "
    "code_trace_lasso code_lasso code_multitask_lasso Dictionary Solution",
    "sparseface.gallery": "Upload Answer Enrolment Person EnrolledFace",
    "sparseface.gallery.demo": "run_demo",
    "sparseface.errors": "SparsefaceError InputError TooLargeError NotFoundError ConflictError "
    "StoreError ModelError NotConvergedWarning",
    "sparseface.drawing": "save_explanation draw_explanation",
    "sparseface.experiments": "Dataset Protocol Run compare write_report load_dataset reproduce",
    "sparseface.web": "create_app",
}


def list_loaded_modules(statement):
    script = f"import sys; {statement}; print(*sys.modules)"
    return set(subprocess.check_output([sys.executable, "-c", script], text=True).split())


def test_package_import_loads_no_numerical_library():
    assert not list_loaded_modules("import sparseface") & {"numpy", "numba", "sklearn"}


def test_estimators_load_no_media_or_web_library():
    names = ", ".join(name for name in sparseface.__all__ if name not in MEDIA_NAMES)
    loaded = list_loaded_modules(
        f"from sparseface import {names}; MSRC().fit([[0], [1]], [0, 1]), {names}"
    )
    assert "sklearn" in loaded
    assert not loaded & {"cv2", "av", "fastapi", "huggingface_hub", "matplotlib"}


@pytest.mark.parametrize("module_name", RELEASED_NAMES)
def test_released_names_resolve(module_name):
    module = importlib.import_module(module_name)
    assert all(callable(getattr(module, name)) for name in RELEASED_NAMES[module_name].split())


def test_every_lazy_import_resolves():
    modules = [info.name for info in pkgutil.walk_packages(sparseface.__path__, "sparseface.")]
    assert "sparseface.gallery.storage.database" in modules
    for module in map(importlib.import_module, modules):
        for name in dir(module):
            getattr(module, name)  # A lazy import fails only at its first use.
