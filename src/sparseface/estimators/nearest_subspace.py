"""Classification by the nearest class subspace."""

from sparseface.coding.methods import Auto
from sparseface.coding.rules import Rule
from sparseface.estimators.base import CodingClassifier
from sparseface.estimators.kernels import Kernel
from sparseface.estimators.validation import ClassWeight


class NearestSubspace(CodingClassifier):
    """Fit every view by least squares, separately per class.

    With the atoms of class c in the columns of A_c, that class's part of the code minimizes::

        ‖y − A_c x_c‖₂²

    Parameters
    ----------
    n_components : int, "auto" or None, default="auto"
        The number of leading singular vectors per class. None keeps all of them or, if some class
        has enough atoms to span the space, half the dimension d. "auto" is the larger of 1.5 √d and
        the size of the smallest class (unless that exceeds d / 2), and at most d / 2.
    kernel, gamma, discriminant, class_weight, rule, affine
        See `CodingClassifier`.
    outlier_label, false_accept_rate, n_jobs, verbose
        See `CodingClassifier`.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> NearestSubspace().fit(X[::2], y[::2]).predict(X[[1, 3, 101]], groups=["a", "a", "b"])
    array([0, 0, 2])
    """

    _method_name = "nearest_subspace"

    def __init__(
        self,
        *,
        n_components: int | Auto | None = "auto",
        kernel: Kernel = None,
        gamma: float | None = None,
        discriminant: bool = False,
        class_weight: ClassWeight = None,
        rule: Rule = "residual",
        affine: bool = True,
        outlier_label: object = None,
        false_accept_rate: float = 0.01,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.n_components = n_components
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
