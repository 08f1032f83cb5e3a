"""The mixed-norm problem's dual by Mehrotra's interior-point method, with Nesterov–Todd scaling.

    maximize ⟨U, Y⟩ − ½ curvature ‖U‖²   over   |U| ≤ cap,   |U Aᵀ − l2 V| ≤ l1,   ‖V[:, i]‖₂ ≤ 1

The code is the multiplier of the middle constraint. A step factors a dM x dM matrix, but about
twenty steps suffice regardless of conditioning, so this is the fallback for the faster methods.
LAPACK dominates its time, so it is not compiled.
"""

from collections.abc import Iterator

import numpy as np
lazy import scipy.linalg

from sparseface.solvers.batch import ObjectiveParameters
from sparseface.utils.typing import Array

MAX_UNKNOWNS = 4096
_MAX_STEPS = 80


def _compute_determinant(cone: Array) -> Array:
    """t² − ‖v‖² for each column (t, v) of a second-order cone."""
    norm = np.linalg.norm(cone[1:], axis=0)
    return np.asarray((cone[0] - norm) * (cone[0] + norm))


def _apply_boost(w: Array, cone: Array, sign: int) -> Array:
    """Apply the hyperbolic rotation that takes (1, 0) to w, or its inverse."""
    inner = sign * np.sum(w[1:] * cone[1:], axis=0)
    return np.vstack(
        [w[0] * cone[0] + inner, cone[1:] + sign * w[1:] * (cone[0] + inner / (1 + w[0]))]
    )


def _multiply_jordan(left: Array, right: Array) -> Array:
    return np.vstack([np.sum(left * right, axis=0), left[0] * right[1:] + right[0] * left[1:]])


def _divide_jordan(product: Array, divisor: Array) -> Array:
    head = (
        divisor[0] * product[0] - np.sum(divisor[1:] * product[1:], axis=0)
    ) / _compute_determinant(divisor)
    return np.vstack([head, (product[1:] - head * divisor[1:]) / divisor[0]])


def _compute_inverse_cone_step(point: Array, direction: Array) -> float:
    """The reciprocal of the longest step along `direction` that stays in the cones."""
    size = np.sqrt(_compute_determinant(point))
    rotated = _apply_boost(point / size, direction, -1) / size
    return float(np.max(np.linalg.norm(rotated[1:], axis=0) - rotated[0]))


