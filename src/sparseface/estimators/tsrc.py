"""Trace-lasso sparse representation classification."""

from typing import Any

import numpy as np

from sparseface.coding.methods import Auto, is_automatic
from sparseface.coding.rules import Rule
from sparseface.estimators.certified import CertifiedClassifier
from sparseface.estimators.kernels import Kernel
from sparseface.estimators.option_selection import ValidatingClassifier
from sparseface.estimators.validation import ClassWeight
from sparseface.model_selection.folds import make_folds
from sparseface.utils.typing import Array


class TSRC(CertifiedClassifier, ValidatingClassifier):
    """Encode every view sparsely over uncorrelated atoms, and evenly over correlated ones.

    With the training rows in the columns of A, the code of a view y minimizes::

        ‖y − Ax‖₁ + λ ‖A Diag(x)‖_* + η ‖x‖₂

    The method is that of Ji, Ji and Bai.

    Parameters
    ----------
    alpha : float or "auto", default="auto"
        λ, greater than 0: the weight of the trace lasso. "auto" is min(0.5, 3 s), where s is the
        median distance from an atom to the nearest atom of another class.
    eta : float, default=0.0
        η, at least 0. The paper takes 1 for Gaussian noise and 0 for occlusion.
    kernel, discriminant : default="auto"
        See `ValidatingClassifier`. A projection is considered only if `alpha` is "auto" and the
        median class has more rows than there are features.
    positive, gamma, class_weight, rule, affine, tol, max_iter
        See `CertifiedClassifier`.
    outlier_label, false_accept_rate, n_jobs, verbose
        See `CertifiedClassifier`.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> TSRC().fit(X[::2], y[::2]).predict(X[[1, 3, 101]], groups=["a", "a", "b"])
    array([0, 0, 2])
    """

    _method_name = "tsrc"

    def __init__(
        self,
        *,
        alpha: float | Auto = "auto",
        eta: float = 0.0,
        positive: bool = False,
        kernel: Kernel | Auto = "auto",
        gamma: float | None = None,
        discriminant: bool | Auto = "auto",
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
        self.alpha = alpha
        self.eta = eta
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

    def _resolve_options(self, rows: Array, labels: Array) -> dict[str, Any]:
        # Stricter than CRC's condition, because validation is slow with many features.
        class_size = np.median(np.unique(labels, return_counts=True)[1])
        if not is_automatic(self.alpha) or class_size <= rows.shape[1]:
            return {}
        return self._select_projection(rows, labels, make_folds(None, rows, labels), {})
