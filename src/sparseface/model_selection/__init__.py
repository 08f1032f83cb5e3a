"""Splitting, evaluation of a parameter path, and successive halving."""