class _Iterate:
    """Slacks s and multipliers z of the box, the slab and the cones, in that order."""

    def __init__(self, A: Array, Y: Array, parameters: ObjectiveParameters) -> None:
        l1, l2, self.curvature, cap, negative_slope = parameters
        # A non-negative code needs only the slab's upper side.
        self.signs = np.array([1.0, -1.0] if negative_slope else [1.0])
        self.A, self.Y, self.l2 = A, Y, l2
        (M, d), n = Y.shape, len(A)
        self.U = np.zeros((M, d))
        self.axis = np.vstack([np.ones(n), np.zeros((M, n))])
        # With one side, a positive V gives a strictly feasible start even if l1 is 0.
        V = np.full((M, n), 0.0 if negative_slope else 0.5 / np.sqrt(M))
        cone = np.vstack([np.ones(n), V])
        slab = np.stack([l1 + l2 * V] * len(self.signs))
        self.s = [np.full((2 * (cap < np.inf), M, d), cap), slab, cone]
        # The residual of a non-negative code does not vanish with the penalty.
        mu = (min(l1 + l2, 1.0) if negative_slope else 1.0) / np.sqrt(M * d)
        inverse_cone = np.vstack([cone[0], -V]) / _compute_determinant(cone)
        self.z = [mu / self.s[0], mu / slab, mu * inverse_cone]
        self.degree = self.s[0].size + self.s[1].size + n

    @property
    def X(self) -> Array:
        return np.tensordot(self.signs, self.z[1], 1)

    def _factorize(self) -> None:
        """Eliminate V atom by atom, which leaves a diagonal and a rank-one term for each."""
        (s_box, s_slab, s), (z_box, z_slab, z), A = self.s, self.z, self.A
        s_size, z_size = np.sqrt(_compute_determinant(s)), np.sqrt(_compute_determinant(z))
        self.w = s / s_size + np.vstack([z[0], -z[1:]]) / z_size
        self.w /= np.sqrt(2 + 2 * np.sum(s * z, axis=0) / (s_size * z_size))
        self.eta = np.sqrt(s_size / z_size)
        kappa, w = z_size / s_size, self.w[1:]
        self.omega = np.sum(z_slab / s_slab, axis=0)
        self.diagonal = kappa + self.l2**2 * self.omega
        self.rho = 2 * kappa / (1 + 2 * kappa * np.sum(w * w / self.diagonal, axis=0))
        rank_one_factors = np.sqrt(self.rho) * self.l2 * self.omega * w / self.diagonal
        outer = (rank_one_factors.T[:, :, None] * A[:, None, :]).reshape(len(A), -1)
        hessian, d = outer.T @ outer, A.shape[1]
        for m, weights in enumerate(self.omega * kappa / self.diagonal):
            hessian[m * d : (m + 1) * d, m * d : (m + 1) * d] += (A.T * weights) @ A
        diagonal_term = np.sum(z_box / s_box, axis=0).ravel() + self.curvature
        np.fill_diagonal(hessian, (hessian.diagonal() + diagonal_term) * (1 + 1e-14))
        self.cholesky = scipy.linalg.cho_factor(hessian, overwrite_a=True, check_finite=False)

    def _solve_cone(self, right_side: Array) -> Array:
        scaled, w = right_side / self.diagonal, self.w[1:]
        return np.asarray(scaled - self.rho * w / self.diagonal * np.sum(w * scaled, axis=0))

    def _compute_direction(self, targets: list[Array]) -> tuple[Array, list[Array], list[Array]]:
        """The Newton step, given the target multipliers at fixed slacks."""
        box, slab, cone = targets
        X = np.tensordot(self.signs, slab, 1)
        right_side = self.l2 * X + cone[1:]
        reduced_code = X - self.l2 * self.omega * self._solve_cone(right_side)
        gradient = self.Y - self.curvature * self.U - (box[0] - box[1] if len(box) else 0)
        dU, dV, dG, residual = (
            np.zeros_like(self.U),
            right_side,
            X,
            gradient - reduced_code @ self.A,
        )
        diagonal_term = np.sum(self.z[0] / self.s[0], axis=0) + self.curvature
        for _ in range(3):  # The matrix is nearly singular at the end, so refine.
            dU += scipy.linalg.cho_solve(
                self.cholesky, residual.ravel(), check_finite=False
            ).reshape(dU.shape)
            dG = dU @ self.A.T
            dV = self._solve_cone(right_side + self.l2 * self.omega * dG)
            dG -= self.l2 * dV
            residual = gradient - diagonal_term * dU - (X + self.omega * dG) @ self.A
        ds = [
            np.stack([-dU, dU])[: len(box)],
            np.multiply.outer(-self.signs, dG),
            np.vstack([0 * dV[0], dV]),
        ]
        dz = [targets[i] - self.z[i] - self.z[i] / self.s[i] * ds[i] for i in range(2)]
        cone_term = _apply_boost(self.w, _apply_boost(self.w, ds[2], -1), -1) / self.eta**2
        return dU, ds, [*dz, cone - self.z[2] - cone_term]

    def _compute_max_step(self, ds: list[Array], dz: list[Array]) -> float:
        inverse_step = 1e-12
        for points, directions in ((self.s, ds), (self.z, dz)):
            linear = (np.max(-directions[i] / points[i], initial=0) for i in range(2))
            inverse_step = max(
                inverse_step, *linear, _compute_inverse_cone_step(points[2], directions[2])
            )
        return 1 / inverse_step

    def take_step(self) -> None:
        """One predictor and corrector."""
        self._factorize()
        _, ds, dz = self._compute_direction([np.zeros_like(z) for z in self.z])
        mu = sum(np.vdot(s, z) for s, z in zip(self.s, self.z, strict=True)) / self.degree
        target = mu * max(1 - min(self._compute_max_step(ds, dz), 1), 0.1) ** 3
        second_order = _multiply_jordan(
            _apply_boost(self.w, ds[2], -1), _apply_boost(self.w, dz[2], 1)
        )
        scaled = self.eta * _apply_boost(self.w, self.z[2], 1)
        cone = (
            _apply_boost(self.w, _divide_jordan(target * self.axis - second_order, scaled), -1)
            / self.eta
        )
        linear = [(target - ds[i] * dz[i]) / self.s[i] for i in range(2)]
        dU, ds, dz = self._compute_direction([*linear, cone])
        step_size = min(0.98 * self._compute_max_step(ds, dz), 1)
        self.U = self.U + step_size * dU
        self.s = [s + step_size * direction for s, direction in zip(self.s, ds, strict=True)]
        self.z = [z + step_size * direction for z, direction in zip(self.z, dz, strict=True)]


def generate_iterates(
    A: Array, Y: Array, parameters: ObjectiveParameters, tol: float
) -> Iterator[tuple[Array, Array]]:
    """Yield codes and dual points until rounding errors stop the progress."""
    # A slab of zero width has no interior. This width adds a small fraction of `tol` to the gap.
    width = max(parameters.l1, 0.05 * tol * parameters.l2 / np.sqrt(len(Y)))
    iterate = _Iterate(A, Y, parameters._replace(l1=width))
    for _ in range(_MAX_STEPS):
        try:
            with np.errstate(invalid="raise", divide="raise", over="raise"):
                iterate.take_step()
        except FloatingPointError, np.linalg.LinAlgError:
            return
        yield iterate.X, iterate.U.copy()
