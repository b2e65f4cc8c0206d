"""The datasets of a run: their graphs, and the names by which a config's sections reach them."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

from bench.datamodules.catalog import (
    SYNTHETIC,
    builtin_entry,
    group_members,
    load_graph,
    resolve_dataset,
    source_name,
)
from bench.datamodules.graph import Graph
from bench.datamodules.settings import DataSettings, SyntheticSettings
from bench.errors import BenchError
from bench.plan.config import Config, Layer
from bench.plan.overrides import listed
from bench.store.records import Experiment

FEATURELESS = "featureless"


def is_built_in(source: str) -> bool:
    return source == SYNTHETIC or builtin_entry(source) is not None


@dataclass(frozen=True)
class Source:
    """A dataset to load. One that is not `required` may be missing without stopping the rest.

    Whether it is `featureless` is known once it is read.
    """

    name: str
    value: Any
    required: bool = True
    featureless: bool = False

    @property
    def text(self) -> str:
        """What `--datasets` takes to find it again; nothing for a graph passed from Python."""
        return self.value if isinstance(self.value, str) else ""

    def takes(self, layer: Layer) -> bool:
        """A shipped recipe is for the built-in dataset, not for another graph of its name."""
        names = {FEATURELESS} if self.featureless else set()
        if is_built_in(self.text) or not layer.is_shipped:
            name = self.name.lower()
            names |= {name, "facebook" if name.startswith("facebook:") else name}
        if entry := builtin_entry(self.text):
            names.add(entry.group)
        return not layer.datasets or not names.isdisjoint(layer.datasets)

    def having(self, graph: Graph) -> Self:
        return replace(self, featureless=graph.features is None)


def choose_datasets(datasets: Any, config: Config) -> list[Source]:
    """Names, groups, paths or graphs; a dictionary gives graphs their names."""
    if isinstance(datasets, dict):
        return [Source(str(name), value) for name, value in datasets.items()]
    named = listed(datasets)
    sources: dict[Any, Source] = {}
    for value in named or config.datasets:
        if not isinstance(value, str):
            name = getattr(value, "name", None)
            name = name if isinstance(name, str) and name else f"graph-{len(sources) + 1}"
            sources[id(value)] = Source(name, value)
        elif members := group_members(value):
            for member in members:
                sources.setdefault(member, Source(member, member, required=False))
        else:
            resolved = resolve_dataset(value)
            sources[resolved] = Source(source_name(resolved), resolved, required=bool(named))
    return list(sources.values())


class Graphs:
    """Reads each graph once."""

    def __init__(self, data_dir: Path | None = None) -> None:
        self.data_dir = data_dir and data_dir.expanduser().absolute()
        self._loaded: dict[Any, Graph] = {}

    def load(
        self,
        source: Source,
        data: DataSettings,
        synthetic: SyntheticSettings,
        split: dict[str, Any],
    ) -> Graph:
        identity = source.value if isinstance(source.value, str) else id(source.value)
        reading = data.model_copy(update={"features": "raw"})  # all scalings share one graph
        key = identity, source.name, reading, synthetic
        if key not in self._loaded:
            graph = load_graph(source.value, reading, synthetic, self.data_dir)
            self._loaded[key] = replace(graph, name=source.name)
        graph = self._loaded[key]
        if graph.fetch_splits and graph.default_split.updated(split).kind == "published":
            if (key, "published") not in self._loaded:  # fetched here, never by a worker
                whole = replace(graph, published_splits=graph.fetch_splits(), fetch_splits=None)
                self._loaded[key, "published"] = whole
            return self._loaded[key, "published"]
        return graph

    def of(self, stored: Experiment) -> Graph:
        """The graph of a stored experiment, if its data is still the same."""
        if not stored.dataset_source:
            raise BenchError("its graph was passed from Python, so it cannot be read again")
        graph = self.load(
            Source(stored.dataset, stored.dataset_source),
            DataSettings.parse(stored.settings["data"], "data"),
            SyntheticSettings.parse(stored.settings.get("synthetic", {}), "synthetic"),
            stored.settings["split"],
        )
        if graph.fingerprint != stored.fingerprint:
            raise BenchError(f"the data of {stored.dataset_source} has changed since")
        return graph
