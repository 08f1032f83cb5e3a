"""Coders backed by a convex solver with a duality-gap certificate."""

from dataclasses import dataclass

from sparseface.coding.coder import Code
from sparseface.solvers import (
    Codes,
    Dictionary,
    code_lasso,
    code_mixed_norm,
    code_multitask_lasso,
    code_trace_lasso,
)
from sparseface.utils.typing import FloatArray, IndexArray


@dataclass(frozen=True)
class MixedNormCoder:
    """MSRC: ‖Y − AX‖₁ + λ(γ‖X‖₁ + (1 − γ)‖X‖₂,₁), per set."""

    dictionary: Dictionary
    alpha: float
    l1_ratio: float
    positive: bool
    tol: float
    max_iter: int | None

    def __call__(self, views: FloatArray, offsets: IndexArray, start: Codes | None = None) -> Code:
        codes = code_mixed_norm(
            self.dictionary,
            views,
            offsets,
            alpha=self.alpha,
            l1_ratio=self.l1_ratio,
            tol=self.tol,
            positive=self.positive,
            max_iter=self.max_iter,
            start=start,
        )
        return Code(codes.coef, codes)


@dataclass(frozen=True)
class TraceLassoCoder:
    """TSRC: ‖y − Ax‖₁ + λ‖A Diag(x)‖_* + η‖x‖₂, per view."""

    dictionary: Dictionary
    alpha: float
    eta: float
    positive: bool
    tol: float
    max_iter: int | None

    def __call__(self, views: FloatArray, offsets: IndexArray, start: Codes | None = None) -> Code:
        codes = code_trace_lasso(
            self.dictionary,
            views,
            alpha=self.alpha,
            eta=self.eta,
            tol=self.tol,
            positive=self.positive,
            max_iter=self.max_iter,
            start=start,
        )
        return Code(codes.coef, codes)


@dataclass(frozen=True)
class MultiTaskLassoCoder:
    """JSRC: ½‖Y − AX‖² + λ‖X‖₂,₁, per set."""

    dictionary: Dictionary
    alpha: float
    positive: bool
    tol: float
    max_iter: int | None

    def __call__(self, views: FloatArray, offsets: IndexArray, start: Codes | None = None) -> Code:
        codes = code_multitask_lasso(
            self.dictionary,
            views,
            offsets,
            alpha=self.alpha,
            tol=self.tol,
            positive=self.positive,
            max_iter=self.max_iter,
        )
        return Code(codes.coef, codes)


@dataclass(frozen=True)
class LassoCoder:
    """SRC: ½‖y − Ax‖² + λ‖x‖₁, per view. If `robust`, a sparse error is added to Ax."""

    dictionary: Dictionary
    alpha: float
    robust: bool
    positive: bool
    tol: float
    max_iter: int | None

    def __call__(self, views: FloatArray, offsets: IndexArray, start: Codes | None = None) -> Code:
        codes = code_lasso(
            self.dictionary,
            views,
            alpha=self.alpha,
            robust=self.robust,
            tol=self.tol,
            positive=self.positive,
            max_iter=self.max_iter,
        )
        if not self.robust:
            return Code(codes.coef, codes)
        atoms = self.dictionary.atoms
        residuals = views - codes.coef.astype(atoms.dtype, copy=False) @ atoms
        return Code(codes.coef, codes, residuals - residuals.clip(-self.alpha, self.alpha))
