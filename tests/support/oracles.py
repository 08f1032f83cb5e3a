"""The solvers' problems, formulated for HiGHS and Clarabel. None of the solvers' code is used.

A is (d, N) and Y is (d, M). Each `build_*` function returns a callable that solves the problem and
returns the code, so that a benchmark can exclude the construction from its timing.
"""

import clarabel
import highspy
import numpy as np
from scipy import sparse


def compute_mixed_norm_objective(A, Y, X, alpha, l1_ratio):
    penalty = l1_ratio * np.abs(X).sum() + (1 - l1_ratio) * np.linalg.norm(X, axis=1).sum()
    return np.abs(Y - A @ X).sum() + alpha * penalty


def compute_multitask_objective(A, Y, X, alpha):
    return 0.5 * np.sum((Y - A @ X) ** 2) + alpha * np.linalg.norm(X, axis=1).sum()


def compute_trace_lasso_objective(A, y, x, alpha, eta):
    return np.abs(y - A @ x).sum() + alpha * np.linalg.norm(A * x, "nuc") + eta * np.linalg.norm(x)


def _compute_magnitudes(A, U, positive):
    return np.maximum(A.T @ U, 0) if positive else np.abs(A.T @ U)


def compute_mixed_norm_gauge(A, U, alpha, l1_ratio, positive=False):
    """The minimum t with ‖soft(AᵀU, tαγ)[i, :]‖ ≤ tα(1 − γ) in every row, by bisection."""
    G = _compute_magnitudes(A, U, positive) / alpha
    low, high = 0.0, np.linalg.norm(G, axis=1).max()
    for _ in range(50):
        t = (low + high) / 2
        max_norm = np.linalg.norm(np.maximum(G - t * l1_ratio, 0), axis=1).max()
        low, high = (t, high) if max_norm > t * (1 - l1_ratio) else (low, t)
    return high


def compute_mixed_norm_bound(A, Y, U, alpha, l1_ratio, positive=False):
    """The lower bound that any U certifies, once scaled to be feasible."""
    scale = max(np.abs(U).max(), compute_mixed_norm_gauge(A, U, alpha, l1_ratio, positive))
    return np.vdot(U, Y) / scale if scale else 0.0


def compute_multitask_bound(A, Y, U, alpha, positive=False):
    """The lower bound that any U, such as a residual, certifies at its best feasible scale."""
    if not U.any():
        return 0.0
    inner, squared_norm = np.vdot(U, Y), np.vdot(U, U)
    gauge = np.linalg.norm(_compute_magnitudes(A, U, positive), axis=1).max() / alpha
    scale = 1 / max(gauge, squared_norm / abs(inner))
    return scale * inner - 0.5 * scale**2 * squared_norm


def build_highs_solver(A, y, alpha, form="primal"):
    """‖y − Ax‖₁ + α‖x‖₁ as a linear program, in its primal or its dual form."""
    d, n = A.shape
    lp = highspy.HighsLp()
    if form == "primal":
        matrix = sparse.hstack([A, -A, sparse.eye(d), -sparse.eye(d)], format="csc")
        lp.col_cost_ = np.r_[np.full(2 * n, alpha), np.ones(2 * d)]
        lp.col_lower_, lp.col_upper_ = np.zeros(2 * (n + d)), np.full(2 * (n + d), np.inf)
        lp.row_lower_ = lp.row_upper_ = y
    else:
        matrix = sparse.csc_array(A.T)
        lp.col_cost_, lp.col_lower_, lp.col_upper_ = -y, -np.ones(d), np.ones(d)
        lp.row_lower_, lp.row_upper_ = np.full(n, -alpha), np.full(n, alpha)
    lp.num_row_, lp.num_col_ = matrix.shape
    lp.a_matrix_.start_, lp.a_matrix_.index_ = matrix.indptr, matrix.indices
    lp.a_matrix_.value_ = matrix.data

    def solve():
        solver = highspy.Highs()
        solver.setOptionValue("output_flag", False)
        solver.setOptionValue("presolve", "off")  # It finds nothing in a dense matrix.
        solver.setOptionValue("threads", 1)
        solver.passModel(lp)
        solver.run()
        solution = solver.getSolution()
        if form == "dual":
            return -np.array(solution.row_dual)
        values = np.array(solution.col_value)
        return values[:n] - values[n : 2 * n]

    return solve


