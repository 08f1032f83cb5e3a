"""Classification by locality-constrained linear coding."""

from sparseface.coding.rules import Rule
from sparseface.estimators.base import CodingClassifier
from sparseface.estimators.kernels import Kernel
from sparseface.estimators.validation import ClassWeight


class LLC(CodingClassifier):
    """Encode every view over its nearest atoms, with weights that sum to one.

    With those atoms in the columns of B, and C = (B − y1ᵀ)ᵀ(B − y1ᵀ), the weights minimize::

        ‖y − Bw‖₂² + λ tr(C) ‖w‖₂²      subject to Σw = 1

    Parameters
    ----------
    n_neighbors : int, default=5
        The number of atoms. A smaller dictionary is used entirely.
    alpha : float, default=1e-4
        λ, greater than 0.
    kernel, gamma, discriminant, class_weight, rule, affine
        See `CodingClassifier`.
    outlier_label, false_accept_rate, n_jobs, verbose
        See `CodingClassifier`.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> LLC().fit(X[::2], y[::2]).predict(X[[1, 3, 101]], groups=["a", "a", "b"])
    array([0, 0, 2])
    """

    _method_name = "llc"

    def __init__(
        self,
        *,
        n_neighbors: int = 5,
        alpha: float = 1e-4,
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
        self.n_neighbors = n_neighbors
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
