"""Collaborative representation classification."""

from typing import Any

import numpy as np

from sparseface.coding.defaults import spans_principal_subspace
from sparseface.coding.methods import Auto, is_automatic
from sparseface.coding.rules import Rule
from sparseface.estimators.kernels import Kernel
from sparseface.estimators.option_selection import ValidatingClassifier
from sparseface.estimators.validation import ClassWeight
from sparseface.model_selection.folds import make_folds
from sparseface.utils.typing import Array


class CRC(ValidatingClassifier):
    """Encode every view over all atoms with ridge regression.

    With the training rows in the columns of A, the code of a view y minimizes::

        ‖y − Ax‖₂² + λ ‖x‖₂²

    The residual rule predicts the class with the smallest ‖Y − A_c X_c‖_F / ‖X_c‖_F.

    Parameters
    ----------
    alpha : float or "auto", default="auto"
        λ, greater than 0. "auto" is 0.1 s², where s is the median distance from an atom to the
        nearest atom of another class.
    kernel, discriminant : default="auto"
        See `ValidatingClassifier`. A projection is considered only if `alpha` is "auto" and the
        median class has enough rows to span the principal subspace of all rows.
    gamma, class_weight, rule, affine
        See `CodingClassifier`.
    outlier_label, false_accept_rate, n_jobs, verbose
        See `CodingClassifier`.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> CRC().fit(X[::2], y[::2]).predict(X[[1, 3, 101]], groups=["a", "a", "b"])
    array([0, 0, 2])
    """

    _method_name = "crc"

    def __init__(
        self,
        *,
        alpha: float | Auto = "auto",
        kernel: Kernel | Auto = "auto",
        gamma: float | None = None,
        discriminant: bool | Auto = "auto",
        class_weight: ClassWeight = None,
        rule: Rule = "residual",
        affine: bool = True,
        outlier_label: object = None,
        false_accept_rate: float = 0.01,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.alpha = alpha
        self.kernel = kernel
        self.gamma = gamma
        self.discriminant = discriminant
        self.class_weight = class_weight
        self.rule = rule
        self.affine = affine
        self.outlier_label = outlier_label
        self.false_accept_rate = false_accept_rate
        self.n_jobs = n_jobs
        self.verbose = verbose

    def _resolve_options(self, rows: Array, labels: Array) -> dict[str, Any]:
        classes = np.unique(labels, return_inverse=True)[1]
        if not is_automatic(self.alpha) or not spans_principal_subspace(rows, classes):
            return {}
        return self._select_projection(rows, labels, make_folds(None, rows, labels), {})