def _build_clarabel_solver(cost, blocks, offsets, cones, tol, quadratic=None):
    """Minimize ½zᵀPz + costᵀz with `offsets + blocks @ z` in the cones."""
    settings = clarabel.DefaultSettings()
    settings.verbose, settings.max_threads = False, 1
    settings.tol_gap_abs, settings.tol_gap_rel, settings.tol_feas = 1e-14, tol, min(tol, 1e-6)
    matrix = sparse.csc_matrix(-sparse.vstack(blocks))
    P = sparse.csc_matrix((len(cost), len(cost)) if quadratic is None else quadratic)
    offsets = np.concatenate(offsets)
    return lambda: np.array(
        clarabel.DefaultSolver(P, cost, matrix, offsets, cones, settings).solve().x
    )


def _create_selectors(*sizes):
    """For each block of variables, the matrix that selects it."""
    identity, edges = sparse.eye(sum(sizes), format="csr"), np.cumsum([0, *sizes])
    return [identity[start : start + size] for start, size in zip(edges, sizes, strict=False)]


def build_clarabel_mixed_norm_solver(
    A, Y, alpha, l1_ratio, squared=False, tol=1e-10, positive=False
):
    """A second-order cone program. `squared` gives the loss ½‖Y − AX‖²."""
    (d, n), m = A.shape, Y.shape[1]
    x, error, size, row_norm, error_size = _create_selectors(n * m, d * m, n * m, n, d * m)
    cost = alpha * (l1_ratio * size.sum(0) + (1 - l1_ratio) * row_norm.sum(0))
    cost = np.asarray(cost if squared else cost + error_size.sum(0)).ravel()
    linear = sparse.vstack(
        [size - x, x if positive else size + x, error_size - error, error_size + error]
    )
    order = np.c_[np.arange(n), n + np.arange(n * m).reshape(n, m)].ravel()
    rows = sparse.vstack([row_norm, x], format="csr")[order]
    cones = [clarabel.ZeroConeT(d * m), clarabel.NonnegativeConeT(linear.shape[0])]
    solve = _build_clarabel_solver(
        cost,
        [sparse.kron(A, sparse.eye(m)) @ x + error, linear, rows],
        [-Y.ravel(), np.zeros(linear.shape[0] + len(order))],
        cones + [clarabel.SecondOrderConeT(m + 1)] * n,
        tol,
        error.T @ error if squared else None,
    )
    return lambda: solve()[: n * m].reshape(n, m).clip(0 if positive else None)


def build_clarabel_trace_lasso_solver(A, y, alpha, eta, positive=False):
    """A semidefinite program: ‖B‖_* = min (tr P + tr Q) / 2 with [[P, B], [Bᵀ, Q]] ⪰ 0."""
    d, n = A.shape
    columns, rows = np.tril_indices(d + n)  # The upper triangle, column by column.
    corner = (rows < d) & (columns >= d)
    x, error, norm, entries = _create_selectors(n, d, 1, int((~corner).sum()))
    block = sparse.lil_array((len(rows), x.shape[1]))
    atoms = columns[corner] - d
    block[np.flatnonzero(corner), atoms] = np.sqrt(2) * A[rows[corner], atoms]
    block[np.flatnonzero(~corner), entries.indices] = 1
    trace = block.tocsr()[rows == columns].sum(0)
    cost = np.asarray(error.sum(0) + eta * norm.sum(0) + alpha / 2 * trace).ravel()
    fit = sparse.csr_array(A) @ x
    solve = _build_clarabel_solver(
        cost,
        [x[: n * positive], error + fit, error - fit, norm, x, block],
        [np.zeros(n * positive), -y, y, np.zeros(1 + n + len(rows))],
        [
            clarabel.NonnegativeConeT(n * positive + 2 * d),
            clarabel.SecondOrderConeT(n + 1),
            clarabel.PSDTriangleConeT(d + n),
        ],
        1e-10,
    )
    return lambda: solve()[:n].clip(0 if positive else None)
