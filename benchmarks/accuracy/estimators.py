"""The estimators on the development sets: images, and scikit-learn's data sets."""

from pathlib import Path

import numpy as np
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GridSearchCV, StratifiedKFold
from sklearn.neighbors import KNeighborsClassifier

from benchmarks.accuracy.estimator_reports import ESTIMATOR_TYPES, print_table, run_command
from benchmarks.datasets.estimators import IMAGE_DATASETS, load_image_problem, load_toy_problem
from sparseface import CRC, JSRC, MSRC, MSRCCV, SRC, set_scorer
from sparseface.coding.dictionary import normalize_rows
from sparseface.model_selection.splitting import draw_view_sets

VIEW_COUNT = 3
L1_RATIOS = np.linspace(0, 1, 5)
PENALTIES = {MSRC: (0.05, 0.2, 0.5, 1.5), SRC: (0.0005, 0.002, 0.01), JSRC: (0.0005, 0.002, 0.01)}


def _load_image_problems(data_directory, seeds, queries_per_class):
    return {
        name: [load_image_problem(data_directory, name, seed, queries_per_class) for seed in seeds]
        for name in IMAGE_DATASETS
    }


def _load_toy_problems(seeds):
    variants = {name: (name, False) for name in ("iris", "wine", "digits")}
    variants |= {f"{name}, standardized": (name, True) for name in ("wine", "cancer")}
    return {
        title: [load_toy_problem(name, seed, standardize=standardize) for seed in seeds]
        for title, (name, standardize) in variants.items()
    }


def _measure_accuracies(model, problems_by_name, view_count=1):
    """Return accuracies of shape (dataset_count, split_count)."""

    def measure_accuracy(problem):
        model.fit(problem.gallery, problem.labels)
        return set_scorer(view_count)(model, problem.queries, problem.query_labels)

    return np.array([list(map(measure_accuracy, splits)) for splits in problems_by_name.values()])


def _print_metrics(compute_metrics, problems_by_name):
    """Print one row per key of the dict that `compute_metrics(problem)` returns."""
    results = [list(map(compute_metrics, splits)) for splits in problems_by_name.values()]
    rows = [(key, [[run[key] for run in runs] for runs in results]) for key in results[0][0]]
    print_table(problems_by_name, rows)


def print_defaults(data_directory: Path, seeds: range) -> None:
    """Every estimator with default parameters, on single rows."""
    models = [*(estimator_type() for estimator_type in ESTIMATOR_TYPES), KNeighborsClassifier(1)]
    for problems in (_load_image_problems(data_directory, seeds, 3), _load_toy_problems(seeds)):
        rows = ((f"`{model!r}`", _measure_accuracies(model, problems)) for model in models)
        print_table(problems, rows)


def print_penalties(data_directory: Path, seeds: range) -> None:
    """Accuracy against λ, averaged over the data sets."""
    images = _load_image_problems(data_directory, seeds, VIEW_COUNT)
    columns = {
        "Images, one view": (images, 1),
        f"Images, {VIEW_COUNT} views": (images, VIEW_COUNT),
        "Tables, one row": (_load_toy_problems(seeds), 1),
    }
    rows = (
        (
            f"`{estimator_type.__name__}(alpha={alpha})`",
            [
                _measure_accuracies(estimator_type(alpha=alpha), *column).mean(axis=0)
                for column in columns.values()
            ],
        )
        for estimator_type, alphas in PENALTIES.items()
        for alpha in alphas
    )
    print_table(columns, rows)


def _compute_view_similarity(views, origin):
    """Return the mean cosine between distinct views, relative to `origin`."""
    directions = normalize_rows(views - origin)
    return float((directions @ directions.T)[np.triu_indices(len(views), 1)].mean())


