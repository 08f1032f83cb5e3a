"""Open-set thresholds, estimated from enrolled identities that are held out as impostors."""
