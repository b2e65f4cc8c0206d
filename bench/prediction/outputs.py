"""The files that `predict` is asked for: checked before any work, and written after it."""

import logging
from dataclasses import astuple, dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from bench.datamodules.graph import Graph
from bench.datamodules.own.manifest import role_of
from bench.errors import BenchError
from bench.models.spec import ModelSpec
from bench.prediction import export
from bench.prediction.saved import SavedModel

if TYPE_CHECKING:
    from bench.prediction.applying import Said

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Outputs:
    predictions: Path | None
    node_embeddings: Path | None
    label_embeddings: Path | None
    model: Path | None

    def __post_init__(self) -> None:
        if not self.paths:
            raise BenchError(
                "Nothing to write. Give --output FILE, or when training --save-model PATH."
            )
        if len({path.resolve() for path in self.paths}) < len(self.paths):
            raise BenchError(
                "Give the predictions, the model and each kind of embedding a file of its own."
            )
        if self.model and self.model.is_dir():
            raise BenchError(f"{self.model} is a folder. Give --save-model the name of a file.")

    @property
    def paths(self) -> list[Path]:
        return [path for path in astuple(self) if path]

    def check(self, source: str, nodes: int, labels: int) -> None:
        """`source` is the dataset's."""
        for path in self.paths:
            if path != self.model:
                export.check_destination(path, nodes, labels + 4)
            beside = Path(source).is_absolute() and path.parent.resolve() == Path(source).resolve()
            if beside and role_of(path.name):
                raise BenchError(
                    f"{path} would be read as part of the dataset. Choose another name."
                )

    def why_unmet_by(self, spec: ModelSpec) -> str | None:
        if self.label_embeddings and "lambda_node" not in spec.settings.model_fields:
            return f"{spec.name} has no label embeddings. Use ml-gcn, partly-ml-gcn or ml-gcn+MODEL"
        if self.node_embeddings and not spec.has_hidden:
            return _no_embeddings(spec.name, "node")
        return None

    def write_tables(self, saved: SavedModel, graph: Graph, said: "Said") -> np.ndarray:
        """Gives the labels that were decided on, nodes × the model's labels."""
        tables, names, (probabilities, decisions) = {}, saved.about.label_names, said.decided(saved)
        model, seed = said.embedded.experiment.model, said.embedded.seed
        if self.predictions:
            tables[self.predictions] = export.prediction_table(
                graph, said.part, names, probabilities, decisions
            )
        for path, column, rows, vectors in (
            (self.node_embeddings, "node", export.node_ids(graph), said.node_embeddings),
            (self.label_embeddings, "label", names, said.label_embeddings),
        ):
            if path and vectors is None:
                raise BenchError(f"{_no_embeddings(model, column)}. The weights are kept.")
            if path and vectors is not None:
                tables[path] = export.embedding_table(column, rows, vectors)
        for path, table in tables.items():
            export.write(table, path)
            log.info("Wrote %s rows to %s.", f"{len(table.numbers):,}", path)
        if saved.about.members[1:] and (self.node_embeddings or self.label_embeddings):
            log.info("The embeddings are those of %s, seed %d.", model, seed)
        return decisions


def _no_embeddings(model: str, kind: str) -> str:
    return (
        f"{model} gives no {kind} embeddings here. Leave --{kind}-embeddings out, or use a model "
        "that returns hidden vectors"
    )
