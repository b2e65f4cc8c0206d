"""The built-in datasets: where their files are, how they are read, whom to credit."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from bench.datamodules.download.files import RemoteFile
from bench.datamodules.graph import Graph
from bench.datamodules.settings import SplitRule

NO_LICENCE = "No licence text was found; credit the makers."


@dataclass(frozen=True)
class Dataset:
    """A built-in dataset.

    Attributes:
        read: makes the graph from the cache folder, once that holds `files`.
        split: the default rule.
        group: a name that `--datasets` takes for it and others of its kind.
        split_files: published splits that are not the default, fetched when asked for.
        metric: what papers report on it, if tables should show that before F1.
        counts: what the makers quote, which stands in for checksums where files are not pinned.
    """

    files: tuple[RemoteFile, ...]
    read: Callable[[Path], Graph]
    split: SplitRule
    group: str
    source: str
    terms: str
    citation: str
    split_files: tuple[RemoteFile, ...] = ()
    metric: str | None = None
    counts: dict[str, int] = field(default_factory=dict, hash=False)
