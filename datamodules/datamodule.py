"""The LightningDataModule of every dataset."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import torch
from pytorch_lightning import LightningDataModule
from torch.utils.data import DataLoader

from bench.datamodules.batch import Labelled, NodeBatch, Sample
from bench.datamodules.catalog import SYNTHETIC, load_graph
from bench.datamodules.graph import Graph, Split
from bench.datamodules.inductive import present_nodes, subgraph
from bench.datamodules.inputs import GraphInputs
from bench.datamodules.noise import noisy_graph, noisy_training
from bench.datamodules.pyg import unlabelled_data
from bench.datamodules.sampling import MiniBatches
from bench.datamodules.scaling import Scaling
from bench.datamodules.settings import (
    DataSettings,
    NoiseSettings,
    SplitRule,
    SyntheticSettings,
    steps_an_epoch,
)
from bench.datamodules.splits import make_split
from bench.errors import BenchError, check_count

if TYPE_CHECKING:
    from torch_geometric.data import Data

PHASES = ("train", "val", "test")


class GraphDataModule(LightningDataModule):
    """One graph, split for each seed of a pack. A step is a pass over the whole graph,
    unless `batch_size` or `fanout` is given.

    Args:
        dataset: a name or path as `--datasets` takes it, a PyG `Data` or dataset, or a `Graph`.
        split: a rule, or changes to the dataset's own, such as `{"kind": "random"}`.
        steps_per_epoch: passes in one Lightning epoch. Many save Lightning's cost between epochs.
        batch_size: training nodes a step, on all ranks together; other nodes are scored in
            chunks of this size.
        fanout: neighbours drawn for each node and layer in training.
        noise: shares such as `{"wrong_labels": 0.2}`. It reaches the batches, `inputs` and
            `data`, while `graph` and `splits` stay clean.
    """

    def __init__(
        self,
        dataset: Any,
        seeds: Sequence[int] = (0,),
        split: SplitRule | dict[str, Any] | None = None,
        data: DataSettings | dict[str, Any] | None = None,
        synthetic: SyntheticSettings | dict[str, Any] | None = None,
        data_dir: str | Path | None = None,
        steps_per_epoch: int = 1,
        batch_size: int | None = None,
        fanout: int | None = None,
        noise: NoiseSettings | dict[str, Any] | None = None,
    ) -> None:
        super().__init__()
        self.seeds, self.batch_size, self.fanout = list(seeds), batch_size, fanout
        for name, count in (("batch_size", batch_size), ("fanout", fanout)):
            if count is not None:
                check_count(name, count, 10**9)
        if (batch_size or fanout) and len(self.seeds) > 1:
            raise BenchError("Mini-batches train one seed at a time. Give one of the `seeds`.")
        self.noise = NoiseSettings.parse(dict(noise or {}), "noise")
        if self.noise.on_edges and len(self.seeds) > 1:
            raise BenchError("Edge noise gives each seed its own graph. Give one of the `seeds`.")
        self.settings = DataSettings.parse(dict(data or {}), "data")
        if isinstance(dataset, str) and dataset == SYNTHETIC and self.settings.features == "scaled":
            self.settings = self.settings.model_copy(update={"features": "raw"})  # as under `run`
        self.steps_per_epoch = steps_per_epoch
        self._dataset = dataset
        self._split = split or {}
        self._synthetic = SyntheticSettings.parse(dict(synthetic or {}), "synthetic")
        self._data_dir = Path(data_dir) if data_dir else None
        self._batches: dict[str, NodeBatch] = {}

    @cached_property
    def graph(self) -> Graph:
        return load_graph(self._dataset, self.settings, self._synthetic, self._data_dir)

    @cached_property
    def shown_graph(self) -> Graph:
        """`graph` with the edges that a model gets, which noise may have changed."""
        return noisy_graph(self.graph, self.settings.direction, self.noise, self.seeds[0])

    @cached_property
    def inputs(self) -> GraphInputs:
        """Of the whole graph. An inductive split shows a model less until it is tested."""
        if not self.split_rule.inductive:
            return GraphInputs(self.shown_graph, self.settings, self._data_dir)
        return self._inputs_of(np.arange(self.graph.num_nodes))

    @cached_property
    def seen_nodes(self) -> np.ndarray:
        """The nodes that exist during training."""
        if not self.split_rule.inductive:
            return np.arange(self.graph.num_nodes)
        if len({split.digest for split in self.splits}) > 1:
            raise BenchError("Under split.inductive these seeds' graphs differ. Train each alone.")
        return present_nodes(self.graph, self.splits[0], "train")

    @cached_property
    def scaling(self) -> Scaling | None:
        """Of the features of those nodes."""
        return Scaling.of(subgraph(self.graph, self.seen_nodes), self.settings)

    def _inputs_of(self, nodes: np.ndarray) -> GraphInputs:
        known = None
        if len(nodes) > len(self.seen_nodes):
            known = np.full(len(nodes), -1)
            known[nodes.searchsorted(self.seen_nodes)] = np.arange(len(self.seen_nodes))
        graph = subgraph(self.shown_graph, nodes)
        return GraphInputs(graph, self.settings, self._data_dir, self.scaling, known)

    @cached_property
    def split_rule(self) -> SplitRule:
        rule = self._split
        return rule if isinstance(rule, SplitRule) else self.graph.default_split.updated(rule)

    @property
    def validates(self) -> bool:
        """Whether there are validation nodes."""
        return self.split_rule.val != 0

    @cached_property
    def splits(self) -> list[Split]:
        """One for each seed."""
        splits = [make_split(self.graph, self.split_rule, seed) for seed in self.seeds]
        if any(split.sizes != splits[0].sizes for split in splits):
            raise BenchError("These seeds' splits differ in size. Train them one at a time.")
        return splits

    @property
    def shown_split(self) -> Split:
        """The first seed's, without the training nodes that noise has hidden."""
        return replace(self.splits[0], train=self._training.nodes[0])

    def prepare_data(self) -> None:
        self.graph  # noqa: B018  (downloads and reads it)

    def batch(self, phase: str) -> NodeBatch:
        """The batch of `train`, `val` or `test`, or of `all` nodes without labels."""
        if phase == "val" and not self.validates:
            raise BenchError("split.val=0 leaves no validation nodes. Raise split.val.")
        if phase not in self._batches:
            training = None
            with suppress(BenchError):  # a graph that cannot be split can still be predicted
                training = self._training
            if phase == "all":
                every = np.arange(self.graph.num_nodes)
                own = Labelled([every] * len(self.seeds), [], every)
            else:
                own = self._training if phase == "train" else self._labelled(phase)
            batch = (
                self._inductive_batch(phase, own)
                if self.split_rule.inductive
                else NodeBatch(self.inputs, *own, training=training)
            )
            self._batches[phase] = batch.in_chunks(None if phase == "train" else self.batch_size)
        return self._batches[phase]

    def first_batch(self) -> NodeBatch:
        """One like a training step's, to try a model on. Without training nodes, of any nodes."""
        batch = self.batch("train" if len(self.splits[0].train) else "all")
        if not (self.batch_size or self.fanout):
            return batch
        return batch.part(Sample(np.arange(len(batch))[: self.batch_size], self.fanout, (0,)))

    def _inductive_batch(self, phase: str, own: Labelled) -> NodeBatch:
        present = present_nodes(self.graph, self.splits[0], phase)

        def renumbered(part: Labelled) -> Labelled:
            nodes = [present.searchsorted(own) for own in part.nodes]
            return Labelled(nodes, part.labels, nodes[0])

        inputs = self._inputs_of(present) if phase in ("train", "val") else self.inputs
        origin = None if phase == "train" else self.batch("train")
        return NodeBatch(
            inputs, *renumbered(own), training=renumbered(self._training), origin=origin
        )

    @cached_property
    def _training(self) -> Labelled:
        nodes, labels = zip(
            *(
                noisy_training(self.graph, split.train, self.noise, seed)
                for split, seed in zip(self.splits, self.seeds, strict=True)
            ),
            strict=True,
        )
        typical = noisy_training(self.graph, self._first_split.train, self.noise, 0).nodes
        return Labelled(list(nodes), list(labels), typical)

    def _labelled(self, phase: str) -> Labelled:
        nodes = [getattr(split, phase) for split in self.splits]
        labels = [self.graph.labels[index] for index in nodes]
        return Labelled(nodes, labels, getattr(self._first_split, phase))

    def release(self, phase: str) -> None:
        """Free a phase's batch, with the operators built for it."""
        self._batches.pop(phase, None)

    @cached_property
    def _first_split(self) -> Split:
        return make_split(self.graph, self.split_rule, 0)

    def _loader(self, phase: str, steps: int = 1) -> DataLoader[NodeBatch]:
        # With its own generator, how often one validates cannot shift a model's random stream.
        return DataLoader(
            range(steps),  # type: ignore[arg-type]
            batch_size=None,
            collate_fn=lambda _: self.batch(phase),
            generator=torch.Generator(),
        )

    def train_dataloader(self) -> DataLoader[NodeBatch]:
        if not (self.batch_size or self.fanout):
            return self._loader("train", self.steps_per_epoch)
        trainer, passes = self.trainer, self.steps_per_epoch

        def epochs() -> range:
            first = trainer.current_epoch * passes if trainer else 0
            return range(first, first + passes)

        share = (trainer.global_rank, trainer.world_size) if trainer else (0, 1)
        whole, seed = self.batch("train"), self.seeds[0]
        batches = MiniBatches(whole, seed, self.batch_size, self.fanout, epochs, *share)
        return DataLoader(batches, batch_size=None, generator=torch.Generator())

    @property
    def steps_a_pass(self) -> int:
        return steps_an_epoch(len(self.shown_split.train), self.batch_size)

    def val_dataloader(self) -> DataLoader[NodeBatch]:
        return self._loader("val", 1 if self.validates else 0)

    def test_dataloader(self) -> DataLoader[NodeBatch]:
        return self._loader("test")

    def predict_dataloader(self) -> DataLoader[NodeBatch]:
        return self._loader("all")

    @cached_property
    def data(self) -> "Data":
        """The graph as a PyG `Data`, with the first seed's masks and noise.

        `y` holds class indices (-1 where unlabelled), or 0/1 rows on multi-label data.
        """
        data = unlabelled_data(self.inputs)
        data.y = torch.from_numpy(self.graph.labels.toarray())
        split, labelled = self.shown_split, torch.tensor(self.graph.labelled)
        data.y[split.train] = torch.from_numpy(self._training.labels[0].toarray())
        labelled[np.setdiff1d(self.splits[0].train, split.train)] = False
        if self.graph.task == "multiclass":
            data.y = data.y.argmax(1).where(labelled, -1)
        for phase in PHASES:
            data[f"{phase}_mask"] = torch.zeros(self.graph.num_nodes, dtype=torch.bool)
            data[f"{phase}_mask"][getattr(split, phase)] = True
        return data
