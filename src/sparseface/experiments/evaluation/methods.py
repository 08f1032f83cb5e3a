"""The named classifiers of `evaluate`, and the parser of their specifications."""

import ast
import re
from collections.abc import Callable, Iterable
from typing import Any

from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.svm import LinearSVC

import sparseface
from sparseface.errors import InputError


def make_nearest_neighbor() -> Any:
    return KNeighborsClassifier(1)


def make_fisherfaces() -> Any:
    return make_pipeline(LinearDiscriminantAnalysis(), make_nearest_neighbor())


def make_linear_svm() -> Any:
    # The dual solver uses a process-wide random generator, so it is not thread-safe.
    return LinearSVC(dual=False)


METHOD_FACTORIES: dict[str, Callable[[], Any]] = {
    "face": lambda: sparseface.FaceClassifier(),
    "msrc": lambda: sparseface.MSRC(),
    "tsrc": lambda: sparseface.TSRC(discriminant=False),
    "src": lambda: sparseface.SRC(),
    "jsrc": lambda: sparseface.JSRC(),
    "jdsrc": lambda: sparseface.JDSRC(),
    "crc": lambda: sparseface.CRC(discriminant=False),
    "llc": lambda: sparseface.LLC(),
    "subspace": lambda: sparseface.NearestSubspace(),
    "nn": make_nearest_neighbor,
    "svm": make_linear_svm,
    "lda": make_fisherfaces,
    "msrccv": lambda: sparseface.MSRCCV(),
    "tsrccv": lambda: sparseface.TSRCCV(),
}
DEFAULT_METHOD_NAMES = ("msrc", "tsrc", "src", "jsrc", "crc", "nn", "svm")


def get_default_method_names(*, has_images: bool) -> list[str]:
    return ["face", *DEFAULT_METHOD_NAMES] if has_images else list(DEFAULT_METHOD_NAMES)


def parse_methods(arguments: Iterable[str]) -> dict[str, Any]:
    """Return estimators keyed by specification, from text such as `msrc:alpha=0.1,rule=vote,nn`."""
    specifications: list[str] = []
    for token in _split_on_commas(",".join(arguments).replace(" ", "")):
        if "=" in token and ":" not in token and specifications:
            specifications[-1] += f",{token}"
        else:
            specifications.append(token)
    return {specification: _build_estimator(specification) for specification in specifications}


def get_last_step(estimator: Any) -> Any:
    """Return the last step of a pipeline, or any other estimator itself."""
    return estimator[-1] if isinstance(estimator, Pipeline) else estimator


def _build_estimator(specification: str) -> Any:
    name, _, assignments = specification.partition(":")
    if name.lower() not in METHOD_FACTORIES:
        raise InputError(f"Unknown method '{name}'. Choose from: {', '.join(METHOD_FACTORIES)}.")
    estimator = METHOD_FACTORIES[name.lower()]()
    parameter_names = get_last_step(estimator).get_params()
    for assignment in _split_on_commas(assignments):
        parameter, separator, value = assignment.partition("=")
        if not separator or parameter not in parameter_names:
            raise InputError(
                f"{name} has no parameter '{parameter}'. It has: {', '.join(parameter_names)}."
            )
        get_last_step(estimator).set_params(**{parameter: _parse_literal(value)})
    return estimator


def _split_on_commas(text: str) -> list[str]:
    """Split on the commas outside square brackets."""
    return re.findall(r"(?:\[[^][]*]|[^,])+", text)


def _parse_literal(text: str) -> object:
    try:
        return ast.literal_eval(text.capitalize())
    except ValueError, TypeError, SyntaxError:
        return text
