"""Figures that explain or locate an answer."""

lazy from sparseface.drawing.annotation import draw_annotations
lazy from sparseface.drawing.explanation import draw_explanation, save_explanation

__all__ = ["draw_annotations", "draw_explanation", "save_explanation"]
