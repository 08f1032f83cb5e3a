"""Compare classifiers on a user-supplied data set."""
