import numpy as np
from sklearn.neighbors import KNeighborsClassifier

from sparseface.experiments.papers.tuning import (
    VALIDATION_BATCH,
    TunableMethod,
    make_validation_folds,
    tune_parameters,
)
from sparseface.experiments.trial import PreparedTrial, Trial
from tests.experiments.datasets import make_images

TRAIN_ROWS = np.flatnonzero(np.arange(32) % 8 < 6)


def make_folds(view_count):
    prepared_trial = PreparedTrial(Trial(TRAIN_ROWS, {}), *make_images())
    return make_validation_folds(prepared_trial, view_count, 8, np.random.default_rng(0))


def test_folds_hold_out_each_training_row_exactly_once():
    validation_rows = [fold.trial.queries[VALIDATION_BATCH].rows for fold in make_folds(2)]
    assert sorted(np.concatenate(validation_rows)) == TRAIN_ROWS.tolist()
    for fold, rows in zip(make_folds(2), validation_rows, strict=True):
        assert sorted([*fold.trial.train_rows, *rows]) == TRAIN_ROWS.tolist()


def test_tuning_selects_first_best_value():
    method = TunableMethod(KNeighborsClassifier(), {"n_neighbors": (20, 3, 1)})
    assert tune_parameters(method, make_folds(1)) == {"n_neighbors": 3}
