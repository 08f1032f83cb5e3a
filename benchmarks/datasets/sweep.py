"""Seeded lasso and multi-task problems of random shape, on Gaussian data, faces and tables."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from benchmarks.datasets.solvers import DEFAULT_FILE

TUNING_SEED, REPORT_SEED = 1, 2
SOURCES = ["gaussian"] * 5 + ["faces", "faces", "indian_pines", "isolet", "prostate_genes"]
MAX_ATOM_VALUES = 2e7  # d N
MAX_PRODUCT_SIZE = 3e8  # d N, times the views of a batch.
MAX_FACTORIZATION_SIZE = 1e9  # min(d, N)³, times the queries of a batch of more than one.


@dataclass(frozen=True)
class SweepCase:
    """`alpha_fraction` is α over the smallest α at which the first query's code is zero."""

    source: str
    d: int
    n: int
    view_count: int
    query_count: int
    alpha_fraction: float
    seed: int

    def __str__(self):
        shape = f"{self.d} x {self.n}, {self.query_count} queries of {self.view_count} views"
        return f"{self.source}, {shape}, {self.alpha_fraction:.2g} λmax"


@cache
def _load_samples(data_directory, source):
    path = data_directory / (DEFAULT_FILE if source == "faces" else f"tables/{source}.npz")
    with np.load(path) as archive:
        if source == "faces":
            return archive["images"].reshape(len(archive["images"]), -1)
        return archive["cube"].reshape(-1, 200) if source == "indian_pines" else archive["X"]


def _draw_log_uniform(rng, low, high):
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def generate_cases(data_directory, seed, count):
    """Yield `count` cases, alternating between one view and several."""
    rng = np.random.default_rng(seed)
    for index in range(count):
        source = SOURCES[rng.integers(len(SOURCES))]
        max_n, max_d = (100_000, 20_000)
        if source != "gaussian":
            max_n, max_d = _load_samples(data_directory, source).shape
            max_n = max_n * 3 // 4
        while True:
            d, n = round(_draw_log_uniform(rng, 8, max_d)), round(_draw_log_uniform(rng, 20, max_n))
            view_count = round(_draw_log_uniform(rng, 2, 200)) if index % 2 else 1
            query_count = round(_draw_log_uniform(rng, 1, max(200 / view_count**2, 1)))
            if d * n <= min(MAX_ATOM_VALUES, MAX_PRODUCT_SIZE / (view_count * query_count)):
                break
        query_count = max(1, min(query_count, int(MAX_FACTORIZATION_SIZE / min(d, n) ** 3)))
        alpha_fraction = _draw_log_uniform(rng, 1e-4, 0.9)
        yield SweepCase(source, d, n, view_count, query_count, alpha_fraction, seed * 1000 + index)


def build_problem(data_directory, case):
    """Return unit atoms (N, d), unit queries (count, views, d) and α."""
    rng, shape = np.random.default_rng(case.seed), (case.query_count, case.view_count)
    if case.source == "gaussian":  # The views of a query share 10 atoms, plus 30% of noise.
        atoms = rng.standard_normal((case.n, case.d))
        supports = rng.integers(20, size=(case.query_count, 10))
        queries = rng.standard_normal((*shape, 10)) @ atoms[supports]
        queries += rng.standard_normal(queries.shape)
    else:
        samples = _load_samples(data_directory, case.source)
        rows, features = rng.permutation(len(samples)), rng.permutation(samples.shape[1])[: case.d]
        atoms = samples[np.ix_(rows[: case.n], features)].astype(float)
        queries = samples[rng.choice(rows[case.n :], shape)][..., features].astype(float)
    atoms, queries = (
        np.ascontiguousarray(rows / (np.linalg.norm(rows, axis=-1, keepdims=True) + 1e-300))
        for rows in (atoms, queries)
    )
    return atoms, queries, case.alpha_fraction * np.linalg.norm(queries[0] @ atoms.T, axis=0).max()
