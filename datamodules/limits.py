"""Sizes far above real use, past which a graph is refused before memory is spent on it."""

from bench.errors import BenchError

LIMITS = {
    "nodes": 100_000_000,
    "edges": 500_000_000,
    "labels": 100_000,
    "columns": 1_000_000,
    "characters in a line": 50_000_000,
    "values": 4_000_000_000,
    "bytes": 4 * 2**30,
}


def check_size(where: object, **sizes: int) -> None:
    for kind, size in sizes.items():
        if size > LIMITS[kind]:
            raise BenchError(
                f"{where}: {size:,} {kind} is past the limit of {LIMITS[kind]:,}. "
                "Use a smaller graph."
            )
