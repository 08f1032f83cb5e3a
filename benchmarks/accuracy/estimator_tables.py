"""The estimators beyond images: speech, spectra, gene expression and imbalanced classes."""

from pathlib import Path

import numpy as np
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import recall_score
from sklearn.model_selection import GridSearchCV, GroupKFold, KFold
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from benchmarks.accuracy.estimator_reports import ESTIMATOR_TYPES, print_table, run_command
from benchmarks.datasets.estimators import (
    TABLE_DATASETS,
    load_table_problem,
    make_imbalanced_problem,
)
from sparseface import CRC, MSRC, MSRCCV, SRC, TSRCCV
from sparseface.estimators.scoring import compute_set_accuracy
from sparseface.estimators.sets import predict_groups

MAX_QUERY_COUNT = 300
PROSTATE_REPEATS = 5  # Its splits have only 31 queries.


def _measure_accuracy(model, problem):
    model, set_ids = clone(model), problem.gallery_set_ids
    fit_parameters = {}
    if set_ids is not None and isinstance(model, MSRCCV):
        fit_parameters["set_ids"] = set_ids
    elif set_ids is not None and isinstance(model, GridSearchCV):
        model.set_params(cv=GroupKFold(3))
        fit_parameters["groups"] = set_ids
    model.fit(problem.gallery, problem.labels, **fit_parameters)
    groups = problem.query_set_ids
    groups = np.arange(len(problem.queries)) if groups is None else groups
    predictions = predict_groups(model, problem.queries, groups)
    return compute_set_accuracy(problem.query_labels, predictions, groups, None)


def _print_accuracies(models, data_directory, seeds):
    seeds_by_name = dict.fromkeys(TABLE_DATASETS, seeds)
    seeds_by_name |= {"Japanese Vowels": [0], "Prostate": range(PROSTATE_REPEATS * len(seeds))}
    columns = [
        [load_table_problem(data_directory, name, seed, MAX_QUERY_COUNT) for seed in dataset_seeds]
        for name, dataset_seeds in seeds_by_name.items()
    ]
    rows = (
        (name, [[_measure_accuracy(model, problem) for problem in column] for column in columns])
        for name, model in models.items()
    )
    print_table(TABLE_DATASETS, rows)


def print_defaults(data_directory: Path, seeds: range) -> None:
    """Every estimator with default parameters, against the nearest neighbor."""
    models = [KNeighborsClassifier(1), *(estimator_type() for estimator_type in ESTIMATOR_TYPES)]
    _print_accuracies({f"`{model!r}`": model for model in models}, data_directory, seeds)


def print_options(data_directory: Path, seeds: range) -> None:
    """The effect of a kernel, of the discriminant projection and of nonnegative codes."""
    models = [SRC(positive=True), SRC(kernel="rbf"), CRC(kernel="rbf")]
    models += [MSRC(discriminant=True), MSRC(kernel="rbf", discriminant=True)]
    _print_accuracies({f"`{model!r}`": model for model in models}, data_directory, seeds)


def _make_baseline_search(classifier, parameter_name, values, scalers):
    pipeline = Pipeline([("scaler", None), ("classifier", classifier)])
    grid = {"scaler": scalers, f"classifier__{parameter_name}": values}
    return GridSearchCV(pipeline, grid, cv=KFold(3, shuffle=True, random_state=0))


def print_search(data_directory: Path, seeds: range) -> None:
    """MSRCCV against tuned classifiers of scikit-learn, whose views vote."""
    penalties, scalers = [0.01, 0.1, 1, 10], [StandardScaler()]
    models = {
        "k-NN": _make_baseline_search(
            KNeighborsClassifier(), "n_neighbors", [1, 3, 5, 9], [None, *scalers]
        ),
        "Linear SVM": _make_baseline_search(SVC(kernel="linear"), "C", penalties, scalers),
        "Logistic regression": _make_baseline_search(
            LogisticRegression(max_iter=2000), "alpha", [100, 10, 1, 0.1], scalers
        ),
        "`MSRCCV()`": MSRCCV(),
    }
    _print_accuracies(models, data_directory, seeds)


def print_trace_search(data_directory: Path, seeds: range) -> None:
    """TSRCCV, which takes minutes per split on Isolet, against the nearest neighbor."""
    _print_accuracies(
        {"1-NN": KNeighborsClassifier(1), "`TSRCCV()`": TSRCCV()}, data_directory, seeds
    )


def print_rare_class(data_directory: Path, seeds: range) -> None:
    """The recall of both classes at 95 to 5, without and with class_weight="balanced"."""
    problems = [make_imbalanced_problem(100 + seed) for seed in seeds]

    def measure_recalls(model):
        predictions = [
            model.fit(problem.gallery, problem.labels).predict(problem.queries)
            for problem in problems
        ]
        return np.transpose(
            [
                recall_score(problem.query_labels, predicted, labels=[1, 0], average=None)
                for problem, predicted in zip(problems, predictions, strict=True)
            ]
        )

    rows = (
        (
            f"`{estimator_type.__name__}`",
            [
                *measure_recalls(estimator_type()),
                *measure_recalls(estimator_type(class_weight="balanced")),
            ],
        )
        for estimator_type in (*ESTIMATOR_TYPES, MSRCCV, TSRCCV)
    )
    print_table(["Rare", "Common", "Rare, balanced", "Common, balanced"], rows)


if __name__ == "__main__":
    run_command(
        __doc__, print_defaults, print_options, print_search, print_trace_search, print_rare_class
    )
