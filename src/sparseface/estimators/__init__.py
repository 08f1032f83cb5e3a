"""The scikit-learn estimators: validation, labels and parameters around `coding`."""
