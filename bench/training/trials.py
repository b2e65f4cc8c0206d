"""From a pack to a trial, or a failure, for each of its seeds."""

import io
import time
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import cached_property
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch.nn.parameter import is_lazy

from bench.datamodules.datamodule import GraphDataModule
from bench.errors import BenchError
from bench.models.base import NodeClassifier, Scored
from bench.models.metrics import METRICS
from bench.models.scoring.answers import Answers
from bench.plan.examination import refuse_own_seeding
from bench.plan.packs import Pack
from bench.store.folder import Trial
from bench.store.records import Curve, Details, Failure, Record
from bench.training import diagnosis, provenance
from bench.training.breakdowns import Slicer, by_label
from bench.training.fit import build, by_the_sound_path, fit, score
from bench.training.history import History, Report
from bench.training.ranks import joined
from bench.training.users_models import rehearse, why_not_selected, why_unsaved

COMPARED_LABELS = 50
WORK_WITH_KERNELS = 3e10  # from which a pack is likely to use them


def train_pack(
    pack: Pack, device: torch.device, report: Report | None = None
) -> list[Trial | Failure]:
    def train(shortcuts: bool, warnings: list[str]) -> _Trained:
        rehearse(pack.job, shortcuts)
        model, data, history, scored = _selected(pack, device, report, shortcuts, warnings)
        scored["test"] = score(model, data, "test", warnings)
        warnings += diagnosis.sampling_warnings(model, data.batch("train").to(model.device))
        warnings += diagnosis.setup_warnings(model)
        seconds, peak = (time.perf_counter() - start) / len(pack.seeds), memory.in_bytes()
        keeps_weights, (phase, first) = pack.keep_weights, next(iter(scored.items()))
        if keeps_weights and not pack.job.spec.is_built_in and 0 in first.evaluations:
            weights = _weights(model, 0)
            if unsaved := why_unsaved(pack.job, model, weights, phase, first.logits[0], shortcuts):
                keeps_weights = False
                warnings.append(unsaved)
        kept = replace(pack, keep_weights=keeps_weights)
        return _Trained(kept, model, data, history, scored, warnings, seconds, peak)

    pack.job.spec.load_class()  # imports are not part of a seed's seconds
    if device.type == "cpu" and pack.work > WORK_WITH_KERNELS:
        from bench.models.packed import kernels

        kernels.load()
    with joined(pack.rank, device), provenance.PeakMemory(device) as memory:
        start = time.perf_counter()
        trained = by_the_sound_path(pack.job, train)
        if pack.rank and pack.rank.index:  # the first rank answers for all
            return []
        return [trained.outcome(index, device) for index in range(len(pack.seeds))]


def _selected(
    pack: Pack, device: torch.device, report: Report | None, shortcuts: bool, warnings: list[str]
) -> tuple[NodeClassifier, GraphDataModule, History, dict[str, Scored]]:
    """The model as it was at each seed's selected epoch, with its validation scores if any.

    One whose weights do not bring that back keeps other state, and is trained again to that epoch.
    """
    job, seeds = pack.job, list(pack.seeds)

    def fitted(
        report: Report | None, stop_at: int | None = None
    ) -> tuple[NodeClassifier, GraphDataModule, History]:
        if device.type == "cuda":
            torch.cuda.manual_seed_all(seeds[0])
        model, data = build(job, seeds, shortcuts)
        history = fit(model, data, device, report, pack.rank, stop_at)
        data.release("train")
        return model, data, history

    model, data, history = fitted(report)
    scored = {"val": score(model, data, "val", warnings)} if data.validates else {}
    if job.spec.is_built_in:
        return model, data, history, scored
    refuse_own_seeding(job.spec, seeds[0])
    fault = scored and why_not_selected(model, data, history, scored["val"])
    if fault and len(seeds) == 1:
        threshold = model.threshold
        model, data, _ = fitted(None, stop_at=int(history.best_epoch[0]))
        model.threshold.copy_(threshold)
        scored["val"] = score(model, data, "val", [])
        fault = why_not_selected(model, data, history, scored["val"])
    if fault:
        raise BenchError(
            f"The model to be tested is not the selected one: its {fault}. It keeps state that "
            "its seed does not decide, such as in its class or a global. Keep that in a buffer."
        )
    return model, data, history, scored


