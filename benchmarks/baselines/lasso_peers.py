"""SPAMS, skglm and scikit-learn on the lasso and the multi-task lasso, at a certified accuracy.

A peer takes a `LassoProblem` and yields its settings, loosest first. A setting is a function
without arguments, which is timed, and returns the codes as a lazy iterable of (N, views) arrays.
The first setting whose codes certify the duality gap counts, without the time of that check.
"""

import multiprocessing
import signal
import time
import warnings
from dataclasses import dataclass
from functools import cache, partial

import numpy as np
import skglm
import spams
from sklearn import linear_model

from benchmarks.datasets.solvers import TOLERANCE
from tests.support import oracles

TOLERANCE_FACTORS = [3.0**-power for power in range(12)]


@dataclass(frozen=True)
class LassoProblem:
    """`A` is (d, N) in Fortran order, `queries` is (count, d, views), with optima `objectives`."""

    A: np.ndarray
    queries: np.ndarray
    alpha: float
    objectives: np.ndarray

    @property
    def columns(self):
        return np.asfortranarray(self.queries[..., 0].T)


def _split_columns(codes):
    return (codes[:, [i]].toarray() for i in range(codes.shape[1]))


def configure_spams_lars(problem, dtype, use_numpy_gram=False):
    """The time includes the conversion to `dtype`, and the Gram matrix."""
    columns, options = problem.columns, {"lambda1": problem.alpha, "numThreads": 1}

    def solve():
        A, Y = problem.A.astype(dtype, copy=False), columns.astype(dtype, copy=False)
        inputs = {"Q": (A.T @ A).T, "q": (Y.T @ A).T} if use_numpy_gram else {"D": A}
        return _split_columns(spams.lasso(Y, **inputs, **options))

    if not use_numpy_gram or problem.A.shape[1] <= 8192:
        yield solve


def configure_precomputed_spams_lars(problem, dtype):
    A, Y = problem.A.astype(dtype), problem.columns.astype(dtype)
    solve = partial(spams.lasso, Y, Q=(A.T @ A).T, lambda1=problem.alpha, numThreads=1)
    yield lambda: _split_columns(solve(q=(Y.T @ A).T))


def configure_spams_fista(problem):
    """SPAMS's block descent, `l1L2BCD`, is slower, and stalls short of the gap."""
    queries = [np.asfortranarray(Y) for Y in problem.queries]
    zeros = np.zeros((problem.A.shape[1], queries[0].shape[1]), order="F")
    options = {"loss": "square", "regul": "l1l2", "max_it": 10**6, "it0": 10, "numThreads": 1}

    def solve(tol):
        run = partial(spams.fistaFlat, lambda1=problem.alpha, tol=tol, **options)
        return [run(Y, problem.A, zeros) for Y in queries]

    return (partial(solve, 3 * TOLERANCE * factor) for factor in TOLERANCE_FACTORS)


def _fit_each_query(model, problem, tolerances):
    return [
        model.set_params(tol=tol)
        .fit(problem.A, Y.squeeze(1) if Y.shape[1] == 1 else Y)
        .coef_.T.copy()
        for Y, tol in zip(problem.queries, tolerances, strict=True)
    ]


def configure_skglm(problem):
    """Its tolerance bounds the violation of the optimality conditions."""
    count, d, view_count = problem.queries.shape
    estimator_class = skglm.Lasso if view_count == 1 else skglm.MultiTaskLasso
    model = estimator_class(problem.alpha / d, fit_intercept=False, max_iter=1000)
    for factor in TOLERANCE_FACTORS:
        yield partial(_fit_each_query, model, problem, [0.1 * factor * problem.alpha / d] * count)


