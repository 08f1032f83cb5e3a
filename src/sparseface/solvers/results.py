"""Result types of the solvers."""

from dataclasses import dataclass

from sparseface.utils.typing import Array


@dataclass(frozen=True)
class Solution:
    """The solution of one problem.

    Attributes
    ----------
    coef : ndarray of shape (N, M) or (N,)
        The code, in float64.
    objective : float
        The primal objective at `coef`.
    gap : float
        The relative duality gap, (primal − dual) / primal. The optimum lies between
        `objective * (1 − gap)` and `objective`.
    n_iter : int
        The number of iterations or pivots.
    converged : bool
        Whether `gap <= tol`.
    dual : ndarray of shape (d, M) or (d,)
        The feasible dual point that certifies `gap`.
    """

    coef: Array
    objective: float
    gap: float
    n_iter: int
    converged: bool
    dual: Array


@dataclass(frozen=True)
class Codes:
    """The solutions of a batch of queries, with the fields of `Solution`.

    Attributes
    ----------
    coef : ndarray of shape (view_count, N)
    objective, gap, n_iter, converged : ndarray of shape (query_count,)
    dual : ndarray of shape (view_count, d)
    """

    coef: Array
    objective: Array
    gap: Array
    n_iter: Array
    converged: Array
    dual: Array
