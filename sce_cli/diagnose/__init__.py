"""Judges the numbers: `sanity` and `doctor`."""
