"""Decides which array, column or file is what. Start at `reader`."""
