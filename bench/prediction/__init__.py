"""Predictions and embeddings for every node."""
