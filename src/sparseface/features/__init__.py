"""Feature extraction for aligned faces, with no pretrained weights."""
