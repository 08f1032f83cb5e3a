"""Compare classifiers on the same splits of one data set."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from sparseface.errors import InputError
from sparseface.estimators.face import FaceClassifier
from sparseface.estimators.face_features import FaceFeatures
from sparseface.experiments.config import EVALUATION_CONFIG
from sparseface.experiments.data.dataset import Dataset, translate_memory_errors
from sparseface.experiments.evaluation import tables
from sparseface.experiments.evaluation.differences import build_difference_table
from sparseface.experiments.evaluation.measurement import (
    EvaluationTask,
    Workload,
    extracts_features,
    measure_method,
)
from sparseface.experiments.evaluation.methods import (
    get_default_method_names,
    get_last_step,
    parse_methods,
)
from sparseface.experiments.evaluation.open_set import build_open_set_report
from sparseface.experiments.evaluation.plan import EvaluationPlan, make_plan
from sparseface.experiments.evaluation.protocol import Protocol
from sparseface.experiments.evaluation.results import EvaluationResults
from sparseface.experiments.report import Report
from sparseface.experiments.run import Run


def compare(
    dataset: Dataset,
    methods: Mapping[str, Any] | Sequence[str] = (),
    protocol: Protocol | None = None,
    run: Run | None = None,
) -> Report:
    """Evaluate classifiers on the same seeded splits.

    Parameters
    ----------
    dataset : Dataset
        The labeled samples.
    methods : sequence of str, or mapping of str to estimator, optional
        Specifications such as "src:alpha=0.1", or scikit-learn classifiers keyed by name.
    protocol : Protocol, optional
        The splits, queries and features.
    run : Run, optional
        The split count, the seed and the parallelism.

    Returns
    -------
    Report
        The tables "accuracy", "differences", "time", "classes", "confusions" and "predictions",
        and with `protocol.open_set` also "open-set" and "open-set-curve".
    """
    protocol, run = protocol or Protocol(), run or Run()
    if not isinstance(methods, Mapping):
        methods = parse_methods(methods or get_default_method_names(has_images=dataset.has_images))
    _validate_methods(methods, dataset)
    with translate_memory_errors(dataset.source):
        return _run_comparison(dataset, methods, protocol, run)


def _run_comparison(
    dataset: Dataset, methods: Mapping[str, Any], protocol: Protocol, run: Run
) -> Report:
    plan = make_plan(dataset, protocol, run)
    workload = _build_workload(dataset, methods, protocol, plan)
    closed_set_count = len(plan.trials)
    tasks = [
        EvaluationTask(trial_index, method_name, is_open_set=trial_index >= closed_set_count)
        for trial_index in range(len(workload.trials))
        for method_name in methods
    ]
    measurements = run.execute_tasks(measure_method, tasks, workload)

    def select_results(trial_slice: slice) -> EvaluationResults:
        measurements_by_method = {
            name: measurements[index :: len(methods)][trial_slice]
            for index, name in enumerate(methods)
        }
        trials = workload.trials[trial_slice]
        return EvaluationResults(dataset, trials, plan.batch_names, measurements_by_method)

    results = select_results(slice(closed_set_count))
    report = Report(
        [
            tables.build_accuracy_table(results),
            build_difference_table(results),
            tables.build_time_table(results),
            tables.build_class_table(results),
            tables.build_confusion_table(results),
            tables.build_prediction_table(results),
        ],
        [tables.build_accuracy_figure(results)],
        [_describe_input(dataset, workload), *dataset.notes, *plan.notes],
    )
    if not protocol.open_set:
        return report
    open_set_report = build_open_set_report(select_results(slice(closed_set_count, None)))
    return Report.from_reports([report, open_set_report])


def list_report_files(protocol: Protocol) -> list[str]:
    """Return the names of the files that `write_report` creates for a comparison."""
    names = ["accuracy.csv", "accuracy.png", "time.csv", "classes.csv", "confusions.csv"]
    open_set_names = ["open-set.csv", "open-set-curve.csv", "open-set.png"]
    return [
        *names,
        "differences.csv",
        "predictions.csv",
        *(open_set_names if protocol.open_set else []),
    ]


def _validate_methods(methods: Mapping[str, Any], dataset: Dataset) -> None:
    if not methods:
        raise InputError("There is no method to evaluate.")
    for name, estimator in methods.items():
        if getattr(get_last_step(estimator), "outlier_label", None) is not None:
            raise InputError(
                f"'{name}' has an outlier_label. To test rejection, use open_set=True."
            )
        # It would reshape vectors in row-major order, which transposes MATLAB's images.
        if isinstance(estimator, FaceClassifier) and estimator.image_shape is None:
            _require_images(dataset, f"'{name}'")


def _require_images(dataset: Dataset, setting: str) -> None:
    if not dataset.has_images:
        raise InputError(
            f"{dataset.source}: {setting} requires images. "
            "If the rows are flattened images, load them with size=SIZE."
        )


def _build_workload(
    dataset: Dataset, methods: Mapping[str, Any], protocol: Protocol, plan: EvaluationPlan
) -> Workload:
    dimension, config = protocol.dimension, EVALUATION_CONFIG
    if dimension is None:
        uses_pixels = dataset.has_images and protocol.preprocess in ("none", "equalize")
        dimension = config.pixel_dimension if uses_pixels else config.feature_dimension
    feature_extractor = None
    if protocol.preprocess != "none":
        _require_images(dataset, f"preprocess={protocol.preprocess}")
        method = "msrc" if protocol.preprocess == "equalize" else protocol.preprocess
        feature_extractor = FaceFeatures(method, n_components=dimension or len(dataset.labels))
    is_projected = dimension > 0 and (
        feature_extractor is not None or dimension < dataset.samples[0].size
    )
    return Workload(
        dataset.samples,
        dataset.labels,
        feature_extractor,
        _should_standardize(dataset, protocol, plan),
        dimension if is_projected else None,
        plan.trials + plan.open_set_trials,
        methods,
        plan.groups,
        plan.set_ids,
    )


def _should_standardize(dataset: Dataset, protocol: Protocol, plan: EvaluationPlan) -> bool:
    """Decide once for all splits, from the training samples of the first."""
    if protocol.scale != "auto" or dataset.has_images:
        return protocol.scale == "standard"
    samples = dataset.samples[plan.trials[0].train_rows]
    ranges = np.subtract(samples.max(axis=0), samples.min(axis=0), dtype=np.float64)
    min_range = ranges.min(where=ranges > 0, initial=np.inf)
    return bool(ranges.max() > EVALUATION_CONFIG.max_range_ratio * min_range)


def _describe_input(dataset: Dataset, workload: Workload) -> str:
    shape = " x ".join(map(str, dataset.samples.shape[:0:-1]))
    unit = "pixels" if dataset.has_images else "features"
    text = f"{len(dataset.labels)} samples of {shape} {unit}, in {len(dataset.classes)} classes"
    steps = ["standardized"] if workload.is_standardized else []
    if workload.dimension is not None:
        steps.append(f"projected to at most {workload.dimension} dimensions")
    if not steps:
        return f"{text}."
    exempt_names = [name for name, method in workload.methods.items() if extracts_features(method)]
    exemption = f" for all methods except {' and '.join(exempt_names)}" if exempt_names else ""
    return f"{text}, {' and '.join(steps)}{exemption}."
