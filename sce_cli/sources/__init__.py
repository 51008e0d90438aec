"""An argument, opened: a table of columns, or a bundle of named arrays."""
