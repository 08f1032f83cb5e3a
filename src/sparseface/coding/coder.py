"""The coder interface, and the types that carry a code to the decision rules."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Protocol, Self

import numpy as np

from sparseface.coding.class_statistics import ClassStatistics, compute_class_statistics
from sparseface.coding.dictionary import LabeledDictionary
from sparseface.coding.rules import Rule, compute_class_scores
from sparseface.solvers import Codes
from sparseface.utils.chunks import map_chunks, split_into_chunks
from sparseface.utils.groups import RowGroups
from sparseface.utils.typing import Array, FloatArray, IndexArray


@dataclass(frozen=True)
class Code:
    """The output of a coder for a batch of views."""

    coef: FloatArray  # (view_count, atom_count)
    solution: Codes | None = None  # the solver's result, for the certified methods
    sparse_error: FloatArray | None = None  # robust SRC's estimate of the corruption of every view
    energy_normalized: bool = False  # CRC's rule: class residuals are divided by ‖X_c‖

    @property
    def duality_gaps(self) -> FloatArray | None:
        """The relative gap per problem (a set if coded jointly, else a view), if certified."""
        return None if self.solution is None else self.solution.gap

    @property
    def unconverged_duality_gaps(self) -> list[float]:
        """The duality gaps of the problems that reached the iteration limit."""
        return [] if self.solution is None else list(self.solution.gap[~self.solution.converged])


class Coder(Protocol):
    """Computes the codes of unit-norm views over a fixed dictionary."""

    def __call__(self, views: FloatArray, offsets: IndexArray, start: Codes | None = None) -> Code:
        """Encode sets of views.

        Parameters
        ----------
        views : ndarray of shape (view_count, dimension)
        offsets : ndarray of shape (set_count + 1,)
            Set `s` is `views[offsets[s]:offsets[s + 1]]`.
        start : Codes or None
            An earlier solution for the same views. MSRC and TSRC use it as a warm start.

        Returns
        -------
        Code
        """


class FeatureMap(Protocol):
    """Maps input rows to the unit vectors that a coder takes."""

    def transform(self, rows: Array) -> FloatArray:
        """Return the views of query `rows`."""

    def build_dictionary(self, rows: Array, classes: IndexArray) -> LabeledDictionary:
        """Return the atoms of training `rows` with the class indices `classes`."""


@dataclass(frozen=True)
class CodedSets:
    """Sets of views with their code, from which the class scores are derived."""

    dictionary: LabeledDictionary
    groups: RowGroups
    views: FloatArray
    code: Code

    @cached_property
    def statistics(self) -> ClassStatistics:
        """The class statistics of every view, after subtracting any sparse error."""
        error = self.code.sparse_error
        views = self.views if error is None else self.views - error
        return compute_class_statistics(self.dictionary, views, self.code.coef)

    def split_sets(self) -> Self:
        """Return the same code with every view as a separate set."""
        return replace(self, groups=RowGroups.from_singletons(len(self.views)))

    def compute_scores(self, rule: Rule) -> FloatArray:
        """Return the scores under `rule`, of shape (set_count, class_count). Higher is better."""
        return compute_class_scores(
            rule,
            self.statistics,
            self.dictionary,
            self.views,
            self.groups.offsets,
            energy_normalized=self.code.energy_normalized,
        )


@dataclass(frozen=True)
class FittedCoder:
    """A coder with its dictionary and feature map: the fitted state of an estimator."""

    feature_map: FeatureMap
    dictionary: LabeledDictionary
    coder: Coder

    def encode_sets(self, rows: Array, groups: RowGroups) -> CodedSets:
        """Transform the given `groups` of `rows`, and encode them in one batch."""
        views = self.feature_map.transform(rows.take(groups.rows, axis=0))
        return CodedSets(self.dictionary, groups, views, self.coder(views, groups.offsets))


def map_held_out_views(
    function: Callable[[CodedSets], FloatArray],
    fold_dictionary: LabeledDictionary,
    views: FloatArray,
    build_coder: Callable[[LabeledDictionary], Coder],
    n_jobs: int,
) -> FloatArray:
    """Encode every view separately over `fold_dictionary`, and stack the output of `function`."""
    coder = build_coder(fold_dictionary)

    def process_chunk(chunk: RowGroups) -> FloatArray:
        batch = views[chunk.rows]
        return function(CodedSets(fold_dictionary, chunk, batch, coder(batch, chunk.offsets)))

    queries = RowGroups.from_singletons(len(views))
    chunks = split_into_chunks(queries, fold_dictionary.bytes_per_view, n_jobs)
    return np.concatenate(list(map_chunks(process_chunk, chunks, n_jobs)))
