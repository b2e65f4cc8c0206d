"""Copies of stored results in Weights & Biases."""
