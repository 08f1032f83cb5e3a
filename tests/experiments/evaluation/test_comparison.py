import numpy as np
import pytest
from sklearn.dummy import DummyClassifier

from sparseface.errors import InputError, TooLargeError
from sparseface.experiments import Dataset, Protocol, Run, compare
from sparseface.experiments.evaluation.methods import METHOD_FACTORIES, parse_methods
from sparseface.experiments.evaluation.open_set import compute_tpir_at_fpir
from sparseface.experiments.trial import PreparedTrial, Trial
from sparseface.utils.groups import RowGroups
from tests.experiments.datasets import make_dataset, make_images
from tests.support.dask_cluster import start_local_cluster

TWO_SPLITS = Run(splits=2)


def get_deterministic_tables(report):
    return [table for table in report.tables if table.name != "time"]


def test_every_method_separates_distinct_identities():
    report = compare(
        make_dataset(side=16), list(METHOD_FACTORIES), Protocol(views=(1, 2), dimension=10), Run(1)
    )
    accuracies = {row[0]: row[2].mean for row in report.table("accuracy").rows}
    assert accuracies.keys() == METHOD_FACTORIES.keys()
    assert min(accuracies.values()) >= 75, accuracies


def test_tables_match_constant_classifier():
    dataset = Dataset.of(make_images(3, 4)[0], np.repeat(["Ada", "Bo", "Cy"], 4))
    methods = {"bo": DummyClassifier(strategy="constant", constant=1)}
    report = compare(dataset, methods, Protocol(train=1, views=(1, 3)), TWO_SPLITS)
    assert report.table("accuracy").text_rows() == [["bo", "33.3 ± 0.0", "33.3 ± 0.0"]]
    assert report.table("classes").rows == [["Ada", 6, 0], ["Cy", 6, 0], ["Bo", 6, 100]]
    assert report.table("confusions").rows == [["Ada", "Bo", 6], ["Cy", "Bo", 6]]
    predictions = report.table("predictions").to_records()
    assert len(predictions) == 2 * (9 + 3)
    for row in predictions:
        rows = [int(sample) - 1 for sample in row["samples"].split("|")]
        assert {dataset.classes[label] for label in dataset.labels[rows]} == {row["class"]}
        assert (len(rows), row["bo"]) == (int(row["query"][0]), "Bo")


def test_result_depends_only_on_seed():
    dataset, methods = make_dataset(noise_std=90), ["src", "svm"]
    expected = get_deterministic_tables(compare(dataset, methods, run=Run(2, n_jobs=1)))
    assert get_deterministic_tables(compare(dataset, methods, run=Run(2, n_jobs=3))) == expected
    assert get_deterministic_tables(compare(dataset, methods, run=Run(2, seed=1))) != expected


def test_cluster_result_matches_local_after_worker_failure():
    dataset, methods = make_dataset(noise_std=90), ["msrc", "src", "nn"]
    local_report = compare(dataset, methods, run=Run(20))
    with start_local_cluster() as cluster:
        failing_worker = next(iter(cluster.workers.values()))
        pending_tasks = []

        def close_worker(completed_count, total_count):
            if completed_count == 10:
                tasks = list(cluster.scheduler.tasks.values())
                pending_tasks.extend(task for task in tasks if task.state != "memory")
                # Unlike retiring, closing discards the results that the worker stores.
                cluster.sync(failing_worker.close)

        cluster_report = compare(
            dataset,
            methods,
            run=Run(20, scheduler=cluster.scheduler_address, progress=close_worker),
        )
        assert len(cluster.scheduler.workers) == 1
    assert pending_tasks
    assert failing_worker.state.executed_count > 0
    assert get_deterministic_tables(cluster_report) == get_deterministic_tables(local_report)


def test_projection_is_independent_of_test_samples():
    images, labels = make_images()
    trial = Trial(np.arange(0, 32, 2), {"q": RowGroups(np.arange(1, 32, 2), np.arange(17))})
    modified_images = images.copy()
    modified_images[3::2] = 0
    expected, actual = (
        PreparedTrial(trial, samples, labels).project_samples(5).samples[:3]
        for samples in (images, modified_images)
    )
    np.testing.assert_array_equal(expected, actual)


def test_groups_prevent_leakage_of_near_duplicates():
    rng = np.random.default_rng(0)
    video_ids = np.arange(40).repeat(6)
    frames = rng.normal(size=(40, 8))[video_ids] + 0.01 * rng.normal(size=(240, 8))

    def compute_accuracy(columns):
        report = compare(Dataset.of(frames, video_ids % 4, columns=columns), ["nn"], run=TWO_SPLITS)
        return report.table("accuracy").rows[0][1].mean

    assert compute_accuracy({}) > 90
    assert compute_accuracy({"group": video_ids}) < 50


