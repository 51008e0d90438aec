"""A reading applied to each batch: `bind`, and the views such as a mask or a shift."""
