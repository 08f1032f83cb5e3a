"""Clustering and naming of a library's faces, on arrays."""
