"""Acquisition: from input files to face observations."""
