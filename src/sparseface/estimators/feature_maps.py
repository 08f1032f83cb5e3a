"""Fit the feature map that an estimator's parameters describe."""

from collections.abc import Callable

from sparseface.coding.coder import FeatureMap
from sparseface.coding.dictionary import LabeledDictionary
from sparseface.coding.scaling import Scaling
from sparseface.estimators.discriminant import DiscriminantMap, KernelProjection
from sparseface.estimators.kernels import KERNEL_NAMES, Kernel, KernelMap
from sparseface.utils.splits import Split
from sparseface.utils.typing import Array, FloatArray, IndexArray
from sparseface.utils.validation import check_choice, check_flag, check_number


def fit_feature_map(
    rows: Array,
    classes: IndexArray,
    *,
    affine: bool,
    kernel: Kernel,
    gamma: float | None,
    discriminant: bool,
) -> FeatureMap:
    """Fit the map from input rows to unit-norm views.

    Parameters
    ----------
    rows : ndarray of shape (row_count, feature_count)
    classes : ndarray of shape (row_count,)
    affine, kernel, gamma, discriminant
        See `CodingClassifier`.

    Returns
    -------
    Scaling, KernelMap or DiscriminantMap
    """
    if not callable(kernel):
        check_choice("kernel", kernel, KERNEL_NAMES)
    gamma = None if gamma is None else check_number("gamma", gamma)
    kernel_map = None if kernel is None else KernelMap.fit(rows, classes, kernel, gamma)
    if check_flag("discriminant", discriminant):
        return DiscriminantMap.fit(rows, classes, kernel_map)
    return kernel_map or Scaling.fit(rows, affine=affine)


def get_kernel_gamma(feature_map: FeatureMap) -> float | None:
    """Return the coefficient of the map's kernel, or None if it has none."""
    match feature_map:
        case KernelMap(gamma=gamma) | DiscriminantMap(KernelProjection(KernelMap(gamma=gamma))):
            return gamma
    return None


def refit_split(
    fit_map: Callable[[Array, IndexArray], FeatureMap],
    rows: Array,
    classes: IndexArray,
    split: Split,
) -> tuple[LabeledDictionary, FloatArray]:
    """Return the dictionary and the test views of `split`, under a map fitted to its train rows."""
    train_rows, train_classes = rows[split.train], classes[split.train]
    feature_map = fit_map(train_rows, train_classes)
    dictionary = feature_map.build_dictionary(train_rows, train_classes)
    return dictionary, feature_map.transform(rows[split.test])
