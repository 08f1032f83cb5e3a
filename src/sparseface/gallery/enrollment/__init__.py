"""Enrollment: from labeled files to stored faces."""
