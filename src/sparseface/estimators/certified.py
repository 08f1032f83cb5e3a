"""The base class of the estimators whose code has a duality-gap certificate."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted

from sparseface.coding.coder import CodedSets
from sparseface.coding.dictionary import normalize_rows
from sparseface.estimators.base import CodingClassifier
from sparseface.utils.typing import BoolArray, FloatArray, IndexArray


@dataclass(frozen=True)
class Certificate:
    """The solver's final state, per row. Rows that are coded jointly have equal entries."""

    objective: FloatArray
    gap: FloatArray  # (primal − dual) / primal, an upper bound on the relative suboptimality
    n_iter: IndexArray
    converged: BoolArray


class CertifiedClassifier(CodingClassifier):
    """A `CodingClassifier` that bounds the suboptimality of every code.

    Parameters
    ----------
    positive : bool, default=False
        Constrain the code to be nonnegative.
    tol : float, default=1e-3
        The relative duality gap at which a problem terminates.
    max_iter : int or None, default=None
        The iteration limit per problem. None uses the solver's default. A call in which any
        problem reaches the limit emits one `NotConvergedWarning`.
    """

    tol: float
    max_iter: int | None

    def certify(self, X: ArrayLike, groups: ArrayLike | None = None) -> Certificate:
        """Compute the objective and duality gap of every row's code.

        Parameters
        ----------
        X, groups
            As in `predict`.

        Returns
        -------
        Certificate
            Arrays of shape (n_rows,).
        """

        def tabulate_solution(coded: CodedSets) -> FloatArray:
            solution = coded.code.solution
            assert solution is not None
            table = np.column_stack(
                [solution.objective, solution.gap, solution.n_iter, solution.converged]
            )
            return table if len(table) == len(coded.views) else table.repeat(coded.groups.sizes, 0)

        objective, gap, n_iter, converged = self._map_rows(tabulate_solution, X, groups).T
        return Certificate(objective, gap, n_iter.astype(np.intp), converged.astype(bool))

    @property
    def n_iter_(self) -> int:
        """The number of iterations to encode the mean atom, counting the first gap evaluation.

        `fit` does not encode the atoms. `certify` returns the count for any query.
        """
        check_is_fitted(self)
        mean_atom = normalize_rows(self._fitted_coder.dictionary.atoms.mean(axis=0, keepdims=True))
        solution = self._fitted_coder.coder(mean_atom, np.arange(2)).solution
        assert solution is not None
        return max(1, int(solution.n_iter[0]))
