"""Open-set face identification: feature backends, sparse coding and a calibrated decision."""
