"""Algorithm selection for the lasso and the multi-task lasso.

Coordinate descent runs first where it is likely to win, and the active set (one view) or the
splitting (several) solves what it leaves. The size of the batch decides which equivalent forms
of the atoms are precomputed.
"""

from functools import partial

import numpy as np

from sparseface.solvers.batch import Batch, find_unconverged
from sparseface.solvers.coordinate_descent import solve_by_coordinate_descent
from sparseface.solvers.cost_model import GRAM_FORM, QUANTIZED_FORM, plan_batch
from sparseface.solvers.dictionary import Dictionary
from sparseface.solvers.lasso_rounds import solve_by_active_set
from sparseface.solvers.rows import correlate_rows
from sparseface.solvers.span_reduction import solve_in_span
from sparseface.solvers.working_set import solve_by_working_sets
from sparseface.utils.typing import Array

_MAX_CHUNK_VALUES = 2**21  # Bounds the correlations that are held at once to 16 MB.
_SHARED_PASS_VIEWS = 6  # Their correlations take little longer than those of one.
_MAX_EPOCHS = 100_000
_NO_TILES, _NO_QUANTIZED_TILES = np.empty((0, 0, 0), np.float32), np.empty((0, 0, 0), np.int32)
_NO_GRAM = np.empty((0, 0), np.float32)


def solve_squared_loss(
    dictionary: Dictionary, batch: Batch, queries: Array, tol: float, max_iter: int | None
) -> None:
    """Solve consecutive `queries`, which have a squared loss and no warm start."""
    count, first_query = len(queries), queries.item(0)
    row_count = batch.offsets.item(first_query + count) - batch.offsets.item(first_query)
    chunk_size = max(1, _MAX_CHUNK_VALUES * count // (row_count * len(dictionary.atoms)))
    for first in range(0, count, chunk_size):
        chunk = queries[first : first + chunk_size]
        if _Chunk(dictionary, batch, chunk, tol, max_iter).solve():
            continue
        chunk = find_unconverged(batch, chunk, tol)
        if max_iter is not None:
            chunk = chunk[_has_several_views(batch, chunk) & (batch.n_iter[chunk] < max_iter)]
        if len(chunk):
            solve_by_working_sets(dictionary, batch, chunk, tol, max_iter)


def _has_several_views(batch: Batch, queries: Array) -> Array:
    return np.asarray(batch.offsets[queries + 1] - batch.offsets[queries] > 1)


class _Chunk:
    """Consecutive queries, planned from the predicted support size of the first."""

    def __init__(
        self, dictionary: Dictionary, batch: Batch, queries: Array, tol: float, max_iter: int | None
    ) -> None:
        self.dictionary, self.batch, self.queries = dictionary, batch, queries
        self.tol, self.max_iter = tol, max_iter
        first, get_offset = queries.item(0), batch.offsets.item
        self.Y = batch.Y[get_offset(first) : get_offset(first + len(queries))]
        view_count = get_offset(first + 1) - get_offset(first)
        self.correlations = correlate_rows(
            self.Y[: max(view_count, _SHARED_PASS_VIEWS)], dictionary.atoms
        )
        self.should_reduce, self.use_descent, self.form = plan_batch(
            self.Y[:view_count],
            self.correlations[:view_count],
            batch.parameters[first],
            dictionary.scale,
            dictionary.effective_dimension,
            len(queries),
            dictionary.query_count,
        )

    def get_correlations(self) -> Array:
        """Return Y Aᵀ for every view."""
        if len(self.correlations) < len(self.Y):
            remaining = correlate_rows(self.Y[len(self.correlations) :], self.dictionary.atoms)
            self.correlations = np.concatenate([self.correlations, remaining])
        return self.correlations

    def solve(self) -> bool:
        """Return whether every query is known to have converged."""
        dictionary, batch, queries = self.dictionary, self.batch, self.queries
        if self.should_reduce:
            epoch_limit = (self.max_iter or _MAX_EPOCHS) * self.use_descent
            solve = partial(solve_squared_loss, tol=self.tol, max_iter=self.max_iter)
            return solve_in_span(
                dictionary, batch, queries, self.get_correlations(), self.tol, epoch_limit, solve
            )
        if len(self.Y) == len(queries) and not self.use_descent:
            return self._run_active_set(queries)
        solve_by_coordinate_descent(
            dictionary.atoms,
            dictionary.norms,
            dictionary.scale,
            dictionary.effective_dimension,
            self.get_correlations(),
            batch,
            queries,
            self.tol,
            self.max_iter or _MAX_EPOCHS,
        )
        queries = find_unconverged(batch, queries, self.tol)
        if len(queries) and len(single_views := queries[~_has_several_views(batch, queries)]):
            self._run_active_set(single_views)
        return not len(queries)

    def _run_active_set(self, queries: Array) -> bool:
        dictionary, (n, d) = self.dictionary, self.dictionary.atoms.shape
        tiles, quantized_tiles, gram = _NO_TILES, _NO_QUANTIZED_TILES, _NO_GRAM
        if self.form == GRAM_FORM:
            tiles, gram, correlations = dictionary.tiles, dictionary.gram, self.correlations
        else:
            correlations = self.get_correlations()
            if len(queries) < len(self.Y):
                offsets = self.batch.offsets
                correlations = correlations[offsets[queries] - offsets[self.queries[0]]]
            if self.form == QUANTIZED_FORM:
                quantized_tiles = dictionary.quantized_tiles
        return solve_by_active_set(
            dictionary.atoms,
            dictionary.norms,
            dictionary.scale,
            tiles,
            quantized_tiles,
            gram,
            correlations,
            self.batch,
            queries,
            self.max_iter or 1000 + 50 * min(n, d),
            self.tol,
        )
