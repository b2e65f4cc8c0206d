"""What training on a device must do. pytest and `make gpu-check` run these; they need no pytest.

Each of `CHECKS` takes the device, asserts, and returns what it measured.
"""

import warnings
from collections import Counter
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from functools import cache, partial
from itertools import pairwise
from pathlib import Path
from unittest.mock import patch

import numpy as np
import scipy.sparse as sp
import torch
from scipy.stats import chisquare

from bench.models import GCN
from bench.models.catalog import MODELS, resolve_model
from bench.models.layers import Streams
from bench.models.packed.negatives import DeviceSampler, Noise
from bench.training.history import History
from tests import stand_in
from tests.graphs import random_graph
from tests.jobs import logits_of, train

CPU = torch.device("cpu")
CLOSE = 2e-3  # of logits; other masks move them by more
EXAMPLES = Path(__file__).parents[1] / "examples"
MODULES = Path(__file__).parent / "speed" / "modules.py"
PLAIN_MODULES = "PlainGCN", "PlainSAGE", "PlainGAT"
OWN = ["model.py:Sage", "labels.py:LabelSage", "packed.py:SkipNet", "extra_loss.py:CalmGCN"]
SHORT = {"train.epochs": 4, "train.select": "last", "train.validate_every": 2}
SMALL = {"hidden": 8, "layers": 2, "steps": 2, "walks": 1, "walk_length": 8, "dimensions": 4}
SMALL |= {"label_batches": 3, "walk_batches": 2, "rounds": 5}
RECIPES = {
    "multiclass": {},
    "multilabel": {"decision.rule": "tuned"},
    "deep": {"model.layers": 3, "model.residual": True, "model.norm_layer": "layer"},
    "batch norm": {"model.norm_layer": "batch"},
    "closed form": {"model.negative_mode": "closed_form", "train.loss": "focal"},
    "best epoch": {"train.select": "loss", "train.lr": 0.1, "train.pos_weight": "balanced"},
    "unmasked": {"train.label_masking": 0},
    "sampled": {"train.batch_size": 9, "train.fanout": 2, "train.pos_weight": "balanced"},
    "inductive": {"split.inductive": True},
}
CASES = [(model, "multilabel") for model in (*MODELS, *OWN) if model != "corgcn"]
CASES += [(model, "multiclass") for model in ("ml-gcn", "cheb", "gat", "fusion", "prior", OWN[0])]
CASES += [("ml-gcn", recipe) for recipe in ("deep", "batch norm", "closed form", "best epoch")]
CASES += [("correct-and-smooth+mlp", "multilabel")]
CASES += [("labels.py:LabelSage", "unmasked")]
ON_PARTS = [(model, "sampled") for model in ("ml-gcn", "sage", "gat", "labels.py:LabelSage")]
ON_PARTS += [("grand", "sampled"), ("corgcn", "sampled")]  # CorGCN seeks senders on the host
ON_PARTS += [(model, "inductive") for model in ("gcn", "fusion", "label-propagation")]
# The most copies and waits in a training step, where that is not none.
IN_A_STEP = {
    ("labels.py:LabelSage", "unmasked"): (0, 1),  # it indexes by a mask
    ("labels.py:LabelSage", "multilabel"): (5, 6),  # the host chooses the labels to hide
    ("multifix", "multilabel"): (3, 3),  # likewise
}


def _logits(device, model, recipe, seeds=(3, 1)):
    source = str(EXAMPLES / model) if model in OWN else model
    spec = resolve_model(source)
    fields = spec.settings.model_fields
    own = SMALL | {name: 0.3 for name in fields if "dropout" in name}
    settings = SHORT | {f"model.{name}": own[name] for name in own.keys() & fields.keys()}
    graph = (
        random_graph(task=recipe, features="dense") if recipe == "multiclass" else random_graph()
    )
    seeds = seeds if spec.packs and (model, recipe) not in ON_PARTS else seeds[:1]
    trials = train(graph, source, settings | RECIPES[recipe], seeds, device)
    assert [trial.record.device for trial in trials] == [device.type] * len(seeds)
    return np.stack([logits_of(trial) for trial in trials])


def _device_draws():
    return patch.object(Streams, "draws_on_host", staticmethod(lambda device: False))


def _hold_bias(model, optimizer):
    if model.settings.norm_layer == "batch":
        model.convs[0].bias.grad.zero_()


@contextmanager
def _comparable(device):
    """Takes away what must differ between devices: the masks, and a bias led by rounding.

    Batch normalisation cancels the bias before it, whose gradient is thus rounding error alone.
    Adam makes full steps of that, and the running mean lags behind them.
    """
    with (
        _device_draws() if device == CPU else nullcontext(),
        patch("torch.nn.functional.dropout", lambda x, *_, **__: x),
        patch.object(GCN, "on_before_optimizer_step", _hold_bias),
    ):
        yield


@contextmanager
def _counting(device):
    """Gives a function for the counts so far. CUDA tells of waits only."""
    if device.type != "cuda":
        yield stand_in.counts.copy
        return
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        torch.cuda.set_sync_debug_mode("warn")
        try:
            yield lambda: Counter(
                waits=sum("called a synchroniz" in str(w.message) for w in caught)
            )
        finally:
            torch.cuda.set_sync_debug_mode("default")


