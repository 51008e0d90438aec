"""Bytes or objects become a source: a table of columns, or a bundle of named arrays."""
