"""Protocols, tables and figures behind the `evaluate` and `reproduce` commands."""

lazy from sparseface.experiments.data.dataset import Dataset
lazy from sparseface.experiments.data.loader import load_dataset
lazy from sparseface.experiments.data.options import LoadOptions
lazy from sparseface.experiments.evaluation.comparison import compare
lazy from sparseface.experiments.evaluation.protocol import Protocol
lazy from sparseface.experiments.export import write_report
lazy from sparseface.experiments.papers.catalog import reproduce
lazy from sparseface.experiments.run import Run

__all__ = [
    "Dataset",
    "LoadOptions",
    "Protocol",
    "Run",
    "compare",
    "load_dataset",
    "reproduce",
    "write_report",
]
