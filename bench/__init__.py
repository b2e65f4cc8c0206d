"""mlgcn-bench: a benchmark suite for single- and multi-label node classification."""

from pathlib import Path

from bench.lazy import lazy_exports

# Where git makes no symbolic links, `bench/models` and its like are text files.
if Path(__file__).with_name("models").is_file():
    __path__.append(str(Path(__file__).parents[1]))

__version__ = "0.3.0"

_EXPORTS = {
    "BenchError": "errors",
    "Results": "results",
    "load": "results",
    "predict": "prediction.predict",
    "run": "runner",
}
__all__ = list(_EXPORTS)
__getattr__ = lazy_exports(__name__, _EXPORTS)
