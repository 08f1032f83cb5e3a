"""The photo library: scanning, clustering and searching directories."""
