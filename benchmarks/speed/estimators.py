"""What the estimators add to their solvers' time, how they scale, and what a search costs."""

import tracemalloc
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
from sklearn.model_selection import GridSearchCV, StratifiedKFold
from threadpoolctl import threadpool_limits

from benchmarks.datasets.estimators import ClassificationProblem, load_image_problem
from benchmarks.speed.harness import Ratio, measure_min_time
from sparseface import CRC, JDSRC, JSRC, LLC, MSRC, MSRCCV, SRC, NearestSubspace, set_scorer
from sparseface.coding.dictionary import normalize_rows
from sparseface.solvers import Dictionary, code_lasso, code_mixed_norm, code_multitask_lasso

VIEW_COUNT = 5


def measure_ratios(data_directory: Path) -> Iterator[Ratio]:
    faces = load_image_problem(data_directory, "PIE", seed=0, queries_per_class=15, class_count=68)
    with threadpool_limits(1):
        yield from _measure_solver_overhead(faces)
        yield from _measure_product_overhead(faces)
        yield _measure_many_classes()
        yield _measure_search(faces)
        yield _measure_memory(faces)
    yield from _measure_thread_scaling(faces)


def _measure_ratio(
    name: str, numerator: Callable[[], object], denominator: Callable[[], object], **target
) -> Ratio:
    # The first call may load a kernel; after it, short calls need many repeats to settle.
    numerator()
    repeats = min(200, max(7, int(0.2 / measure_min_time(numerator, 1))))
    numerator_time, denominator_time = (
        measure_min_time(numerator, repeats),
        measure_min_time(denominator, repeats),
    )
    return Ratio(
        name,
        numerator_time / denominator_time,
        f"{numerator_time * 1e3:.3g} ms against {denominator_time * 1e3:.3g} ms",
        **target,
    )


def _measure_solver_overhead(faces: ClassificationProblem) -> Iterator[Ratio]:
    dictionary, views = Dictionary(normalize_rows(faces.gallery)), normalize_rows(faces.queries)
    ids, offsets = np.arange(len(views)) // VIEW_COUNT, np.arange(0, len(views) + 1, VIEW_COUNT)
    msrc, jsrc, src = (
        method(alpha=alpha, affine=False).fit(faces.gallery, faces.labels)
        for method, alpha in [(MSRC, 0.2), (JSRC, 0.01), (SRC, 0.01)]
    )
    cases = {
        "MSRC.predict on sets": (
            lambda: msrc.predict(views, ids),
            lambda: code_mixed_norm(dictionary, views, offsets, alpha=0.2, l1_ratio=0.5),
        ),
        "JSRC.predict on sets": (
            lambda: jsrc.predict(views, ids),
            lambda: code_multitask_lasso(dictionary, views, offsets, alpha=0.01),
        ),
        "SRC.predict on rows": (
            lambda: src.predict(views),
            lambda: code_lasso(dictionary, views, alpha=0.01),
        ),
        "MSRC.predict on one row": (
            lambda: msrc.predict(views[:1]),
            lambda: code_mixed_norm(dictionary, views[:1], alpha=0.2, l1_ratio=0.5),
        ),
        "SRC.predict on one row": (
            lambda: src.predict(views[:1]),
            lambda: code_lasso(dictionary, views[:1], alpha=0.01),
        ),
        "SRC.fit and predict on one row": (
            lambda: src.fit(faces.gallery, faces.labels).predict(views[:1]),
            lambda: code_lasso(Dictionary(dictionary.atoms), views[:1], alpha=0.01),
        ),
        "MSRC.predict on one set": (
            lambda: msrc.predict(views[:VIEW_COUNT], ids[:VIEW_COUNT]),
            lambda: code_mixed_norm(
                dictionary, views[:VIEW_COUNT], offsets[:2], alpha=0.2, l1_ratio=0.5
            ),
        ),
    }
    for name, (estimator, solver) in cases.items():
        yield _measure_ratio(f"{name} / its solver alone", estimator, solver)


def _measure_product_overhead(faces: ClassificationProblem) -> Iterator[Ratio]:
    for method in (CRC, NearestSubspace, LLC, JDSRC):
        model = method().fit(faces.gallery, faces.labels)
        yield _measure_ratio(
            f"{method.__name__}.predict / the product with the gallery and its argmax",
            lambda model=model: model.predict(faces.queries),
            lambda: (faces.queries @ faces.gallery.T).argmax(axis=1),
        )


def _measure_many_classes() -> Ratio:
    rng = np.random.default_rng(0)
    centers = rng.standard_normal((20_000, 128), np.float32).repeat(VIEW_COUNT, axis=0)
    gallery = centers + rng.standard_normal(centers.shape, np.float32)
    views = normalize_rows(
        centers[:VIEW_COUNT] + rng.standard_normal((VIEW_COUNT, 128), np.float32)
    )
    model = MSRC(alpha=1, affine=False).fit(gallery, np.arange(len(gallery)) // VIEW_COUNT)
    dictionary = Dictionary(normalize_rows(gallery))
    return _measure_ratio(
        "MSRC.predict / its solver alone, 100,000 synthetic atoms in 20,000 classes",
        lambda: model.predict(views, [0] * VIEW_COUNT),
        lambda: code_mixed_norm(dictionary, views, [0, VIEW_COUNT], alpha=1, l1_ratio=0.5),
    )


def _measure_search(faces: ClassificationProblem) -> Ratio:
    halving = MSRCCV(cv=StratifiedKFold(3), discriminant=False)
    grid = {"alpha": halving.alphas, "l1_ratio": halving.l1_ratios}
    grid_search = GridSearchCV(MSRC(), grid, scoring=set_scorer(halving.n_views), cv=halving.cv)
    MSRCCV().fit(faces.gallery[:30], faces.labels[:30])  # Loads the kernels.
    halving_time, grid_time = (
        measure_min_time(lambda model=model: model.fit(faces.gallery, faces.labels), repeats=1)
        for model in (halving, grid_search)
    )
    scores = f"{grid_search.best_score_:.3f} and {halving.best_score_:.3f}"
    detail = f"{grid_time:.1f} s against {halving_time:.1f} s, with scores of {scores}"
    return Ratio("GridSearchCV / MSRCCV, 5 x 5 grid", grid_time / halving_time, detail, at_least=3)


def _measure_memory(faces: ClassificationProblem) -> Ratio:
    model = SRC(alpha=0.05).fit(faces.gallery, faces.labels)
    peaks = []
    for n_rows in (5_000, 50_000):
        rows = np.resize(faces.queries, (n_rows, faces.queries.shape[1]))
        model.predict(rows[:1])
        tracemalloc.start()
        model.predict(rows)
        peaks.append(tracemalloc.get_traced_memory()[1] / 2**20)
        tracemalloc.stop()
    detail = f"{peaks[1]:.0f} MB against {peaks[0]:.0f} MB"
    return Ratio("Memory of SRC.predict, 50,000 rows / 5,000", peaks[1] / peaks[0], detail)


def _measure_thread_scaling(faces: ClassificationProblem) -> Iterator[Ratio]:
    for method, copies in [(MSRC, 1), (SRC, 8)]:
        rows = np.tile(faces.queries, (copies, 1))
        serial_model, parallel_model = (
            method(n_jobs=n).fit(faces.gallery, faces.labels) for n in (1, 2)
        )
        yield _measure_ratio(
            f"{method.__name__}.predict, one thread / two",
            lambda model=serial_model, rows=rows: model.predict(rows),
            lambda model=parallel_model, rows=rows: model.predict(rows),
            at_least=1.7,
        )
