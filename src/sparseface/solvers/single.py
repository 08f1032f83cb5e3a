"""The four convex problems one at a time, as the papers write them: atoms and views are columns.

In place of `A`, pass `Dictionary(A.T)` to reuse the precomputation on the atoms. Each function
stops at a certified relative duality gap of `tol`, and warns if it does not reach it.
"""

import warnings

import numpy as np
from numpy.typing import ArrayLike

from sparseface.errors import InputError, NotConvergedWarning
from sparseface.solvers.dictionary import Dictionary
from sparseface.solvers.problems import (
    DEFAULT_TOL,
    code_lasso,
    code_mixed_norm,
    code_multitask_lasso,
    code_trace_lasso,
)
from sparseface.solvers.results import Codes, Solution
from sparseface.utils.typing import Array


def mixed_norm(
    A: ArrayLike | Dictionary,
    Y: ArrayLike,
    *,
    alpha: float,
    l1_ratio: float = 0.5,
    positive: bool = False,
    tol: float = DEFAULT_TOL,
    max_iter: int | None = None,
) -> Solution:
    """Solve min ‖Y − AX‖₁ + α (γ‖X‖₁ + (1 − γ) Σᵢ‖X[i, :]‖₂) (MSRC, equation 23).

    Parameters
    ----------
    A : array-like of shape (d, N), or Dictionary
        One atom per column.
    Y : array-like of shape (d, M) or (d,)
        One view per column.
    alpha : float
        The penalty weight α > 0.
    l1_ratio : float
        The weight γ of the ℓ₁ norm in the penalty, from 0 to 1.
    positive : bool
        Whether to constrain the code to be non-negative.
    tol : float
        The relative duality gap at which to stop.
    max_iter : int, optional
        The iteration limit per query. Setting it disables the fallback solver.

    Returns
    -------
    Solution
        `coef` has shape (N, M), or (N,) if `Y` is a vector.
    """
    views = _convert_to_rows(Y)
    codes = code_mixed_norm(
        _convert_to_dictionary(A),
        views,
        [0, len(views)],
        alpha=alpha,
        l1_ratio=l1_ratio,
        positive=positive,
        tol=tol,
        max_iter=max_iter,
    )
    return _build_solution(codes, Y, tol)


def trace_lasso(
    A: ArrayLike | Dictionary,
    y: ArrayLike,
    *,
    alpha: float,
    eta: float = 0.0,
    positive: bool = False,
    tol: float = DEFAULT_TOL,
    max_iter: int | None = None,
) -> Solution:
    """Solve min ‖y − Ax‖₁ + α‖A Diag(x)‖_* + η‖x‖₂ (TSRC, equation 21).

    Parameters
    ----------
    A : array-like of shape (d, N), or Dictionary
        One atom per column.
    y : array-like of shape (d,)
        The query.
    alpha : float
        The penalty weight α > 0.
    eta : float
        The weight η ≥ 0 of the ℓ₂ norm.
    positive : bool
        Whether to constrain the code to be non-negative.
    tol : float
        The relative duality gap at which to stop.
    max_iter : int, optional
        The iteration limit per query. Setting it disables the fallback solver.

    Returns
    -------
    Solution
        `coef` has shape (N,).
    """
    codes = code_trace_lasso(
        _convert_to_dictionary(A),
        _validate_single_view(y),
        alpha=alpha,
        eta=eta,
        positive=positive,
        tol=tol,
        max_iter=max_iter,
    )
    return _build_solution(codes, y, tol)


def multitask_lasso(
    A: ArrayLike | Dictionary,
    Y: ArrayLike,
    *,
    alpha: float,
    positive: bool = False,
    tol: float = DEFAULT_TOL,
    max_iter: int | None = None,
) -> Solution:
    """Solve min ½‖Y − AX‖² + α Σᵢ‖X[i, :]‖₂.

    Parameters
    ----------
    A : array-like of shape (d, N), or Dictionary
        One atom per column.
    Y : array-like of shape (d, M) or (d,)
        One view per column.
    alpha : float
        The penalty weight α > 0.
    positive : bool
        Whether to constrain the code to be non-negative.
    tol : float
        The relative duality gap at which to stop.
    max_iter : int, optional
        The iteration limit per query. Setting it disables the fallback solver.

    Returns
    -------
    Solution
        `coef` has shape (N, M), or (N,) if `Y` is a vector.
    """
    views = _convert_to_rows(Y)
    codes = code_multitask_lasso(
        _convert_to_dictionary(A),
        views,
        [0, len(views)],
        alpha=alpha,
        positive=positive,
        tol=tol,
        max_iter=max_iter,
    )
    return _build_solution(codes, Y, tol)


def lasso(
    A: ArrayLike | Dictionary,
    y: ArrayLike,
    *,
    alpha: float,
    robust: bool = False,
    positive: bool = False,
    tol: float = DEFAULT_TOL,
    max_iter: int | None = None,
) -> Solution:
    """Solve min ½‖y − Ax‖² + α‖x‖₁ or, if `robust`, ½‖y − Ax − e‖² + α(‖x‖₁ + ‖e‖₁).

    Parameters
    ----------
    A : array-like of shape (d, N), or Dictionary
        One atom per column.
    y : array-like of shape (d,)
        The query.
    alpha : float
        The penalty weight α > 0.
    robust : bool
        Whether to add the sparse error e.
    positive : bool
        Whether to constrain the code to be non-negative.
    tol : float
        The relative duality gap at which to stop.
    max_iter : int, optional
        The iteration limit per query. Setting it disables the fallback solver.

    Returns
    -------
    Solution
        `coef` has shape (N,).
    """
    codes = code_lasso(
        _convert_to_dictionary(A),
        _validate_single_view(y),
        alpha=alpha,
        robust=robust,
        positive=positive,
        tol=tol,
        max_iter=max_iter,
    )
    return _build_solution(codes, y, tol)


def _convert_to_dictionary(A: ArrayLike | Dictionary) -> Dictionary:
    return A if isinstance(A, Dictionary) else Dictionary(np.asarray(A).T)


def _convert_to_rows(Y: ArrayLike) -> Array:
    return np.atleast_2d(np.asarray(Y).T)


def _validate_single_view(y: ArrayLike) -> Array:
    views = _convert_to_rows(y)
    if len(views) != 1:
        raise InputError(f"y must be one view, of shape (d,); its shape is {np.shape(y)}.")
    return views


def _build_solution(codes: Codes, query: ArrayLike, tol: float) -> Solution:
    gap, n_iter, converged = float(codes.gap[0]), int(codes.n_iter[0]), bool(codes.converged[0])
    if not converged:
        message = f"Stopped after {n_iter} iterations at gap={gap:.2g}, above tol={tol:.2g}."
        warnings.warn(message, NotConvergedWarning, stacklevel=3)
    coef, dual = (
        (codes.coef[0], codes.dual[0]) if np.ndim(query) == 1 else (codes.coef.T, codes.dual.T)
    )
    return Solution(coef, float(codes.objective[0]), gap, n_iter, converged, dual)
