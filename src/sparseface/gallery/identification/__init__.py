"""Identification: from face observations to answers."""
