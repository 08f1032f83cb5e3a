"""The experiments of the MSRC and TSRC papers."""
