"""The papers' own algorithms in plain NumPy, as generators of iterates. A is (d, N)."""

import numpy as np
from scipy.linalg import cho_factor, cho_solve


def soft_threshold(values, threshold):
    return np.sign(values) * np.maximum(np.abs(values) - threshold, 0)


def prepare_msrc_admm(A, alpha, l1_ratio, step):
    """Equations 28 to 39 of the MSRC paper, with η₁ = `step[0]` and η₂ = η₃ = `step[1]`.

    The N x N factorization is done here, once for a gallery. The result takes a query Y and yields
    the code and the loss's multiplier after each iteration.
    """
    eta1, eta2 = step
    factor = cho_factor(eta1 * A.T @ A + 2 * eta2 * np.eye(A.shape[1]))

    def generate_iterates(Y):
        V, U1 = np.zeros((2, *Y.shape))
        Z, T, U2, U3 = np.zeros((4, A.shape[1], Y.shape[1]))
        while True:
            q = eta1 * A.T @ (V + Y - U1) + eta2 * (Z - U2) + eta2 * (T - U3)
            X = cho_solve(factor, q, check_finite=False)
            residual = A @ X - Y
            V = soft_threshold(residual + U1, 1 / eta1)
            Z = soft_threshold(X + U2, alpha * l1_ratio / eta2)
            rows = np.maximum(np.linalg.norm(X + U3, axis=1, keepdims=True), 1e-300)
            T = (X + U3) * np.maximum(1 - alpha * (1 - l1_ratio) / (eta2 * rows), 0)
            U1, U2, U3 = U1 + residual - V, U2 + X - Z, U3 + X - T
            yield X, -eta1 * U1

    return generate_iterates


def iterate_tsrc_adm(A, y, alpha, step, growth):
    """The alternating direction method that the TSRC paper cites, for η = 0. Yields the code.

    It splits e = y − Ax and J = A Diag(x), so each iteration takes an SVD of a d x N matrix. The
    penalty starts at `step` and is multiplied by `growth` each iteration.
    """
    gram = A.T @ A
    factor = cho_factor(gram + np.diag(np.diag(gram)))
    x, e, u, W = np.zeros(A.shape[1]), np.zeros_like(y), np.zeros_like(y), np.zeros_like(A)
    while True:
        left, values, right = np.linalg.svd(A * x - W / step, full_matrices=False)
        J = (left * np.maximum(values - alpha / step, 0)) @ right
        x = cho_solve(factor, A.T @ (y - e + u / step) + np.sum(A * (J + W / step), axis=0))
        e = soft_threshold(y - A @ x + u / step, 1 / step)
        u, W = u + step * (y - A @ x - e), W + step * (J - A * x)
        step = min(step * growth, 1e8)
        yield x
