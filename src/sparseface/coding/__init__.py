"""Coders, class statistics and decision rules. This package does not import scikit-learn."""
