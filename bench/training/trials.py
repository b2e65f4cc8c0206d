"""From a pack to a trial, or a failure, for each of its seeds."""

import io
import time
from datetime import UTC, datetime
from functools import partial
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F

from bench.datamodules.datamodule import GraphDataModule
from bench.models.base import NodeClassifier
from bench.models.metric_catalog import METRICS
from bench.models.metrics import Answers
from bench.plan.packs import Pack
from bench.store.folder import Trial
from bench.store.records import Curve, Details, Failure, Record
from bench.training import diagnosis, provenance
from bench.training.breakdowns import Slicer, by_label
from bench.training.fit import build, fit, score
from bench.training.history import Report
from bench.training.ranks import joined
from bench.training.shortcuts import by_the_sound_path
from bench.training.usage import PeakMemory, count_parameters

COMPARED_LABELS = 50


def train_pack(
    pack: Pack, device: torch.device, report: Report | None = None
) -> list[Trial | Failure]:
    pack.job.spec.load_class()  # imports are not part of a seed's seconds
    with joined(pack.rank, device), PeakMemory(device) as memory:
        train = partial(_train, pack, device, report, memory, time.perf_counter())
        return by_the_sound_path(pack.job, train)


def _train(
    pack: Pack,
    device: torch.device,
    report: Report | None,
    memory: PeakMemory,
    start: float,
    shortcuts: bool,
    shared: list[str],
) -> list[Trial | Failure]:
    model, data = build(pack.job, list(pack.seeds), shortcuts)
    history = fit(model, data, device, report, pack.floors, pack.rank)
    shared += diagnosis.sampling_warnings(model, data.batch("train").to(model.device))
    data.release("train")
    phases = ["val"] * data.validates + ["test"] * pack.test
    scored = {phase: score(model, data, phase, shared) for phase in phases}
    if pack.rank and pack.rank.index:
        return []
    seconds = (time.perf_counter() - start) / len(pack.seeds)
    peak_memory, slicer = memory.in_bytes(), Slicer(pack.job.graph) if pack.test else None
    shared += diagnosis.setup_warnings(model, data.inputs)
    has_loss, logits = pack.job.spec.has_loss, scored[phases[0]].logits
    is_the_prior = not has_loss and bool((logits == logits[:, :1]).all())
    weak = (
        {}
        if is_the_prior or not data.validates
        else diagnosis.frequency_warnings(model, data.batch("val"), scored["val"])
    )

    outcomes: list[Trial | Failure] = []
    for index, seed in enumerate(pack.seeds):
        if history.failed[index] or any(index not in s.evaluations for s in scored.values()):
            reason = (
                f"The loss or the logits were not finite at epoch {history.last_epoch[index]}. "
                "Lower train.lr, or scale the features with data.features=standard."
            )
            outcomes.append(Failure(experiment=pack.job.experiment, seed=seed, reason=reason))
            continue
        evaluations = {phase: own.evaluations[index] for phase, own in scored.items()}
        split, threshold = data.splits[index], model.threshold[index].double().sigmoid().item()
        curves, selected = history.curves(index), int(history.best_epoch[index])
        warnings = [
            pack.test and not evaluations["test"].counts.predicted.any() and diagnosis.NO_LABEL,
            *shared,
            has_loss
            and not diagnosis.training_helped(curves, selected, model.recipe.lr)
            and diagnosis.NO_HELP,
            weak.get(index),
        ]
        record = Record(
            experiment=pack.job.experiment,
            seed=seed,
            split_digest=split.digest,
            split_sizes=split.sizes,
            scores={phase: _scores(own, data.validates) for phase, own in evaluations.items()},
            threshold=threshold if model.task.multilabel and data.validates else None,
            labels_left_out={phase: e.labels_left_out for phase, e in evaluations.items()},
            epochs=int(history.last_epoch[index]),
            selected_epoch=selected,
            seconds=seconds,
            device=device.type,
            device_name=provenance.device_name(device),
            threads=torch.get_num_threads(),
            ranks=len(pack.rank.devices) if pack.rank else 1,
            pack_size=len(pack.seeds),
            libraries=provenance.library_versions(),
            code_version=provenance.code_version(),
            created=datetime.now(UTC).isoformat(timespec="seconds"),
            warnings=[warning for warning in warnings if warning],
            parameters=count_parameters(model),
            peak_memory=peak_memory,
            slices=slicer.slices(evaluations["test"], split) if slicer else (),
        )
        details = test_scores = None
        if pack.test:
            details = _details(model, data, index, curves, evaluations["test"])
            test_scores = _npz(nodes=split.test, logits=scored["test"].logits[index].numpy())
        elif pack.floors is not None:
            details = Details(curves=curves, label_names=[], label_counts=[], label_f1=[])
        weights = _weights(model, index) if pack.keep_weights else None
        outcomes.append(Trial(record, details, test_scores, weights))
    return outcomes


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
        compared = {
            "compared_labels": labels.tolist(),
            "label_similarity": (z @ z.T).double().round(decimals=3).tolist(),
            "label_cooccurrence": (known.T @ known)[labels][:, labels]
            .toarray()
            .astype(int)
            .tolist(),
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
        state = {name: value[index : index + 1] for name, value in state.items()}
    file = io.BytesIO()
    torch.save({name: value.cpu().clone() for name, value in state.items()}, file)
    return file.getvalue()