@cache
def _watched(device, model, recipe):
    """The logits, and the counts of each epoch."""
    seen = []
    with _comparable(device), _counting(device) as counts:
        hooks = ("on_train_batch_start", "on_train_end")
        with patch.multiple(History, **dict.fromkeys(hooks, lambda *_: seen.append(counts()))):
            logits = _logits(device, model, recipe)
    return logits, [after - before for before, after in pairwise(seen)]


def agrees_with_the_cpu(model, recipe, device):
    with _comparable(CPU):
        expected = _logits(CPU, model, recipe)
    gap = float(abs(_watched(device, model, recipe)[0] - expected).max())
    assert gap < CLOSE, f"the logits differ by {gap:.1e}"
    return gap


def seldom_copies_or_waits(model, recipe, device):
    """The first two epochs build the operators. The third trains, and the fourth validates too."""
    step, validated = (
        (own["copies"], own["waits"]) for own in _watched(device, model, recipe)[1][2:]
    )
    found = f"copies and waits: {step} in a step, {validated} with a validation"
    copies, waits = IN_A_STEP.get((model, recipe), (0, 0))
    assert step[0] <= copies and step[1] <= waits, found
    # The scores come to the host. Which seeds have a new best epoch may go back.
    assert validated[0] <= step[0] + 1 + (recipe == "best epoch"), found
    assert validated[1] == step[1] + (device != CPU), found
    return found


def repeats(model, device):
    first, second = (_logits(device, model, "multilabel") for _ in range(2))
    np.testing.assert_array_equal(first, second)


def a_seed_trains_alike_in_any_pack(device):
    with _comparable(device):
        (alone,) = _logits(device, "ml-gcn", "multilabel", seeds=[1])
    gap = float(abs(_watched(device, "ml-gcn", "multilabel")[0][1] - alone).max())
    assert gap < CLOSE, f"the logits differ by {gap:.1e}"
    assert abs(_logits(CPU, "ml-gcn", "multilabel", seeds=[1]) - alone).max() > 5 * CLOSE
    return gap


def shortcuts_agree_with_the_cpu(module, device):
    graph = random_graph(nodes=400, edges=1500)
    words = sp.random_array((400, 8000), density=0.003, rng=0, dtype=np.float32, format="csr")
    logits = []
    for own in CPU, device:
        with patch("torch.nn.functional.dropout", lambda x, *_, **__: x):
            (trial,) = train(replace(graph, features=words), f"{MODULES}:{module}", SHORT, [0], own)
        assert trial.record.experiment.revision.startswith("shortcuts")
        assert not [warning for warning in trial.record.warnings if "plain path" in warning]
        logits.append(logits_of(trial))
    gap = float(abs(logits[0] - logits[1]).max())
    assert gap < CLOSE, f"the logits differ by {gap:.1e}"
    return gap


def computes_the_same_bits_as_the_cpu(device):
    there, here = (Streams([0, 7], "test") for _ in range(2))
    for counts in [(5, 3), (70_000, 9), (0, 0)] * 3:
        assert torch.equal(there.words(counts, device).cpu(), here.words(counts, CPU))


def draws_without_copies_or_waits(device):
    random, like = Streams(range(10), "test"), torch.empty(10, 6, 7, device=device)
    with _device_draws(), _counting(device) as counts:
        random.dropout_flags(0.3, [6] * 10, like)
        before = counts()
        for _ in range(128):
            random.dropout_flags(0.3, [6] * 10, like)
        used = counts() - before
    assert used["copies"] == used["waits"] == 0, used
    assert used["operations"] < 2 * 128, used


def negatives_follow_the_closed_form(device):
    counts = np.array([[1, 900, 30, 0, 5000, 77], [0, 0, 4, 0, 0, 0], [40, 0, 3, 8, 1, 0]])
    noises, draws = [Noise(own) for own in counts], 50_000
    seen = [np.flatnonzero(noise.mass * noise.exists) for noise in noises]
    sampler = DeviceSampler(noises, [own.repeat(draws) for own in seen], device)
    drawn = sampler.draw(Streams(range(3), "test")).cpu().numpy().reshape(-1, draws)
    expected = np.concatenate(
        [n.expected(np.eye(6)[own]) for n, own in zip(noises, seen, strict=True)]
    )
    observed = np.stack([np.bincount(row, minlength=6) for row in drawn])
    assert not observed[expected == 0].any()  # the positive itself, and labels that nobody has
    possible = expected > 0
    fit = chisquare(observed[possible], draws * expected[possible], ddof=len(drawn) - 1).pvalue
    assert fit > 0.01, fit
    return float(fit)


def _named(check, *arguments):
    return ", ".join([check.__name__.replace("_", " "), *arguments]), partial(check, *arguments)


CHECKS = dict(
    [
        _named(computes_the_same_bits_as_the_cpu),
        _named(draws_without_copies_or_waits),
        _named(negatives_follow_the_closed_form),
        _named(a_seed_trains_alike_in_any_pack),
        *(
            _named(check, *c)
            for c in CASES
            for check in (agrees_with_the_cpu, seldom_copies_or_waits)
        ),
        *(_named(agrees_with_the_cpu, *case) for case in ON_PARTS),
        *(_named(shortcuts_agree_with_the_cpu, module) for module in PLAIN_MODULES),
        *(_named(repeats, model) for model in ("ml-gcn", "gat", "appnp", "model.py:Sage")),
    ]
)
