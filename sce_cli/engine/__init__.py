"""Walks the blocks of a problem on threads."""
