"""mlgcn-bench: a benchmark suite for single- and multi-label node classification."""

from bench.lazy import lazy_exports

__version__ = "0.1.0"

_EXPORTS = {
    "BenchError": "errors",
    "Results": "results",
    "predict": "prediction.predict",
    "run": "runner",
}
__all__ = list(_EXPORTS)
__getattr__ = lazy_exports(__name__, _EXPORTS)
