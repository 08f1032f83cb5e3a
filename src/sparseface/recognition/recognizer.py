"""The recognition pipeline: compare, shortlist, code jointly, select views and decide."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from itertools import chain, pairwise
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from sparseface.calibration.open_set import validate_false_accept_rate
from sparseface.calibration.parametric import ImpostorScoreModel
from sparseface.coding.methods import MethodName, check_method
from sparseface.errors import InputError
from sparseface.recognition.decision import DEFAULT_FPIR, Decision, make_decision
from sparseface.recognition.joint_code import JointCode, compute_joint_code
from sparseface.recognition.scorer import Scorer, ViewComparison
from sparseface.utils.chunks import map_chunks
from sparseface.utils.groups import RowGroups
from sparseface.utils.hashing import HashArray
from sparseface.utils.serialization import pack_arrays, unpack_arrays
from sparseface.utils.threads import limit_blas_threads, resolve_thread_count
from sparseface.utils.typing import Array, BoolArray, IndexArray, NamedArrays

_MAX_VIEWS_PER_CHUNK = 128
_MAX_SIMILARITIES_PER_CHUNK = 2**21
# Far above any threshold: a residual of 0.001.
_SAME_IMAGE_SIMILARITY = 6.9


@dataclass(frozen=True)
class Recognizer:
    """Identifies probes, given as descriptors. It is immutable and thread-safe."""

    scorer: Scorer
    calibration: ImpostorScoreModel
    face_hashes: HashArray  # `scorer.hash_descriptors` of the enrolled faces

    @classmethod
    def from_arrays(cls, scorer_type: type[Scorer], arrays: Mapping[str, Array]) -> Self:
        """Restore a recognizer with a scorer of `scorer_type` from the output of `to_arrays`."""
        return cls(
            unpack_arrays("recognizer.scorer", scorer_type, arrays),
            unpack_arrays("recognizer.calibration", ImpostorScoreModel, arrays),
            arrays["recognizer.face_hashes"],
        )

    def to_arrays(self) -> NamedArrays:
        """Return the fitted state as named arrays."""
        return pack_arrays("recognizer", self)

    @property
    def face_count(self) -> int:
        """The number of enrolled faces."""
        return len(self.face_hashes)

    @property
    def identity_count(self) -> int:
        """The number of enrolled identities."""
        return self.calibration.identity_count

    @property
    def min_supported_fpir(self) -> float:
        """The lowest `false_accept_rate` that this gallery supports."""
        return self.calibration.min_supported_fpir

    def identify_probe(
        self,
        views: Array,
        false_accept_rate: float | None = DEFAULT_FPIR,
        method: MethodName = "msrc",
    ) -> Decision:
        """Identify one probe from all of `views`. See `identify_probes`."""
        return self.identify_probes(views, [0, len(views)], false_accept_rate, method=method)[0]

    def identify_probes(
        self,
        views: Array,
        offsets: ArrayLike | None = None,
        false_accept_rate: float | None = DEFAULT_FPIR,
        n_jobs: int = 1,
        method: MethodName = "msrc",
    ) -> list[Decision]:
        """Identify several probes.

        Parameters
        ----------
        views : ndarray of shape (view_count, descriptor_size)
            Descriptors.
        offsets : array-like of int, optional
            Probe `i` is `views[offsets[i]:offsets[i + 1]]`. By default each view is a probe.
        false_accept_rate : float or None, default=0.01
            The FPIR. None names the rank-1 identity of every probe.
        n_jobs : int, default=1
            Number of threads.
        method : str, default="msrc"
            The estimator whose coder computes the joint code. It affects only the ranking.

        Returns
        -------
        list of Decision
        """
        fpir = false_accept_rate
        if fpir is not None:
            fpir = validate_false_accept_rate(fpir, self.min_supported_fpir)
        decisions = self.map_probes(
            lambda comparison, code: make_decision(comparison, code, self.calibration, fpir),
            views,
            offsets,
            n_jobs,
            method,
        )
        return list(decisions)

    def find_matches(self, views: Array, false_accept_rate: float = DEFAULT_FPIR) -> BoolArray:
        """Test each view against each identity.

        Parameters
        ----------
        views : ndarray of shape (view_count, descriptor_size)
        false_accept_rate : float, default=0.01
            The FPIR.

        Returns
        -------
        ndarray of shape (view_count, identity_count)
            True where the similarity passes the threshold.
        """
        fpir = validate_false_accept_rate(false_accept_rate, self.min_supported_fpir)
        threshold = self.calibration.compute_threshold(fpir)
        rows = self._map_comparisons(lambda view: view.similarities[0] >= threshold, views, None, 1)
        return np.array(list(rows), bool).reshape(len(views), self.identity_count)

    def map_probes[T](
        self,
        function: Callable[[ViewComparison, JointCode], T],
        views: Array,
        offsets: ArrayLike | None = None,
        n_jobs: int = 1,
        method: MethodName = "msrc",
    ) -> Iterator[T]:
        """Yield `function` of each probe's comparison and code. See `identify_probes`."""
        method = check_method(method)

        def process_probe(probe: ViewComparison) -> T:
            return function(probe, compute_joint_code(self.scorer, probe, method))

        return self._map_comparisons(process_probe, views, offsets, n_jobs)

    def _map_comparisons[T](
        self,
        function: Callable[[ViewComparison], T],
        views: Array,
        offsets: ArrayLike | None,
        n_jobs: int,
    ) -> Iterator[T]:
        if offsets is None:
            probes = RowGroups.from_singletons(len(views))
        else:
            probes = RowGroups.from_sizes(np.diff(offsets))
        if len(probes.rows) != len(views) or (probes.sizes < 1).any():
            raise InputError(f"offsets must partition the {len(views)} views into nonempty probes.")

        @limit_blas_threads()
        def process_chunk(chunk: RowGroups) -> list[T]:
            comparison = self._compare_views(views[chunk.rows], chunk.offsets)
            return [function(comparison[start:stop]) for start, stop in pairwise(chunk.offsets)]

        max_view_count = _MAX_SIMILARITIES_PER_CHUNK // self.identity_count
        chunk_size = max(1, min(_MAX_VIEWS_PER_CHUNK, max_view_count))
        chunks = list(probes.iter_chunks(chunk_size))
        return chain.from_iterable(map_chunks(process_chunk, chunks, resolve_thread_count(n_jobs)))

    def _compare_views(self, views: Array, offsets: IndexArray) -> ViewComparison:
        """Compare with the templates. An enrolled image matches its identity in any pose."""
        comparison = self.scorer.compare_views(views, offsets)
        comparison.similarities[:] -= self.calibration.compute_view_offsets(comparison.similarities)
        view_hashes, groups = self.scorer.hash_descriptors(views), self.scorer.identity_groups
        positions = np.flatnonzero(np.isin(self.face_hashes, view_hashes)[groups.rows])
        for position in positions:
            is_same_image = view_hashes == self.face_hashes[groups.rows[position]]
            identity = groups.offsets.searchsorted(position, "right") - 1
            comparison.similarities[is_same_image, identity] = _SAME_IMAGE_SIMILARITY
            comparison.is_usable[is_same_image] = True
        return comparison


def validate_identities(identities: ArrayLike, face_count: int) -> IndexArray:
    """Check that `identities` has one index per face, numbered consecutively from 0."""
    indices = np.asarray(identities, np.intp)
    if not face_count or indices.shape != (face_count,):
        raise InputError(
            f"A gallery needs at least one face and one identity per face, but has {face_count} "
            f"faces and identities of shape {indices.shape}."
        )
    if indices.min() < 0 or not np.bincount(indices).all():
        raise InputError("identities must be numbered consecutively from 0.")
    return indices
