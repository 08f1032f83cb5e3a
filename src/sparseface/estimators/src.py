"""Sparse representation classification."""

from sparseface.coding.rules import Rule
from sparseface.estimators.certified import CertifiedClassifier
from sparseface.estimators.kernels import Kernel
from sparseface.estimators.validation import ClassWeight


class SRC(CertifiedClassifier):
    """Encode every view separately with the lasso.

    With the training rows in the columns of A, the code of a view y minimizes::

        ½ ‖y − Ax‖₂² + λ ‖x‖₁
        ½ ‖y − Ax − e‖₂² + λ (‖x‖₁ + ‖e‖₁)      if robust

    Parameters
    ----------
    alpha : float, default=0.002
        λ, greater than 0. At 1 or more, every code is zero.
    robust : bool, default=False
        Estimate a sparse error e, and subtract it before the class residuals are computed.
        It suits local features such as pixels; a projection spreads an occlusion to all features.
    positive, kernel, gamma, discriminant, class_weight, rule, affine, tol, max_iter
        See `CertifiedClassifier`.
    outlier_label, false_accept_rate, n_jobs, verbose
        See `CertifiedClassifier`.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> SRC().fit(X[::2], y[::2]).predict(X[[1, 3, 101]], groups=["a", "a", "b"])
    array([0, 0, 2])
    """

    _method_name = "src"

    def __init__(
        self,
        *,
        alpha: float = 0.002,
        robust: bool = False,
        positive: bool = False,
        kernel: Kernel = None,
        gamma: float | None = None,
        discriminant: bool = False,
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
        self.robust = robust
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
