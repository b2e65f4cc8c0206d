"""Readers of the file formats in which graphs are published."""