def test_tpir_increases_with_fpir():
    protocol = Protocol(views=(1,), open_set=True)
    report = compare(
        make_dataset(identity_count=9, side=16), ["face", "src", "nn", "svm"], protocol, TWO_SPLITS
    )
    for row in report.table("open-set").to_records():
        assert row["1%"] is None  # 24 impostor queries cannot measure an FPIR of 1%.
        assert 50 < row["5%"] <= row["10%"] <= row["100%"], row


def test_threshold_does_not_exceed_requested_fpir():
    impostor_scores, mated_scores = np.arange(10.0), np.array([9.5, 8.5, 8.0, 20.0])
    is_correct = np.array([True, True, True, False])
    tpirs = [
        compute_tpir_at_fpir(impostor_scores, mated_scores, is_correct, fpir)
        for fpir in (5, 10, 20, 100)
    ]
    assert tpirs == [None, 50, 75, 75]


@pytest.mark.parametrize("preprocess", ["equalize", "gradients", "lbp"])
def test_preprocessing_requires_images(preprocess):
    images, labels = make_images(side=16, noise_std=4)
    protocol = Protocol(preprocess=preprocess)
    report = compare(Dataset.of(images, labels), ["nn"], protocol, TWO_SPLITS)
    assert report.table("accuracy").rows[0][1].mean > 75
    with pytest.raises(InputError, match="requires images"):
        compare(Dataset.of(images.reshape(32, -1), labels), ["nn"], protocol)


def test_method_specifications_set_parameters():
    methods = parse_methods(["src:alpha=1e-2,robust=true,rule=vote,nn", "svm:C=3"])
    src, _, svm = methods.values()
    assert (src.alpha, src.robust, src.rule, svm.C) == (0.01, True, "vote", 3)
    search, _ = parse_methods(["msrccv:alphas=[0.1, 0.3],cv=2,nn"]).values()
    assert (search.alphas, search.cv) == ([0.1, 0.3], 2)


@pytest.mark.parametrize(
    ("method", "message"),
    [
        ("sparse", "Choose from"),
        ("src:lam=1", "no parameter 'lam'"),
        ("src:alpha=-1", "alpha"),
        ("src:alpha={[1]}", "alpha"),
        ("src:outlier_label=-1", "open_set=True"),
    ],
)
def test_invalid_method_specification_is_rejected(method, message):
    with pytest.raises(InputError, match=message):
        compare(make_dataset(), [method], run=TWO_SPLITS)


@pytest.mark.parametrize("scale", [1e-60, 1e60])
def test_projection_preserves_float64_range(scale):
    images, labels = make_images()
    report = compare(Dataset.of(images * scale, labels), ["nn"], Protocol(dimension=8), TWO_SPLITS)
    assert report.table("accuracy").rows[0][1].mean == 100


@pytest.mark.parametrize("dimension", [0, 2])
def test_features_in_different_units_are_standardized_for_every_method(dimension):
    rng, labels = np.random.default_rng(0), np.arange(3).repeat(30)
    samples = np.column_stack([np.eye(3)[labels], np.zeros(90)]) + rng.normal(0, 0.1, (90, 4))
    dataset = Dataset.of(samples * [1, 1e-3, 1e-3, 1e4], labels)

    def compute_accuracies(scale):
        protocol = Protocol(views=(1,), dimension=dimension, scale=scale)
        report = compare(dataset, ["nn", "svm", "crc"], protocol, TWO_SPLITS)
        return [row[1].mean for row in report.table("accuracy").rows]

    assert min(compute_accuracies("auto")) > 90
    assert max(compute_accuracies("none")) < 80


def test_features_in_a_common_unit_are_not_standardized():
    images, labels = make_images()
    dataset = Dataset.of(images.reshape(32, -1), labels)
    for scale in ("auto", "standard"):
        notes = compare(dataset, ["nn"], Protocol(scale=scale), Run(1)).notes
        assert ("standardized" in notes[0]) == (scale == "standard")


def test_memory_error_in_a_task_names_the_dataset(monkeypatch):
    monkeypatch.setattr(PreparedTrial, "project_samples", lambda *_: np.empty(2**60, np.uint8))
    with pytest.raises(TooLargeError, match=r"faces\.npz: not enough memory"):
        compare(Dataset.of(*make_images(), source="faces.npz"), ["nn"], run=TWO_SPLITS)


def test_face_method_rejects_flattened_images():
    images, labels = make_images()
    rows = Dataset.of(images.reshape(32, -1), labels)
    with pytest.raises(InputError, match=r"'face' requires images.*size="):
        compare(rows, ["face"], run=TWO_SPLITS)


@pytest.mark.parametrize(("columns", "train"), [({}, 1), ({"group": np.tile([1, 2], 16)}, 0.5)])
def test_search_runs_when_no_group_can_be_held_out(columns, train):
    report = compare(make_dataset(columns), ["msrccv"], Protocol(train, views=(1,)), Run(1))
    assert report.table("accuracy").rows[0][1].mean > 75