def _compare_selection_methods(problem):
    """Return the test accuracy per way of selecting γ. Fixed values use MSRCCV's λ."""
    sets = draw_view_sets(problem.query_labels, VIEW_COUNT)
    views, expected = problem.queries[sets.rows], problem.query_labels[sets.first_rows]

    def check_predictions(model):
        return model.predict(views, np.arange(len(views)) // VIEW_COUNT)[::VIEW_COUNT] == expected

    training_data = problem.gallery, problem.labels
    halving = MSRCCV(cv=StratifiedKFold(3), n_views=VIEW_COUNT, discriminant=False)
    halving.fit(*training_data)
    grid = {"alpha": halving.alphas, "l1_ratio": halving.l1_ratios}
    grid_search = GridSearchCV(MSRC(), grid, scoring=set_scorer(VIEW_COUNT), cv=halving.cv)
    fixed_models = [MSRC(alpha=halving.alpha_, l1_ratio=ratio) for ratio in L1_RATIOS]
    is_correct = np.array([check_predictions(model.fit(*training_data)) for model in fixed_models])
    # The MSRC paper's suggestion: a larger γ for views that differ more.
    mean = problem.gallery.mean(axis=0)
    similarities = [_compute_view_similarity(rows, mean) for rows in np.split(views, len(sets))]
    indices = np.rint((1 - np.clip(similarities, 0, 1)) * (len(L1_RATIOS) - 1)).astype(int)
    set_counts = halving.cv_results_["n_sets"]
    return {
        "`GridSearchCV`": check_predictions(grid_search.fit(*training_data).best_estimator_).mean(),
        "`MSRCCV`": check_predictions(halving).mean(),
        "γ = 1 − similarity": is_correct[indices, np.arange(len(sets))].mean(),
        **{f"γ = {L1_RATIOS[index]:g}": is_correct[index].mean() for index in (0, 2, 4)},
        "Fraction of the grid's problems that `MSRCCV` solves": set_counts.mean()
        / set_counts.max(),
    }


def print_search(data_directory: Path, seeds: range) -> None:
    """MSRCCV against a full grid search, and against fixed values of γ."""
    _print_metrics(_compare_selection_methods, _load_image_problems(data_directory, seeds, 15))


def _measure_open_set(problem):
    """Enroll every other class, and use the rest as impostors."""
    enrolled = np.unique(problem.labels)[::2]
    is_enrolled = np.isin(problem.labels, enrolled)
    model = MSRC(outlier_label=-1, false_accept_rate=0.05)
    model.fit(problem.gallery[is_enrolled], problem.labels[is_enrolled])
    is_mated, metrics = np.isin(problem.query_labels, enrolled), {}
    for name, view_count in [("one view", 1), (f"{VIEW_COUNT} views", VIEW_COUNT)]:
        predictions = model.predict(problem.queries, np.arange(len(is_mated)) // view_count)
        metrics[f"FPIR, {name}"] = np.mean(predictions[~is_mated] != -1)
        metrics[f"TPIR, {name}"] = np.mean((predictions == problem.query_labels)[is_mated])
    scores = {
        "class residual": -model.class_residuals(problem.queries).min(axis=1),
        "sparsity concentration": model.compute_sparsity_concentration(problem.queries),
    }
    return metrics | {f"AUC, {name}": roc_auc_score(is_mated, scores[name]) for name in scores}


def print_open_set(data_directory: Path, seeds: range) -> None:
    """Error rates at false_accept_rate=0.05, with impostors from classes that are not enrolled."""
    _print_metrics(_measure_open_set, _load_image_problems(data_directory, seeds, 6))


def _measure_calibration(problem):
    metrics = {}
    for estimator_type in (MSRC, CRC):
        model = estimator_type().fit(problem.gallery, problem.labels)
        for name, view_count in [("one view", 1), (f"{VIEW_COUNT} views", VIEW_COUNT)]:
            groups = np.arange(len(problem.queries)) // view_count
            probabilities = model.predict_proba(problem.queries, groups)
            is_correct = model.classes_[probabilities.argmax(axis=1)] == problem.query_labels
            title = f"`{model!r}`, {name}"
            metrics[f"{title}: accuracy"] = is_correct.mean()
            metrics[f"{title}: confidence"] = probabilities.max(axis=1).mean()
    return metrics


def print_probabilities(data_directory: Path, seeds: range) -> None:
    """The mean probability of the predicted class, against the accuracy."""
    _print_metrics(_measure_calibration, _load_image_problems(data_directory, seeds, 6))


if __name__ == "__main__":
    run_command(
        __doc__, print_defaults, print_penalties, print_search, print_open_set, print_probabilities
    )
