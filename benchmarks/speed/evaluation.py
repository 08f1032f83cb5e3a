"""`evaluate` against scikit-learn, on two cores and on Dask, and the MSRC paper's Figure 9."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
from sklearn.decomposition import sparse_encode
from sklearn.preprocessing import normalize
from threadpoolctl import threadpool_limits

from benchmarks.speed.harness import Ratio, measure_min_time
from sparseface.experiments import Dataset, Protocol, Run, compare, load_dataset, reproduce
from sparseface.experiments.evaluation.plan import make_plan
from sparseface.experiments.trial import PreparedTrial
from tests.support.dask_cluster import start_local_cluster

ALPHA = 0.002
DIMENSION = 64


def measure_ratios(data_directory: Path) -> Iterator[Ratio]:
    orl = load_dataset(data_directory / "orl" / "orl_32x32.npz")
    pie = load_dataset(data_directory / "cmu_pie_5pose" / "pie_32x32.npz")
    yield _compare_with_scikit_learn("ORL", orl, Protocol(train=5, views=(1,)))
    yield _compare_with_scikit_learn("PIE", pie, Protocol(train=20, views=(1,), max_queries=150))
    yield from _measure_parallel_speedup(orl)
    yield from _measure_query_times(data_directory / "cmu_pie_5pose")


def _compare_with_scikit_learn(name: str, dataset: Dataset, protocol: Protocol) -> Ratio:
    run = Run(splits=2, n_jobs=1)
    run_comparison = partial(compare, dataset, [f"src:alpha={ALPHA},affine=false"], protocol, run)
    run_baseline = partial(_evaluate_baseline_src, dataset, protocol, run)
    with threadpool_limits(1):
        accuracy = run_comparison().table("accuracy").rows[0][1].mean
        baseline_accuracy = run_baseline()
        seconds = measure_min_time(run_comparison)
        baseline_seconds = measure_min_time(run_baseline, repeats=1)
    detail = (
        f"{baseline_seconds:.2f} s against {seconds:.2f} s; "
        f"accuracy {baseline_accuracy:.1f}% and {accuracy:.1f}%"
    )
    ratio = baseline_seconds / seconds
    return Ratio(f"SRC built from scikit-learn / evaluate, {name}", ratio, detail, at_least=2)


def _evaluate_baseline_src(dataset: Dataset, protocol: Protocol, run: Run) -> float:
    """Apply scikit-learn's lasso and the class residual, with the same splits and projection."""
    is_correct = []
    for trial in make_plan(dataset, protocol, run).trials:
        prepared_trial = PreparedTrial(trial, dataset.samples, dataset.labels)
        samples = prepared_trial.project_samples(DIMENSION).samples
        (queries,) = trial.queries.values()
        atoms, views = (
            normalize(samples[rows].astype(float)) for rows in (trial.train_rows, queries.rows)
        )
        codes = sparse_encode(views, atoms, algorithm="lasso_lars", alpha=ALPHA)
        atom_labels = dataset.labels[trial.train_rows]
        class_masks = (atom_labels == label for label in range(len(dataset.classes)))
        residuals = [
            np.linalg.norm(views - codes[:, mask] @ atoms[mask], axis=1) for mask in class_masks
        ]
        is_correct.append(np.argmin(residuals, axis=0) == dataset.labels[queries.rows])
    return 100 * float(np.mean(is_correct))


def _measure_parallel_speedup(dataset: Dataset) -> Iterator[Ratio]:
    def time_comparison(**run_options: int | str) -> float:
        run = Run(splits=3, **run_options)
        return measure_min_time(partial(compare, dataset, run=run), repeats=2)

    serial_seconds, parallel_seconds = time_comparison(n_jobs=1), time_comparison(n_jobs=2)
    detail = (
        f"{serial_seconds:.1f} s against {parallel_seconds:.1f} s; ORL, default methods, 3 splits"
    )
    speedup = serial_seconds / parallel_seconds
    yield Ratio("evaluate on one core / on two", speedup, detail, at_least=1.7)
    with start_local_cluster() as cluster:
        cluster_seconds = time_comparison(scheduler=cluster.scheduler_address)
    detail = f"{cluster_seconds:.1f} s against {parallel_seconds:.1f} s; workers on loopback"
    overhead = cluster_seconds / parallel_seconds
    yield Ratio("evaluate on two Dask workers / on two threads", overhead, detail)


def _measure_query_times(pie_directory: Path) -> Iterator[Ratio]:
    (table,) = reproduce("msrc-time", pie_directory, Run(splits=5, n_jobs=1)).tables
    for method, *row in table.rows:
        times = dict(zip(table.columns[1:], row, strict=True))
        detail = f"{' / '.join(map(str, row))} ms at {' / '.join(times)} views; PIE"
        yield Ratio(f"Figure 9: {method}, ms per five-view query", times["5"], detail)