def configure_sklearn(problem, precompute=False):
    """Its tolerance bounds the duality gap over ‖Y‖²."""
    _, d, view_count = problem.queries.shape
    if precompute and problem.A.shape[1] > min(2 * d, 8192):
        return
    estimator_class = linear_model.Lasso if view_count == 1 else linear_model.MultiTaskLasso
    model = estimator_class(problem.alpha / d, fit_intercept=False, max_iter=10**6, copy_X=False)
    limits = TOLERANCE * problem.objectives / np.sum(problem.queries**2, axis=(1, 2))

    def fit_batch(tol, Y=problem.columns):
        model.set_params(precompute=True, tol=tol)
        return np.atleast_2d(model.fit(problem.A, Y).coef_)

    for factor in TOLERANCE_FACTORS:
        if precompute:
            yield partial(fit_batch, factor * limits.min())
        else:
            yield partial(_fit_each_query, model, problem, factor * limits)


LASSO_PEERS = {
    "SPAMS": partial(configure_spams_lars, dtype=np.float64),
    "SPAMS, float32": partial(configure_spams_lars, dtype=np.float32),
    "SPAMS, NumPy's Gram": partial(configure_spams_lars, dtype=np.float64, use_numpy_gram=True),
    "SPAMS, NumPy's Gram, float32": partial(
        configure_spams_lars, dtype=np.float32, use_numpy_gram=True
    ),
    "scikit-learn": configure_sklearn,
    "scikit-learn, Gram": partial(configure_sklearn, precompute=True),
    "skglm": configure_skglm,
}
PRECOMPUTED_LASSO_PEERS = {
    f"SPAMS, {dtype}": partial(configure_precomputed_spams_lars, dtype=dtype)
    for dtype in ("float64", "float32")
}
MULTITASK_PEERS = {
    "scikit-learn": configure_sklearn,
    "skglm": configure_skglm,
    "SPAMS": configure_spams_fista,
}


@cache
def _compile_skglm(view_count):
    rng = np.random.default_rng(0)
    A, queries = rng.standard_normal((30, 20)).T, rng.standard_normal((1, 20, view_count))
    for solve in list(configure_skglm(LassoProblem(A, queries, 0.01, np.ones(1))))[-1:]:
        solve()


def _is_certified(problem, codes):
    A, alpha = problem.A, problem.alpha
    for Y, code in zip(problem.queries, codes, strict=True):
        X = code.reshape(A.shape[1], -1)
        objective = oracles.compute_multitask_objective(A, Y, X, alpha)
        if (
            not oracles.compute_multitask_bound(A, Y, Y - A @ X, alpha)
            >= (1 - TOLERANCE) * objective
        ):
            return False
    return True


def _run_with_timeout(solve, timeout):
    """SIGPROF ends the process at `timeout`. Its timer coarsens the process clock, but not this."""
    signal.setitimer(signal.ITIMER_PROF, 1.1 * timeout + 0.02)
    start, codes = time.thread_time(), solve()
    elapsed = time.thread_time() - start
    signal.setitimer(signal.ITIMER_PROF, 0)
    return codes, elapsed


def _time_peer(configure, problem, timeout, seconds):
    for solve in configure(problem):
        codes, elapsed = _run_with_timeout(solve, timeout)
        if _is_certified(problem, codes):
            seconds.value = elapsed
            for _ in range(min(int(0.2 / elapsed), 4)):  # A new process runs slower at first.
                seconds.value = min(seconds.value, _run_with_timeout(solve, timeout)[1])
            return
        if elapsed > timeout + 0.005:
            return


def time_fastest_peer(peers, problem, timeout):
    """Return the fastest peer's seconds and name, or `timeout` and "timeout" if none is faster."""
    best, context = (timeout, "timeout"), multiprocessing.get_context("fork")
    with warnings.catch_warnings(action="ignore"):
        if "skglm" in peers:
            _compile_skglm(min(problem.queries.shape[2], 2))
        for name, configure in peers.items():
            seconds = context.RawValue("d", np.inf)
            process = context.Process(
                target=_time_peer, args=(configure, problem, best[0], seconds)
            )
            process.start()
            process.join()
            if process.exitcode > 0:
                raise RuntimeError(f"{name} failed")
            best = min(best, (seconds.value, name))
    return best
