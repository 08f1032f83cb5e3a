"""Convex sparse coding solvers, each with a duality-gap certificate."""

from sparseface.solvers.dictionary import Dictionary
from sparseface.solvers.results import Codes, Solution
lazy from sparseface.solvers.problems import (
    code_lasso,
    code_mixed_norm,
    code_multitask_lasso,
    code_trace_lasso,
)
lazy from sparseface.solvers.single import lasso, mixed_norm, multitask_lasso, trace_lasso

__all__ = [
    "Codes",
    "Dictionary",
    "Solution",
    "code_lasso",
    "code_mixed_norm",
    "code_multitask_lasso",
    "code_trace_lasso",
    "lasso",
    "mixed_norm",
    "multitask_lasso",
    "trace_lasso",
]
