"""Multi-face tracking in video, with re-identification and view selection."""
