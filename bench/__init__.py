"""mlgcn-bench: a benchmark suite for single- and multi-label node classification."""

__version__ = "0.1.0"
