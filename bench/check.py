"""The contract between the suite and a model, tried on a dataset or on made-up graphs."""

import io
import logging
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

import numpy as np
import scipy.sparse as sp
import torch
from torch import Tensor

from bench.datamodules.batch import NodeBatch
from bench.datamodules.datamodule import GraphDataModule
from bench.datamodules.graph import Graph, Split
from bench.datamodules.settings import SplitRule, SyntheticSettings
from bench.datamodules.splits import make_split
from bench.datamodules.synthetic import generate
from bench.errors import BenchError, WrongTask
from bench.models.base import NodeClassifier
from bench.models.packed.random import aside
from bench.models.plain import NoShortcut
from bench.plan.estimates import estimate
from bench.plan.examination import examined
from bench.plan.experiments import Job
from bench.plan.overrides import Changes
from bench.plan.packs import Pack
from bench.plan.recipes import recipes_for
from bench.plan.request import Overrides, Request
from bench.plan.sources import Source
from bench.plugins import describe_error, running_users_code
from bench.store.folder import Trial
from bench.store.records import UNSAVED, Failure
from bench.training.fit import build, fit, quiet_lightning, restored, score
from bench.training.trials import train_pack
from bench.training.users_models import rehearse

log = logging.getLogger(__name__)
SEED, EPOCHS, NAME = 1, 6, "check"
# Few training nodes on few edges, so that each seed's receptive field has a size of its own.
GRAPH = SyntheticSettings(nodes=90, edges=140, features=13, labels=5)
SPLIT = SplitRule(train=24, val=20)


@dataclass(frozen=True)
class Finding:
    task: str
    rule: str
    status: Literal["ok", "warning", "skipped", "FAILED"]
    advice: str = ""


def check_model(
    model: Any,
    config: str | Path = "default",
    overrides: Overrides = None,
    datasets: Any = None,
    data_dir: str | Path | None = None,
) -> Iterator[Finding]:
    """Do what `python -m bench check` does."""
    quiet_lightning()
    request = Request.read(datasets or {NAME: None}, model, config, overrides, data_dir)
    if len(request.specs) != 1:
        raise BenchError("check takes one model.")
    [spec], base = request.checked_specs(), replace(request.config, layers=request.layers)
    if any(len(recipes_for(base.layers, source, spec)) > 1 for source in request.sources):
        raise BenchError("check takes one value for each setting, not a grid. Choose with --set.")
    sources = {source.name: source for source in request.sources} if datasets else _made_up()
    for name, source in sources.items():
        own = replace(request, config=base, sources=[source], specs=[spec])
        with aside(), running_users_code():
            found = list(_findings(name, _Checks(own, is_real=bool(datasets))))
        yield from found


def _made_up() -> dict[str, Source]:
    log.info("The model is called on two made-up graphs. If it caches to disk, give --datasets.")
    graph = replace(generate(GRAPH), default_split=SPLIT)
    first = np.eye(GRAPH.labels, dtype=np.float32)[graph.labels.toarray().argmax(1)]
    single = replace(graph, task="multiclass", labels=sp.csr_array(first))
    return {"single-label": Source(NAME, single), "multi-label": Source(NAME, graph)}


def _findings(task: str, checks: "_Checks") -> Iterator[Finding]:
    for rule, test in checks.rules():
        try:
            advice = test()
        except WrongTask as error:
            yield Finding(task, rule, "skipped", str(error))
            return
        except Exception as error:
            advice = str(error) if isinstance(error, BenchError) else f"{describe_error(error)}."
        is_warning = test == checks.own_label
        yield Finding(
            task, rule, ("warning" if is_warning else "FAILED") if advice else "ok", advice
        )
        if advice and test in (checks.trains, checks.repeats, checks.weights):
            return  # the other checks rest on these
    if checks.spec.is_plain:
        yield checks.shortcuts(task)


