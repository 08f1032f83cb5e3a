"""Face detection, alignment, quality assessment, embedding and tracking."""

lazy from sparseface.vision.embedder import Embedder
lazy from sparseface.vision.faces import Face

__all__ = ["Embedder", "Face"]
