"""The draws that a device makes, computed here by the CPU."""

import numpy as np
import pytest
import torch

from bench.datamodules import GraphDataModule
from bench.models import MLGCN
from bench.models.layers import Streams
from bench.models.packed import splitmix
from bench.models.packed.negatives import DeviceSampler, Noise
from tests.graphs import random_graph

CPU = torch.device("cpu")


@pytest.fixture(autouse=True)
def as_on_a_device(monkeypatch):
    monkeypatch.setattr(Streams, "draws_on_host", staticmethod(lambda device: False))


def splitmix64(key, place):
    z = (key + place * 0x9E3779B97F4A7C15) % 2**64
    z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9 % 2**64
    z = (z ^ z >> 27) * 0x94D049BB133111EB % 2**64
    return z ^ z >> 31


@pytest.mark.parametrize("words_ahead", [1, 50, splitmix.WORDS_AHEAD])
def test_the_words_are_splitmix64_however_many_are_made_ahead(monkeypatch, words_ahead):
    monkeypatch.setattr(splitmix, "WORDS_AHEAD", words_ahead)
    keys = [0, -(2**63), 2**63 - 5]
    random = splitmix.SplitMix(keys)
    for draw, width in enumerate([3, 1, 0, 7, 2] * 30):
        expected = [[splitmix64(key, draw * 2**32 + i) for i in range(width)] for key in keys]
        assert random.draw(width, CPU).numpy().astype(np.uint64).tolist() == expected


def test_a_seeds_draws_do_not_depend_on_its_pack():
    alone, packed = Streams([4], "test"), Streams([9, 4, 1], "test")
    noises = [Noise(np.array(counts)) for counts in ([5, 5, 5], [9, 2, 4], [1, 0, 7])]
    positives = [np.zeros(7, int), np.arange(30) % 3, np.full(50, 2)]
    for _ in range(30):
        own = alone.dropout_flags(0.3, [5], torch.empty(1, 5, 3))
        shared = packed.dropout_flags(0.3, [8, 5, 2], torch.empty(3, 8, 3))
        assert torch.equal(own[0], shared[1, :5])
        shared = packed.entry_flags(0.5, [6, 11, 40], CPU)
        assert torch.equal(alone.entry_flags(0.5, [11], CPU), shared[6:17])
        own = DeviceSampler(noises[1:2], positives[1:2], CPU).draw(alone)
        assert torch.equal(own, DeviceSampler(noises, positives, CPU).draw(packed)[7:37])


@pytest.mark.parametrize("drop", [0.02, 0.5, 0.8])
def test_flags_have_their_rate_and_are_independent(drop):
    like = torch.empty(2, 20_000, 5)
    streams = [Streams([0, 1], "test")] * 2 + [Streams([0, 1], "another")]
    flags = torch.cat([random.dropout_flags(drop, [20_000] * 2, like) for random in streams])
    assert flags.dtype == torch.uint8
    columns = flags.mT.reshape(-1, 20_000).double()  # of each purpose, draw, seed and place
    error = 4.5 / 20_000**0.5
    assert (columns.mean(1) - (1 - drop)).abs().max() < error * (drop * (1 - drop)) ** 0.5
    assert (columns.corrcoef() - torch.eye(len(columns))).abs().max() < error


@torch.no_grad()
def test_the_mean_of_sampled_losses_is_the_closed_form():
    data = GraphDataModule(random_graph(), seeds=[1, 2], split={"train": 14})
    sampled, exact = (
        MLGCN.for_data(data, hidden=6, dropout=0, negative_mode=mode)
        for mode in ("sampled", "closed_form")
    )
    batch = data.batch("train")
    output = exact(batch)
    draws = [sampled.extra_losses(output, batch) for _ in range(400)]
    for name, term in exact.extra_losses(output, batch).items():
        values = torch.stack([draw[name].value for draw in draws]).double()
        assert ((values.mean(0) - term.value).abs() < 4 * values.std(0) / len(values) ** 0.5).all()
    assert draws[0].keys() == {"node", "label"}
