"""Build the coder of any method by name. The estimators and the gallery both use this factory."""

import inspect
from collections.abc import Callable
from functools import cache
from typing import Any, Literal

from sparseface.coding.coder import Coder
from sparseface.coding.convex import (
    LassoCoder,
    MixedNormCoder,
    MultiTaskLassoCoder,
    TraceLassoCoder,
)
from sparseface.coding.defaults import AUTOMATIC_PARAMETERS
from sparseface.coding.dictionary import LabeledDictionary
from sparseface.coding.linear import LinearCoder
from sparseface.coding.local import LocalCoder
from sparseface.errors import InputError
from sparseface.utils.validation import check_choice, check_count, check_flag, check_number
lazy from sparseface.coding.dynamic import DynamicCoder

type Auto = Literal["auto"]
type MethodName = Literal["msrc", "tsrc", "src", "jsrc", "jdsrc", "crc", "llc", "nearest_subspace"]


def _check_stopping_criteria(tol: float, max_iter: int | None) -> tuple[float, int | None]:
    max_iter = None if max_iter is None else check_count("max_iter", max_iter)
    return check_number("tol", tol, maximum=0.99), max_iter


def _build_msrc(
    dictionary: LabeledDictionary,
    alpha: float = 0.2,
    l1_ratio: float | Auto = "auto",
    positive: bool = False,
    tol: float = 1e-3,
    max_iter: int | None = None,
) -> Coder:
    return MixedNormCoder(
        dictionary.solver_dictionary,
        check_number("alpha", alpha),
        check_number("l1_ratio", l1_ratio, allow_zero=True, maximum=1),
        check_flag("positive", positive),
        *_check_stopping_criteria(tol, max_iter),
    )


def _build_tsrc(
    dictionary: LabeledDictionary,
    alpha: float | Auto = "auto",
    eta: float = 0.0,
    positive: bool = False,
    tol: float = 1e-3,
    max_iter: int | None = None,
) -> Coder:
    return TraceLassoCoder(
        dictionary.solver_dictionary,
        check_number("alpha", alpha),
        check_number("eta", eta, allow_zero=True),
        check_flag("positive", positive),
        *_check_stopping_criteria(tol, max_iter),
    )


def _build_src(
    dictionary: LabeledDictionary,
    alpha: float = 0.002,
    robust: bool = False,
    positive: bool = False,
    tol: float = 1e-3,
    max_iter: int | None = None,
) -> Coder:
    return LassoCoder(
        dictionary.solver_dictionary,
        check_number("alpha", alpha),
        check_flag("robust", robust),
        check_flag("positive", positive),
        *_check_stopping_criteria(tol, max_iter),
    )


def _build_jsrc(
    dictionary: LabeledDictionary,
    alpha: float = 0.002,
    positive: bool = False,
    tol: float = 1e-3,
    max_iter: int | None = None,
) -> Coder:
    return MultiTaskLassoCoder(
        dictionary.solver_dictionary,
        check_number("alpha", alpha),
        check_flag("positive", positive),
        *_check_stopping_criteria(tol, max_iter),
    )


def _build_jdsrc(
    dictionary: LabeledDictionary,
    sparsity: int = 5,
    alpha: float | Auto = "auto",
    max_rounds: int = 15,
) -> Coder:
    return DynamicCoder(
        dictionary,
        check_count("sparsity", sparsity),
        check_number("alpha", alpha),
        check_count("max_rounds", max_rounds),
    )


def _build_crc(dictionary: LabeledDictionary, alpha: float | Auto = "auto") -> Coder:
    return LinearCoder.from_ridge(dictionary.atoms, check_number("alpha", alpha))


def _build_llc(dictionary: LabeledDictionary, n_neighbors: int = 5, alpha: float = 1e-4) -> Coder:
    return LocalCoder(
        dictionary.atoms, check_count("n_neighbors", n_neighbors), check_number("alpha", alpha)
    )


def _build_nearest_subspace(
    dictionary: LabeledDictionary, n_components: int | Auto | None = "auto"
) -> Coder:
    count = None if n_components is None else check_count("n_components", n_components)
    return LinearCoder.from_subspaces(dictionary, count)


_BUILDERS: dict[MethodName, Callable[..., Coder]] = {
    "msrc": _build_msrc,
    "tsrc": _build_tsrc,
    "src": _build_src,
    "jsrc": _build_jsrc,
    "jdsrc": _build_jdsrc,
    "crc": _build_crc,
    "llc": _build_llc,
    "nearest_subspace": _build_nearest_subspace,
}
METHOD_NAMES = tuple(_BUILDERS)


def check_method(method: Any) -> MethodName:
    """Return `method` if it is in `METHOD_NAMES`, otherwise raise `InputError`."""
    return check_choice("method", method, METHOD_NAMES)


@cache
def get_parameter_names(method: MethodName) -> tuple[str, ...]:
    """Return the names of the parameters that `build_coder` accepts for `method`."""
    return tuple(inspect.signature(_BUILDERS[check_method(method)]).parameters)[1:]


def is_automatic(value: object) -> bool:
    """Check whether a parameter, which may be an array, is "auto"."""
    return isinstance(value, str) and value == "auto"


def resolve_automatic_parameters(
    method: MethodName, dictionary: LabeledDictionary, parameters: dict[str, Any]
) -> dict[str, Any]:
    """Return the values of the parameters that accept "auto", deriving them where necessary."""
    resolved = {}
    for name, select_value in AUTOMATIC_PARAMETERS.get(method, {}).items():
        value = parameters.get(name, "auto")
        resolved[name] = select_value(dictionary) if is_automatic(value) else value
    return resolved


def build_coder(method: MethodName, dictionary: LabeledDictionary, /, **parameters: Any) -> Coder:
    """Validate a method's parameters, and do the work that depends only on the dictionary.

    Parameters
    ----------
    method : str
        One of `METHOD_NAMES`.
    dictionary : LabeledDictionary
    **parameters
        The parameters of the estimator of the same name, with the same defaults.

    Returns
    -------
    Coder
    """
    method = check_method(method)
    if unknown := parameters.keys() - get_parameter_names(method):
        raise InputError(f"method={method!r} has no parameter {min(unknown)!r}.")
    parameters |= resolve_automatic_parameters(method, dictionary, parameters)
    return _BUILDERS[method](dictionary, **parameters)
