"""MSRC and TSRC with their parameters selected by cross-validation."""

from collections.abc import Sequence
from typing import Any

from numpy.typing import ArrayLike

from sparseface.coding.methods import Auto
from sparseface.coding.rules import Rule
from sparseface.estimators.kernels import Kernel
from sparseface.estimators.search import SearchingClassifier
from sparseface.estimators.validation import ClassWeight
from sparseface.model_selection.folds import Fold
from sparseface.utils.validation import check_grid


class MSRCCV(SearchingClassifier):
    """`MSRC` with λ from `alphas` and γ from `l1_ratios`, by cross-validation on sets of views.

    The selected values are `alpha_` and `l1_ratio_`. See `SearchingClassifier` for more.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> MSRCCV(alphas=[0.1, 100]).fit(X[::2], y[::2]).predict(X[[1, 101]])
    array([0, 2])
    """

    _method_name = "msrc"
    _secondary_parameter = "l1_ratio"

    def __init__(
        self,
        *,
        alphas: ArrayLike = (0.01, 0.03, 0.1, 0.3, 1.0),
        l1_ratios: ArrayLike = (0.0, 0.25, 0.5, 0.75, 1.0),
        n_views: int = 3,
        cv: Any = None,
        exhaustive: bool = False,
        random_state: int | None = 0,
        positive: bool | Sequence[bool] = False,
        kernel: Kernel | Auto | Sequence[Kernel] = "auto",
        gamma: float | Sequence[float | None] | None = None,
        discriminant: bool | Auto | Sequence[bool] = "auto",
        class_weight: ClassWeight = None,
        rule: Rule = "residual",
        affine: bool = True,
        tol: float = 1e-3,
        max_iter: int | None = None,
        outlier_label: object = None,
        false_accept_rate: float = 0.01,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.alphas = alphas
        self.l1_ratios = l1_ratios
        self.n_views = n_views
        self.cv = cv
        self.exhaustive = exhaustive
        self.random_state = random_state
        self.positive = positive
        self.kernel = kernel
        self.gamma = gamma
        self.discriminant = discriminant
        self.class_weight = class_weight
        self.rule = rule
        self.affine = affine
        self.tol = tol
        self.max_iter = max_iter
        self.outlier_label = outlier_label
        self.false_accept_rate = false_accept_rate
        self.n_jobs = n_jobs
        self.verbose = verbose

    def _get_secondary_grid(self, folds: list[Fold]) -> list[float]:
        ratios = check_grid("l1_ratios", self.l1_ratios, allow_zero=True, maximum=1)
        if all(fold.validation_sets.sizes.max() == 1 for fold in folds):
            return [ratios[len(ratios) // 2]]  # γ has no effect on one view.
        return ratios


class TSRCCV(SearchingClassifier):
    """`TSRC` with λ from `alphas` and η from `etas`, by cross-validation.

    The selected values are `alpha_` and `eta_`. See `SearchingClassifier` for more.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> TSRCCV(alphas=[0.1, 100]).fit(X[::2], y[::2]).predict(X[[1, 101]])
    array([0, 2])
    """

    _method_name = "tsrc"
    _secondary_parameter = "eta"

    def __init__(
        self,
        *,
        alphas: ArrayLike = (0.01, 0.03, 0.1, 0.3, 1.0),
        etas: ArrayLike = (0.0, 0.1, 1.0),
        n_views: int = 1,
        cv: Any = None,
        exhaustive: bool = False,
        random_state: int | None = 0,
        positive: bool | Sequence[bool] = False,
        kernel: Kernel | Auto | Sequence[Kernel] = "auto",
        gamma: float | Sequence[float | None] | None = None,
        discriminant: bool | Auto | Sequence[bool] = "auto",
        class_weight: ClassWeight = None,
        rule: Rule = "residual",
        affine: bool = True,
        tol: float = 1e-3,
        max_iter: int | None = None,
        outlier_label: object = None,
        false_accept_rate: float = 0.01,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.alphas = alphas
        self.etas = etas
        self.n_views = n_views
        self.cv = cv
        self.exhaustive = exhaustive
        self.random_state = random_state
        self.positive = positive
        self.kernel = kernel
        self.gamma = gamma
        self.discriminant = discriminant
        self.class_weight = class_weight
        self.rule = rule
        self.affine = affine
        self.tol = tol
        self.max_iter = max_iter
        self.outlier_label = outlier_label
        self.false_accept_rate = false_accept_rate
        self.n_jobs = n_jobs
        self.verbose = verbose

    def _get_secondary_grid(self, folds: list[Fold]) -> list[float]:
        return check_grid("etas", self.etas, allow_zero=True)
