"""Joint dynamic sparse representation classification."""

from sparseface.coding.methods import Auto
from sparseface.coding.rules import Rule
from sparseface.estimators.base import CodingClassifier
from sparseface.estimators.kernels import Kernel
from sparseface.estimators.validation import ClassWeight


class JDSRC(CodingClassifier):
    """Encode a query's views over the same classes, with view-specific atoms within them.

    A dynamic set is one atom per view, all of one class. Subspace pursuit seeks the
    `sparsity` sets that minimize the objective below. It is greedy, so there is no certificate::

        ‖Y − AX‖_F² + λ ‖X‖_F²

    Parameters
    ----------
    sparsity : int, default=5
        The number of dynamic sets, which is the number of atoms per view.
    alpha : float or "auto", default="auto"
        λ, greater than 0: the ridge penalty. "auto" is min(0.05, s²), where s is the median
        distance from an atom to the nearest atom of another class.
    max_rounds : int, default=15
        The iteration limit. The pursuit also stops when the objective does not decrease.
    kernel, gamma, discriminant, class_weight, rule, affine
        See `CodingClassifier`.
    outlier_label, false_accept_rate, n_jobs, verbose
        See `CodingClassifier`.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> JDSRC().fit(X[::2], y[::2]).predict(X[[1, 3, 101]], groups=["a", "a", "b"])
    array([0, 0, 2])
    """

    _method_name = "jdsrc"

    def __init__(
        self,
        *,
        sparsity: int = 5,
        alpha: float | Auto = "auto",
        max_rounds: int = 15,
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
        self.sparsity = sparsity
        self.alpha = alpha
        self.max_rounds = max_rounds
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