@dataclass(frozen=True)
class _Trained:
    """A pack that is trained and scored. `index` is a seed's place in it."""

    pack: Pack
    model: NodeClassifier
    data: GraphDataModule
    history: History
    scored: dict[str, Scored]  # by phase
    warnings: list[str]  # for every seed
    seconds: float
    peak_memory: int

    def outcome(self, index: int, device: torch.device) -> Trial | Failure:
        pack, model, history = self.pack, self.model, self.history
        if history.failed[index] or any(index not in s.evaluations for s in self.scored.values()):
            reason = (
                f"The loss or the logits were not finite at epoch {history.last_epoch[index]}. "
                "Lower train.lr, or scale the features with data.features=scaled."
            )
            return Failure(experiment=pack.job.experiment, seed=pack.seeds[index], reason=reason)
        curves, test = history.curves(index), self.scored["test"]
        details = _details(model, self.data, index, curves, test.evaluations[index])
        logits = _npz(nodes=self.data.splits[index].test, logits=test.logits[index].numpy())
        weights = _weights(model, index) if pack.keep_weights else None
        return Trial(self._record(index, curves, device), details, logits, weights)

    def _record(self, index: int, curves: dict[str, Curve], device: torch.device) -> Record:
        pack, model, split = self.pack, self.model, self.data.splits[index]
        answers = {phase: own.evaluations[index] for phase, own in self.scored.items()}
        is_tuned = self.data.validates
        threshold = model.threshold[index].double().sigmoid().item()
        trained = (p for p in model.parameters() if p.requires_grad and not is_lazy(p))
        return Record(
            experiment=pack.job.experiment,
            seed=pack.seeds[index],
            split_digest=split.digest,
            split_sizes=split.sizes,
            scores={phase: _scores(own, is_tuned) for phase, own in answers.items()},
            val_loss=answers["val"].cross_entropy if is_tuned else None,
            threshold=threshold if model.task.multilabel and is_tuned else None,
            labels_left_out={phase: own.labels_left_out for phase, own in answers.items()},
            epochs=int(self.history.last_epoch[index]),
            selected_epoch=int(self.history.best_epoch[index]),
            seconds=self.seconds,
            device=device.type,
            device_name=provenance.device_name(device),
            threads=torch.get_num_threads(),
            ranks=len(pack.rank.devices) if pack.rank else 1,
            pack_size=len(pack.seeds),
            libraries=provenance.library_versions(),
            code_version=provenance.code_version(),
            created=datetime.now(UTC).isoformat(timespec="seconds"),
            warnings=self._warnings(index, curves),
            parameters=sum(parameter.numel() for parameter in trained) // len(pack.seeds),
            peak_memory=self.peak_memory,
            slices=self._slicer.slices(answers["test"], split),
        )

    def _warnings(self, index: int, curves: dict[str, Curve]) -> list[str]:
        found = []
        if not self.scored["test"].evaluations[index].counts.predicted.any():
            found.append(diagnosis.NO_LABEL)
        found += self.warnings
        selected, lr = int(self.history.best_epoch[index]), self.model.recipe.lr
        if self.pack.job.spec.has_loss and not diagnosis.training_helped(curves, selected, lr):
            found.append(diagnosis.NO_HELP)
        if index in self._weak_seeds:
            found.append(self._weak_seeds[index])
        return found

    @cached_property
    def _weak_seeds(self) -> dict[int, str]:
        if not (val := self.scored.get("val")):
            return {}
        if not self.pack.job.spec.has_loss and (val.logits == val.logits[:, :1]).all():
            return {}  # it is the label frequencies
        return diagnosis.frequency_warnings(self.model, self.data.batch("val"), val)

    @cached_property
    def _slicer(self) -> Slicer:
        return Slicer(self.pack.job.graph)


def _scores(answers: Answers, is_tuned: bool) -> dict[str, float]:
    """Without validation nodes no threshold was tuned, and no score may claim one."""
    return {n: v for n, v in answers.scores.items() if is_tuned or not METRICS[n].needs_validation}


def _details(
    model: NodeClassifier,
    data: GraphDataModule,
    index: int,
    curves: dict[str, Curve],
    test: Answers,
) -> Details:
    known = data.graph.labels[data.splits[index].train]
    counts = known.sum(axis=0).astype(int)
    compared: dict[str, Any] = {}
    if hasattr(model, "label_embeddings"):
        labels = np.sort(np.argsort(-counts, kind="stable")[:COMPARED_LABELS])
        z = F.normalize(model.get_parameter("label_embeddings").detach()[index].cpu()[labels])
        together = (known.T @ known)[labels][:, labels].toarray()
        compared = {
            "compared_labels": labels.tolist(),
            "label_similarity": (z @ z.T).double().round(decimals=3).tolist(),
            "label_cooccurrence": together.astype(int).tolist(),
        }
    return Details(
        curves=curves,
        label_names=list(data.graph.label_names),
        label_counts=counts.tolist(),
        label_f1=[round(f1, 5) for f1 in test.f1("none").reshape(-1).tolist()],
        by_label=by_label(test),
        **compared,
    )


def _npz(**arrays: Any) -> bytes:
    file = io.BytesIO()
    np.savez(file, **arrays)
    return file.getvalue()


def _weights(model: NodeClassifier, index: int) -> bytes:
    """One seed's state, as a model of that seed alone loads it."""
    state = model.state_dict()
    if len(model.seeds) > 1:
        state = {name: value[index : index + 1].clone() for name, value in state.items()}
    file = io.BytesIO()
    torch.save({name: value.cpu() for name, value in state.items()}, file)
    return file.getvalue()
