"""Mixed-norm sparse representation classification."""

from sparseface.coding.methods import Auto
from sparseface.coding.rules import Rule
from sparseface.estimators.certified import CertifiedClassifier
from sparseface.estimators.kernels import Kernel
from sparseface.estimators.validation import ClassWeight


class MSRC(CertifiedClassifier):
    """Encode a query's views jointly, with both shared and view-specific atoms.

    With the training rows in the columns of A and the views in those of Y, the code minimizes::

        ‖Y − AX‖₁ + λ (γ ‖X‖₁ + (1 − γ) Σᵢ ‖X[i, :]‖₂)

    The method is that of Zhang, Pham, Venkatesh, Liu and Phung.

    Parameters
    ----------
    alpha : float, default=0.2
        λ, greater than 0. Larger values give sparser codes.
    l1_ratio : float or "auto", default="auto"
        γ, from 0 (a shared support) to 1 (independent codes). It has no effect on one view.
        "auto" is 0.5, or 1 if the median class has at least as many rows as there are dimensions.
    positive, kernel, gamma, discriminant, class_weight, rule, affine, tol, max_iter
        See `CertifiedClassifier`.
    outlier_label, false_accept_rate, n_jobs, verbose
        See `CertifiedClassifier`.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> MSRC().fit(X[::2], y[::2]).predict(X[[1, 3, 101]], groups=["a", "a", "b"])
    array([0, 0, 2])
    """

    _method_name = "msrc"

    def __init__(
        self,
        *,
        alpha: float = 0.2,
        l1_ratio: float | Auto = "auto",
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
        self.l1_ratio = l1_ratio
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