def _logits(trial: Trial) -> Tensor:
    return torch.from_numpy(np.load(io.BytesIO(trial.test_scores or b""))["logits"])


def _training_losses(trial: Trial) -> dict[str, list[float]]:
    curves = trial.details.curves if trial.details else {}
    return {name: curve.values for name, curve in curves.items() if name.startswith("train/")}


class _Checks:
    """Each check gives what to change, or nothing if all is well."""

    def __init__(self, request: Request, is_real: bool) -> None:
        self.request, self.spec, self.is_real = request, request.specs[0], is_real

    @property
    def graph(self) -> Graph:
        return self.job.graph

    @cached_property
    def split(self) -> Split:
        return make_split(self.graph, self.job.split_rule, SEED)

    def rules(self) -> Iterator[tuple[str, Callable[[], str]]]:
        yield "trains, and gives logits of the right shape", self.trains
        yield "the same seed gives the same logits", self.repeats
        yield "test labels change no logit", self.test_labels
        yield "validation labels change no training loss", self.validation_labels
        yield "saved weights give the same logits", self.weights
        if self.spec.packs and self.job.seeds_share_a_graph:
            yield "a seed gives the same logits in a pack", self.pack
        yield "training does not reward copying a node's own label", self.own_label

    @cached_property
    def job(self) -> Job:
        short: Changes = {"train": {"epochs": EPOCHS, "select": "last", "validate_every": 1}}
        if not self.is_real:
            short["split"] = SPLIT.model_dump()
        plan = replace(self.request, changes=short).plan()
        if plan.omissions:
            raise WrongTask(f"It declines the graph: {plan.omissions[0].reason}.")
        return plan.jobs[0]

    def _train(self, job: Job, seeds: tuple[int, ...] = (SEED,)) -> Trial:
        pack = Pack(job, seeds, estimate(job), keep_weights=True)
        outcome = train_pack(pack, torch.device("cpu"))[seeds.index(SEED)]
        if isinstance(outcome, Failure):
            raise BenchError(outcome.reason)
        return outcome

    @cached_property
    def trial(self) -> Trial:
        return self._train(self.job)

    def _relabelled(self, nodes: np.ndarray) -> Job:
        y = self.graph.labels.toarray()
        y[nodes] = np.roll(y[nodes], 1, axis=1)
        return replace(self.job, graph=replace(self.job.graph, labels=sp.csr_array(y)))

    def _is_unchanged(self, other: Trial) -> bool:
        same_losses = _training_losses(other) == _training_losses(self.trial)
        return same_losses and torch.equal(_logits(other), _logits(self.trial))

    def trains(self) -> str:
        self.trial  # noqa: B018
        return ""

    def repeats(self) -> str:
        if self._is_unchanged(self._train(self.job)):
            return ""
        return (
            "Draw from the global generators of torch, NumPy or `random`, which the suite seeds. "
            "Keep no state outside the model."
        )

    def test_labels(self) -> str:
        if self._is_unchanged(self._train(self._relabelled(self.split.test))):
            return ""
        return "The model reads test labels. Use y_train, and nothing of the data module's graph."

    def validation_labels(self) -> str:
        def validation_logits(job: Job) -> Tensor:
            model, data = build(job, [SEED], job.takes_shortcuts)
            fit(model, data, torch.device("cpu"))
            return score(model, data, "val", []).logits

        other = self._relabelled(self.split.val)
        same_logits = torch.equal(validation_logits(self.job), validation_logits(other))
        if same_logits and self._is_unchanged(self._train(other)):
            return ""
        return "The model reads validation labels. Use y_train; the suite selects the epoch."

    def _restored(self, job: Job) -> tuple[NodeClassifier, GraphDataModule]:
        """The trained model, with its random streams at their start, and the data of `job`."""
        data = build(job, [SEED])[1]
        weights = io.BytesIO(self.trial.weights or b"")
        return restored(self.job, SEED, weights, self.job.takes_shortcuts)[0], data

    def weights(self) -> str:
        if self.trial.weights is None:
            return next(f"It {own}." for own in self.trial.record.warnings if UNSAVED in own)
        model, data = self._restored(self.job)
        everywhere = model(data.batch("all")).logits[0, self.split.test]
        if torch.allclose(everywhere, _logits(self.trial), rtol=1e-3, atol=1e-4):
            return ""
        return (
            "`predict` would differ from the table. Keep what is learnt in parameters or buffers, "
            "and switch dropout off outside training, as in F.dropout(x, training=self.training)."
        )

    def pack(self) -> str:
        if self._is_unchanged(self._train(self.job, (0, SEED, 5))):
            return ""
        return (
            "Use the layers and Streams of bench.models.layers, tell each layer its nodes, and "
            "give each loss term a value for each seed. Or remove `packs = True`."
        )

    def shortcuts(self, task: str) -> Finding:
        """On a made-up graph, those that it would take on a larger one with sparse features."""
        rule, job = "shortcuts give the plain logits and gradients", self.job
        if not self.is_real:
            sparse = sp.csr_array(np.asarray(self.graph.features).clip(0))
            job = replace(job, graph=replace(self.graph, features=sparse))
            job = replace(job, spec=examined(job, if_shortcuts_pay=False))
        try:
            if not (names := job.spec.traits.shortcuts):
                raise NoShortcut(job.spec.traits.why_plain)
            rehearse(job, shortcuts=True)
        except NoShortcut as reason:
            return Finding(task, rule, "skipped", f"It takes the plain path, since {reason}.")
        return Finding(task, rule, "ok", f"Where they save time, it takes: {', '.join(names)}.")

    def own_label(self) -> str:
        # A label can also come back by way of a neighbour, so the node should have some.
        hub = np.diff(self.graph.adjacency.indptr)[self.split.train].argmax()
        is_masked = bool(self.job.experiment.settings["train"]["label_masking"])

        def in_a_step(model: NodeClassifier, batch: NodeBatch) -> Tensor:
            if is_masked:  # an earlier step saw the label, and this one hides it
                model.train()(batch.masking(np.array([[(hub + 1) % len(batch)]])))
                batch = batch.masking(np.array([[hub]]))
            return model.train()(batch).logits

        def after_the_hook(model: NodeClassifier, batch: NodeBatch) -> Tensor:
            trained = {name: value.clone() for name, value in model.named_parameters()}
            model.is_choosing_epoch = True  # a step after training may read any training label
            model.before_training(batch)
            model.load_state_dict(trained, strict=False)
            return model(batch.masking(np.array([[hub]])) if is_masked else batch).logits

        def sees_it(logits_of: Callable[[NodeClassifier, NodeBatch], Tensor]) -> bool:
            found = []
            for job in self.job, self._relabelled(self.split.train[[hub]]):
                model, data = self._restored(job)
                found.append(logits_of(model, data.batch("train"))[0])
            change = found[1] - found[0]
            # What moves every node alike, as label frequencies do, cannot be copied from.
            return bool((change[hub] - change.median(0).values).abs().max() > 1e-5)

        if is_masked and any("train.label_masking needs" in w for w in self.trial.record.warnings):
            return "Its training_step takes the loss on unmasked nodes too. Use self.task.loss."
        if sees_it(in_a_step):
            if is_masked:
                return (
                    "A masked label still reaches its node. Keep nothing made of y_train "
                    "from one step to the next."
                )
            return (
                "A training node's logits depend on its own label, which no test node's can. Read "
                "labels from y_train, and leave train.label_masking at its default."
            )
        hook = self.spec.load_class().before_training
        if hook.__module__.startswith("bench.models.") or not sees_it(after_the_hook):
            return ""  # ours hold a node's label out, or learn nothing from it
        return (
            "before_training puts a training node's own label into its inputs, which no test "
            "node has. Work out each node's inputs from other nodes' labels only."
        )
