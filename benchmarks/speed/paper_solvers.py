"""MSRC and TSRC beside the papers' own algorithms, Clarabel and HiGHS, on one thread.

A paper's algorithm is timed at the best step sizes that a search finds, and stops at the very
iteration that is good enough: the search and the checks are left out of its time.
"""

import itertools
import logging
from collections import deque
from functools import cache, partial

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.baselines import paper_algorithms
from benchmarks.datasets.solvers import SIZES, TOLERANCE, load_face_problem
from benchmarks.speed.harness import measure_min_time, summarize_ratios
from sparseface.solvers import Dictionary, mixed_norm, trace_lasso
from tests.support import oracles

ALPHAS, L1_RATIO = (0.01, 0.1, 1), 0.5
TRACE_SIZES, TRACE_ALPHAS = ((60, 100), (100, 160), (150, 200)), (0.1, 0.5, 1)
QUERY_COUNT, MAX_ITERATIONS = 2, 5000
log = logging.getLogger(__name__)


def count_iterations_until(iterates, is_converged, limit, check_interval):
    """The count of iterations after which `is_converged` holds, or more than `limit`."""
    for count, iterate in enumerate(itertools.islice(iterates, limit), 1):
        if count % check_interval == 0 and is_converged(iterate):
            return count - check_interval + 1
    return limit + 1


def search_step_sizes(count_iterations, start):
    """Walk a grid of two exponents downhill. `count_iterations` takes a setting and a limit."""
    best, visited = (count_iterations(start, MAX_ITERATIONS), start), {start}
    while True:
        x, y = center = best[1]
        for setting in (
            (x + 1, y + 1),
            (x - 1, y - 1),
            (x + 1, y),
            (x - 1, y),
            (x, y + 1),
            (x, y - 1),
        ):
            if setting not in visited and best[1] == center:
                visited.add(setting)
                best = min(best, (count_iterations(setting, best[0]), setting))
        if best[1] == center:
            return center


def time_iterations(start, count):
    """Seconds for `count` iterations. They all cost the same, so twenty are timed."""
    return measure_min_time(lambda: deque(itertools.islice(start(), 20), 0), 2) * count / 20


def time_admm(A, queries, alpha):
    @cache
    def prepare_admm(setting):
        step = 100 * 3.0 ** setting[0], alpha**0.5 * 3.0 ** setting[1]
        return paper_algorithms.prepare_msrc_admm(A, alpha, L1_RATIO, step)

    def count_iterations(setting, limit, Y=queries[0]):
        def is_certified(iterate):
            min_bound = (1 - TOLERANCE) * oracles.compute_mixed_norm_objective(
                A, Y, iterate[0], alpha, L1_RATIO
            )
            is_plausible = np.vdot(iterate[1], Y) >= min_bound
            return (
                is_plausible
                and oracles.compute_mixed_norm_bound(A, Y, iterate[1], alpha, L1_RATIO) >= min_bound
            )

        return count_iterations_until(
            prepare_admm(setting)(Y), is_certified, limit, check_interval=10
        )

    setting = search_step_sizes(count_iterations, (0, 0))
    count = sum(count_iterations(setting, MAX_ITERATIONS, Y) for Y in queries)
    log.debug(f"ADMM: {count} iterations at {setting}")
    return time_iterations(partial(prepare_admm(setting), queries[0]), count)


def time_adm(A, queries, alpha):
    """The ADM has no certificate, so it need only come within the gap of the true optimum."""
    optima = [trace_lasso(A, y, alpha=alpha, tol=1e-6).objective for y in queries]

    def start_adm(setting, query=0):
        growth = 1 + 0.05 * 2.0 ** setting[1]
        return paper_algorithms.iterate_tsrc_adm(
            A, queries[query], alpha, 10 * 3.0 ** setting[0], growth
        )

    def count_iterations(setting, limit, query=0):
        def is_near_optimum(x):
            value = oracles.compute_trace_lasso_objective(A, queries[query], x, alpha, 0)
            return (1 - TOLERANCE) * value <= optima[query]

        return count_iterations_until(
            start_adm(setting, query), is_near_optimum, min(limit, 400), check_interval=3
        )

    setting = search_step_sizes(count_iterations, (0, -1))
    count = sum(count_iterations(setting, MAX_ITERATIONS, query) for query in range(len(queries)))
    log.debug(f"ADM: {count} iterations at {setting}")
    return time_iterations(partial(start_adm, setting), count)


def time_highs(A, queries, alpha):
    forms = (
        [oracles.build_highs_solver(A, y, alpha, form) for y in queries]
        for form in ("primal", "dual")
    )
    return min(sum(measure_min_time(solve, 1) for solve in form) for form in forms)


def time_clarabel(A, queries, alpha):
    solves = (
        oracles.build_clarabel_mixed_norm_solver(A, Y, alpha, L1_RATIO, tol=TOLERANCE)
        for Y in queries
    )
    return sum(measure_min_time(solve, 1) for solve in solves)


def _measure_speedups(data_directory, time_peer, solve, sizes, alphas, view_count):
    """Their time over ours for each (d, N, λ). Ours is one call a query, certificate included."""
    ratios = {}
    for (d, n), alpha in itertools.product(sizes, alphas):
        problem = load_face_problem(data_directory, d, n)
        queries = [views[:view_count].T.squeeze() for views in problem.sets[:QUERY_COUNT]]
        solve_query = partial(solve, Dictionary(problem.atoms), alpha=alpha, tol=TOLERANCE)
        assert all(solve_query(Y).converged for Y in queries)
        solver_time = sum(measure_min_time(partial(solve_query, Y), 5) for Y in queries)
        peer_time = time_peer(problem.atoms.T, queries, alpha)
        ratios[d, n, alpha] = peer_time / solver_time
        times = (
            f"{solver_time / QUERY_COUNT * 1e3:.2f} ms against {peer_time / QUERY_COUNT * 1e3:.0f}"
        )
        log.info(f"{time_peer.__name__}, {d} x {n}, λ = {alpha}: {times}")
    return ratios


def _summarize_speedups(name, ratios, size, target_at_size, target):
    at_size = [value for case, value in ratios.items() if case[:2] == size]
    yield summarize_ratios(f"{name}, {size[0]} x {size[1]}", at_size, at_least=target_at_size)
    if target:
        yield summarize_ratios(f"{name}, three sizes", ratios.values(), at_least=target)


def measure_ratios(data_directory):
    msrc, middle_size = partial(mixed_norm, l1_ratio=L1_RATIO), SIZES[1]
    with threadpool_limits(1):
        ratios = _measure_speedups(data_directory, time_admm, msrc, SIZES, ALPHAS, 5)
        yield from _summarize_speedups(
            "The paper's ADMM / MSRC, five views", ratios, middle_size, 50, 150
        )
        ratios = _measure_speedups(data_directory, time_clarabel, msrc, [middle_size], ALPHAS, 5)
        yield from _summarize_speedups(
            "Clarabel / MSRC, five views", ratios, middle_size, 500, None
        )
        ratios = _measure_speedups(data_directory, time_highs, msrc, SIZES, ALPHAS, 1)
        yield from _summarize_speedups("HiGHS / MSRC, one view", ratios, middle_size, 3, 10)
        ratios = _measure_speedups(
            data_directory, time_adm, trace_lasso, TRACE_SIZES, TRACE_ALPHAS, 1
        )
        yield from _summarize_speedups("SVD-based ADM / TSRC", ratios, TRACE_SIZES[-1], 25, 40)
