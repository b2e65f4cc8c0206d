"""The arithmetic behind the losses and the metrics."""
