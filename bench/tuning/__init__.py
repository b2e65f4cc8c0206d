"""Searching settings on validation nodes, with the same budget for every model."""
