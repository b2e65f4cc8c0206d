"""Features, training labels and position, each by a branch of its own."""

from itertools import pairwise
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from bench.datamodules.batch import NodeBatch
from bench.models.base import NodeClassifier, Output
from bench.models.baselines.embedding_cache import cached_embedding
from bench.models.layers import (
    Dropout,
    GraphConvolution,
    Linear,
    Nodes,
    ReluDropout,
    Streams,
    own_features,
    plus_bias,
    receptive_field,
    transform,
)
from bench.models.settings import DeepWalkSettings, MultiFixSettings


class MultiFix(NodeClassifier):
    """Zhao and Khosla, "GNN-MultiFix: Addressing the pitfalls for GNNs for multi-label node
    classification", 2024.

    logits = readout([GCN(X), GCN(Y_0), DeepWalk]), where Y_0 holds the training labels, and one
    over the number of labels in all other rows.

    Departures: `train.label_masking` hides a training node's own labels, which in the paper are
    among its inputs; the embedding is the suite's DeepWalk, with one pass over 50 walks a node,
    where there were five over 10, and with vectors of one length; biases start at 0;
    single-label data gets a softmax.
    """

    Settings = MultiFixSettings
    inductive = False
    reads_labels = True
    settings: MultiFixSettings
    convs: Any
    readout: Any
    position: Tensor  # seeds × nodes × dimensions

    def build(self) -> None:
        settings, labels = self.settings, self.out_channels
        self.widths = (self.in_channels, *[settings.hidden] * settings.layers)
        self.hidden_channels = self.widths[-2]
        weights, masks = Streams(self.seeds, "weights"), Streams(self.seeds, "dropout")
        self.convs = nn.ModuleList(GraphConvolution(*w, weights) for w in pairwise(self.widths))
        self.label_convs = nn.ModuleList(
            GraphConvolution(labels, labels, weights) for _ in range(settings.label_layers)
        )
        joined = settings.hidden + labels + settings.dimensions
        widths = (joined, *[settings.hidden] * (2 if settings.variant == "mlp3" else 0), labels)
        self.readout = nn.ModuleList(Linear(a, b, weights, a**-0.5) for a, b in pairwise(widths))
        self.input_dropout = Dropout(settings.input_dropout, masks)
        self.dropout = Dropout(settings.dropout, masks)
        self.relu_dropout = ReluDropout(settings.dropout, masks)

    def before_training(self, batch: NodeBatch) -> None:
        names = {"dimensions", "walks", "walk_length", "window"}
        walking, inputs = DeepWalkSettings(**self.settings.model_dump(include=names)), batch.inputs
        vectors = [
            cached_embedding(inputs.adjacency, walking, seed, inputs.data_dir)
            for seed in self.seeds
        ]
        position = self.settings.position_scale * np.stack(vectors, dtype=np.float32)
        self.register_buffer("position", batch.tensor(position))

    def forward(self, batch: NodeBatch) -> Output:
        settings, (first, *later) = self.settings, self.readout
        is_constant = not (self.training and settings.input_dropout)
        x, blocks = receptive_field(
            batch, settings.layers, widths=self.widths, constant_features=is_constant
        )
        (*convs, last_conv), (*inner, last) = self.convs, blocks
        h, hidden = self.input_dropout(x, blocks[0].sources), None
        for conv, block in zip(convs, inner, strict=True):
            h, hidden = self._between(conv(h, block), block.targets)
        # No activation follows the last convolution, so it and the readout make one narrow matrix.
        on_features, on_rest = first.weight.tensor_split([settings.hidden], dim=1)
        rest = torch.cat([self._spread_labels(batch), last.targets.gather(self.position)], dim=2)
        out = last @ transform(h, transform(last_conv.weight, on_features), last.sources)
        bias = first.bias + transform(last_conv.bias.unsqueeze(1), on_features).squeeze(1)
        out = plus_bias(out + transform(rest, on_rest), bias)
        for linear in later:
            out = linear(self.relu_dropout(out)[0])
        return Output(out, own_features(batch) if hidden is None else hidden)

    def _between(self, h: Tensor, nodes: Nodes) -> tuple[Tensor, Tensor]:
        """What the next convolution gets, and the hidden vectors of the batch's own nodes."""
        if self.settings.variant == "linear":
            return self.dropout(h, nodes), h[:, : nodes.scored]
        return self.relu_dropout(h, nodes)

    def _spread_labels(self, batch: NodeBatch) -> Tensor:
        blocks = receptive_field(batch, self.settings.label_layers).blocks
        y = batch.y_train.where(batch.train_mask.unsqueeze(2), 1 / self.out_channels)
        h = blocks[0].sources.gather(y)
        for layer, (conv, block) in enumerate(zip(self.label_convs, blocks, strict=True)):
            h = conv(h.relu() if layer and self.settings.variant != "linear" else h, block)
        return h
